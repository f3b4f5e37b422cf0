"""The thesis's result tables as one tidy table."""

from importlib.resources import files

import polars as pl

PREFIXES = {"rs": "random", "bo": "bo", "tho": "bo-tho"}
CAVEATS = {
    (4538, 1): "The published accuracy is far above what a forest on 1,000 rows reaches.",
    (42688, 1): "The published error is below 1, but errors on this target are in the hundreds.",
    (1461, 10): "The published accuracy is below that of the majority class.",
}


def published_results() -> pl.DataFrame:
    rows = []
    for name, folds in (("holdout.csv", 1), ("cv10.csv", 10)):
        table = pl.read_csv(files("overtune_runner.published").joinpath(name).read_bytes())
        for row in table.iter_rows(named=True):
            for prefix, optimizer in PREFIXES.items():
                if f"{prefix}_score" in row:
                    rows.append(
                        {
                            "openml_id": row["openml_id"],
                            "optimizer": optimizer,
                            "folds": folds,
                            "metric": row.get("metric", "accuracy"),
                            "score": row[f"{prefix}_score"],
                            "selected_moe": row[f"{prefix}_moe"],
                            "pooled_spearman": row.get(f"{prefix}_spearman"),
                            "pooled_p": row.get(f"{prefix}_p"),
                            "caveat": CAVEATS.get((row["openml_id"], folds)),
                        }
                    )
    return pl.DataFrame(rows, infer_schema_length=None)
