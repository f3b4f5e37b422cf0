-- Each optimizer of an experiment, with its row of `effects` against random search where the study has that. Losses
-- are shares of the constant predictor's, and the intervals hold for these very datasets.
WITH against_random AS (
    SELECT e.study, e.arm, COLUMNS('relative_(moe|test)_diff')
    FROM internal.relative_effects e JOIN internal.arms b ON (b.study, b.arm) = (e.study, e.baseline)
    WHERE factor = 'optimizer' AND NOT cut AND b.optimizer_name = 'random'
    QUALIFY row_number() OVER (PARTITION BY e.study, e.arm ORDER BY b.position) = 1
),
proposing AS (
    SELECT group_id, sum(propose_seconds) / sum(runs.trials) AS per_trial, avg(fits) AS fits
    FROM runs JOIN internal.measured USING (run_id) GROUP BY group_id
),
means AS (
    SELECT
        s.study, s.experiment, s.resampling, s.optimizer, family, arm,
        count(*) AS datasets,
        sum(repetitions)::BIGINT AS repetitions,
        avg(fits) AS fits,
        avg(per_trial) AS seconds_per_proposal,
        avg(selected_moe / constant_loss) AS relative_moe,
        margin(pooled_error(selected_moe_se / constant_loss), min(s.repetitions)) AS half_width
    FROM summary s
    JOIN groups USING (group_id)
    JOIN proposing USING (group_id)
    WHERE constant_loss > 0 AND s.repetitions > 0
    GROUP BY ALL
)
SELECT * EXCLUDE (half_width), relative_moe - half_width AS relative_moe_low, relative_moe + half_width AS relative_moe_high
FROM means LEFT JOIN against_random USING (study, arm)
