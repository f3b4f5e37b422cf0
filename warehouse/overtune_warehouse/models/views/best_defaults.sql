-- For each task and learner, the candidate settings with the lowest predicted test loss over an experiment's datasets.
-- Losses are shares of each dataset's constant predictor's.
WITH once_per_dataset AS (
    -- Two draws can give the same settings.
    SELECT study, experiment, resampling, task, learner, config, dataset, avg(COLUMNS('^relative_'))
    FROM internal.candidates GROUP BY ALL
)
SELECT
    study, experiment, resampling, task, learner, config,
    count(*) AS datasets,
    avg(relative_loss) AS relative_loss,
    avg(relative_gain) AS relative_gain
FROM once_per_dataset
GROUP BY study, experiment, resampling, task, learner, config
QUALIFY row_number() OVER (
    PARTITION BY study, experiment, resampling, task, learner ORDER BY count(*) DESC, avg(relative_loss), config
) = 1
