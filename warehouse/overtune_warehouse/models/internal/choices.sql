-- What each arm chose in each run. A run that experiments share counts once.
WITH members AS (
    SELECT DISTINCT ON (r.study, r.dataset, a.arm, split)
        r.*, a.arm AS member, a.rule, coalesce(r.run_seed, r.repetition) AS split, n_rows, m.fits AS spent,
        m.n_pool, m.n_ranked, m.test_rows, m.has_rescoring, m.is_imported, m.test_share
    FROM runs r
    JOIN internal.group_arms a USING (group_id)
    JOIN (SELECT group_id, n_rows, position FROM groups) USING (group_id)
    JOIN internal.measured m USING (run_id)
    ORDER BY r.study, r.dataset, a.arm, split, r.refit_test_loss IS NULL, position
),
chosen AS (
    SELECT
        study, dataset, task, metric, member AS arm, split, m.run_id, incumbent, true AS is_tuned_metric,
        m.rule = 'incumbent' AS is_plain, is_plain AND NOT has_rescoring AS can_cut,
        if(is_plain, spent, s.fits)::DOUBLE AS fits,
        if(is_plain, m.cpu_seconds, s.cpu_seconds) AS cpu_seconds,
        if(is_plain, m.val_loss, s.val_loss) AS val_loss,
        if(is_plain, m.test_loss, s.test_loss) AS test_loss,
        if(is_plain, overtuning, NULL) AS overtuning,
        if(is_plain, refit_overtuning, NULL) AS refit_overtuning,
        coalesce(if(is_plain, m.refit_test_loss, NULL), s.refit_test_loss) AS refit_test_loss,
        split_luck, constant_loss, json_merge_patch(settings -> 'resampling', '{"refit": null}')::VARCHAR AS resampling, test_rows,
        n_rows, n_test, n_pool, n_ranked AS n_val, is_imported, test_share
    FROM members m
    LEFT JOIN selections s ON s.run_id = m.run_id AND s.rule = m.rule AND if(s.rule = 'incumbent', s.iteration, 0) = if(m.rule = 'incumbent', incumbent, 0)
),
-- Arms that were tuned for different metrics are compared under the baseline's, if the other's trials record it.
under_other_metrics AS (
    SELECT c.* REPLACE (
        other.metric AS metric, false AS is_tuned_metric, false AS can_cut, NULL AS overtuning, NULL AS refit_test_loss,
        NULL AS refit_overtuning, NULL AS split_luck,
        (to_json(t) ->> ('val_' || other.metric || '_loss'))::DOUBLE AS val_loss,
        (to_json(t) ->> ('test_' || other.metric || '_loss'))::DOUBLE AS test_loss
    )
    FROM chosen c
    JOIN (SELECT DISTINCT study, dataset, metric FROM chosen) other
        ON (other.study, other.dataset) = (c.study, c.dataset) AND other.metric <> c.metric
    JOIN trials t ON t.run_id = c.run_id AND t.iteration = c.incumbent
    WHERE is_plain
)
SELECT * EXCLUDE (incumbent, is_plain) FROM (FROM chosen UNION ALL FROM under_other_metrics) WHERE test_loss IS NOT NULL
