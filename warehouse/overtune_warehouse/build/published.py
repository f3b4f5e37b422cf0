"""The thesis's result tables as one tidy table."""

from importlib.resources import files

import polars as pl

PREFIXES = {"rs": "random", "bo": "bo", "tho": "bo-tho"}
COLUMNS = {"score": "score", "selected_moe": "moe", "pooled_spearman": "spearman", "pooled_p": "p"}
CAVEATS = {
    (4538, 1): "The published accuracy is far above what a forest on 1,000 rows reaches.",
    (42688, 1): "The published error is below 1, but errors on this target are in the hundreds.",
    (1461, 10): "The published accuracy is below that of the majority class.",
}


def published_results() -> pl.DataFrame:
    rows = [
        {"openml_id": row["openml_id"], "optimizer": optimizer, "folds": folds, "metric": row.get("metric", "accuracy")}
        | {ours: row.get(f"{prefix}_{theirs}") for ours, theirs in COLUMNS.items()}
        | {"caveat": CAVEATS.get((row["openml_id"], folds))}
        for name, folds in (("holdout.csv", 1), ("cv10.csv", 10))
        for row in pl.read_csv(files("overtune_runner.study.published").joinpath(name).read_bytes()).to_dicts()
        for prefix, optimizer in PREFIXES.items()
        if f"{prefix}_score" in row
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
