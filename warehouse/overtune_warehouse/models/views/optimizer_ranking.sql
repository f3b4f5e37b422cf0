-- Each optimizer over an experiment's datasets, paired with random search where the experiment has it. Each
-- dataset's losses are first divided by its constant predictor's. The intervals treat the datasets as fixed.
WITH against_random AS (
    SELECT c.group_id, test_loss_diff, test_loss_diff_se, moe_diff, moe_diff_se
    FROM comparisons c JOIN groups baseline ON baseline.group_id = baseline_group_id
    WHERE baseline.optimizer_name = 'random'
    QUALIFY row_number() OVER (PARTITION BY c.group_id ORDER BY baseline.position) = 1
),
proposing AS (
    SELECT group_id, sum(propose_seconds) / sum(runs.trials) AS per_trial, avg(fits) AS fits
    FROM runs JOIN internal.measured USING (run_id) GROUP BY group_id
),
means AS (
    SELECT
        s.study, s.experiment, s.resampling, s.optimizer, family,
        count(*) AS datasets,
        sum(repetitions)::BIGINT AS repetitions,
        avg(fits) AS fits,
        avg(per_trial) AS seconds_per_proposal,
        margin(1, sum(repetitions - 1)::BIGINT + 1) AS t,
        avg(selected_moe / constant_loss) AS relative_moe,
        pooled_error(selected_moe_se / constant_loss) AS moe_error,
        avg(moe_diff / constant_loss) AS relative_moe_diff,
        pooled_error(moe_diff_se / constant_loss) AS moe_diff_error,
        avg(test_loss_diff / constant_loss) AS relative_test_diff,
        pooled_error(test_loss_diff_se / constant_loss) AS test_error
    FROM summary s
    JOIN groups USING (group_id)
    JOIN proposing USING (group_id)
    LEFT JOIN against_random USING (group_id)
    WHERE constant_loss > 0 AND repetitions > 0
    GROUP BY ALL
)
SELECT
    * EXCLUDE (t, moe_error, moe_diff_error, test_error),
    relative_moe - t * moe_error AS relative_moe_low,
    relative_moe + t * moe_error AS relative_moe_high,
    relative_moe_diff - t * moe_diff_error AS relative_moe_diff_low,
    relative_moe_diff + t * moe_diff_error AS relative_moe_diff_high,
    relative_test_diff - t * test_error AS relative_test_diff_low,
    relative_test_diff + t * test_error AS relative_test_diff_high
FROM means
