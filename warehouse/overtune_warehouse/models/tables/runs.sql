-- One row per stored run, with its final incumbent. A run that several studies or experiments
-- share has a row for each.
SELECT
    run_id, group_id, study, experiment, dataset, g.openml_id, g.task, optimizer, resampling, g.metric, repetition,
    m.n_train, m.n_val, m.n_test,
    trials, failed_trials, diverged_trials, stop_reason, limit_fired,
    incumbent, val_loss, test_loss, selected_moe, regret, overtuning, relative_overtuning, spearman,
    refit_test_loss, refit_regret, refit_overtuning, refit_relative_overtuning,
    -- Under groups, an order in time or a task's own splits, validation and test rows cannot stand in for each other.
    CASE WHEN dataset_key NOT IN (FROM internal.structured) THEN split_luck END AS split_luck,
    constant_loss, cpu_seconds, run_seed, data_hash, results_version, versions, settings
FROM internal.planned
JOIN internal.measured m USING (run_id)
JOIN groups g USING (study, experiment, dataset, optimizer, resampling)
ORDER BY study, experiment, dataset, resampling, optimizer, repetition
