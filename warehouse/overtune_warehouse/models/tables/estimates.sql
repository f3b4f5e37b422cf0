-- Each estimator's estimate of a run's winner's true loss, with its 90% interval, from `overtune analyze`.
WITH latest AS (
    -- The store files nested resampling under analyses/nested-K/.
    SELECT *, try_cast(regexp_extract(file, '^analyses/nested-(\d+)/', 1) AS INTEGER) AS outer_folds
    FROM internal.analysed WHERE estimator IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY run_id, estimator, outer_folds ORDER BY file DESC) = 1
)
SELECT
    run_id, estimator, outer_folds, estimate, low, high, r.test_loss, test_loss_se, latest.cpu_seconds,
    r.test_loss BETWEEN estimate - sqrt((estimate - low) ** 2 + (1.645 * test_loss_se) ** 2)
                    AND estimate + sqrt((high - estimate) ** 2 + (1.645 * test_loss_se) ** 2) AS covered
FROM latest JOIN (SELECT DISTINCT run_id, test_loss FROM runs) r USING (run_id)
