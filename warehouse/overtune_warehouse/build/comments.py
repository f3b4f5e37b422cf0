"""Every table and column carries a COMMENT, and the schema page is made from those."""

import yaml
from duckdb import ConstantExpression, DuckDBPyConnection

from overtune_runner.core.metrics import METRICS
from overtune_warehouse import models

SUFFIXES = {
    "_corrected_p": "The p of `{}`, Holm-corrected over the datasets.",
    "_fixed_p": "Two-sided p of `{}` on these very datasets, Holm-corrected over its family.",
    "_margin": "Half the width of the 95% interval of `{}` on these very datasets.",
    "_lower_on": "The number of datasets on which `{}` is clearly below zero.",
    "_higher_on": "The number of datasets on which `{}` is clearly above zero.",
    "_p": "Two-sided p of `{}`. In `effects` it takes the dataset as its unit, and is Holm-corrected over its family.",
    "_se": "Standard error of `{}`.",
    "_sd": "Standard deviation of `{}` among the surrogates.",
    "_low": "Lower end of the 95% interval of `{}`.",
    "_high": "Upper end of the 95% interval of `{}`.",
}


def add_comments(db: DuckDBPyConnection) -> None:
    glossary = yaml.safe_load((models.FOLDER / "glossary.yaml").read_text(encoding="utf-8"))
    tables = models.descriptions() | glossary["tables"]
    columns = glossary["columns"] | {
        f"{part}_{name}_loss": f"{word} loss under {metric.title}, whichever metric the run optimized."
        for part, word in (("val", "Validation"), ("test", "Test"))
        for name, metric in METRICS.items()
    }
    listed = db.sql(
        """SELECT table_name, replace(table_type, 'BASE ', ''), list(column_name)
           FROM information_schema.tables
           JOIN information_schema.columns USING (table_catalog, table_schema, table_name)
           WHERE table_catalog = current_database() AND table_schema = 'main' GROUP BY ALL"""
    ).fetchall()
    db.begin()
    for table, kind, names in listed:
        db.execute(f"COMMENT ON {kind} {table} IS {ConstantExpression(tables[table])}")
        for name in names:
            text = columns.get(f"{table}.{name}") or columns.get(name) or _from_suffix(name)
            db.execute(f'COMMENT ON COLUMN {table}."{name}" IS {ConstantExpression(text)}')
    db.commit()


def _from_suffix(column: str) -> str:
    for suffix, text in SUFFIXES.items():
        if column.endswith(suffix):
            return text.format(column.removesuffix(suffix))
    raise LookupError(f"glossary.yaml does not describe the column {column}.")
