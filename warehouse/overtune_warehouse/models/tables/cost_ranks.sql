-- As `ranks`, but at up to 50 equal costs, for the experiments whose budget is in fits. A dataset counts from the cost
-- at which every run on it has an incumbent.
WITH members AS (
    SELECT c.*, run_id, fit_budget
    FROM contests c JOIN runs USING (group_id) JOIN (SELECT run_id, fit_budget FROM internal.measured) USING (run_id)
    WHERE fit_budget IS NOT NULL AND optimizers > 1 AND test_loss IS NOT NULL
),
points AS (
    SELECT DISTINCT *, ceil(fit_budget * unnest(range(1, 51)) / 50)::INTEGER AS cost FROM members
),
means AS (
    SELECT study, experiment, resampling, dataset, task, optimizer, optimizers, p.cost, avg(test_loss) AS loss
    FROM points p
    ASOF LEFT JOIN (SELECT run_id, test_loss, cost - 1e-3 AS since FROM internal.steps) s
        ON p.run_id = s.run_id AND p.cost >= s.since
    GROUP BY ALL HAVING count(test_loss) = count(*)
),
ranked AS (
    SELECT
        *,
        (rank() OVER by_loss + count(*) OVER by_loss) / 2 AS rank,
        count(*) OVER (PARTITION BY study, experiment, resampling, dataset, cost) AS present
    FROM means
    -- Single precision, so that the order of summation cannot break a tie.
    WINDOW by_loss AS (PARTITION BY study, experiment, resampling, dataset, cost ORDER BY try_cast(loss AS FLOAT))
)
SELECT
    study, experiment, resampling, coalesce(task, 'all') AS scope, optimizer, cost,
    count(*) AS datasets,
    avg(rank) AS mean_rank,
    standard_error(rank) AS mean_rank_se
FROM ranked
WHERE present = optimizers
GROUP BY study, experiment, resampling, optimizer, cost, ROLLUP (task)
ORDER BY ALL
