"""The findings that `overtune run` prints."""

import shlex
from typing import Any

from overtune.cli import flags
from overtune.cli.terminal import print_out, print_table
from overtune_runner.storage.store import Store
from overtune_warehouse.output.wording import (
    count,
    decimals,
    higher_is_better,
    luck_sentence,
    metric_title,
    number,
    quoted_scores,
)
from overtune_warehouse.reading import Warehouse

HEADERS = ["Optimizer", "Validation", "Test", "Overfitting (MOE)", "Runs", "Failed trials"]
LEGEND = """\
Validation  the score of each search's winner on the rows that were used to pick it
Test        the winner's score on rows that the search never saw
MOE         meta-overfitting error: how much worse the test score is, on average
±           a 95% interval for the average. More repetitions narrow it"""


def print_findings(store: Store, study: str) -> None:
    summary = Warehouse(store).query("FROM summary WHERE study = $study", study=study)
    several = summary.select("experiment", "resampling").n_unique() > 1
    for (experiment, dataset, resampling), block in summary.group_by(
        "experiment", "dataset", "resampling", maintain_order=True
    ):
        rows = block.sort(block["optimizer"] != "random", maintain_order=True).to_dicts()
        metric = rows[0]["metric"]
        places = decimals(metric, rows[0]["median_test_loss"])
        where = f" ({experiment}, {resampling})" if several else ""
        print_out(
            f"\n{dataset}{where}: {metric_title(metric)}, {'higher' if higher_is_better(metric) else 'lower'} is better"
        )
        print_table(HEADERS, (_cells(row, places) for row in rows), right=range(1, 6))
        print_out(" ".join(filter(None, (_verdict(rows, places), luck_sentence(rows)))))
    option = "" if store.location == flags.DEFAULT_STORE else f" --store {shlex.quote(store.location)}"
    print_out(f"\n{LEGEND}\n\nFor charts, run: overtune app{option}")


def _cells(row: dict[str, Any], places: int) -> list[object]:
    failures = f"{row['failed_trials']:,} of {row['trials']:,}"
    return [row["optimizer"], *quoted_scores(row, places), row["repetitions"], failures]


def _verdict(rows: list[dict[str, Any]], places: int) -> str:
    measured = [row for row in rows if row["selected_moe_low"] is not None]
    if not measured:
        return "It takes at least two runs with a result to tell overfitting from noise."
    clear = [row for row in measured if row["selected_moe_low"] > 0]
    if not clear:
        runs = count(max(row["repetitions"] for row in measured), "run")
        return f"With {runs} each, no optimizer's MOE is clearly above zero."
    parts = [f"{number(row['selected_moe'], places)} with {row['optimizer']}" for row in clear]
    return f"The validation score is clearly too optimistic: by {', '.join(parts)}."
