-- The rows of `contrasts` that set cross-validation against holdout with the same options. A difference is
-- cross-validation's value minus holdout's.
SELECT
    group_id, baseline_group_id AS holdout_group_id, c.study, experiment, dataset, task, c.optimizer, c.resampling, c.metric,
    pairs, baseline_test_loss AS holdout_test_loss, test_loss AS cv_test_loss, COLUMNS('^test_loss_diff(_low|_high)?$'),
    baseline_moe AS holdout_moe, selected_moe AS cv_moe, COLUMNS('^moe_diff(_low|_high)?$'),
    CASE WHEN baseline_moe > 0 THEN 1 - selected_moe / baseline_moe END AS moe_reduction
FROM internal.group_contrasts c
JOIN internal.arms cv ON (cv.study, cv.arm) = (c.study, c.arm)
JOIN internal.arms h ON (h.study, h.arm) = (c.study, c.baseline)
WHERE factor = 'resampling' AND (cv.resampling_name, h.resampling_name) = ('cv', 'holdout') AND cv.without_folds = h.without_folds
QUALIFY row_number() OVER (
    PARTITION BY c.study, dataset, c.arm ORDER BY experiment <> baseline_experiment, experiment, baseline_experiment
) = 1
ORDER BY c.study, dataset, c.optimizer, c.resampling
