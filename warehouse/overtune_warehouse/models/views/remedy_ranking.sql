-- `remedies` averaged over datasets. Each dataset's losses are first divided by its constant predictor's, so
-- that units do not mix. The intervals treat the datasets as fixed.
WITH distinct_groups AS (
    -- Where experiments share a setting, the fullest one speaks for them.
    SELECT * FROM remedies WHERE constant_loss > 0
    QUALIFY row_number() OVER (PARTITION BY study, dataset, optimizer, resampling, rule ORDER BY pairs DESC, experiment) = 1
),
means AS (
    SELECT
        study, optimizer, resampling, rule,
        count(*) AS datasets,
        sum(pairs)::BIGINT AS pairs,
        avg(fits) AS fits,
        bool_and(equal_cost) AS equal_cost,
        avg(time_ratio) AS time_ratio,
        margin(1, sum(pairs - 1)::BIGINT + 1) AS t,
        avg(test_loss_diff / constant_loss) AS relative_test_diff,
        pooled_error(test_loss_diff_se / constant_loss) AS test_error,
        CASE WHEN count(refit_diff) = count(*) THEN avg(refit_diff / constant_loss) END AS relative_refit_diff,
        pooled_error(refit_diff_se / constant_loss) AS refit_error,
        avg(moe_diff / constant_loss) AS relative_moe_diff,
        pooled_error(moe_diff_se / constant_loss) AS moe_error
    FROM distinct_groups
    GROUP BY ALL
)
SELECT
    * EXCLUDE (t, test_error, refit_error, moe_error),
    relative_test_diff - t * test_error AS relative_test_diff_low,
    relative_test_diff + t * test_error AS relative_test_diff_high,
    relative_refit_diff - t * refit_error AS relative_refit_diff_low,
    relative_refit_diff + t * refit_error AS relative_refit_diff_high,
    relative_moe_diff - t * moe_error AS relative_moe_diff_low,
    relative_moe_diff + t * moe_error AS relative_moe_diff_high
FROM means
