-- `effects` over all datasets, as shares of the constant predictor's loss, with the intervals for those very datasets.
SELECT
    study, arm, baseline, factor, to_baseline, equal_cost, cut, datasets, pairs, fits, time_ratio,
    test_loss_diff / constant_loss AS relative_test_diff,
    (test_loss_diff - test_loss_diff_margin) / constant_loss AS relative_test_diff_low,
    (test_loss_diff + test_loss_diff_margin) / constant_loss AS relative_test_diff_high,
    refit_diff / constant_loss AS relative_refit_diff,
    (refit_diff - refit_diff_margin) / constant_loss AS relative_refit_diff_low,
    (refit_diff + refit_diff_margin) / constant_loss AS relative_refit_diff_high,
    moe_diff / constant_loss AS relative_moe_diff,
    (moe_diff - moe_diff_margin) / constant_loss AS relative_moe_diff_low,
    (moe_diff + moe_diff_margin) / constant_loss AS relative_moe_diff_high
FROM (FROM effects UNION ALL BY NAME SELECT * EXCLUDE (experiment, resampling, family, optimizers) FROM internal.family_effects)
WHERE overall AND constant_loss > 0
