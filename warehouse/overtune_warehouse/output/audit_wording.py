"""An audit's verdict in words, which the terminal, the app and the report share."""

from overtune_runner.analysis.tails import LONG_TAILS
from overtune_runner.core.metrics import UNKNOWN_METRIC
from overtune_runner.storage.verdicts import Gap, Verdict
from overtune_warehouse.output.wording import count, decimals, higher_is_better, metric_title, number

METHODS = {
    "bootstrap": "Expected, by the bootstrap",
    "calibrated": "Expected, from searches like it",
    "tibshirani": "Expected, from the folds",
}
GAPS: dict[Gap, str] = {
    "predictions": "The full estimate needs each row's predictions: add overtune.Recorder to the objective, "
    "or use overtune.GridSearchCV.",
    "common_rows": "The trials were scored on different rows, so the bootstrap does not apply.",
    "calibration": "No searches for {metric} were measured, so there is no calibrated range.",
    "extremes": "In regression, a few extreme values can put the true loss far above the validation loss, and scores "
    "cannot show them. A range needs overtune.Recorder or overtune.GridSearchCV, which see the target, or "
    "--short-tails if you know that it has none.{if_unnamed}",
    "long_tails": LONG_TAILS,
    "copies": "The folds validate on their training rows or on copies of them, which inflates every score. An "
    "estimate needs the copies removed, or kept together by a splitter such as GroupKFold.",
    "range": "A range for the luck needs {options}.",
    "folds": "Tibshirani's correction needs each fold's score: name them with --folds.",
    "test": "To measure the overfitting, score the winner on unseen rows, and name that with --test.",
}


def opening_sentence(name: str, verdict: Verdict) -> str:
    ended = ((verdict.failed_trials, "failed"), (verdict.stopped_trials, "pruned or infeasible"))
    counts = ", ".join([count(verdict.trials, "trial"), *(f"{n:,} {word}" for n, word in ended if n)])
    return f"{name} ({verdict.tool}): {counts}. Trial {verdict.best_trial} won."


def values_table(verdict: Verdict) -> tuple[list[str], list[list[str]]]:
    """Return the headers and the rows of the table that sets the best value beside the expected ones."""

    def value(loss: float) -> str:
        return number(verdict.value(loss), _places(verdict))

    rows = [["Best validation value", value(verdict.validation_loss), ""]]
    if verdict.test_loss is not None:
        rows.append(["Its test value", value(verdict.test_loss), ""])
    for method, found in verdict.estimates.items():
        ends = sorted((end for end in (found["low"], found["high"]) if end is not None), key=verdict.value)
        rows.append([METHODS[method], value(found["estimate"]), " to ".join(map(value, ends))])
    return [_heading(verdict), "Value", "90% range"], rows


def verdict_sentences(verdict: Verdict) -> list[str]:
    """Return what the audit found, followed by what it lacked."""

    def size(difference: float) -> str:
        return number(difference / abs(verdict.factor), _places(verdict))

    said = []
    if verdict.test_loss is not None:
        moe = verdict.test_loss - verdict.validation_loss
        side = "worse" if moe > 0 else "better"
        said.append(f"On the test rows the winner is {size(abs(moe))} {side} than on validation.")
        if verdict.regret:
            said.append(f"The best trial on the test rows is {size(verdict.regret)} better than the winner.")
        if verdict.overtuning:
            lead = size(verdict.overtuning)
            said.append(f"The search overtuned: an earlier leader is {lead} better on the test rows.")
    if best := next(iter(verdict.estimates.values()), None):
        said += ["The first expected value is the one to quote."] * (len(verdict.estimates) > 1)
        luck = max(best["estimate"] - verdict.validation_loss, 0)
        said.append(f"About {size(luck)} of the best validation value is luck.")
    if verdict.within_one_error:
        first = f" The first was trial {verdict.enough_trials}." if verdict.enough_trials else ""
        said.append(f"Within one standard error of the winner: {count(verdict.within_one_error, 'trial')}.{first}")
    return said + [f"Missing: {line}" for line in missing_sentences(verdict)]


def missing_sentences(verdict: Verdict) -> list[str]:
    given = {"--metric": verdict.metric, "--val-size (under cross-validation, all rows)": verdict.val_size}
    options = " and ".join(option for option, value in given.items() if not value)
    if_unnamed = "" if verdict.metric else " If this is no regression, give --metric."
    return [GAPS[gap].format(metric=verdict.metric, options=options, if_unnamed=if_unnamed) for gap in verdict.gaps]


def _places(verdict: Verdict) -> int:
    return decimals(UNKNOWN_METRIC, verdict.value(verdict.validation_loss))


def _heading(verdict: Verdict) -> str:
    metric, is_minimized = verdict.metric, verdict.factor > 0
    title = metric_title(metric) if metric else "score"
    if metric and higher_is_better(metric) and is_minimized:
        title = f"minus {title}" if verdict.offset else f"1 - {title}"
    elif metric and not higher_is_better(metric) and not is_minimized:
        title = f"minus {title}"
    return f"{title}, {'lower' if is_minimized else 'higher'} is better"
