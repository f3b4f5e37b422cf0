"""The commands for a user's own data and searches."""

from pathlib import Path
from time import monotonic
from typing import Annotated, Literal

import typer

from overtune.options import DecimalOption, EncodingOption, JsonOption, QuotesOption, SeparatorOption, SheetOption

app = typer.Typer()
DataArgument = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV, TSV, xlsx, Parquet or ARFF file.")]
DateFormatOption = Annotated[str | None, typer.Option(metavar="PATTERN", help="Such as %d/%m/%Y, if it is ambiguous.")]
LastYearOption = Annotated[
    int | None, typer.Option(metavar="YEAR", help="The latest year that two digits can stand for, if it is ambiguous.")
]


def columns_option(help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COLUMN", help=f"{help} May be repeated.")  # type: ignore[no-any-return]


@app.command()
def tune(
    data: DataArgument,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    metric: Annotated[str | None, typer.Option(help="[default: one that suits the target]")] = None,
    positive: Annotated[str | None, typer.Option(metavar="CLASS", help="[default: the rarer of two]")] = None,
    cost: Annotated[
        list[str] | None, typer.Option(metavar="TRUE,PREDICTED,COST", help="What a mistake costs, if not 1.")
    ] = None,
    drop: Annotated[list[str] | None, columns_option("Leave it out.")] = None,
    keep: Annotated[list[str] | None, columns_option("Use it, though it looks like an identifier.")] = None,
    categorical: Annotated[list[str] | None, columns_option("Its numbers or dates are categories.")] = None,
    numeric: Annotated[list[str] | None, columns_option("It is a quantity, despite leading zeros.")] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="Validate on groups unseen in training.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="Validate on rows later than training's.")] = None,
    iterations: Annotated[int | None, typer.Option(help="Trials. [default: 20, in at most 10 minutes]")] = None,
    minutes: Annotated[float | None, typer.Option(help="Time on the clock, with reading and refitting.")] = None,
    task: Annotated[str | None, typer.Option(help="classification or regression, if it is ambiguous.")] = None,
    class_case: Annotated[
        str | None, typer.Option(metavar="keep|merge", help="What to do with classes such as Yes and yes.")
    ] = None,
    separator: SeparatorOption = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    quotes: QuotesOption = None,
    date_format: DateFormatOption = None,
    last_year: LastYearOption = None,
    seed: int = 0,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: a new folder named after DATA]")] = None,
    as_json: JsonOption = False,
) -> None:
    """Tune a model for use, and say how good it really is."""
    started = monotonic()
    from overtune.commands.data_options import checked, in_option_words
    from overtune.commands.tune import parse_costs, tune_file
    from overtune_runner.study.spec import DatasetSpec
    from overtune_runner.tuning.settings import Settings

    text = {"separator": separator, "sheet": sheet, "encoding": encoding, "quotes": quotes}
    cells = {"decimal": decimal, "date_format": date_format, "last_year": last_year, "class_case": class_case}
    columns = {"drop": drop, "keep": keep, "categorical": categorical, "numeric": numeric, "group": group, "time": time}
    spec = checked(DatasetSpec, path=str(data), target=target, task=task, **text, **cells, **columns)
    with in_option_words(None):
        settings = Settings(
            metric=metric.lower() if metric else "cost" if cost else None,
            costs=parse_costs(cost or []),
            positive=positive,
            iterations=iterations,
            minutes=minutes,
            seed=seed,
        )
    tune_file(spec, settings, out, as_json, started)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `tune` wrote.")],
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file.")],
    separator: SeparatorOption = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    quotes: QuotesOption = None,
    date_format: DateFormatOption = None,
    last_year: LastYearOption = None,
) -> None:
    """Apply a tuned model to new rows."""
    from overtune.commands.data_options import checked
    from overtune.commands.predict import predict_file
    from overtune_runner.study.spec import ReadOptions

    text = {"separator": separator, "sheet": sheet, "encoding": encoding, "quotes": quotes}
    options = checked(ReadOptions, **text, decimal=decimal, date_format=date_format, last_year=last_year)
    predict_file(model, data, out, options)


@app.command()
def audit(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A SMAC folder, an Optuna storage, a Recorder's folder, or a table of trials."
        ),
    ],
    metric: Annotated[str | None, typer.Option(help="What the scores measure, such as accuracy or rmse.")] = None,
    val_size: Annotated[int | None, typer.Option(min=2, help="Validation rows. Under cross-validation, all.")] = None,
    val: Annotated[str | None, typer.Option(metavar="NAME", help="The validation score's column or objective.")] = None,
    test: Annotated[str | None, typer.Option(metavar="NAME", help="The column or field with a test score.")] = None,
    folds: Annotated[
        str | None, typer.Option(metavar="NAME", help="The field with the folds' scores, or their columns' prefix.")
    ] = None,
    direction: Annotated[
        Literal["minimize", "maximize"] | None, typer.Option(case_sensitive=False, help="For a table.")
    ] = None,
    study: Annotated[str | None, typer.Option(metavar="NAME", help="One of an Optuna storage's studies.")] = None,
    store: Annotated[str | None, typer.Option(metavar="DIR|s3://...", help="Also import it, for the app.")] = None,
    name: Annotated[str, typer.Option(help="The study in the store that it joins.")] = "imported",
    separator: SeparatorOption = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    quotes: QuotesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how much of another tool's best score is luck."""
    from overtune.commands.audit import audit_source
    from overtune.commands.data_options import checked
    from overtune_runner.study.spec import ReadOptions
    from overtune_warehouse.audit.searches import Hints

    reading = checked(ReadOptions, separator=separator, decimal=decimal, sheet=sheet, encoding=encoding, quotes=quotes)
    hints = Hints(val, test, folds, direction, metric and metric.lower(), val_size, study, reading)
    audit_source(source, hints, store, name, as_json)
