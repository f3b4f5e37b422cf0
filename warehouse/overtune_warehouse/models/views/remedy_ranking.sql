-- The rows of `effects` that set each arm against the study's baseline, as shares of the constant predictor's loss.
-- The intervals hold for these very datasets, and are not corrected. `effects` has the verdicts.
SELECT study, optimizer, resampling, rule, e.* EXCLUDE (study, factor, to_baseline, cut)
FROM internal.relative_effects e JOIN arms USING (study, arm)
WHERE to_baseline
QUALIFY equal_cost = bool_or(equal_cost) OVER (PARTITION BY study, arm)
