-- Each family of optimizers against random search, over an experiment's datasets. The unit is a repetition's mean
-- over the family's members, since those share a split. Losses are shares of the constant predictor's.
WITH by_repetition AS (
    SELECT
        a.study, a.experiment, a.resampling, a.dataset, a.repetition, own.family,
        count(*) AS optimizers,
        avg(a.selected_moe) AS moe,
        avg(a.selected_moe - b.selected_moe) AS moe_diff,
        avg(a.test_loss - b.test_loss) AS test_diff,
        avg(a.constant_loss) AS constant_loss
    FROM runs a
    JOIN groups own USING (group_id)
    JOIN runs b ON (b.study, b.experiment, b.resampling, b.dataset, b.repetition, b.optimizer)
        = (a.study, a.experiment, a.resampling, a.dataset, a.repetition, 'random')
    WHERE a.optimizer <> 'random' AND a.test_loss IS NOT NULL AND b.test_loss IS NOT NULL
    GROUP BY ALL
),
by_dataset AS (
    SELECT
        study, experiment, resampling, family,
        max(optimizers) AS optimizers, count(*) AS n, avg(constant_loss) AS unit, avg(moe) AS moe,
        avg(moe_diff) AS mean_moe_diff, standard_error(moe_diff) AS moe_se,
        avg(test_diff) AS mean_test_diff, standard_error(test_diff) AS test_se
    FROM by_repetition
    GROUP BY study, experiment, resampling, family, dataset
)
SELECT
    study, experiment, resampling, family,
    max(optimizers) AS optimizers,
    count(*) AS datasets,
    avg(moe / unit) AS relative_moe,
    avg(mean_moe_diff / unit) AS relative_moe_diff,
    relative_moe_diff - margin(pooled_error(moe_se / unit), sum(n - 1)::BIGINT + 1) AS relative_moe_diff_low,
    2 * relative_moe_diff - relative_moe_diff_low AS relative_moe_diff_high,
    avg(mean_test_diff / unit) AS relative_test_diff,
    relative_test_diff - margin(pooled_error(test_se / unit), sum(n - 1)::BIGINT + 1) AS relative_test_diff_low,
    2 * relative_test_diff - relative_test_diff_low AS relative_test_diff_high
FROM by_dataset
WHERE unit > 0
GROUP BY study, experiment, resampling, family
