-- Average rank of the incumbent's mean test loss at each iteration, over the datasets on which every
-- optimizer of the experiment has a result. 1 is best, and ties share their ranks.
WITH ranked AS (
    SELECT
        study, experiment, resampling, task, optimizer, iteration, optimizers,
        (rank() OVER by_loss + count(*) OVER by_loss) / 2 AS rank,
        count(*) OVER (PARTITION BY study, experiment, resampling, dataset, iteration) AS present
    FROM contests JOIN (SELECT group_id, iteration, selected_test_loss FROM curves) USING (group_id)
    WHERE selected_test_loss IS NOT NULL AND optimizers > 1
    -- Single precision, so that the order of summation cannot break a tie.
    WINDOW by_loss AS (PARTITION BY study, experiment, resampling, dataset, iteration
                       ORDER BY try_cast(selected_test_loss AS FLOAT))
)
SELECT
    study, experiment, resampling, coalesce(task, 'all') AS scope, optimizer, iteration,
    count(*) AS datasets,
    avg(rank) AS mean_rank,
    standard_error(rank) AS mean_rank_se
FROM ranked
WHERE present = optimizers
GROUP BY study, experiment, resampling, optimizer, iteration, ROLLUP (task)
ORDER BY ALL
