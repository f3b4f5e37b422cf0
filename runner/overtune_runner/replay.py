"""Any stored trial as plain scikit-learn parts."""

import json
import os
from dataclasses import dataclass

import pandas as pd
from sklearn.pipeline import Pipeline

from overtune_runner.aliases import Array, Config
from overtune_runner.data.dataset import Rows, Sample, filled_columns
from overtune_runner.data.table import Table
from overtune_runner.errors import OvertuneError
from overtune_runner.space.pipeline import Blueprint
from overtune_runner.splitting import Fold
from overtune_runner.store import Store
from overtune_runner.study.spec import ResamplingSpec
from overtune_runner.trace import read_trace

Part = tuple[pd.DataFrame, Array]


@dataclass(frozen=True)
class Replay:
    """`pipeline` is unfitted. Each part is an (X, y) pair, and a label is a position in `classes`."""

    pipeline: Pipeline
    train: Part
    val: Part
    test: Part
    config: Config
    classes: list[str]


class PlainFold:
    """One fold of a run as data frames."""

    def __init__(self, sample: Sample, fold: Fold, run_seed: int) -> None:
        self._info, self._run_seed = sample.info, run_seed
        train = sample.pool.take(fold.train)
        self._parts = [_part(sample, rows) for rows in (train, sample.pool.take(fold.val), sample.test)]
        self._numeric, self._categorical = filled_columns(train)

    def replay(self, iteration: int, config: Config) -> Replay:
        info, (train, val, test) = self._info, self._parts
        pipeline = Blueprint(config, info.task, len(train[1]), self._run_seed, iteration).pipeline(
            [info.numeric[column] for column in self._numeric],
            [info.categorical[column] for column in self._categorical],
        )
        return Replay(pipeline, train, val, test, config, info.classes)


def replay(store: str | os.PathLike[str], run_id: str, iteration: int, fold: int | None = None) -> Replay:
    """Fitting `.pipeline` on `.train` gives the recorded losses. Iterations count from 1, folds from 0."""
    source = Store(store)
    if not run_id.isalnum() or (trace := read_trace(source, run_id, ["config", "origin"])) is None:
        raise OvertuneError(f"{source} holds no run {run_id!r}. The warehouse's `runs` table lists them.")
    if not 1 <= iteration <= len(trace.trials):
        raise OvertuneError(f"`iteration` must be from 1 to {len(trace.trials)}, got {iteration}.")
    settings, run_seed = trace.header["settings"], trace.header["run_seed"]
    key = f"datasets/{settings['dataset']}.parquet"
    if (content := source.read(key)) is None:
        raise OvertuneError(f"{source}/{key} is missing. `overtune stage STUDY` puts it back.")
    table = Table.from_parquet(content, f"{source}/{key}")
    if table.info.content_hash != trace.header["data_hash"]:
        raise OvertuneError(f"{source}/{key} is not the data that run {run_id} used.")
    split = table.split(ResamplingSpec(**settings["resampling"]), run_seed)
    folds = split.splitter.folds_of(iteration, trace.trials["origin"][iteration - 1].as_py())
    if fold is None and len(folds) == 1:
        fold = 0
    if fold is None or not 0 <= fold < len(folds):
        raise OvertuneError(f"`fold` must be from 0 to {len(folds) - 1}, got {fold}.")
    config = json.loads(trace.trials["config"][iteration - 1].as_py())
    return PlainFold(table.sample(split), folds[fold], run_seed).replay(iteration, config)


def _part(sample: Sample, rows: Rows) -> Part:
    numbers = pd.DataFrame(rows.numbers, columns=sample.info.numeric)
    texts = pd.DataFrame(sample.texts(rows.codes), columns=sample.info.categorical, dtype=object)
    return pd.concat([numbers, texts], axis=1), rows.y
