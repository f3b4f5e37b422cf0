-- `estimator_errors` averaged over datasets, by optimizer. Each dataset's losses are first divided by its
-- constant predictor's, so that units do not mix. The interval treats the datasets as fixed.
WITH distinct_groups AS (
    -- Where experiments share a setting, the fullest one speaks for them.
    SELECT * FROM estimator_errors WHERE constant_loss > 0
    QUALIFY row_number() OVER (
        PARTITION BY study, dataset, optimizer, resampling, estimator, outer_folds ORDER BY repetitions DESC, experiment
    ) = 1
),
means AS (
    SELECT
        study, optimizer, resampling, estimator, outer_folds,
        count(*) AS datasets,
        sum(repetitions)::BIGINT AS repetitions,
        avg(bias / constant_loss) AS relative_bias,
        margin(pooled_error(bias_se / constant_loss), min(distinct_groups.repetitions)) AS half_width,
        avg(absolute_error / constant_loss) AS relative_error,
        avg(interval_coverage) AS interval_coverage,
        avg(interval_width / constant_loss) AS relative_width,
        avg(added_time) AS added_time
    FROM distinct_groups
    GROUP BY ALL
)
SELECT * EXCLUDE (half_width), relative_bias - half_width AS relative_bias_low, relative_bias + half_width AS relative_bias_high
FROM means
