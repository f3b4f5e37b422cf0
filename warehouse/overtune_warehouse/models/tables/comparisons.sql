-- Each optimizer against each other on one dataset, paired by repetition. A difference is the optimizer's
-- value minus the baseline's.
WITH differences AS (
    SELECT
        a.group_id, b.group_id AS baseline_group_id, b.optimizer AS baseline,
        a.test_loss - b.test_loss AS test_loss,
        a.selected_moe - b.selected_moe AS moe,
        a.selected_moe, b.selected_moe AS baseline_moe
    FROM runs a
    JOIN runs b USING (study, experiment, dataset, resampling, repetition)
    WHERE a.optimizer <> b.optimizer AND a.test_loss IS NOT NULL AND b.test_loss IS NOT NULL
),
means AS (
    SELECT
        group_id, baseline_group_id, baseline,
        count(*) AS pairs,
        avg(selected_moe) AS selected_moe,
        avg(baseline_moe) AS baseline_moe,
        avg(test_loss) AS test_loss_diff,
        standard_error(test_loss) AS test_loss_diff_se,
        avg(moe) AS moe_diff,
        standard_error(moe) AS moe_diff_se
    FROM differences
    GROUP BY ALL
)
SELECT
    group_id, baseline_group_id, study, experiment, dataset, task, resampling, metric, optimizer, baseline, pairs,
    selected_moe, baseline_moe,
    test_loss_diff, test_loss_diff_se,
    test_loss_diff - margin(test_loss_diff_se, pairs) AS test_loss_diff_low,
    test_loss_diff + margin(test_loss_diff_se, pairs) AS test_loss_diff_high,
    two_sided_p(test_loss_diff / nullif(test_loss_diff_se, 0), pairs - 1) AS test_loss_diff_p,
    moe_diff, moe_diff_se,
    moe_diff - margin(moe_diff_se, pairs) AS moe_diff_low,
    moe_diff + margin(moe_diff_se, pairs) AS moe_diff_high,
    two_sided_p(moe_diff / nullif(moe_diff_se, 0), pairs - 1) AS moe_diff_p
FROM means JOIN groups USING (group_id)
ORDER BY study, experiment, dataset, resampling, optimizer, baseline
