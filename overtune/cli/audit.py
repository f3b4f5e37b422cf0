"""`overtune audit`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from overtune.audit.searches import Hints
from overtune.audit.sources import read_searches
from overtune.audit.verdict import Audit, audit_search
from overtune.cli import flags
from overtune.cli.data_options import from_flags, naming_file, reads_a_table
from overtune.cli.terminal import print_err, print_out, print_table
from overtune_runner.core.errors import OvertuneError, without_password
from overtune_runner.core.metrics import UNKNOWN_METRIC
from overtune_runner.storage.store import Store
from overtune_runner.study.table_options import ReadOptions
from overtune_warehouse.output.wording import count, decimals, higher_is_better, metric_title, number

METHODS = {
    "bootstrap": "Expected, by the bootstrap",
    "calibrated": "Expected, from searches like it",
    "tibshirani": "Expected, from the folds",
}


@reads_a_table
def audit(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A SMAC or Recorder folder, Optuna storage, or table of trials.")
    ],
    metric: Annotated[str | None, typer.Option(help="What the scores measure, such as accuracy or rmse.")] = None,
    val_size: Annotated[int | None, typer.Option(min=2, help="Number of validation rows. For CV, all rows.")] = None,
    val: Annotated[str | None, typer.Option(metavar="NAME", help="The validation score's column or objective.")] = None,
    test: Annotated[str | None, typer.Option(metavar="NAME", help="The column or field with a test score.")] = None,
    folds: Annotated[
        str | None, typer.Option(metavar="NAME", help="The field with the folds' scores, or their columns' prefix.")
    ] = None,
    direction: Annotated[
        Literal["minimize", "maximize"] | None,
        typer.Option(case_sensitive=False, help="Whether the search minimized or maximized a table's scores."),
    ] = None,
    study: Annotated[str | None, typer.Option(metavar="NAME", help="Audit only this Optuna study.")] = None,
    location: Annotated[
        str | None, typer.Option("--store", metavar="DIR|s3://...", help="Also import the search into this store.")
    ] = None,
    name: Annotated[str, typer.Option(help="The study that --store imports the search into.")] = "imported",
    as_json: flags.Json = False,
) -> None:
    reading = from_flags(context, ReadOptions)
    hints = Hints(val, test, folds, direction, metric and metric.lower(), val_size, study, reading)
    with naming_file(without_password(source)):
        audited, refusals = [], []
        for search in read_searches(source, hints):
            try:
                audited.append((search, audit_search(search, hints)))
            except OvertuneError as error:
                refusals.append(str(error))
        if not audited:
            raise OvertuneError(" ".join(refusals))
    for refusal in refusals:
        print_err(f"Left out: {refusal}")
    if as_json:
        print(json.dumps({"searches": [_as_data(audit) for _, audit in audited]}, default=str))
    else:
        for _, found in audited:
            _describe(found)
    if location:
        from overtune.audit.importing import import_searches
        from overtune.cli.build import build_and_report

        folder = "database" if "://" in source else Path(source).resolve().parent.name
        titles = import_searches(store := Store(location), name, audited, folder)
        print_err(f"Imported into the study {name!r} as: {', '.join(titles)}")
        build_and_report(store)


def _as_data(audit: Audit) -> dict[str, Any]:
    data = {key: value for key, value in asdict(audit).items() if key != "scale"}
    best = next(iter(audit.estimates.values()), None)
    luck = best and best.mapped(lambda loss: loss - audit.validation_loss)
    return data | {
        "best_value": audit.scale.value(audit.validation_loss),
        "estimated_loss": best and best.estimate,
        "interval": best and [best.low, best.high],
        "luck": luck and asdict(luck),
        "moe": None if audit.test_loss is None else audit.test_loss - audit.validation_loss,
    }


def _describe(audit: Audit) -> None:
    scale = audit.scale
    places = decimals(UNKNOWN_METRIC, scale.value(audit.validation_loss))

    def value(loss: float) -> str:
        return number(scale.value(loss), places)

    def size(difference: float) -> str:
        return number(difference / abs(scale.factor), places)

    ended = [f"{n:,} {word}" for n, word in ((audit.failed_trials, "failed"), (audit.stopped_trials, "pruned")) if n]
    counts = ", ".join([count(audit.trials, "trial"), *ended])
    print_out(f"\n{audit.name} ({audit.tool}): {counts}. Trial {audit.best_trial} won.")
    rows = [["Best validation value", value(audit.validation_loss), ""]]
    if audit.test_loss is not None:
        rows.append(["Its test value", value(audit.test_loss), ""])
    for method, estimate in audit.estimates.items():
        ends = sorted((end for end in (estimate.low, estimate.high) if end is not None), key=scale.value)
        rows.append([METHODS[method], value(estimate.estimate), " to ".join(map(value, ends))])
    title = metric_title(audit.metric) if audit.metric else "score"
    if audit.metric and higher_is_better(audit.metric) and scale.factor > 0:
        title = f"minus {title}" if scale.offset else f"1 - {title}"
    elif scale.factor < 0 and audit.metric and not higher_is_better(audit.metric):
        title = f"minus {title}"
    heading = f"{title}, {'lower' if scale.factor > 0 else 'higher'} is better"
    print_table([heading, "Value", "90% range"], rows, right=[1, 2])
    if audit.test_loss is not None:
        moe = audit.test_loss - audit.validation_loss
        print_out(
            f"On the test rows the winner is {size(abs(moe))} {'worse' if moe > 0 else 'better'} than on validation."
        )
        if audit.regret:
            print_out(f"The best trial on the test rows is {size(audit.regret)} better than the winner.")
        if audit.overtuning:
            print_out(f"The search overtuned: an earlier leader is {size(audit.overtuning)} better on the test rows.")
    if best := next(iter(audit.estimates.values()), None):
        print_out(f"About {size(max(best.estimate - audit.validation_loss, 0))} of the best validation value is luck.")
    if audit.within_one_error:
        first = f" The first was trial {audit.enough_trials}." if audit.enough_trials else ""
        print_out(f"Within one standard error of the winner: {count(audit.within_one_error, 'trial')}.{first}")
    for line in audit.missing:
        print_out(f"Missing: {line}")
