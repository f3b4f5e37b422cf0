-- `importance` averaged over an experiment's datasets that have the parameter.
SELECT
    study, experiment, resampling, target, parameter,
    count(*) AS datasets,
    sum(trials)::BIGINT AS trials,
    avg(importance) AS importance,
    pooled_error(importance_se) AS importance_se,
    avg(variance_share) AS variance_share
FROM importance
GROUP BY ALL
