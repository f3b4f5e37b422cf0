-- How much of each group is done, and which repetitions are not.
SELECT
    group_id, study, experiment, dataset, optimizer, resampling,
    count(*) AS planned_runs,
    count(val_loss) AS done_runs,
    count(*) FILTER (trace_version IS NOT NULL AND val_loss IS NULL) AS failed_runs,
    count(*) FILTER (trace_version IS NULL) AS missing_runs,
    list(repetition ORDER BY repetition) FILTER (trace_version IS NULL) AS missing_repetitions,
    string_agg(DISTINCT problem, ' ') AS problem,
    count(*) FILTER (limit_fired) AS limited_runs,
    count(DISTINCT versions) > 1 AS mixed_versions,
    sum(cpu_seconds) AS cpu_seconds
FROM internal.planned
JOIN groups USING (study, experiment, dataset, optimizer, resampling)
LEFT JOIN internal.measured USING (run_id)
LEFT JOIN internal.problems USING (run_id)
GROUP BY ALL
ORDER BY study, experiment, dataset, resampling, optimizer
