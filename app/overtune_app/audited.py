"""The verdicts of the searches that `overtune audit` imported, for the pages and the report."""

from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from overtune_app.study_view import StudyView
from overtune_runner.core.metrics import UNKNOWN_METRIC
from overtune_runner.storage.store import Store
from overtune_runner.storage.verdicts import Verdict, read_verdict
from overtune_warehouse.output.audit_wording import opening_sentence, values_table, verdict_sentences
from overtune_warehouse.output.wording import higher_is_better

# An audited search is a dataset of its own, unlike the runs that `overtune import` brings.
IMPORTED = """
    SELECT r.*, m.trace_version FROM runs r JOIN internal.measured m USING (run_id)
    WHERE r.study = $study AND run_id IN (SELECT dataset_key FROM internal.planned) AND run_id = coalesce($run, run_id)
    ORDER BY r.dataset, r.optimizer
"""
QUESTION = "Is the tuned score real?"
NOT_STORED = (
    "An earlier release imported this search without its verdict. To add it, run overtune audit with --store again."
)


class AuditedSearch(NamedTuple):
    run_id: str
    name: str
    sentences: list[str]
    # The cells are text, as the terminal prints them.
    table: pl.DataFrame


def audited_searches(view: StudyView, run_id: str | None = None) -> list[AuditedSearch]:
    """Return the verdict of each imported search, or only of `run_id`. An ordinary study has none."""
    searches = []
    for run in view.warehouse.query(IMPORTED, study=view.name, run=run_id).to_dicts():
        stored = _stored_verdict(view.warehouse.store, run["run_id"], run["trace_version"])
        verdict = stored or _from_losses(run)
        sentences = [opening_sentence(run["dataset"], verdict), *verdict_sentences(verdict)]
        headers, rows = values_table(verdict)
        table = pl.DataFrame(rows, headers, orient="row")
        searches.append(
            AuditedSearch(run["run_id"], run["dataset"], sentences if stored else [*sentences, NOT_STORED], table)
        )
    return searches


@lru_cache(maxsize=4096)
def _stored_verdict(store: Store, run_id: str, trace_version: str) -> Verdict | None:
    """Read a verdict once for each version of its trace."""
    return read_verdict(store, run_id)


def _from_losses(run: dict[str, Any]) -> Verdict:
    """Return as much of a verdict as the run's row shows."""
    offset, factor = (1, -1) if higher_is_better(run["metric"]) else (0, 1)
    return Verdict(
        run["optimizer"],
        None if run["metric"] == UNKNOWN_METRIC else run["metric"],
        offset,
        factor,
        run["trials"],
        run["failed_trials"],
        run["incumbent"],
        run["val_loss"],
        test_loss=run["test_loss"],
    )
