-- Our test score and selected MOE beside the publication's, for groups run with its settings.
WITH matched AS (
    SELECT s.*, g.folds, higher_is_better, p.score AS published_score, p.selected_moe AS published_moe, caveat
    FROM summary s
    JOIN metrics USING (metric)
    JOIN groups g USING (group_id)
    JOIN published p ON (p.openml_id, p.optimizer, p.metric, p.folds) = (g.openml_id, g.optimizer_name, g.metric, g.folds)
    WHERE default_sizes AND NOT has_remedy AND iterations = 250 AND coalesce(noise_rate, 0.25) = 0.25
        AND (g.task <> 'regression' OR coalesce(noise_scale, 'none') = 'none')
    -- Where experiments share runs, the fullest one speaks for them.
    QUALIFY row_number() OVER (PARTITION BY g.study, g.openml_id, optimizer_name, g.folds ORDER BY repetitions DESC, g.experiment) = 1
),
cells AS (
    SELECT *, 'test score' AS measure, if(higher_is_better, 1 - test_loss, test_loss) AS ours, test_loss_se AS se,
           published_score AS published
    FROM matched
    UNION ALL
    SELECT *, 'selected MOE', selected_moe, selected_moe_se, published_moe
    FROM matched
)
SELECT
    group_id, study, experiment, dataset, openml_id, task, optimizer, resampling, folds, metric, repetitions, measure,
    ours, published,
    -- Ours, theirs (our standard deviation, over 100 repetitions), and their rounding to 0.001.
    sqrt(se ** 2 * (1 + repetitions / 100) + 0.001 ** 2 / 12) AS difference_se,
    (ours - published) / difference_se AS z,
    caveat
FROM cells
