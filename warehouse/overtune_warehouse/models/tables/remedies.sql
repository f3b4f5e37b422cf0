-- Each optimizer, resampling and selection rule against plain BO with holdout on the same rows, paired by
-- repetition. BO is stopped at the number of fits that the remedy spent. A difference is the remedy's value
-- minus BO's.
WITH described AS (
    SELECT runs.*, m.fits, is_plain_bo, split
    FROM runs JOIN internal.measured m USING (run_id) WHERE runs.test_loss IS NOT NULL
),
choices AS (
    SELECT d.run_id, 'incumbent' AS rule, d.fits, d.val_loss, d.test_loss, refit_test_loss, d.cpu_seconds
    FROM (SELECT DISTINCT ON (run_id) * FROM described WHERE NOT is_plain_bo) d
    LEFT JOIN selections s ON (s.run_id, s.rule, s.iteration) = (d.run_id, 'incumbent', d.incumbent)
    UNION ALL
    SELECT run_id, rule, fits, val_loss, test_loss, refit_test_loss, cpu_seconds
    FROM selections WHERE rule <> 'incumbent' AND test_loss IS NOT NULL
),
paired AS (
    SELECT
        own.group_id, c.*, plain.run_id AS plain_id, least(c.fits, plain.trials) AS plain_fits,
        plain.cpu_seconds AS plain_seconds, plain.constant_loss
    FROM choices c
    JOIN described own USING (run_id)
    JOIN described plain USING (study, experiment, dataset, repetition, split)
    WHERE plain.is_plain_bo
    QUALIFY row_number() OVER (PARTITION BY own.group_id, c.run_id, rule ORDER BY plain.group_id) = 1
),
differences AS (
    SELECT
        p.*, t.incumbent_test_loss AS plain_test_loss,
        p.test_loss - t.incumbent_test_loss AS test_diff,
        p.refit_test_loss - s.refit_test_loss AS refit_diff,
        (p.test_loss - p.val_loss) - (t.incumbent_test_loss - t.incumbent_val_loss) AS moe_diff
    FROM paired p
    JOIN trials t ON t.run_id = plain_id AND t.iteration = plain_fits
    LEFT JOIN selections s ON (s.run_id, s.rule, s.iteration) = (plain_id, 'incumbent', t.incumbent)
    WHERE t.incumbent_test_loss IS NOT NULL
)
SELECT
    group_id, study, experiment, dataset, task, optimizer, resampling, metric, rule,
    count(*) AS pairs,
    avg(fits) AS fits,
    bool_and(fits = plain_fits) AS equal_cost,
    sum(cpu_seconds) / sum(plain_seconds) AS time_ratio,
    avg(test_loss) AS test_loss,
    avg(plain_test_loss) AS baseline_test_loss,
    avg(test_diff) AS test_loss_diff,
    standard_error(test_diff) AS test_loss_diff_se,
    avg(refit_diff) AS refit_diff,
    standard_error(refit_diff) AS refit_diff_se,
    avg(test_loss - val_loss) AS selected_moe,
    avg(moe_diff) AS moe_diff,
    standard_error(moe_diff) AS moe_diff_se,
    avg(constant_loss) AS constant_loss
FROM differences JOIN groups USING (group_id)
GROUP BY ALL
ORDER BY study, experiment, dataset, resampling, optimizer, rule
