"""What `overtune tune` says before and after its search."""

from collections import Counter

from overtune.cli.terminal import print_err
from overtune.tune.problem import TuningProblem
from overtune.tune.tuner import Report
from overtune_runner.data.selection import Columns
from overtune_warehouse.output.wording import as_score, count, decimals, higher_is_better, metric_title, number

MAX_NAMES = 12


def describe_problem(path: str, columns: Columns, problem: TuningProblem) -> None:
    schema, task = problem.schema, f"{len(problem.classes)} classes" if problem.classes else "regression"
    if problem.task == "binary":
        task = f"binary, {problem.classes[1]} is the positive class with {problem.y.mean():.1%} of the rows"
    print_err(f"{path}: {len(problem.y):,} rows, target {columns.target} ({task})")
    for kind, names in (("numeric", schema.numeric), ("categorical", list(schema.levels))):
        if names:
            print_err(f"  {count(len(names), f'{kind} column')}: {_listed(names)}")
    notes = [*columns.notes, *(f"read {name} as a time, in days" for name in schema.temporal)]
    for note in notes:
        print_err(f"  {note}")
    for warning in problem.warnings:
        print_err(f"Warning: {warning}")
    split = f"{len(problem.folds)} folds" if len(problem.folds) > 1 else "a holdout set"
    order = (
        f"in the order of {columns.time}" if columns.time else f"by {columns.group}" if columns.group else "stratified"
    )
    print_err(f"Tuning for {metric_title(problem.scorer.metric)} on {split}, {order}.")


def describe_result(report: Report) -> str:
    metric, places = report.metric, decimals(report.metric, report.estimated_loss)

    def quoted(loss: float) -> str:
        return number(as_score(loss, metric), places)

    low, high = map(quoted, reversed(report.interval) if higher_is_better(metric) else report.interval)
    shares: Counter[str] = Counter()
    for member in report.members:
        shares[member["learner"]] += member["weight"]
    blend = ", ".join(f"{learner} {share:.0%}" for learner, share in shares.most_common())
    title = metric_title(metric)
    return "\n".join(
        [
            f"\n{title[0].upper()}{title[1:]}, {'higher' if higher_is_better(metric) else 'lower'} is better",
            f"  Expect on new rows  {quoted(report.estimated_loss)}  (90% interval: {low} to {high})",
            f"  Validation score    {quoted(report.validation_loss)}  (on the rows that chose the model)",
            f"  Trivial predictor   {quoted(report.baseline_loss)}  (ignores every feature)",
            "",
            _verdict(report, places),
            f"From {count(report.trials, 'trial')}, the model blends {blend}. "
            f"It was refitted on all {report.rows:,} rows.",
        ]
    )


def _verdict(report: Report, places: int) -> str:
    if not report.learned:
        return (
            f"Nothing was learned: the model's {metric_title(report.metric)} is not clearly better than the trivial "
            "predictor's, so any gain in the validation score may be luck. "
            "More tuning would not help. More rows or other columns might."
        )
    if report.more_tuning_may_help:
        return "The model beats the trivial predictor. More tuning may help: raise --iterations or --minutes."
    change = (
        f"gained only {number(report.late_gain, places)}" if round(report.late_gain, places) > 0 else "gained nothing"
    )
    return (
        "The model beats the trivial predictor. "
        f"More tuning is unlikely to help: the later half of the trials {change}."
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:MAX_NAMES]) + (", ..." if len(names) > MAX_NAMES else "")
