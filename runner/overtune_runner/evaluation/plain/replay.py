"""Rebuild any stored trial as a plain scikit-learn pipeline with its rows."""

import json
import os
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from overtune_runner.core.dataset import Sample
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.metrics import default_metric
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.splitting import Fold
from overtune_runner.core.types import Array, Config
from overtune_runner.evaluation.plain.frames import as_frame, plain_pipeline
from overtune_runner.evaluation.plain.ingredients import stored_models, stored_table
from overtune_runner.resampling import RESAMPLINGS
from overtune_runner.resampling.splitter import Turn
from overtune_runner.space.estimators import class_scores
from overtune_runner.space.models import Models
from overtune_runner.space.pipeline import Blueprint
from overtune_runner.storage.packs import read_packed_trace
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_trace

Part = tuple[pd.DataFrame, Array]
COLUMNS = ["config", "origin", "fidelity"]


@dataclass(frozen=True)
class Replay:
    """One stored trial as a plain scikit-learn pipeline with its rows. `replay` returns it.

    Attributes
    ----------
    pipeline : sklearn.pipeline.Pipeline
        The trial's unfitted pipeline, with no cache or compiled shortcut. For a plug-in space, it is the estimator
        that the space builds.
    train, val, test : tuple of (pandas.DataFrame, ndarray)
        The features and targets of the training, validation and test rows. A label is a position in `classes`.
    config : dict
        The trial's configuration.
    classes : list of str
        The sorted class names, which are empty for regression.
    n_folds : int
        The trial's number of folds, over all repeats. Its recorded losses are the means over them.

    Examples
    --------
    >>> import overtune
    >>> trial = overtune.replay("results", run_id, 17)  # doctest: +SKIP
    >>> X_val, y_val = trial.val  # doctest: +SKIP
    >>> trial.pipeline.fit(*trial.train).score(X_val, y_val)  # doctest: +SKIP
    """

    pipeline: Pipeline
    train: Part
    val: Part
    test: Part
    config: Config
    classes: list[str]
    n_folds: int
    _scorer: Scorer = field(repr=False)

    def loss(self, X: pd.DataFrame, y: Array) -> float:
        """Return the fitted pipeline's loss under the run's metric, as a trace records it.

        Parameters
        ----------
        X : pandas.DataFrame
            The features, such as those of `test`.
        y : ndarray
            The targets.

        Returns
        -------
        float
            The loss. For a score such as accuracy or ROC AUC, it is 1 minus the score.
        """
        scorer, model = self._scorer, self.pipeline
        predicted = class_scores(model, X, scorer.n_classes) if scorer.needs_scores else model.predict(X)
        return scorer.loss(np.asarray(y), np.asarray(predicted))


class PlainFold:
    """One fold of a run as data frames."""

    def __init__(self, sample: Sample, fold: Fold, run_seed: int, models: Models | None = None) -> None:
        self._info, self._run_seed, self._models = sample.info, run_seed, models or Models()
        train = sample.pool.take(fold.train)
        self._parts = [(as_frame(sample, rows), rows.y) for rows in (train, sample.pool.take(fold.val), sample.test)]
        self._train = train

    def replay(
        self, iteration: int, config: Config, scorer: Scorer | None = None, n_folds: int = 1, fidelity: float = 1.0
    ) -> Replay:
        info, (train, val, test) = self._info, self._parts
        blueprint = Blueprint(config, info.task, len(train[1]), self._run_seed, iteration, self._models, fidelity)
        pipeline = plain_pipeline(blueprint, info, self._train)
        scorer = scorer or Scorer.of(default_metric(info.task), info.classes)
        return Replay(pipeline, train, val, test, config, info.classes, n_folds, scorer)


def replay(
    store: str | os.PathLike[str],
    run_id: str,
    iteration: int,
    fold: int | None = None,
    trust_plugins: bool = False,
    refit: bool = False,
) -> Replay:
    """Rebuild a stored trial as a plain scikit-learn pipeline, with the rows that it used.

    Fitting the pipeline on the training rows gives the recorded losses, given the same library versions, the same
    kind of processor and one BLAS thread.

    Parameters
    ----------
    store : str or path-like
        The store's folder or s3:// address. An export holds no data, so its dataset is loaded from its source.
    run_id : str
        The run's id, as in the warehouse's `runs` table.
    iteration : int
        The trial's number, counting from 1.
    fold : int, optional
        The fold's number, counting from 0. It is required if the trial has several folds.
    trust_plugins : bool, default=False
        Whether to run Python code from the store, which a run with a plug-in space or learner needs.
    refit : bool, default=False
        Whether to give the trial's refit instead: it trains on all pooled rows at full fidelity, and `val` is empty.

    Returns
    -------
    Replay
        The unfitted pipeline, its configuration, and the training, validation and test rows.

    Raises
    ------
    OvertuneError
        If the run, trial or fold does not exist, the stored dataset is missing or has changed, the run was imported
        or is of a `Benchmark`, or it needs plug-in code that is not trusted. In an export, also if the trial
        never was the incumbent, or the dataset is a file of the study's author.

    Examples
    --------
    >>> from pathlib import Path
    >>> import overtune
    >>> run_id = next(Path("results/traces").iterdir()).stem  # doctest: +SKIP
    >>> trial = overtune.replay("results", run_id, 17)  # doctest: +SKIP
    >>> trial.pipeline.fit(*trial.train).score(*trial.test)  # doctest: +SKIP
    """
    source = Store(store)
    trace = run_id.isalnum() and (read_trace(source, run_id, COLUMNS) or read_packed_trace(source, run_id, COLUMNS))
    if not trace:
        raise OvertuneError(f"{source} holds no run {run_id!r}. The warehouse's `runs` table lists them.")
    if not 1 <= iteration <= len(trace.trials):
        raise OvertuneError(f"`iteration` must be from 1 to {len(trace.trials)}, got {iteration}.")
    if not trace.header.get("n_train"):
        raise OvertuneError(f"Run {run_id} was imported or is of a problem, so it has no pipeline to replay.")
    if (config := trace.trials["config"][iteration - 1].as_py()) is None:
        raise OvertuneError(
            f"Trial {iteration} cannot be replayed, as an export keeps the configurations of incumbents only."
        )
    settings, run_seed = trace.header["settings"], trace.header["run_seed"]
    table, turn = stored_table(source, trace.header), Turn(settings["seed"], trace.header["repetition"])
    split = table.split(RESAMPLINGS[settings["resampling"]["name"]](**settings["resampling"]), run_seed, turn)
    folds = split.splitter.folds_of(iteration, trace.trials["origin"][iteration - 1].as_py())
    fidelity = trace.trials["fidelity"][iteration - 1].as_py() or 1.0
    if refit:
        folds, fidelity = [split.splitter.refit_fold()], 1.0
    if fold is None and len(folds) == 1:
        fold = 0
    if fold is None or not 0 <= fold < len(folds):
        raise OvertuneError(f"`fold` must be from 0 to {len(folds) - 1}, got {fold}.")
    models = stored_models(source, trace.header, trust_plugins)
    plain = PlainFold(table.sample(split), models.fold_at(fidelity, folds[fold]), run_seed, models)
    scorer = Scorer.of(trace.header["metric"], table.info.classes, settings.get("costs"))
    return plain.replay(iteration, json.loads(config), scorer, len(folds), fidelity)
