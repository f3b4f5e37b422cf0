"""Our results against the publication's."""

import polars as pl

from overtune_app.figures import overview
from overtune_app.study_view import StudyView
from overtune_app.widgets import note, prose, show_figures, show_table
from overtune_warehouse.output.sentences import publication_sentences

SOURCE = (
    "The publication is S. Schröder, “Overfitting in Combined Algorithm Selection and Hyperparameter Optimization”, "
    "MSc thesis, Leiden University, 2024."
)


def show(view: StudyView) -> None:
    check = view.table("publication_check").sort("task", "dataset", "resampling", "measure", "optimizer")
    if check.is_empty():
        prose(
            "No result of this study can be compared. That takes one of the publication's OpenML datasets, 250 "
            "iterations and the default split. For regression it also takes the metric mae, and scale: none for bo-tho."
        )
    else:
        prose(" ".join(publication_sentences(check)), "answer")
        show_figures(overview.against_publication(view, check))
        keys = pl.col("dataset", "optimizer", "resampling", "measure", "ours", "published")
        show_table(check.select(keys, pl.col("z").round(1).alias("Gap, in standard errors")), "publication_check")
        for dataset, caveat in check.select("dataset", "caveat").drop_nulls().unique(maintain_order=True).rows():
            note(f"{dataset} is not counted. {caveat}")
    note(SOURCE)
