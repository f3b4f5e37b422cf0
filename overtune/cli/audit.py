"""`overtune audit`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from overtune.auditing.searches import Hints
from overtune.auditing.sources import read_searches
from overtune.auditing.verdict import Audit, audit_search
from overtune.cli import flags
from overtune.cli.data_options import from_flags, naming_file, reads_a_table
from overtune.cli.terminal import print_err, print_out, print_table
from overtune_runner.core.errors import OvertuneError, without_password
from overtune_runner.storage.store import Store
from overtune_runner.study.table_options import ReadOptions
from overtune_warehouse.output.audit_wording import opening_sentence, values_table, verdict_sentences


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
    short_tails: Annotated[
        bool, typer.Option("--short-tails", help="The regression target has no extreme values, so give a range.")
    ] = False,
    location: Annotated[
        str | None, typer.Option("--store", metavar="DIR|s3://...", help="Also import the search into this store.")
    ] = None,
    name: Annotated[str, typer.Option(help="The study that --store imports the search into.")] = "imported",
    as_json: flags.Json = False,
) -> None:
    reading = from_flags(context, ReadOptions)
    hints = Hints(val, test, folds, direction, metric, val_size, study, reading, short_tails)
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
        from overtune.auditing.importing import import_searches
        from overtune.cli.build import build_and_report

        folder = "database" if "://" in source else Path(source).resolve().parent.name
        titles = import_searches(store := Store(location), name, audited, folder)
        print_err(f"Imported into the study {name!r} as: {', '.join(titles)}")
        build_and_report(store)


def _as_data(audit: Audit) -> dict[str, Any]:
    data = {key: value for key, value in asdict(audit).items() if key not in ("scale", "gaps")}
    best = next(iter(audit.estimates.values()), None)
    luck = best and best.mapped(lambda loss: loss - audit.validation_loss)
    return data | {
        "missing": audit.missing,
        "best_value": audit.best_value,
        "estimated_loss": best and best.estimate,
        "interval": [best.low, best.high] if best and best.low is not None else None,
        "luck": luck and asdict(luck),
        "moe": None if audit.test_loss is None else audit.test_loss - audit.validation_loss,
    }


def _describe(audit: Audit) -> None:
    verdict = audit.verdict
    print_out()
    print_out(opening_sentence(audit.name, verdict))
    print_table(*values_table(verdict), right=[1, 2])
    for sentence in verdict_sentences(verdict):
        print_out(sentence)
