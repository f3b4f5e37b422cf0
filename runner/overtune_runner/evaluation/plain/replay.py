"""Rebuild any stored trial as a plain scikit-learn pipeline with its rows."""

import json
import os
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from overtune_runner.core.dataset import Sample
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.splitting import Fold
from overtune_runner.core.types import Array, Config
from overtune_runner.data.table import Table
from overtune_runner.evaluation.plain.frames import as_frame, plain_pipeline
from overtune_runner.resampling import RESAMPLINGS
from overtune_runner.space.models import Models
from overtune_runner.space.pipeline import Blueprint
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_trace
from overtune_runner.study.attachments import Plugin, attached_files

Part = tuple[pd.DataFrame, Array]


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


class PlainFold:
    """One fold of a run as data frames."""

    def __init__(self, sample: Sample, fold: Fold, run_seed: int, models: Models | None = None) -> None:
        self._info, self._run_seed, self._models = sample.info, run_seed, models or Models()
        train = sample.pool.take(fold.train)
        self._parts = [(as_frame(sample, rows), rows.y) for rows in (train, sample.pool.take(fold.val), sample.test)]
        self._train = train

    def replay(self, iteration: int, config: Config) -> Replay:
        info, (train, val, test) = self._info, self._parts
        blueprint = Blueprint(config, info.task, len(train[1]), self._run_seed, iteration, self._models)
        return Replay(plain_pipeline(blueprint, info, self._train), train, val, test, config, info.classes)


def replay(
    store: str | os.PathLike[str], run_id: str, iteration: int, fold: int | None = None, trust_plugins: bool = False
) -> Replay:
    """Rebuild a stored trial as a plain scikit-learn pipeline, with the rows that it used.

    Fitting the pipeline on the training rows gives the recorded losses, given the same library versions, the same
    kind of processor and one BLAS thread.

    Parameters
    ----------
    store : str or path-like
        The store's folder or s3:// address.
    run_id : str
        The run's id, as in the warehouse's `runs` table.
    iteration : int
        The trial's number, counting from 1.
    fold : int, optional
        The fold's number, counting from 0. It is required if the trial has several folds.
    trust_plugins : bool, default=False
        Whether to run Python code from the store, which a run with a plug-in space or learner needs.

    Returns
    -------
    Replay
        The unfitted pipeline, its configuration, and the training, validation and test rows.

    Raises
    ------
    OvertuneError
        If the run, trial or fold does not exist, the stored dataset is missing or has changed, the run was imported
        or is of a `Benchmark`, or it needs plug-in code that is not trusted.

    Examples
    --------
    >>> from pathlib import Path
    >>> import overtune
    >>> run_id = next(Path("results/traces").iterdir()).stem  # doctest: +SKIP
    >>> trial = overtune.replay("results", run_id, 17)  # doctest: +SKIP
    >>> trial.pipeline.fit(*trial.train).score(*trial.test)  # doctest: +SKIP
    """
    source = Store(store)
    if not run_id.isalnum() or (trace := read_trace(source, run_id, ["config", "origin", "fidelity"])) is None:
        raise OvertuneError(f"{source} holds no run {run_id!r}. The warehouse's `runs` table lists them.")
    if not 1 <= iteration <= len(trace.trials):
        raise OvertuneError(f"`iteration` must be from 1 to {len(trace.trials)}, got {iteration}.")
    if not trace.header.get("n_train"):
        raise OvertuneError(f"Run {run_id} was imported or is of a problem, so it has no pipeline to replay.")
    settings, run_seed = trace.header["settings"], trace.header["run_seed"]
    key = f"datasets/{settings['dataset']}.parquet"
    if (content := source.read(key)) is None:
        raise OvertuneError(f"{source}/{key} is missing. `overtune stage STUDY` puts it back.")
    table = Table.from_parquet(content, f"{source}/{key}")
    if table.info.content_hash != trace.header["data_hash"]:
        raise OvertuneError(f"{source}/{key} is not the data that run {run_id} used.")
    split = table.split(RESAMPLINGS[settings["resampling"]["name"]](**settings["resampling"]), run_seed)
    folds = split.splitter.folds_of(iteration, trace.trials["origin"][iteration - 1].as_py())
    if fold is None and len(folds) == 1:
        fold = 0
    if fold is None or not 0 <= fold < len(folds):
        raise OvertuneError(f"`fold` must be from 0 to {len(folds) - 1}, got {fold}.")
    config = json.loads(trace.trials["config"][iteration - 1].as_py())
    rows = folds[fold].at_fidelity(trace.trials["fidelity"][iteration - 1].as_py() or 1.0)
    models = _models(source, trace.header, trust_plugins)
    return PlainFold(table.sample(split), rows, run_seed, models).replay(iteration, config)


def _models(store: Store, header: dict[str, Any], trust_plugins: bool) -> Models:
    settings = header["settings"]
    learners = [one if isinstance(one, str) else Plugin(**one) for one in settings.get("learners", [])]
    space = Plugin(**settings["space"]) if "space" in settings else None
    if (files := attached_files([learners, space])) and not trust_plugins:
        raise OvertuneError(
            f"This run's models come from {store}/{files[0].key}, which is Python code. "
            "If you trust it, pass trust_plugins=True."
        )
    contents = {file.sha256: file.read(store) for file in files}
    return Models.of(header["metric"], learners, space, contents, settings["results_version"])
