-- The rows of `contrasts` that set each arm against the study's baseline, at equal cost where that can be had. A
-- difference is the remedy's value minus the baseline's.
SELECT
    group_id, c.study, experiment, c.dataset, c.task, optimizer, resampling, c.metric, rule, pairs, fits, equal_cost,
    time_ratio, test_loss, baseline_test_loss, test_loss_diff, test_loss_diff_se, refit_diff, refit_diff_se,
    selected_moe, moe_diff, moe_diff_se, constant_loss, c.arm, baseline
FROM contrasts c
JOIN internal.group_arms a USING (study, arm)
JOIN groups g USING (group_id)
WHERE to_baseline AND g.dataset = c.dataset
QUALIFY equal_cost = bool_or(equal_cost) OVER (PARTITION BY c.study, c.arm)
ORDER BY c.study, experiment, c.dataset, resampling, optimizer, rule
