"""`overtune predict`."""

from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from overtune.cli.data_options import DataFile, from_flags, naming_file, reads_a_table
from overtune.cli.outputs import Output
from overtune.cli.terminal import print_err
from overtune.tune.saving import SavedModel, load_model
from overtune_runner.core.errors import OvertuneError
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
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .csv or .parquet file to write the predictions to.")],
) -> None:
    options = from_flags(context, ReadOptions)
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise OvertuneError(f"--out must end in .csv or .parquet, got {out}.")
    if out.exists() and data.exists() and out.samefile(data):
        raise OvertuneError(f"--out would overwrite {data}. Give another.")
    output = Output.of_file(out, f"the predictions of the model {folder.resolve().name!r}")
    output.check([out.name])
    saved = load_model(folder)
    schema = saved.model.schema
    encoding = schema.spelling.encoding if schema.spelling else None
    with naming_file(data):
        raw = read_raw(data, options, schema.names[0], code_page=None if is_unicode(encoding or "utf-8") else encoding)
        features = schema.read(raw, options)
        predictions = _predictions(saved, features)
    for note in raw.notes:
        print_err(f"{data}: {note}")
    for sentence in schema.unseen(features):
        print_err(f"Warning: {sentence}")
    wanted = set(map(normalize_name, saved.identifiers))
    identifiers = [c for c in raw.frame if normalize_name(c.name) in wanted and c.name not in predictions.columns]
    result = pl.DataFrame([*identifiers, *predictions])
    with output.written() as scratch:
        if out.suffix.lower() == ".csv":
            (scratch / out.name).write_bytes(to_csv(result).encode())
        else:
            result.write_parquet(scratch / out.name)
    print_err(f"Wrote {count(len(result), 'prediction')} to {out}.")


def _predictions(saved: SavedModel, features: pl.DataFrame) -> pl.DataFrame:
    blended, decision = saved.model.blend(features), saved.model.decision
    if not saved.classes:
        return pl.DataFrame({"prediction": decision.calls(blended)})
    labels = pl.Series(saved.classes)
    if (whole := labels.cast(pl.Int64, strict=False)).cast(pl.String).equals(labels):
        labels = whole
    probabilities = zip(saved.classes, decision.probabilities(blended).T, strict=True)
    return pl.DataFrame(
        {"prediction": labels.gather(decision.calls(blended))}
        | {f"probability_{name}": p for name, p in sorted(probabilities, key=lambda pair: pair[0])}
    )
