-- The MOE of all of a group's trials together, and its rank correlation with the iteration.
WITH ranked AS (
    -- Tied values share the middle of their ranks. Single precision makes equal differences tie.
    SELECT
        group_id, moe,
        rank() OVER by_iteration + count(*) OVER by_iteration AS iteration_rank,
        rank() OVER by_moe + count(*) OVER by_moe AS moe_rank,
        row_number() OVER (PARTITION BY group_id ORDER BY moe) AS position,
        count(*) OVER (PARTITION BY group_id) AS n
    FROM fresh_trials
    WHERE moe IS NOT NULL
    WINDOW by_iteration AS (PARTITION BY group_id ORDER BY iteration),
           by_moe AS (PARTITION BY group_id ORDER BY try_cast(moe AS FLOAT))
)
SELECT
    group_id,
    count(*) AS scored_trials,
    avg(moe) AS avg_moe,
    median(moe) AS median_moe,
    avg(moe) FILTER (position > n // 10 AND position <= n - n // 10) AS trimmed_moe,
    nullif(corr(iteration_rank, moe_rank), 'nan') AS pooled_spearman
FROM ranked
GROUP BY group_id
