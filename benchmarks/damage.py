"""Real datasets, damaged in the ways that real tables are. Each case also has properly held-out rows."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.random import Generator

from benchmarks.tables import shared_table
from overtune_runner.analysis.copies import copy_groups

Case = tuple[pl.DataFrame, pl.DataFrame]
TEST_ROWS = 10_000
# Their files are in the order in which the rows were measured.
SERIES = (151, 1497, 4538)


def _drawn(openml_id: int, n_rows: int, random: Generator) -> Case:
    """Return independent rows to tune on, and others to test on. Copies that the dataset already has are removed."""
    rows = shared_table(openml_id)[1]
    if (groups := copy_groups(rows.drop("y"))) is not None:
        rows = rows[np.unique(groups)]
    order = random.permutation(len(rows))
    return rows[order[:n_rows]], rows[order[n_rows : n_rows + max(TEST_ROWS, n_rows)]]


def _jittered(rows: pl.DataFrame, share: float, random: Generator) -> pl.DataFrame:
    """Measure the numbers again, with an error of that share of their spread."""
    numbers = rows.drop("y").select(pl.selectors.float())
    return rows.with_columns(column + random.normal(0, share * np.nanstd(column), len(rows)) for column in numbers)


def _shuffled(rows: pl.DataFrame, random: Generator) -> pl.DataFrame:
    return rows[random.permutation(len(rows))]


def clean(openml_id: int, n_rows: int, random: Generator) -> Case:
    return _drawn(openml_id, n_rows, random)


def copies(openml_id: int, n_rows: int, random: Generator) -> Case:
    """A fifth of the rows to all of them are entered up to four times."""
    train, test = _drawn(openml_id, n_rows, random)
    repeats = 1 + (random.random(n_rows) < random.choice([0.2, 0.5, 1])) * random.integers(1, 4, n_rows)
    return _shuffled(train[np.repeat(np.arange(n_rows), repeats)], random), test


def near_copies(openml_id: int, n_rows: int, random: Generator) -> Case:
    """Every row is measured two to four times, with an error of 1 to 3% of each column's spread."""
    (train, test), share = _drawn(openml_id, n_rows // 2, random), random.uniform(0.01, 0.03)
    repeated = train[np.repeat(np.arange(len(train)), random.integers(2, 5, len(train)))]
    return _shuffled(_jittered(repeated, share, random), random), _jittered(test, share, random)


def entity(openml_id: int, n_rows: int, random: Generator) -> Case:
    """Each row becomes a customer with two to six visits, on which a third of the columns vary. Half have no id."""
    train, test = _drawn(openml_id, n_rows // 3, random)
    numbers = train.drop("y").select(pl.selectors.float()).columns
    varying, has_id = ["y", *random.permutation(numbers)[: len(numbers) // 3 + 1]], random.random() < 0.5

    def visits(rows: pl.DataFrame, counts: int | np.ndarray, prefix: str) -> pl.DataFrame:
        rows = rows.with_columns(customer=pl.format(prefix + "{}", pl.int_range(pl.len()))) if has_id else rows
        rows = rows[np.repeat(np.arange(len(rows)), counts)]
        return _shuffled(rows.with_columns(_jittered(rows.select(varying), 0.3, random)), random)

    return visits(train, random.integers(2, 7, len(train)), "K"), visits(test, 1, "N")


def time(openml_id: int, n_rows: int, random: Generator) -> Case:
    """The test rows are the fifth that follows. A series is cut from its file, and other targets get a drift."""
    total = n_rows + n_rows // 4
    if openml_id in SERIES:
        rows = shared_table(openml_id)[1]
        rows = rows.slice(int(random.integers(len(rows) - 2 * total)), 2 * total).gather_every(2)
    else:
        rows = _drawn(openml_id, total, random)[0]
        level = random.normal(0, 2 * np.std(rows["y"].to_numpy()) / total**0.5, total).cumsum()
        rows = rows.with_columns(y=pl.col("y") + level, day=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(total)))
    return rows[:n_rows], rows[n_rows:]


def long_tails(openml_id: int, n_rows: int, random: Generator) -> Case:
    """A target without a long tail is made log-normal. Brazilian_houses loses the parts of its price."""
    train, test = _drawn(openml_id, n_rows, random)
    if openml_id == 42688:
        return train.drop(r"^.*\(BRL\)$"), test.drop(r"^.*\(BRL\)$")
    whole = shared_table(openml_id)[1]["y"].to_numpy()
    if np.mean((whole - whole.mean()) ** 3) > 2 * whole.std() ** 3:
        return train, test
    spread = random.uniform(0.4, 1.0)
    first, second = (
        rows.with_columns(
            y=np.exp(spread * ((rows["y"].to_numpy() - whole.mean()) / whole.std() + random.normal(0, 0.5, len(rows))))
        )
        for rows in (train, test)
    )
    return first, second


def rare_class(openml_id: int, n_rows: int, random: Generator) -> Case:
    """The rarer class is thinned to 8 to 30 rows of twice the usual number."""
    rows, n_rare = _drawn(openml_id, 10**6, random)[0], int(random.integers(8, 31))
    is_rare = pl.col("y") == pl.col("y").filter(pl.col("y") != pl.col("y").mode().min()).mode().min()
    rare, common = (rows.with_columns(y=is_rare.cast(pl.Int64)).filter(y=label) for label in (1, 0))
    train = pl.concat([rare[:n_rare], common[: 2 * n_rows - n_rare]])
    return _shuffled(train, random), pl.concat([rare[n_rare:][:3000], common[2 * n_rows :][:3000]])


KINDS: dict[str, Callable[[int, int, Generator], Case]] = {
    kind.__name__: kind for kind in (clean, copies, near_copies, entity, time, long_tails, rare_class)
}
