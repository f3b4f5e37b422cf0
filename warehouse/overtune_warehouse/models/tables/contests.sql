-- The sets of groups that are compared over datasets: each experiment's, by resampling, and under the
-- name '(headline)' the study's headline groups.
WITH members AS (
    SELECT group_id, study, experiment, resampling, dataset, task, optimizer FROM groups
    UNION ALL
    SELECT group_id, study, '(headline)', '(headline)', dataset, task, optimizer FROM groups WHERE headline
)
SELECT *, count(DISTINCT optimizer) OVER (PARTITION BY study, experiment, resampling) AS optimizers
FROM members
