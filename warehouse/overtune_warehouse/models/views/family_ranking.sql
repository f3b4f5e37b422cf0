-- Each family of optimizers against random search. A family counts as one arm, whose result in a repetition is the
-- mean of its members'. Losses are shares of the constant predictor's, and the intervals hold for these very datasets.
WITH moes AS (
    SELECT s.study, s.experiment, s.resampling, family, avg(selected_moe / constant_loss) AS relative_moe
    FROM summary s JOIN groups USING (group_id)
    WHERE optimizer_name <> 'random' AND constant_loss > 0
    GROUP BY ALL
)
SELECT study, experiment, resampling, family, optimizers, e.datasets, relative_moe, COLUMNS('relative_(moe|test)_diff')
FROM (SELECT study, arm, experiment, resampling, family, optimizers FROM internal.family_effects)
JOIN internal.relative_effects e USING (study, arm)
JOIN moes USING (study, experiment, resampling, family)
