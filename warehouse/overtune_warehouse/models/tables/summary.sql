-- One row per group with a stored run: its final incumbents, and the verdict on adaptive overfitting.
WITH finals AS (
    SELECT
        group_id,
        count(test_loss) AS repetitions,
        sum(trials)::BIGINT AS trials,
        sum(failed_trials)::BIGINT AS failed_trials,
        sum(diverged_trials)::BIGINT AS diverged_trials,
        avg(val_loss) FILTER (test_loss IS NOT NULL) AS val_loss,
        avg(test_loss) AS test_loss,
        standard_error(test_loss) AS test_loss_se,
        median(test_loss) AS median_test_loss,
        avg(selected_moe) AS selected_moe,
        standard_error(selected_moe) AS selected_moe_se,
        median(selected_moe) AS median_selected_moe,
        avg(regret) AS regret,
        standard_error(regret) AS regret_se,
        avg(overtuning) AS overtuning,
        standard_error(overtuning) AS overtuning_se,
        median(relative_overtuning) AS median_relative_overtuning,
        avg((overtuning > 0)::INTEGER) AS overtuned_share,
        CASE WHEN count(refit_test_loss) = count(test_loss) THEN avg(refit_test_loss) END AS refitted,
        CASE WHEN refitted IS NOT NULL THEN standard_error(refit_test_loss) END AS refit_test_loss_se,
        avg(refit_regret) AS refit_regret,
        avg(refit_overtuning) AS refit_overtuning,
        standard_error(refit_overtuning) AS refit_overtuning_se,
        avg(constant_loss) AS constant_loss
    FROM runs
    GROUP BY group_id
)
SELECT
    group_id, study, experiment, dataset, openml_id, task, optimizer, resampling, metric, arm,
    repetitions, failed_runs, missing_runs, trials, failed_trials, diverged_trials,
    val_loss,
    test_loss, test_loss_se,
    test_loss - margin(test_loss_se, repetitions) AS test_loss_low,
    test_loss + margin(test_loss_se, repetitions) AS test_loss_high,
    median_test_loss,
    selected_moe, selected_moe_se,
    selected_moe - margin(selected_moe_se, repetitions) AS selected_moe_low,
    selected_moe + margin(selected_moe_se, repetitions) AS selected_moe_high,
    median_selected_moe,
    CASE WHEN is_adjusted THEN v.moe END AS adjusted_moe,
    CASE WHEN is_adjusted THEN moe_se END AS adjusted_moe_se,
    CASE WHEN is_adjusted THEN moe_low END AS adjusted_moe_low,
    CASE WHEN is_adjusted THEN moe_high END AS adjusted_moe_high,
    optimism_p, optimistic, mostly_luck,
    regret, regret_se, overtuning, overtuning_se, median_relative_overtuning, overtuned_share,
    refitted AS refit_test_loss, refit_test_loss_se,
    refitted - margin(refit_test_loss_se, repetitions) AS refit_test_loss_low,
    refitted + margin(refit_test_loss_se, repetitions) AS refit_test_loss_high,
    refit_regret, refit_overtuning, refit_overtuning_se,
    avg_moe, median_moe, trimmed_moe, constant_loss,
    spearman, spearman_low, spearman_high, trend_p, adaptive_p, adaptive, pooled_spearman, pooled_p
FROM finals
JOIN groups USING (group_id)
JOIN (SELECT group_id, failed_runs, missing_runs FROM coverage) USING (group_id)
LEFT JOIN trial_moe USING (group_id)
LEFT JOIN internal.verdicts v USING (group_id)
JOIN (SELECT group_id, arm FROM internal.group_arms WHERE rule = 'incumbent') USING (group_id)
ORDER BY study, experiment, dataset, resampling, optimizer
