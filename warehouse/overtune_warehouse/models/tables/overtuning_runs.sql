-- Each run's regret and overtuning, under each test protocol that the run has. A search that experiments share counts once.
WITH members AS (
    SELECT DISTINCT ON (study, arm, dataset, coalesce(runs.run_seed, repetition))
        study, experiment, dataset, arm, metric, repetition, m.*
    FROM runs
    JOIN (SELECT group_id, arm FROM internal.group_arms WHERE rule = 'incumbent') USING (group_id)
    JOIN (SELECT group_id, position FROM groups) USING (group_id)
    JOIN internal.measured m USING (run_id)
    ORDER BY study, arm, dataset, coalesce(runs.run_seed, repetition), m.refit_test_loss IS NULL, position
),
by_protocol AS (
    FROM members UNPIVOT INCLUDE NULLS (
        (test_loss, regret, overtuning, relative_overtuning, gain) FOR protocol IN (
            (test_loss, regret, overtuning, relative_overtuning, gain) AS 'search',
            (refit_test_loss, refit_regret, refit_overtuning, refit_relative_overtuning, refit_gain) AS 'refit'
        )
    )
)
SELECT
    run_id, study, experiment, dataset, arm, metric, repetition, protocol, test_loss, regret, overtuning, gain,
    relative_overtuning,
    -- A threshold in the target's own unit would set aside every run on a table of small numbers.
    round(gain, 12) < 0.001 * if(has_unit AND constant_loss > 0, constant_loss, 1) AS set_aside
FROM by_protocol JOIN internal.metric_units USING (metric)
WHERE overtuning IS NOT NULL
