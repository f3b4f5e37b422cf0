-- Holdout groups of experiments that vary the size of the validation set.
SELECT
    group_id, s.study, s.experiment, s.dataset, s.task, s.optimizer, s.resampling, s.metric, n_train, n_val, repetitions,
    test_loss, test_loss_low, test_loss_high, s.selected_moe, selected_moe_low, selected_moe_high,
    chance_part, adaptive_part, adaptive_part_low, adaptive_part_high, adaptive_share
FROM summary s
JOIN groups USING (group_id)
LEFT JOIN adaptive_parts USING (group_id)
WHERE resampling_name = 'holdout' AND NOT has_remedy
QUALIFY count(DISTINCT n_val) OVER (PARTITION BY s.study, s.experiment, s.dataset, n_train) > 1
