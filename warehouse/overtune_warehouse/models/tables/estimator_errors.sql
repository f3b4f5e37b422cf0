-- How well each estimator predicts the winner's test loss in each group.
SELECT
    group_id, study, experiment, dataset, task, optimizer, resampling, metric, estimator, outer_folds,
    count(*) AS repetitions,
    avg(e.test_loss - estimate) AS bias,
    standard_error(e.test_loss - estimate) AS bias_se,
    avg(abs(e.test_loss - estimate)) AS absolute_error,
    avg(covered::INTEGER) AS interval_coverage,
    avg(high - low) AS interval_width,
    sum(e.cpu_seconds) / sum(runs.cpu_seconds) AS added_time,
    avg(constant_loss) AS constant_loss
FROM estimates e JOIN runs USING (run_id)
WHERE e.test_loss IS NOT NULL
GROUP BY ALL
ORDER BY study, experiment, dataset, resampling, optimizer, estimator, outer_folds
