-- `contrasts` of the plain winners, once for each pair of groups that have the two arms.
SELECT
    own.group_id, other.group_id AS baseline_group_id, own.experiment, other.experiment AS baseline_experiment,
    own.optimizer, own.resampling, other.optimizer AS baseline_optimizer, c.*
FROM contrasts c
JOIN summary own ON (own.study, own.dataset, own.arm) = (c.study, c.dataset, c.arm)
JOIN summary other ON (other.study, other.dataset, other.arm) = (c.study, c.dataset, c.baseline)
WHERE NOT cut
