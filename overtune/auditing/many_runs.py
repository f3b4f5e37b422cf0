"""Tells a table of many runs from that of one search."""

import re
import shlex

import polars as pl

from overtune_runner.core.errors import OvertuneError

ORDER_COLUMN = re.compile(r"(?i)iteration|trial|trial[ _-]?(number|index|no)|number")
# What the columns for each flag of `overtune import` are usually called.
USUAL_NAMES = {
    "run": r"(run|experiment|study|search)([ _-]?(id|name))?",
    "dataset": r"(data[ _-]?set|task|openml)([ _-]?(id|name))?",
    "repetition": r"repetition|repeat|rep|replicate|outer[ _-]?fold",
    "optimizer": r"optimi[sz]er|sampler|tuner|method",
    "resampling": r"resampling|inner[ _-]?split",
}
# The others can also be hyperparameters of one search.
SURE_SIGNS = ("run", "dataset", "repetition")


def refuse_many_runs(frame: pl.DataFrame, val: str | None, test: str | None) -> None:
    """Raise an error that leads to `overtune import` if the trials' numbers start again, or a column names runs."""

    def repeats(name: str) -> bool:
        return 1 < frame[name].n_unique() <= len(frame) / 2

    found = {
        flag: [name for name in frame.columns if re.fullmatch(pattern, name, re.IGNORECASE)]
        for flag, pattern in USUAL_NAMES.items()
    }
    orders = list(filter(ORDER_COLUMN.fullmatch, frame.columns))
    if not (signs := list(filter(repeats, [*(name for flag in SURE_SIGNS for name in found[flag]), *orders]))):
        return
    flags = found | {"iteration": orders[:1], "val": [val or "COLUMN"], "test": [test or "COLUMN"]}
    words = " ".join(f"--{flag} {shlex.quote(name)}" for flag, names in flags.items() for name in names)
    raise OvertuneError(
        f"it seems to hold several runs, as the values of {signs[0]!r} repeat, and `audit` judges one search. "
        f"Save one run's rows on their own, or make a study of all with a command like: overtune import FILE {words}"
    )
