-- The sets of groups whose optimizers are ranked over datasets: those of one experiment and resampling.
SELECT
    group_id, study, experiment, resampling, dataset, task, optimizer,
    count(DISTINCT optimizer) OVER (PARTITION BY study, experiment, resampling) AS optimizers
FROM groups
