# Descriptions of the warehouse's columns. `table.column` overrides `column`.
# A model describes itself in its first comment, so only the other tables are here.
tables:
  trials: One row per trial of a stored run, with the state of its run after it.
  importance: >-
    Each parameter's main effect on validation loss, test loss and MOE, from all runs of an experiment on a dataset.
    `overtune analyze` adds it.
  tunability: >-
    What tuning gains over the defaults in predicted test loss: all of a learner's parameters (`parameter` is null), or
    one. `overtune analyze` adds it.
  partial_dependence: >-
    The predicted losses over one parameter, averaged over the others where it is active: everywhere and, for the 15
    most important parameters, in up to four regions. `overtune analyze` adds it.
  contrasts: >-
    Two arms on one dataset, paired by repetition. It has both orders of every pair that differs in one factor, and each
    arm against the study's baseline. A difference is the arm's value minus the baseline's. Where their costs differ, a
    second row (`cut`) takes the costlier run back to the other's cost.
  effects: >-
    `contrasts` averaged over datasets: for each metric and, where those differ, over all. `_low`, `_high` and `_p` take
    the dataset as their unit, and are null for one dataset. `_margin` and `_fixed_p` hold only for these very datasets.
  experiment_summary: >-
    Each arm's MOE over an experiment's datasets of one metric, as far as all its arms have a result on them.
  metrics: Each metric, and whether people quote it as a score.
  anova: Do the optimizers' final selected MOEs differ on a dataset? With the ANOVA's two assumptions.
  friedman: Do the optimizers' final ranks differ over datasets? Friedman's test, by permutation for under 20 datasets, with Nemenyi's critical difference.
  arm_ranks: >-
    The mean rank of each arm's final test loss, over the datasets on which all of the study's arms have a result, with
    Friedman's test. The losses are those after a refit if every arm has them.
  overtuning_summary: How often each arm overtunes, and by how much, over all its datasets.
  dataset_correlations: Does overfitting depend on a classification dataset's number of classes, or on its attainable score?
  pareto_fronts: The trials on a run's Pareto front, on validation or on test.
  hypervolumes: >-
    How much of each run's Pareto front is real. The volume is a share of a box that a dataset's runs have in common.
    The box reaches from 0 to the constant predictor's loss, and to 1.1 times the fronts' most of each objective.
  published: >-
    The results in S. Schröder, "Overfitting in Combined Algorithm Selection and Hyperparameter
    Optimization", MSc thesis, Leiden University, 2024.

columns:
  # Keys
  run_id: A hash of all that decides the run's result.
  group_id: Joins a group's rows across tables. It changes when the group gains a run.
  study: The study's name.
  experiment: The experiment's name, or `main` in a study without experiments.
  dataset: The dataset's name.
  openml_id: The dataset's OpenML id, if it has one.
  task: "`binary`, `multiclass` or `regression`. A problem has `benchmark`, and an imported search may have `unknown`."
  optimizer: The optimizer's label.
  resampling: The resampling's label.
  metric: The metric behind every loss in the row. A score s is stored as the loss 1 - s.
  title: The metric's name in charts and sentences.
  higher_is_better: Whether people quote 1 - loss, as for accuracy, and not the loss itself.
  repetition: Counts from 1. The optimizers of one repetition share a split.
  iteration: The trial's number in its run, from 1.
  scope: A task type, or `all`.

  position: Orders groups as the study file does.
  headline: >-
    Marks one group for each dataset and optimizer: those of the dataset's first experiment, leaving aside
    experiments that vary the resampling unless the study has no other.
  arm: The label of an arm, as in the table `arms`.
  arms.metric: The metric that the arm tunes for, or that of its first dataset where no dataset is run under several.
  space: The search space's label.
  budget: The budget of trials or fits, with any stopping rules.

  # Settings
  n_rows: Rows in the dataset.
  n_features: Columns in the dataset, without the target.
  n_classes: Classes in the dataset. Null for regression.
  n_train: Rows that a model is fitted on. Under cross-validation, those of the first fold.
  n_val: Validation rows. Under cross-validation, all pooled rows.
  n_test: Test rows. Where outer folds differ in size, a group has the smallest of each of the three sizes.
  iterations: The budget of trials per run.
  optimizer_name: The optimizer's kind, whatever its label.
  noise_rate: Thresholdout's noise rate. Null without thresholdout.
  noise_scale: "`target` if thresholdout's noise follows a regression target's unit, else `none`."
  resampling_name: "`holdout` or `cv`."
  folds: Folds per trial, which is 1 for holdout.
  reserve: Rows set aside for training and validation, if the study fixes it as a number of rows.
  default_sizes: Whether the split has the default sizes.
  is_imported: Whether another tool made the runs.
  has_remedy: Whether the study gives the group an option that the publication lacks.
  settings: The run's settings as JSON, without those left at their defaults.
  run_seed: The seed from which the run's split, search and learners derive theirs.
  data_hash: The content hash of the dataset.
  versions: The versions of Python and the libraries, as JSON.

  # Trials
  learner: The learner that the configuration chose.
  config: The configuration, as JSON. An export keeps it for incumbents only.
  origin: "How it was proposed: `initial` design, `warm start`, `model`, `random`, or `rescore` in two-phase selection."
  status: "`ok`, `error`, `timeout`, `memory`, or `stopped` by racing. All but `ok` have null losses."
  error: Why the trial failed or, with status `ok`, why its test loss is null.
  error_type: The class of the exception that ended the trial. It is null if a limit did, and in runs of release 0.2.0.
  may_win: Whether the trial has a validation loss in the run's highest tier, from which its winner comes.
  train_loss: Loss on the training rows.
  fidelity: The share of the training rows, of the rounds or epochs, or of an imported search's highest budget, that the trial got.
  trials.fits: Models fitted.
  fits: Models fitted per run. One on a share of the training rows counts as that share.
  cost: The run's fits so far. One on a share of the training rows counts as that share.
  val_objectives: The optimizer's further objectives on the validation rows, in the study's order.
  test_objectives: The same on the test rows.
  told_loss: What the optimizer was told.
  trials.val_loss: Loss on the validation rows. Under cross-validation, the mean over folds.
  trials.test_loss: Loss on the test rows, which no optimizer sees.
  moe: "Meta-overfitting error: test loss minus validation loss."
  diverged: Whether a regression trial's loss is over 10 times the constant predictor's.
  propose_seconds: CPU seconds in the optimizer.
  preprocess_seconds: CPU seconds in preprocessing. Cached work is booked to the trial that did it.
  fit_seconds: CPU seconds in the learner's fit.
  predict_seconds: CPU seconds in predicting and scoring.
  incumbent: The iteration with the lowest validation loss so far, at the highest fidelity reached, and among rescored trials once there are any. Ties go to the earliest.
  incumbent_val_loss: The incumbent's validation loss.
  incumbent_test_loss: The incumbent's test loss.
  best_test_loss: The lowest test loss of any trial so far at the incumbent's fidelity.
  best_incumbent_test_loss: The lowest test loss of any incumbent so far at that fidelity.
  first_incumbent_test_loss: The test loss of the first scored incumbent at that fidelity.
  results_version: Rises when a release changes proposals or losses. A study's runs all have the same. Null for an imported search.

  # Measures. In a table of groups, each is a mean over repetitions.
  val_loss: The incumbent's validation loss.
  moe_histogram.val_loss: Mean validation loss of the trials in the bin.
  test_loss: The incumbent's test loss.
  selected_test_loss: The incumbent's test loss.
  selected_moe: The incumbent's test loss minus its validation loss.
  split_luck: The MOE that the run's good trials have by chance on its split. It is null where its mean would not be zero.
  adjusted_moe: The selected MOE less the split's luck. It has the same expectation and less noise.
  optimism_p: Two-sided t-test of the adjusted MOE, or else the selected MOE, Holm-corrected over the experiment's datasets.
  optimistic: Whether that MOE is clearly above zero. It is null with fewer than two runs.
  mostly_luck: Whether clearly over half of the winner's gain over the constant predictor is gone on the test rows.
  regret: The incumbent's test loss minus the lowest of any trial so far at its fidelity.
  overtuning: The incumbent's test loss minus the lowest of any incumbent so far at its fidelity.
  relative_overtuning: >-
    Overtuning as a share of the most that an incumbent gained over the first scored one. Null if none gained.
  refit_incumbent_test_loss: The incumbent's test loss after a refit.
  refit_regret: Regret among the refitted models. It is null unless all trials were refitted.
  refit_overtuning: Overtuning among the refitted incumbents.
  refit_relative_overtuning: Relative overtuning among the refitted incumbents.
  protocol: "Which models are tested: the `search`'s own, or each configuration's `refit` on all pooled rows."
  overtuning_runs.gain: The most that an incumbent gained in test loss over the first scored one.
  set_aside: >-
    Whether the gain is under 0.001, which leaves the run out of summaries of relative overtuning. For a loss with a
    unit, the threshold is 0.001 times `constant_loss`.
  overtuned_runs: Runs whose overtuning is above zero.
  set_aside_runs: Runs that gained too little for their relative overtuning to count.
  zero_share: Among the other runs, the share without overtuning.
  severe_share: Among the other runs, the share whose relative overtuning is above 1.
  overtuning_summary.median_relative_overtuning: Among the other runs, the median relative overtuning.
  median_relative_overtuning: Median of the runs' relative overtuning.
  overtuned_share: Share of runs whose overtuning is above zero.
  median_val_loss: Median over repetitions of the incumbent's validation loss.
  median_test_loss: Median over repetitions of the incumbent's test loss.
  median_best_test_loss: Median over repetitions of the lowest test loss so far.
  median_selected_moe: Median over repetitions of the incumbent's MOE.
  avg_moe: Mean MOE of the trials, incumbents or not. Diverged trials swamp it.
  median_moe: Median MOE of the trials.
  trimmed_moe: Mean MOE of the trials without the lowest and highest tenth.
  constant_loss: Validation loss of always predicting the commonest class, or the target's centre. For an imported study it is the size of the dataset's median validation loss, and serves only as a unit.
  moe_from: The bin's lower edge.
  moe_to: The bin's upper edge.

  # Counts
  repetitions: Runs behind the means.
  pairs: Repetitions in which both sides have a result.
  datasets: Datasets behind the figure.
  optimizers: Optimizers compared.
  trials: Number of trials.
  scored_trials: Trials with both a validation and a test loss.
  failed_trials: Trials that ended in an error or at a limit.
  diverged_trials: Regression trials with a loss over 10 times the constant predictor's.
  planned_runs: Runs that the study asks for.
  done_runs: Runs with an incumbent.
  failed_runs: Runs in which every trial failed. They stay out of all means.
  missing_runs: Runs without a sound trace.
  missing_repetitions: The repetitions without a sound trace.
  problem: Why runs are missing, where a crash or a damaged file is known.
  limit_fired: Whether a time or memory limit ended a trial or the run, so that a rerun may differ.
  limited_runs: Runs in which a limit fired.
  mixed_versions: Whether the runs come from different library versions.
  stop_reason: "`budget`, `space exhausted`, `time`, `target loss`, `no improvement`, `low acquisition` or `regret bound`."
  cpu_seconds: CPU seconds, counting a reused trial at what it first cost.

  # Trend
  runs.spearman: Spearman's correlation of iteration and MOE within the run's search. It is null if racing or pruning stopped any trial.
  spearman: Mean of the runs' Spearman correlations of iteration and MOE.
  trend_p: One-sided t-test, across repetitions, that `spearman` is above zero.
  adaptive_p: "`trend_p`, Holm-corrected over the experiment's datasets."
  adaptive: "The verdict that MOE rises as the search goes on: `adaptive_p` < 0.05. Null if untestable."
  pooled_spearman: Spearman's correlation of iteration and MOE over all of the group's trials together.
  pooled_p: Two-sided p of `pooled_spearman`. It treats trials as independent, which they are not.

  # Comparisons
  baseline: The arm compared against.
  comparisons.baseline: The optimizer compared against.
  factor: "What the two arms differ in: `optimizer`, `resampling`, `space`, `budget`, `metric`, `rule` or `several`."
  to_baseline: Whether the arm compared against is the study's baseline for this arm.
  cut: Whether the costlier run of each pair was taken back to the other's cost.
  same_test_rows: Whether both arms are tested on the same rows. If not, the pairs share less of their luck.
  contrasts.metric: The metric of every loss in the row. Where the arms were tuned for different ones, it is the baseline's.
  effects.metric: The datasets' metric. It is null in a row over datasets with different metrics.
  is_share: Whether the losses are shares of each dataset's constant predictor's, and not in the metric's own unit.
  overall: Whether the row covers all datasets that the two arms have in common.
  adjusted_moe_diff: "`moe_diff`, less the difference in the splits' luck where the arms validate on different rows and both have it."
  overtuning_diff: Mean paired difference in overtuning. It is null for a selection rule.
  refit_overtuning_diff: The same for the overtuning after a refit. It is null unless both arms have `refit`.
  contrasts.test_loss: The arm's test loss.
  experiment_summary.moe: The adjusted MOE where there is one, and otherwise the selected MOE.
  dataset_names: The names of the datasets behind the figures.
  is_adjusted: Whether the split's luck was subtracted on any of the datasets.
  tested_on: The number of datasets with enough runs for a verdict.
  trend_tested_on: The number of datasets with a verdict on the trend.
  optimistic_on: The number of datasets on which the validation score is clearly too optimistic.
  adaptive_on: The number of datasets on which the MOE clearly rises as the search goes on.
  baseline_group_id: The baseline's group.
  baseline_moe: The baseline's selected MOE.
  test_loss_diff: Mean paired difference in final test loss.
  moe_diff: Mean paired difference in final selected MOE.
  chance_part: Random search's selected MOE on the same splits.
  adaptive_part: Selected MOE minus the chance part.
  adaptive_share: The adaptive part over the selected MOE. Null unless that is above zero.
  holdout_group_id: The holdout group.
  holdout_test_loss: Final test loss under holdout.
  cv_test_loss: Final test loss under cross-validation.
  holdout_moe: Final selected MOE under holdout.
  cv_moe: Final selected MOE under cross-validation.
  moe_reduction: The share of holdout's selected MOE that cross-validation removes.
  shapiro_p: Shapiro-Wilk test that this optimizer's selected MOEs are normal.
  levene_p: Levene's test, about the median, that all the optimizers' variances are equal.
  anova_f: One-way ANOVA's F over all the optimizers.
  anova_p: Its p-value.
  mean_rank: Mean rank over datasets.
  friedman_statistic: Friedman's chi-squared, corrected for ties.
  friedman_p: Its p-value.
  critical_difference: Mean ranks that differ by more than this differ at the 5% level (Nemenyi).
  dataset_correlations.factor: "`classes`, or `attainable_score`, the best optimizer's mean test score."
  measure: What is compared or correlated.
  correlation: Spearman's correlation of factor and measure over datasets.
  correlation_p: Its two-sided p-value, exact for up to seven datasets.

  # Remedies and estimators
  rule: "How the model was chosen: `incumbent`, `one standard error`, `surrogate`, `early stop` or `ensemble`."
  selections.iteration: The chosen trial. Null for an ensemble of several.
  members: Trials in the chosen model.
  selections.val_loss: The chosen model's validation loss.
  selections.test_loss: The chosen model's test loss.
  remedies.test_loss: The chosen model's test loss.
  refit_test_loss: Its test loss once it is fitted again on all pooled rows.
  selections.cpu_seconds: CPU seconds of the search up to the choice, and of the rule.
  baseline_test_loss: The baseline's test loss.
  equal_cost: Whether both arms are taken at the same number of fits.
  time_ratio: The arm's CPU time over the baseline's, for whole runs.
  refit_diff: Mean paired difference in test loss, with both choices fitted again on all pooled rows.
  relative_test_diff: "`test_loss_diff` as a share of the constant predictor's loss."
  relative_refit_diff: "`refit_diff` as a share of the constant predictor's loss."
  relative_moe_diff: "`moe_diff` as a share of the constant predictor's loss."
  estimator: "`validation` (no correction), `bootstrap`, `tibshirani` or `nested`."
  outer_folds: The number of outer folds of nested resampling. It is null for the other estimators.
  estimate: The estimate of the winner's true loss.
  low: Lower end of its 90% interval.
  high: Upper end of its 90% interval.
  estimates.test_loss_se: The test loss's own standard error, from the test rows.
  estimates.cpu_seconds: CPU seconds that the estimate took.
  covered: Whether the interval, widened for the test loss's own noise, holds the test loss.
  bias: Mean of test loss minus estimate. Above zero, the estimator flatters.
  absolute_error: Mean distance between test loss and estimate.
  interval_coverage: Share of runs that are `covered`. It should be 0.9.
  interval_width: Mean width of the interval.
  added_time: The estimator's CPU time as a share of the search's.
  relative_bias: "`bias` as a share of the constant predictor's loss."
  relative_error: "`absolute_error` as a share of the constant predictor's loss."
  relative_width: "`interval_width` as a share of the constant predictor's loss."

  # Optimizers
  family: "`plain`, `bayesian`, `multi-fidelity`, `with priors`, `multi-objective` or `plug-in`."
  seconds_per_proposal: CPU seconds in the optimizer, per trial.
  relative_moe: "`selected_moe` as a share of the constant predictor's loss."
  val_point: The validation loss, then the further objectives on the validation rows.
  test_point: The same on the test rows.
  on_val_front: Whether no other trial of the run is as good in every part of `val_point`.
  on_test_front: The same for `test_point`.
  objectives: The names of the further objectives.
  front_size: Trials on the validation front.
  val_hypervolume: What the validation front dominates.
  test_hypervolume: What those same trials dominate on the test rows.
  best_test_hypervolume: What the test front dominates.
  lost_hypervolume: "`val_hypervolume` minus `test_hypervolume`."

  # Explanations
  target: "`val_loss`, `test_loss` or `moe`."
  parameter: The parameter's name in the search space.
  importance: The variance of its main effect where it is active, as a share of the sum over all parameters.
  variance_share: The share of the target's variance over the whole space that its main effect makes up.
  importance.trials: Trials in which the parameter was active.
  overall_importance.trials: Trials in which the parameter was active.
  tunability.trials: Trials of the learner.
  default_loss: The predicted test loss at the defaults.
  gain: How much lower it is at the best setting.
  region: "`everywhere`, or the conditions on other parameters."
  level: The parameter's value, if it is a choice.
  value: The parameter's value, if it is a number.
  log_scale: Whether the parameter is searched on a logarithmic scale.
  partial_dependence.val_loss: The predicted validation loss.
  partial_dependence.test_loss: The predicted test loss.
  partial_dependence.moe: The predicted MOE.
  best_defaults.config: The learner's settings, as JSON.
  relative_loss: The predicted test loss, as a share of the constant predictor's.
  relative_gain: How much lower that is than at the present defaults.

  # Publication
  score: "The final test score: accuracy, or MAE for regression."
  ours: Our value.
  published: The publication's value.
  difference_se: Standard error of the difference, from both samples and the publication's rounding.
  z: Ours minus published, in standard errors.
  caveat: Why the published figure cannot be a target, if it cannot.
