"""A tuning's result in words, which the terminal, the estimators' warnings and the HTML report share."""

from collections import Counter

from overtune.tune.dependence import Dependence
from overtune.tune.tuner import Report
from overtune_warehouse.output.wording import as_score, count, decimals, higher_is_better, metric_title, number

# Each kind has its cause, the split that allows for it, and what `tune` then does.
DEPENDENCE = {
    "copies": ("Some rows are copies of others", "copies kept together", "Each set of copies counts as one row"),
    "near copies": (
        "Some rows are nearly copies of others",
        "those kept together",
        "The folds keep them together, so the score is for unrelated rows",
    ),
    "entity": (
        "Rows with the same {0} are alike",
        "each {0} kept together",
        "The folds keep them together, so the score is for a new {0}",
    ),
    "time": (
        "The rows change in the order of {0}",
        "only earlier rows to learn from",
        "Each fold is validated on later rows, so the score is for the next period",
    ),
}


def quoted(loss: float, metric: str, typical_loss: float) -> str:
    return number(as_score(loss, metric), decimals(metric, typical_loss))


def dependence_sentence(found: Dependence, metric: str, option: str) -> str:
    """`option` is how the reader would say that the rows are independent."""
    cause, split, remedy = (words.format(found.column or "the file") for words in DEPENDENCE[found.kind])
    shuffled, strict = (quoted(loss, metric, found.strict_loss) for loss in (found.shuffled_loss, found.strict_loss))
    evidence = (
        f"a quick forest's {metric_title(metric)} is {shuffled} with shuffled folds, but {strict} with {split}"
        if found.strict_loss > found.shuffled_loss
        else "their targets are alike, which a model could remember"
    )
    return f"{cause}: {evidence}. {remedy}. If new rows will be drawn just as these were, use {option}."


def heading(metric: str) -> str:
    title = metric_title(metric)
    return f"{title[0].upper()}{title[1:]}, {'higher' if higher_is_better(metric) else 'lower'} is better"


def interval_words(interval: tuple[float, float] | None, metric: str, typical_loss: float) -> str:
    if interval is None:
        return "no interval"
    low, high = (
        quoted(end, metric, typical_loss) for end in (interval[::-1] if higher_is_better(metric) else interval)
    )
    return f"90% interval: {low} to {high}"


def score_rows(report: Report) -> list[tuple[str, str, str]]:
    rows = [
        (
            "Expect on new rows",
            report.estimated_loss,
            interval_words(report.interval, report.metric, report.estimated_loss),
        ),
        ("Validation score", report.validation_loss, "on the rows that chose the model"),
        ("Trivial predictor", report.baseline_loss, "ignores every feature"),
    ]
    return [(name, quoted(loss, report.metric, report.estimated_loss), remark) for name, loss, remark in rows]


def result_sentences(report: Report) -> list[str]:
    shares: Counter[str] = Counter()
    for member in report.members:
        shares[member["learner"]] += member["weight"]
    blend = ", ".join(f"{learner} {share:.0%}" for learner, share in shares.most_common())
    threshold = (
        report.threshold is not None
        and f"A row is called {report.positive} if its probability is above {report.threshold:.3g}."
    )
    sentences = (
        report.no_interval_reason
        and f"There is no interval, and the estimate may be far off. {report.no_interval_reason}",
        _verdict(report),
        threshold,
        f"From {count(report.trials, 'trial')}, the model blends {blend}. It was refitted on all {report.rows:,} rows.",
    )
    return [sentence for sentence in sentences if sentence]


def _verdict(report: Report) -> str:
    unclear = f"the model's {metric_title(report.metric)} is not clearly better than the trivial predictor's"
    if report.too_few == "rows":
        return f"Too few rows to tell: {unclear}, but a real gain could hide in the noise. More rows would settle it."
    if report.too_few == "trials":
        return f"Too few trials to tell: {unclear}, but other learners may do better. Raise --iterations or --minutes."
    if not report.learned:
        return (
            f"Nothing was learned: {unclear}, so any gain in the validation score may be luck. "
            "More tuning would not help. More rows or other columns might."
        )
    if report.more_tuning_may_help:
        return "The model beats the trivial predictor. More tuning may help: raise --iterations or --minutes."
    places = decimals(report.metric, report.estimated_loss)
    change = (
        f"gained only {number(report.late_gain, places)}" if round(report.late_gain, places) > 0 else "gained nothing"
    )
    return (
        "The model beats the trivial predictor. More tuning is unlikely to help: the later half of the trials "
        f"{change}."
    )
