-- Cross-validation against holdout on the same pooled and test rows, paired by repetition. A difference is
-- cross-validation's value minus holdout's.
WITH described AS (
    SELECT DISTINCT ON (study, run_id) runs.*, resampling_name, reserve, iterations, settings ->> 'optimizer' AS search
    FROM runs JOIN groups USING (group_id)
    WHERE test_loss IS NOT NULL AND NOT has_remedy
    ORDER BY study, run_id, runs.experiment
),
pairs AS (
    SELECT
        cv.group_id,
        min(h.group_id) AS holdout_group_id,
        count(*) AS pairs,
        avg(h.test_loss) AS holdout_test_loss,
        avg(cv.test_loss) AS cv_test_loss,
        avg(cv.test_loss - h.test_loss) AS test_loss_diff,
        mean_margin(cv.test_loss - h.test_loss) AS test_margin,
        avg(h.selected_moe) AS holdout_moe,
        avg(cv.selected_moe) AS cv_moe,
        avg(cv.selected_moe - h.selected_moe) AS moe_diff,
        mean_margin(cv.selected_moe - h.selected_moe) AS moe_margin
    FROM described cv
    JOIN described h USING (study, dataset, metric, search, run_seed, iterations, n_test)
    WHERE cv.resampling_name = 'cv' AND h.resampling_name = 'holdout'
        AND cv.n_val = h.n_train + h.n_val AND cv.reserve IS NOT DISTINCT FROM h.reserve
    GROUP BY cv.group_id, h.n_val
)
SELECT
    group_id, holdout_group_id, study, experiment, dataset, task, optimizer, resampling, metric, pairs,
    holdout_test_loss, cv_test_loss, test_loss_diff,
    test_loss_diff - test_margin AS test_loss_diff_low,
    test_loss_diff + test_margin AS test_loss_diff_high,
    holdout_moe, cv_moe, moe_diff,
    moe_diff - moe_margin AS moe_diff_low,
    moe_diff + moe_margin AS moe_diff_high,
    CASE WHEN holdout_moe > 0 THEN 1 - cv_moe / holdout_moe END AS moe_reduction
FROM pairs JOIN groups USING (group_id)
ORDER BY study, dataset, optimizer
