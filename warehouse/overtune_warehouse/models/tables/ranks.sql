-- Average rank of the incumbent's mean test loss at each iteration, over the datasets on which every
-- optimizer of the experiment has a result. 1 is best, and ties share their ranks. An optimizer that
-- ended earlier than the others keeps its last incumbent.
WITH lengths AS (
    SELECT *, max(last) OVER (PARTITION BY study, experiment, resampling) AS longest
    FROM contests JOIN (SELECT group_id, max(iteration) AS last FROM curves GROUP BY group_id) USING (group_id)
),
steps AS (
    SELECT *, unnest(range(1, longest + 1))::INTEGER AS iteration FROM lengths
),
ranked AS (
    SELECT
        study, experiment, resampling, task, optimizer, iteration, optimizers,
        (rank() OVER by_loss + count(*) OVER by_loss) / 2 AS rank,
        count(*) OVER (PARTITION BY study, experiment, resampling, dataset, iteration) AS present
    FROM steps
    JOIN (SELECT group_id AS id, iteration AS reached, selected_test_loss FROM curves)
        ON id = group_id AND reached = least(iteration, last)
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
