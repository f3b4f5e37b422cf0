-- One row per planned group: the runs of one experiment that differ only in repetition.
WITH grouped AS (
    SELECT
        -- The traces' versions are part of the id, so rows computed under it never go stale.
        md5(to_json([study, experiment, dataset, optimizer, resampling])::VARCHAR
            || string_agg(run_id || coalesce(trace_version, '?'), '' ORDER BY repetition))[:16] AS group_id,
        study, experiment, dataset, openml_id, task, optimizer, resampling, metric,
        n_rows, n_features, n_classes,
        any_value(optimizer_name) AS optimizer_name,
        any_value(family) AS family,
        any_value(noise_rate) AS noise_rate,
        any_value(noise_scale) AS noise_scale,
        any_value(resampling_name) AS resampling_name,
        any_value(folds) AS folds,
        any_value(reserve) AS reserve,
        any_value(default_sizes) AS default_sizes,
        any_value(has_remedy) AS has_remedy,
        min(n_train) AS n_train,
        min(n_val) AS n_val,
        min(n_test) AS n_test,
        max(iterations) AS iterations,
        coalesce(any_value(is_imported), false) AS is_imported,
        min(planned.rowid) AS position
    FROM internal.planned
    LEFT JOIN internal.measured USING (run_id)
    GROUP BY study, experiment, dataset, openml_id, task, optimizer, resampling, metric, n_rows, n_features, n_classes
),
placed AS (
    SELECT *, count(DISTINCT resampling) OVER (PARTITION BY study, experiment) > 1 AS varies_resampling
    FROM grouped
)
SELECT
    * EXCLUDE (varies_resampling),
    (varies_resampling <= bool_and(varies_resampling) OVER (PARTITION BY study))
        AND arg_min([experiment, resampling], (varies_resampling, position)) OVER (PARTITION BY study, dataset)
            = [experiment, resampling] AS headline
FROM placed
