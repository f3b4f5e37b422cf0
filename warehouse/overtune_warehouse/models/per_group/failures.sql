-- A group's failed trials, and trials that failed on the test rows alone, by learner and message.
SELECT
    group_id, learner, status,
    regexp_replace(error, '\d+\.\d+(e[-+]?\d+)?', '#', 'g') AS error,
    count(*) AS trials
FROM fresh_trials
WHERE error IS NOT NULL
GROUP BY ALL
