"""Our results against the publication's."""

from overtune_app.figures import overview
from overtune_app.findings import publication_sentences
from overtune_app.study_view import StudyView
from overtune_app.widgets import note, prose, show_figures, show_table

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
        prose(" ".join(publication_sentences(check)))
        show_figures(overview.against_publication(view, check))
        unused = ["experiment", "openml_id", "task", "folds"] + ["caveat"] * (check["caveat"].count() == 0)
        show_table(check.drop(unused), "publication_check", check)
    note(SOURCE)
