"""The summary as people read it."""

import polars as pl

from overtune_warehouse.output.wording import GAP, decimals, metric_title, quoted_scores, with_margin

COLUMNS = ["Experiment", "Dataset", "Resampling", "Optimizer", "Metric", "Validation", "Test", "Selected MOE",
           "Trend", "Adaptive", "Runs", "Failed trials"]  # fmt: skip


def results_table(summary: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for row in summary.to_dicts():
        places = decimals(row["metric"], row["median_test_loss"])
        rows.append(
            (
                row["experiment"], row["dataset"], row["resampling"], row["optimizer"], metric_title(row["metric"]),
                *quoted_scores(row, places), with_margin(row["spearman"], row["spearman_high"]),
                {True: "yes", False: "no", None: GAP}[row["adaptive"]], row["repetitions"], row["failed_trials"],
            )
        )  # fmt: skip
    table = pl.DataFrame(rows, schema=COLUMNS, orient="row")
    return table.drop(name for name in ("Experiment", "Resampling") if table[name].n_unique() == 1)
