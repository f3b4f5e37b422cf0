-- Means over repetitions at each iteration. A run that ended early keeps its last incumbent, and a
-- run in which every trial failed is left out.
WITH members AS (
    SELECT group_id, run_id, trials, max(trials) OVER (PARTITION BY group_id) AS longest
    FROM runs SEMI JOIN fresh_groups USING (group_id)
    WHERE incumbent IS NOT NULL
),
steps AS (
    SELECT group_id, iteration, moe, diverged, incumbent_val_loss, incumbent_test_loss, best_test_loss, regret, overtuning
    FROM fresh_trials JOIN members USING (group_id, run_id)
    UNION ALL
    SELECT group_id, unnest(range(trials + 1, longest + 1))::INTEGER, NULL, false, incumbent_val_loss,
           incumbent_test_loss, best_test_loss, regret, overtuning
    FROM fresh_trials JOIN members USING (group_id, run_id)
    WHERE iteration = trials AND trials < longest
),
means AS (
    SELECT
        group_id, iteration,
        count(incumbent_test_loss) AS repetitions,
        avg(moe) AS avg_moe,
        mean_margin(moe) AS avg_moe_margin,
        list_sort(list(moe) FILTER (moe IS NOT NULL)) AS sorted_moe,
        count(*) FILTER (diverged) AS diverged_trials,
        avg(incumbent_test_loss - incumbent_val_loss) AS selected_moe,
        mean_margin(incumbent_test_loss - incumbent_val_loss) AS selected_moe_margin,
        median(incumbent_test_loss - incumbent_val_loss) AS median_selected_moe,
        avg(incumbent_val_loss) FILTER (incumbent_test_loss IS NOT NULL) AS val_loss,
        avg(incumbent_test_loss) AS selected_test_loss,
        mean_margin(incumbent_test_loss) AS selected_test_loss_margin,
        median(incumbent_val_loss) AS median_val_loss,
        median(incumbent_test_loss) AS median_test_loss,
        median(best_test_loss) AS median_best_test_loss,
        avg(best_test_loss) FILTER (incumbent_test_loss IS NOT NULL) AS best_test_loss,
        avg(regret) AS regret,
        avg(overtuning) AS overtuning
    FROM steps
    GROUP BY group_id, iteration
)
SELECT
    group_id, study, experiment, dataset, openml_id, task, optimizer, resampling, metric, iteration, repetitions,
    avg_moe,
    avg_moe - avg_moe_margin AS avg_moe_low,
    avg_moe + avg_moe_margin AS avg_moe_high,
    list_median(sorted_moe) AS median_moe,
    trimmed(sorted_moe) AS trimmed_moe,
    diverged_trials,
    selected_moe,
    selected_moe - selected_moe_margin AS selected_moe_low,
    selected_moe + selected_moe_margin AS selected_moe_high,
    median_selected_moe,
    val_loss,
    selected_test_loss,
    selected_test_loss - selected_test_loss_margin AS selected_test_loss_low,
    selected_test_loss + selected_test_loss_margin AS selected_test_loss_high,
    best_test_loss, median_val_loss, median_test_loss, median_best_test_loss, regret, overtuning
FROM means JOIN groups USING (group_id)
ORDER BY group_id, iteration
