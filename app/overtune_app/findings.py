"""The study's questions, answered in sentences computed from the warehouse."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from overtune_app.figures import overview, resampling
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView
from overtune_warehouse.output.wording import (
    as_score,
    count,
    decimals,
    higher_is_better,
    luck_sentence,
    metric_title,
    number,
    with_margin,
)
from overtune_warehouse.statistics.statistical_tests import ALPHA

HEADLINE = {"experiment": "(headline)", "resampling": "(headline)"}
TERMS = (
    "A search picks the trial with the best validation score. Its selected MOE (meta-overfitting error) is how much "
    "worse that trial then scores on test rows that the search never saw. Each ± is a 95% interval over repetitions."
)
MAX_NAMED = 5
TOO_FEW = "It takes at least two repetitions to tell."


@dataclass(frozen=True)
class Finding:
    question: str
    sentences: list[str]
    figures: list[Figure]


def progress_sentence(view: StudyView) -> str:
    done, planned, failed, trials, failed_trials = map(
        view.totals.__getitem__, ("done", "planned", "failed", "trials", "failed_trials")
    )
    text = f"From {done:,} of {count(planned, 'run')} on {count(view.groups['dataset'].n_unique(), 'dataset')}: "
    text += f"{count(trials, 'trial')}, of which {failed_trials:,} failed."
    text += f" In {count(failed, 'run')} every trial failed." if failed else ""
    return text + (" The study is not complete, so these findings may change." if done + failed < planned else "")


def findings(view: StudyView) -> Iterator[Finding]:
    questions: list[Callable[[StudyView], Finding | None]] = [
        _optimism, _trend, _adaptive_part, _thresholdout, _ranks, _validation_size, _cross_validation, _classes,
    ]  # fmt: skip
    if len(view.headline):
        yield from filter(None, (question(view) for question in questions))


def _pooled(rows: pl.DataFrame, column: str, sign: str = "") -> str:
    """The mean over these datasets, whose repetitions are independent. They must share a unit."""
    mean = float(rows[column].sum()) / len(rows)
    margins = rows[f"{column}_high"] - rows[column]
    high = None if margins.null_count() else mean + math.hypot(*margins) / len(rows)
    return with_margin(mean, high, 4, sign)


def _by_score(rows: pl.DataFrame) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """For each metric without a unit: its name, the datasets in words, and the rows."""
    for metric in filter(higher_is_better, sorted(set(rows["metric"]))):
        own = rows.filter(metric=metric)
        n = own["dataset"].n_unique()
        yield (metric_title(metric), f"on {own['dataset'][0]}" if n == 1 else f"averaged over {n} datasets", own)


def _on_common_datasets(rows: pl.DataFrame) -> pl.DataFrame:
    """Means of different optimizers are comparable only over the same datasets."""
    return rows.filter(pl.len().over("dataset") == pl.col("optimizer").n_unique())


def _tally(view: StudyView, rows: pl.DataFrame, holds: pl.Expr) -> str:
    rows = rows.with_columns(holds=holds).drop_nulls("holds")
    by_label = {label: rows.filter(optimizer=label)["holds"] for label in view.optimizers(rows)}
    tallies = {label: f"{own.sum()} of {count(len(own), 'dataset')}" for label, own in by_label.items()}
    hits = {tallies[label]: -int(own.sum()) for label, own in by_label.items()}
    if len(tallies) <= MAX_NAMED:
        return _listed([f"{tally} with {label}" for label, tally in tallies.items()])
    *others, least = sorted(hits, key=hits.__getitem__)
    named = [f"{tally} with {_listed([label for label in tallies if tallies[label] == tally])}" for tally in others]
    return "; ".join([*named, f"{least} with {'the others' if others else 'every optimizer'}"])


def _each(view: StudyView, rows: pl.DataFrame, column: str, sign: str = "") -> str:
    """Each optimizer's mean over these datasets or, of many, the lowest and the highest."""
    means = {
        label: f"{_pooled(rows.filter(optimizer=label), column, sign)} with {label}" for label in view.optimizers(rows)
    }
    if len(means) <= MAX_NAMED:
        return _listed(list(means.values()))
    order = rows.group_by("optimizer").agg(pl.mean(column)).sort(column)["optimizer"]
    return f"between {means[order[0]]} and {means[order[-1]]}"


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _optimism(view: StudyView) -> Finding:
    rows = view.headline
    tally = _tally(view, rows, pl.col("selected_moe_low") > 0)
    sentences = [f"It is clearly too optimistic on {tally}." if tally else TOO_FEW]
    for unit, where, own in _by_score(_on_common_datasets(rows)):
        sentences.append(f"In {unit}, {where}, the selected MOE is {_each(view, own, 'selected_moe')}.")
    lucky = filter(None, (luck_sentence(own.to_dicts()) for _, own in rows.group_by("dataset", maintain_order=True)))
    sentences += list(lucky)[:MAX_NAMED]
    figures = overview.by_dataset(view, rows, "selected_moe", "Selected MOE")
    return Finding("Is the tuned validation score too optimistic?", sentences, figures)


def _trend(view: StudyView) -> Finding:
    rows, sentences = view.headline.drop_nulls("adaptive"), []
    for kind in rows.select(overview.KIND.unique().sort()).to_series():
        if tally := _tally(view, rows.filter(kind == overview.KIND), pl.col("adaptive")):
            sentences.append(f"In {kind}, later trials clearly overfit more than earlier ones on {tally}.")
    method = "The test takes each run as one observation, and is Holm-corrected over an experiment's datasets."
    question = "Does the search overfit adaptively, more as it goes on?"
    return Finding(question, [*sentences, method] if sentences else [TOO_FEW], overview.trend(view, view.headline))


def _adaptive_part(view: StudyView) -> Finding | None:
    rows = view.of_groups("adaptive_parts", view.headline).sort("dataset")
    if rows.is_empty():
        return None
    sentences = [
        "Random search overfits too, just by picking the luckiest trial. "
        "What an optimizer adds to that is its adaptive part."
    ]
    for unit, where, own in _by_score(_on_common_datasets(rows)):
        sentences.append(f"In {unit}, {where}, it is {_each(view, own, 'adaptive_part', '+')}.")
    if tally := _tally(view, rows, pl.col("adaptive_part_low") > 0):
        sentences.append(f"Taken one by one, it is clearly above zero on {tally}.")
    figures = overview.by_dataset(view, rows, "adaptive_part", "Adaptive part")
    return Finding("How much is chance, and how much does the optimizer add?", sentences, figures)


def _thresholdout(view: StudyView) -> Finding | None:
    rows = view.of_groups("comparisons", view.headline.filter(optimizer_name="bo-tho"))
    rows = rows.filter(pl.col("baseline_group_id").is_in(view.groups.filter(optimizer_name="bo")["group_id"].to_list()))
    if rows.is_empty():
        return None
    sentences = []
    for label in view.optimizers(rows):
        own = rows.filter(optimizer=label).sort("dataset")
        for unit, where, scored in _by_score(own):
            sentences.append(
                f"In {unit}, {where}, {label} changes {own['baseline'][0]}'s selected MOE by "
                f"{_pooled(scored, 'moe_diff', '+')} and its test loss by {_pooled(scored, 'test_loss_diff', '+')}."
            )
        if len(tested := own.drop_nulls("test_loss_diff_low")):
            better, worse = ((tested["test_loss_diff_high"] < 0).sum(), (tested["test_loss_diff_low"] > 0).sum())
            sentences.append(
                f"Its test score is clearly better on {better} "
                f"and clearly worse on {worse} of {count(len(tested), 'dataset')}."
            )
    figures = overview.by_dataset(view, rows, "moe_diff", "Change in selected MOE")
    figures += overview.by_dataset(view, rows, "test_loss_diff", "Change in test loss")
    return Finding("Does thresholdout help?", sentences or [TOO_FEW], figures)


def _ranks(view: StudyView) -> Finding | None:
    rows = view.table("ranks").filter(scope="all", **HEADLINE)
    if rows.is_empty():
        return None
    final = rows.filter(pl.col("iteration") == pl.col("iteration").max()).sort("mean_rank", "optimizer")
    order = _listed([f"{rank:.2f} for {label}" for label, rank in final.select("optimizer", "mean_rank").rows()])
    sentences = [f"Over {count(final['datasets'][0], 'dataset')}, the mean rank of the final test score is {order}."]
    for test in view.table("friedman").filter(scope="all", **HEADLINE).drop_nulls("friedman_p").to_dicts():
        verdict = "The ranks differ" if test["friedman_p"] < ALPHA else "This could be chance"
        sentences.append(
            f"{verdict} (Friedman's p = {test['friedman_p']:.2g}). It takes a gap of "
            f"{test['critical_difference']:.2f} to set two optimizers apart."
        )
    return Finding("Which optimizer finds the best model?", sentences, [overview.ranks(view, rows, "all")])


def _validation_size(view: StudyView) -> Finding | None:
    rows = view.table("validation_sizes").filter(pl.col("repetitions") > 0).sort("experiment", "dataset", "n_val")
    if rows.is_empty():
        return None
    sentences, blocks = [], rows.partition_by("experiment", "dataset")
    for block in blocks:
        own = block.filter(optimizer=_subject(view, block))
        small, large = own.row(0, named=True), own.row(-1, named=True)
        metric, places = small["metric"], decimals(small["metric"], small["test_loss"])
        moes = [with_margin(row["selected_moe"], row["selected_moe_high"], places) for row in (small, large)]
        scores = [number(as_score(row["test_loss"], metric), places) for row in (small, large)]
        sentences.append(
            f"On {small['dataset']}, going from {small['n_val']:,} to {large['n_val']:,} validation rows takes "
            f"{small['optimizer']}'s selected MOE from {moes[0]} to {moes[1]}, and its test {metric_title(metric)} "
            f"from {scores[0]} to {scores[1]}."
        )
    figures = resampling.sweep(view, blocks[0], "n_val", "Validation rows")
    return Finding("Does a larger validation set help?", sentences, figures)


def _cross_validation(view: StudyView) -> Finding | None:
    rows = view.table("cv_comparison")
    if rows.is_empty():
        return None
    sentences = []
    for row in rows.filter(optimizer=_subject(view, rows)).to_dicts():
        places = decimals(row["metric"], row["holdout_test_loss"])
        moe, loss = (with_margin(row[key], row[f"{key}_high"], places, "+") for key in ("moe_diff", "test_loss_diff"))
        sentences.append(
            f"On {row['dataset']}, {row['resampling']} changes {row['optimizer']}'s selected MOE by {moe}, from "
            f"{number(row['holdout_moe'], places)} under holdout, and its test loss by {loss}."
        )
    return Finding("Does cross-validation help?", sentences, resampling.cv_against_holdout(view, rows))


def _classes(view: StudyView) -> Finding | None:
    rows = view.table("dataset_correlations").filter(factor="classes", measure="selected_moe", **HEADLINE)
    if (rows := rows.drop_nulls("correlation")).is_empty():
        return None
    row = rows.filter(optimizer=_subject(view, rows)).row(0, named=True)
    sentence = (
        f"Over {row['datasets']} datasets, the number of classes and {row['optimizer']}'s selected MOE have a rank "
        f"correlation of {row['correlation']:.2f} (p = {row['correlation_p']:.2g})"
        f"{'.' if row['correlation_p'] < ALPHA else ', which could be chance.'}"
    )
    return Finding("Does the number of classes matter?", [sentence], [overview.moe_by_classes(view, view.headline)])


def _subject(view: StudyView, rows: pl.DataFrame) -> str:
    """The optimizer that a sentence speaks of: the first that is not the control."""
    return min(view.optimizers(rows), key=lambda label: label == "random")


def publication_sentences(check: pl.DataFrame) -> list[str]:
    targets = check.filter(pl.col("caveat").is_null()).drop_nulls("z")
    if targets.is_empty():
        return [TOO_FEW if check["caveat"].null_count() else "None of these published figures can be a target."]
    within = int((targets["z"].abs() <= 3).sum())
    sentences = [
        f"{within} of {len(targets)} figures ({within / len(targets):.0%}) "
        "are within 3 standard errors of the publication's."
    ]
    moes = targets.filter(measure="selected MOE", metric="accuracy").filter(folds=1)
    parts = [
        f"{(own['ours'] - own['published']).sum() / len(own):+.4f} with {label} "
        f"(standard error {math.hypot(*own['difference_se']) / len(own):.4f})"
        for (label,), own in moes.sort("optimizer").group_by("optimizer", maintain_order=True)
    ]
    if parts:
        sentences.append(
            f"Over the classification datasets under holdout, our selected MOE differs by {_listed(parts)}."
        )
    return sentences
