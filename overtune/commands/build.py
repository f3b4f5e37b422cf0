"""`overtune build`."""

from overtune.commands.terminal import tell
from overtune_runner.store import Store
from overtune_warehouse.build import build_warehouse
from overtune_warehouse.reading import WAREHOUSE_KEY
from overtune_warehouse.wording import count


def build_and_tell(store: Store) -> None:
    report = build_warehouse(store)
    for warning in report.warnings:
        tell(f"Warning: {warning}")
    tell(f"Built {store}/{WAREHOUSE_KEY}: {count(report.runs, 'run')}, {report.added_runs:,} of them new.")
