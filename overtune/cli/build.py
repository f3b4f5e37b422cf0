"""`overtune build`."""

from overtune.cli import flags
from overtune.cli.terminal import print_err
from overtune_runner.storage.store import Store
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.output.wording import count


def build_and_report(store: Store) -> None:
    report = build_warehouse(store)
    for warning in report.warnings:
        print_err(f"Warning: {warning}")
    print_err(f"Built the warehouse of {store}: {count(report.runs, 'run')}, {report.added_runs:,} of them new.")


def build(location: flags.Store = flags.DEFAULT_STORE) -> None:
    build_and_report(Store(location))
