"""`overtune predict`."""

import io
from pathlib import Path

import polars as pl

from overtune.commands.data_options import in_option_words
from overtune.commands.terminal import tell
from overtune_runner.data.cell_types import typed_columns
from overtune_runner.data.columns import find_column
from overtune_runner.data.files import read_raw
from overtune_runner.errors import OvertuneError
from overtune_runner.store import Store
from overtune_runner.study.spec import ReadOptions
from overtune_runner.tuning.saving import SavedModel, load_model
from overtune_warehouse.spreadsheets import to_csv
from overtune_warehouse.wording import count


def predict_file(folder: Path, data: Path, out: Path, options: ReadOptions) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise OvertuneError(f"--out must end in .csv or .parquet, got {out}.")
    if out.exists() and data.exists() and out.samefile(data):
        raise OvertuneError(f"--out would overwrite {data}. Give another.")
    saved = load_model(folder)
    schema = saved.model.schema
    with in_option_words(data):
        raw, separator = read_raw(data, options, schema.names[0])
        try:
            features = pl.DataFrame([raw[find_column(raw, "column", name)].alias(name) for name in schema.names])
        except OvertuneError as error:
            raise OvertuneError(f"the model needs a column that the file lacks: {error}") from None
        if separator:
            features = typed_columns(
                features, options.model_copy(update={"categorical": tuple(schema.levels)}), separator, []
            )
        predictions = _predictions(saved, features)
    for name, unseen in schema.unseen(features).items():
        tell(
            f"Warning: {name} has a category that the model never saw in {count(unseen, 'row')}. It counts as missing."
        )
    wanted = {name.casefold() for name in saved.identifiers}
    identifiers = [
        column for column in raw if column.name.casefold() in wanted and column.name not in predictions.columns
    ]
    result, content = pl.DataFrame([*identifiers, *predictions]), io.BytesIO()
    if out.suffix.lower() == ".csv":
        content.write(to_csv(result).encode())
    else:
        result.write_parquet(content)
    Store(out.parent).write(out.name, content.getvalue())
    tell(f"Wrote {count(len(result), 'prediction')} to {out}.")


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
