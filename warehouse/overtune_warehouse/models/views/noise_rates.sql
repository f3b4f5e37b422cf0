-- Thresholdout groups of experiments that vary its noise rate.
SELECT
    group_id, s.study, s.experiment, s.dataset, s.task, s.optimizer, s.resampling, s.metric, noise_rate, repetitions,
    test_loss, test_loss_low, test_loss_high, selected_moe, selected_moe_low, selected_moe_high
FROM summary s
JOIN groups USING (group_id)
WHERE noise_rate IS NOT NULL
QUALIFY count(DISTINCT noise_rate) OVER (PARTITION BY s.study, s.experiment, s.dataset, s.resampling) > 1
