"""`overtune predict`."""

from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from overtune.cli.data_options import DataFile, from_flags, naming_file, reads_a_table
from overtune.cli.outputs import Output
from overtune.cli.terminal import print_err, print_out
from overtune.cli.tune_wording import describe_score
from overtune.tune.saving import SavedModel, load_model
from overtune.tune.scoring import score_of
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.types import Array
from overtune_runner.data.columns import normalize_name
from overtune_runner.data.readers.files import read_raw
from overtune_runner.data.readers.text import is_unicode
from overtune_runner.study.table_options import ReadOptions
from overtune_warehouse.output.spreadsheets import to_csv
from overtune_warehouse.output.wording import count


@reads_a_table
def predict(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `tune` wrote.")],
    data: DataFile,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The .csv or .parquet file for the predictions. Without it, only the score is printed."
        ),
    ] = None,
) -> None:
    options = from_flags(context, ReadOptions)
    output = out and _checked_output(out, data, folder)
    saved = load_model(folder)
    schema = saved.model.schema
    encoding = schema.spelling.encoding if schema.spelling else None
    with naming_file(data):
        raw = read_raw(data, options, schema.names[0], code_page=None if is_unicode(encoding or "utf-8") else encoding)
        features = schema.read(raw, options)
        blended = saved.model.blend(features)
    for note in raw.notes:
        print_err(f"{data}: {note}")
    for sentence in schema.unseen(features):
        print_err(f"Warning: {sentence}")
    if out and output:
        _write(_with_identifiers(_predictions(saved, blended), raw.frame, saved.identifiers), output, out)
    try:
        score = score_of(saved, raw, options, blended)
    except OvertuneError as error:
        if not out:
            raise OvertuneError(f"{data}: {error}") from None
        print_err(f"There is no score, as {error}")
        return
    if score:
        print_out(describe_score(score))
    elif not out:
        lacks = (
            f"{data} has no {saved.goal.target!r}"
            if saved.goal
            else "An earlier release saved the model without its target"
        )
        raise OvertuneError(f"{lacks}, so there is no score to print. Give --out for the predictions.")


def _checked_output(out: Path, data: Path, folder: Path) -> Output:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise OvertuneError(f"--out must end in .csv or .parquet, got {out}.")
    if out.exists() and data.exists() and out.samefile(data):
        raise OvertuneError(f"--out would overwrite {data}. Give another.")
    output = Output.of_file(out, f"the predictions of the model {folder.resolve().name!r}")
    output.check([out.name])
    return output


def _predictions(saved: SavedModel, blended: Array) -> pl.DataFrame:
    decision = saved.model.decision
    if not saved.classes:
        return pl.DataFrame({"prediction": decision.calls(blended)})
    probabilities = zip(saved.classes, decision.probabilities(blended).T, strict=True)
    return pl.DataFrame(
        {"prediction": saved.labels.gather(decision.calls(blended))}
        | {f"probability_{name}": p for name, p in sorted(probabilities, key=lambda pair: pair[0])}
    )


def _with_identifiers(predictions: pl.DataFrame, rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    wanted = set(map(normalize_name, names))
    identifiers = [c for c in rows if normalize_name(c.name) in wanted and c.name not in predictions.columns]
    return pl.DataFrame([*identifiers, *predictions])


def _write(result: pl.DataFrame, output: Output, out: Path) -> None:
    with output.written() as scratch:
        if out.suffix.lower() == ".csv":
            (scratch / out.name).write_bytes(to_csv(result).encode())
        else:
            result.write_parquet(scratch / out.name)
    print_err(f"Wrote {count(len(result), 'prediction')} to {out}.")
