"""What `overtune tune` says before and after its search, and what `overtune predict` says of a score."""

from overtune.cli.terminal import print_err
from overtune.tune import wording
from overtune.tune.problem import TuningProblem
from overtune.tune.scoring import Score
from overtune.tune.tuner import Report
from overtune_runner.data.selection import Columns
from overtune_warehouse.output.wording import count, decimals, metric_title, number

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
    for found in problem.dependence:
        print_err(wording.dependence_sentence(found, problem.metric, "--independent"))
    split = f"{len(problem.folds)} folds" if len(problem.folds) > 1 else "a holdout set"
    column = columns.time or columns.group or (problem.dependence[-1].column if problem.dependence else None)
    if problem.structure.times is not None:
        order = f"in the order of {column or 'the file'}"
    else:
        order = "stratified" if problem.structure.groups is None else f"by {column or 'groups of like rows'}"
    print_err(f"Tuning for {metric_title(problem.metric)} on {split}, {order}.")


def describe_result(report: Report) -> str:
    rows = (f"  {name:<18}  {score}  ({remark})" for name, score, remark in wording.score_rows(report))
    return "\n".join(["", wording.heading(report.metric), *rows, "", *wording.result_sentences(report)])


def describe_score(score: Score) -> str:
    shown = wording.quoted(score.loss, score.metric, score.loss)
    error = f" (standard error {number(score.error, decimals(score.metric, score.loss))})" * (score.error is not None)
    unknown = f" That leaves out {count(score.unknown_rows, 'row')} of a class that the model lacks." * bool(
        score.unknown_rows
    )
    return f"{wording.heading(score.metric)}: {shown}{error} on {count(score.rows, 'row')}.{unknown}"


def _listed(names: list[str]) -> str:
    return ", ".join(names[:MAX_NAMES]) + (", ..." if len(names) > MAX_NAMES else "")
