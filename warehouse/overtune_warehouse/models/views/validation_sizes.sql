-- Holdout groups whose arms differ only in the size of the validation set.
WITH sized AS (
    SELECT s.*, n_train, g.n_val, without_val_size
    FROM summary s
    JOIN groups g USING (group_id)
    JOIN internal.arms a ON (a.study, a.arm) = (s.study, s.arm)
    WHERE g.resampling_name = 'holdout'
    -- Where experiments share an arm, the fullest one speaks for them.
    QUALIFY row_number() OVER (PARTITION BY s.study, s.dataset, s.arm ORDER BY repetitions DESC, g.position) = 1
)
SELECT
    group_id, s.study, s.experiment, s.dataset, s.task, s.optimizer, s.resampling, s.metric, n_train, n_val, repetitions,
    test_loss, test_loss_low, test_loss_high, s.selected_moe, selected_moe_low, selected_moe_high,
    chance_part, adaptive_part, adaptive_part_low, adaptive_part_high, adaptive_share, arm
FROM sized s
LEFT JOIN adaptive_parts USING (group_id)
QUALIFY count(DISTINCT n_val) OVER (PARTITION BY s.study, s.dataset, without_val_size) > 1
