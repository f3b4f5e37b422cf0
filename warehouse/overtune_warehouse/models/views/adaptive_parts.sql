-- An optimizer's selected MOE split in two: what random search gets by chance on the same splits, and the rest.
SELECT
    c.group_id, c.study, c.experiment, c.dataset, c.task, c.resampling, c.metric, c.optimizer, pairs, selected_moe,
    baseline_moe AS chance_part,
    moe_diff AS adaptive_part,
    moe_diff_se AS adaptive_part_se,
    moe_diff_low AS adaptive_part_low,
    moe_diff_high AS adaptive_part_high,
    CASE WHEN selected_moe > 0 THEN moe_diff / selected_moe END AS adaptive_share
FROM comparisons c
JOIN groups baseline ON baseline.group_id = baseline_group_id
WHERE baseline.optimizer_name = 'random'
QUALIFY row_number() OVER (PARTITION BY c.group_id ORDER BY baseline.position) = 1
