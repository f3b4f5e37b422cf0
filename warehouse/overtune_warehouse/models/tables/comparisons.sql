-- The rows of `contrasts` that set each optimizer of an experiment against each other. A difference is the optimizer's
-- value minus the baseline's.
SELECT
    group_id, baseline_group_id, study, experiment, dataset, task, resampling, metric, optimizer,
    baseline_optimizer AS baseline, pairs, selected_moe, baseline_moe,
    COLUMNS('^test_loss_diff(_se|_low|_high|_p)?$'), COLUMNS('^moe_diff(_se|_low|_high|_p)?$')
FROM internal.group_contrasts
WHERE factor = 'optimizer' AND experiment = baseline_experiment
ORDER BY study, experiment, dataset, resampling, optimizer, baseline
