-- A group's trials in 30 bins of MOE. The bins reach three interquartile ranges beyond the quartiles, and
-- the outer two also hold what lies further out. Diverged trials are left out.
WITH scored AS (
    SELECT group_id, moe, val_loss FROM fresh_trials WHERE moe IS NOT NULL AND NOT diverged
),
quartiles AS (
    SELECT group_id, min(moe) AS least_moe, max(moe) AS most_moe, quantile_cont(moe, [0.25, 0.75]) AS q
    FROM scored GROUP BY group_id
),
bins AS (
    SELECT
        group_id,
        CASE WHEN q[2] > q[1] THEN 3 * (q[2] - q[1]) ELSE most_moe - least_moe END AS reach,
        greatest(least_moe, q[1] - reach) AS start,
        greatest(least(most_moe, q[2] + reach) - start, 1e-9) / 30 AS width
    FROM quartiles
),
binned AS (
    SELECT group_id, val_loss, width, start + width * least(greatest(floor((moe - start) / width), 0), 29) AS moe_from
    FROM scored JOIN bins USING (group_id)
)
SELECT group_id, moe_from, moe_from + width AS moe_to, count(*) AS trials, avg(val_loss) AS val_loss
FROM binned
GROUP BY group_id, moe_from, width
