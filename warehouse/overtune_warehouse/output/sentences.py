"""Puts rows of `experiment_summary` and `effects` into words. Each sentence says what it rests on."""

import math
from collections.abc import Iterator
from typing import Any

import polars as pl

from overtune_runner.core.metrics import STORED_METRICS
from overtune_warehouse.output.wording import as_score, count, decimals, in_unit, listed, metric_title, number
from overtune_warehouse.statistics.inference import ALPHA

Row = dict[str, Any]
# Of more arms than this, a sentence names only the lowest and the highest.
MAX_NAMED = 5
# Two datasets say next to nothing about others.
IS_GENERAL = pl.col("datasets") >= 3
TOO_FEW = "It takes at least two repetitions, with results that differ, to tell."
MEASURES = {
    "adjusted_moe_diff": "MOE",
    "test_loss_diff": "test loss",
    "refit_diff": "test loss after a refit",
    "overtuning_diff": "overtuning",
    "refit_overtuning_diff": "overtuning after a refit",
}
OVERTUNING_TERMS = (
    "An incumbent is the trial with the best validation score so far. A run overtunes if an earlier incumbent has a "
    "better test score than its winner. Relative overtuning is that gap as a share of the most that an incumbent "
    "gained over the first trial, so above 1 the winner is worse than that trial. A run that gained under 0.001 is "
    "set aside for it."
)


def opening(rows: list[Row], runs: str, noun: str, reference: str) -> str:
    """Return words such as "In accuracy, on these 3 datasets (21 runs an arm)"."""
    unit = f"In {metric_title(rows[0]['metric'])}" if rows[0]["metric"] else "Over all metrics"
    share = f", as a share of {reference}" * rows[0]["is_share"]
    datasets = rows[0]["dataset_names"]
    where = datasets[0] if len(datasets) == 1 else f"these {len(datasets)} datasets"
    fewest, most = min(row[runs] for row in rows), max(row[runs] for row in rows)
    basis = f"{fewest:,} to " * (fewest < most) + count(most, noun) + " an arm" * (len(rows) > 1)
    return f"{unit}{share}, on {where} ({basis})"


def by_arm(rows: list[Row], column: str, sign: str = "") -> str:
    rows = [row for row in rows if row[column] is not None]
    figures = [f"{in_unit(row, column, sign)} with {row['arm']}" for row in rows]
    if len(rows) <= MAX_NAMED:
        return listed(figures) or "an unknown amount"
    order = sorted(range(len(rows)), key=lambda place: rows[place][column])
    return f"between {figures[order[0]]} and {figures[order[-1]]}"


def tally(rows: list[Row], column: str) -> str:
    """Return words such as "on 3 of 4 datasets with bo; on 0 of 4 datasets with random"."""
    arms: dict[tuple[int, int], list[str]] = {}
    for row in rows:
        arms.setdefault((row[column], row["datasets"]), []).append(row["arm"])
    names = {key: f"{len(own)} arms" if len(own) > MAX_NAMED else listed(own) for key, own in arms.items()}
    if all(row["datasets"] == 1 for row in rows):
        return f"with {names.get((1, 1), 'none of the arms')}"
    return "; ".join(
        f"on {hits} of {count(n, 'dataset')} with {names[hits, n]}" for hits, n in sorted(arms, reverse=True)
    )


def general_interval(row: Row, name: str) -> str:
    """Word an effect with the interval that takes the dataset as its unit."""
    high = row[f"{name}_high"]
    return in_unit(row | {f"{name}_margin": high and high - row[name]}, name, "+")


def verdicts(effects: pl.DataFrame, measures: list[str]) -> list[str]:
    """Say which arms clearly differ from their baselines: on the datasets at hand, and on datasets in general."""
    general = pl.col("^.*_diff_p$")
    rows, sentences = effects.filter("overall").with_columns(pl.when(IS_GENERAL).then(general)).to_dicts(), []
    datasets = {name for row in rows for name in row["dataset_names"]}
    where = f"on {min(datasets)}" if len(datasets) == 1 else f"on these {len(datasets)} datasets together"
    here = f"Against {baselines(rows)}, {where}"
    for scope, test in ((here, "_fixed_p"), ("For datasets in general", "_p")):
        if tested := [name for name in measures if any(row[name + test] is not None for row in rows)]:
            clear = {name: _clear_sides(rows, name, test) for name in tested}
            parts = [f"the {MEASURES[name]} is {sides}" for name, sides in clear.items() if sides]
            # What is clear for datasets in general is not in doubt on these.
            doubtful = (name for name, sides in clear.items() if not (sides or _clear_sides(rows, name, "_p")))
            unclear = " or ".join(f"the {MEASURES[name]}" for name in doubtful)
            parts += [f"there is no clear difference in {unclear}"] * bool(unclear)
            sentences += [f"{scope}, {'; '.join(parts)}."] * bool(parts)
    if not sentences and any(row[f"{measures[0]}_margin"] == 0 for row in rows):
        return ["The differences are the same in every repetition, so their noise cannot be judged."]
    return sentences or [TOO_FEW]


def baselines(rows: list[Row]) -> str:
    """Name the one baseline, or else what all the baselines have in place of their arms' own setting."""
    names = list(dict.fromkeys(row["baseline"] for row in rows))
    if len(names) > 1 and len(levels := {row["other"].get(row["factor"]) for row in rows} - {None}) == 1:
        return f"the same settings with {min(levels)}"
    return listed(names) if 0 < len(names) <= MAX_NAMED else "their baselines"


def _clear_sides(rows: list[Row], measure: str, test: str) -> str:
    clear = [row for row in rows if row[measure + test] is not None and row[measure + test] < ALPHA]
    sides = {
        word: [row["arm"] for row in clear if sign * row[measure] > 0] for word, sign in (("lower", -1), ("higher", 1))
    }
    return ", and ".join(
        f"clearly {word} with {listed(list(dict.fromkeys(arms)))}" for word, arms in sides.items() if arms
    )


def changes(effects: pl.DataFrame, measures: list[str], reference: str) -> Iterator[str]:
    """Give a sentence for each baseline, metric and set of datasets, and then count the clear results."""
    for _, block in effects.group_by("baseline", "metric", "dataset_names", maintain_order=True):
        rows = block.to_dicts()
        figures = [f"the {MEASURES[name]} changes by {by_arm(rows, name, '+')}" for name in measures]
        # A difference in a metric's own unit says little without the loss itself.
        base = rows[0]["baseline_test_loss"]
        has_unit = not rows[0]["is_share"] and not STORED_METRICS[rows[0]["metric"]].is_unit_free
        level = f", whose test loss is {number(base, decimals(rows[0]['metric'], base))}" if has_unit else ""
        yield (
            f"{opening(rows, 'pairs', 'pair', reference)}, against {rows[0]['baseline']}{level}, {'; '.join(figures)}."
        )
    general = effects.filter("overall", IS_GENERAL).to_dicts()
    for name in measures if 0 < len(general) <= MAX_NAMED else ():
        intervals = [f"{general_interval(row, name)} with {row['arm']}" for row in general]
        yield f"With the dataset as the unit, the change in the {MEASURES[name]} is {listed(intervals)}."
    name = measures[-1]
    several = effects.filter("overall", pl.col("datasets") > 1, pl.col(f"{name}_margin").is_not_null()).to_dicts()
    if 0 < len(several) <= MAX_NAMED:
        counts = (
            f"lower on {row[f'{name}_lower_on']} and higher on {row[f'{name}_higher_on']} of "
            f"{row['datasets']} datasets with {row['arm']}"
            for row in several
        )
        yield f"Taken one by one, the {MEASURES[name]} is clearly {'; '.join(counts)}."


def dataset_sentence(groups: pl.DataFrame) -> str:
    """Give the MOE of each of one dataset's groups, and say where it is clearly above zero."""
    rows = groups.with_columns(
        is_share=False, moe_margin=pl.col("moe_high") - pl.col("moe"), dataset_names=pl.concat_list("dataset")
    ).to_dicts()
    clear = groups.filter("optimistic")["arm"].to_list()
    verdict = (
        f"It is clearly above zero with {listed(clear) if len(clear) <= MAX_NAMED else f'{len(clear)} arms'}."
        if clear
        else "None is clearly above zero."
    )
    return (
        f"{opening(rows, 'repetitions', 'run', '')}, the MOE is {by_arm(rows, 'moe')}. "
        f"{verdict if groups['optimistic'].count() else TOO_FEW}"
    )


def publication_sentences(check: pl.DataFrame) -> list[str]:
    targets = check.filter(pl.col("caveat").is_null()).drop_nulls("z")
    if targets.is_empty():
        return [TOO_FEW if check["caveat"].null_count() else "None of these published figures can be a target."]
    within = int((targets["z"].abs() <= 3).sum())
    agreement = (
        f"On {count(targets['dataset'].n_unique(), 'dataset')}, {within} of {len(targets)} figures "
        f"({within / len(targets):.0%}) are within 3 standard errors of the publication's."
    )
    moes = targets.filter(measure="selected MOE", metric="accuracy", folds=1).sort("optimizer")
    parts = [
        f"{(own['ours'] - own['published']).sum() / len(own):+.4f} with {label} "
        f"(standard error {math.hypot(*own['difference_se']) / len(own):.4f})"
        for (label,), own in moes.group_by("optimizer", maintain_order=True)
    ]
    return [
        agreement,
        *[f"On the classification datasets under holdout, our selected MOE differs by {listed(parts)}."] * bool(parts),
    ]


def luck_sentences(summary: pl.DataFrame) -> Iterator[str]:
    """Name the datasets on which clearly most of a winner's gain over the constant predictor is gone on test."""
    for row in (
        summary.filter("mostly_luck").unique("dataset", keep="first", maintain_order=True).head(MAX_NAMED).to_dicts()
    ):
        places = decimals(row["metric"], row["constant_loss"])
        chance, val, test = (
            number(as_score(row[key], row["metric"]), places) for key in ("constant_loss", "val_loss", "test_loss")
        )
        yield (
            f"On {row['dataset']}, most of the gain is luck: chance level is {chance}, and the winners of {row['arm']} "
            f"score {val} on validation but {test} on test."
        )


def percent_with_interval(row: Row, column: str) -> str:
    return f"{row[column]:.0%} ({100 * row[f'{column}_low']:.0f} to {row[f'{column}_high']:.0%})"


def overtuning_sentences(arms: pl.DataFrame, runs: pl.DataFrame) -> list[str]:
    """Say how often each arm overtunes, and how much of their gain the runs lose by it."""
    rows = (arms if len(arms) <= MAX_NAMED else arms.sort("overtuned_share", maintain_order=True)[[0, -1]]).to_dicts()
    shares = [f"{percent_with_interval(row, 'overtuned_share')} with {row['arm']}" for row in rows]
    often = (
        f"In {(runs['overtuning'] > 0).sum():,} of {count(len(runs), 'run')}, an earlier incumbent has a better test "
        "score than the winner. The share, with its 95% interval, is "
        f"{'between ' * (len(rows) < len(arms))}{listed(shares)}."
    )
    if not len(relative := runs.filter(~pl.col("set_aside"))["relative_overtuning"]):
        return [often, "No run gained enough over its first trial for its relative overtuning to count."]
    aside = f", with {len(runs) - len(relative):,} set aside" * (len(relative) < len(runs))
    much = (
        f"Of the {count(len(relative), 'run')} with a gain over the first trial{aside}, "
        f"{(relative == 0).sum() / len(relative):.0%} "
        f"kept all of it, and {(relative > 1).sum() / len(relative):.0%} ended worse than that trial."
    )
    return [often, much]
