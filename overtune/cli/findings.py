"""The findings that `overtune run` prints: one table for each question."""

import shlex
from textwrap import fill

from overtune.cli import flags
from overtune.cli.terminal import print_out, print_table
from overtune_runner.storage.store import Store
from overtune_warehouse.output.finding_tables import table_of
from overtune_warehouse.output.findings import TERMS, findings, progress_sentence
from overtune_warehouse.output.sentences import luck_sentences
from overtune_warehouse.output.study_tables import StudyTables
from overtune_warehouse.reading import Warehouse

LINE_WIDTH = 100


def print_findings(store: Store, name: str) -> None:
    study = StudyTables(Warehouse(store), name)
    for finding in findings(study):
        print_out(f"\n{finding.question}")
        if (table := table_of(finding)) is not None:
            print_table(table.columns, table.rows(), right=range(2, table.width))
        lucky = luck_sentences(finding.by_dataset) if finding.key == "optimism" else ()
        print_out(" ".join([*finding.answer, *lucky]))
    option = "" if store.location == flags.DEFAULT_STORE else f" --store {shlex.quote(store.location)}"
    print_out(f"\n{progress_sentence(study)}\n\n{fill(TERMS, LINE_WIDTH)}\n\nFor charts, run: overtune app{option}")
