-- The incumbent over cost, at up to 50 points. Cost is in fits on all training rows, so that optimizers and
-- resamplings that spend differently on a trial can be compared.
WITH points AS (
    SELECT DISTINCT group_id, ceil(most * unnest(range(1, 51)) / 50)::INTEGER AS cost
    FROM (SELECT group_id, ceil(round(max(cost), 3)) AS most FROM fresh_trials GROUP BY group_id)
),
changes AS (
    SELECT group_id, run_id, cost, incumbent_val_loss, incumbent_test_loss FROM fresh_trials WHERE iteration = incumbent
),
means AS (
    SELECT
        p.group_id, p.cost,
        count(incumbent_test_loss) AS repetitions,
        avg(incumbent_val_loss) FILTER (incumbent_test_loss IS NOT NULL) AS val_loss,
        avg(incumbent_test_loss) AS test_loss,
        mean_margin(incumbent_test_loss) AS test_margin,
        median(incumbent_test_loss) AS median_test_loss,
        avg(incumbent_test_loss - incumbent_val_loss) AS selected_moe,
        mean_margin(incumbent_test_loss - incumbent_val_loss) AS moe_margin
    FROM (FROM points JOIN (SELECT DISTINCT group_id, run_id FROM changes) USING (group_id)) p
    ASOF JOIN (SELECT *, cost - 1e-3 AS since FROM changes) c
        ON p.group_id = c.group_id AND p.run_id = c.run_id AND p.cost >= c.since
    GROUP BY ALL
)
SELECT
    group_id, study, experiment, dataset, task, optimizer, resampling, metric, cost, repetitions, val_loss,
    test_loss, test_loss - test_margin AS test_loss_low, test_loss + test_margin AS test_loss_high, median_test_loss,
    selected_moe, selected_moe - moe_margin AS selected_moe_low, selected_moe + moe_margin AS selected_moe_high
FROM means JOIN groups USING (group_id)
ORDER BY group_id, cost
