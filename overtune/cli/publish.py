"""`overtune report`, `overtune export`, `overtune publish` and `overtune experience`."""

import tempfile
from pathlib import Path, PurePath
from typing import Annotated, Literal

import typer

from overtune.cli import flags
from overtune.cli.build import build_and_report
from overtune.cli.findings import print_findings
from overtune.cli.outputs import Output
from overtune.cli.status import describe_gaps
from overtune.cli.terminal import print_out
from overtune_runner.execution.opening import open_study, pick_study
from overtune_runner.execution.status import run_statuses
from overtune_runner.storage.published import published_key, upload_folder
from overtune_runner.storage.store import Store
from overtune_runner.study.plan import distinct_runs
from overtune_warehouse.keeping import WAREHOUSE_KEY
from overtune_warehouse.output.experience import gather_experience
from overtune_warehouse.output.export import export_study
from overtune_warehouse.output.wording import count
from overtune_warehouse.reading import Warehouse

OutOption = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")]


def report(
    location: flags.Store = flags.DEFAULT_STORE, name: flags.StudyName = None, out: OutOption = Path("report")
) -> None:
    from overtune_app.report import write_report
    from overtune_app.study_view import StudyView

    store = Store(location)
    study = pick_study(store, name).name
    output = Output(out, "report", f"the report of the study {study!r}")
    output.check([])
    build_and_report(store)
    with output.written() as folder:
        page = write_report(StudyView(Warehouse(store), study), folder)
    print_out(f"Wrote {out / page.name}. Its figures and tables are beside it, and paper.tex shows them in LaTeX.")


def export(
    location: flags.Store = flags.DEFAULT_STORE,
    name: flags.StudyName = None,
    out: OutOption = Path("export"),
    layout: Annotated[
        Literal["store", "smac"], typer.Option("--format", help="With smac, each run becomes an output folder of SMAC.")
    ] = "store",
) -> None:
    store, as_smac = Store(location), layout == "smac"
    manifest = pick_study(store, name)
    output = Output(out, "export", f"the export{' for SMAC' * as_smac} of the study {manifest.name!r}")
    # An export is published whole, so it must not mix with other files.
    output.check([], alone=True)
    if as_smac:
        from overtune_runner.optimizers.smac.export import export_smac

        with output.written() as folder:
            runs = export_smac(store, manifest, folder)
        print_out(f"Wrote {count(runs, 'run')} to {out}, each as one of SMAC's output folders.")
        return
    with output.written() as folder:
        runs = export_study(store, manifest, Store(folder))
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    # A warehouse built from the earlier export would keep showing the old results.
    if (out / WAREHOUSE_KEY).exists():
        build_and_report(Store(out))
    print_out(f"Wrote {count(runs, 'run')} to {out} ({size / 1e6:.1f} MB). `overtune app --store {out}` opens it.")


def publish(
    argument: flags.Study, location: flags.Store = flags.DEFAULT_STORE, repetitions: flags.Repetitions = None
) -> None:
    from overtune_app.report import write_report
    from overtune_app.study_view import StudyView

    study = open_study(argument, store := Store(location), repetitions)
    statuses, place = run_statuses(store, distinct_runs(study)), published_key(study.name)
    if any(status.state == "done" for status in statuses):
        build_and_report(store)
        with tempfile.TemporaryDirectory() as folder:
            write_report(StudyView(Warehouse(store), study.name), Path(folder, "report"))
            export_study(store, pick_study(store, study.name), Store(Path(folder, "export")))
            upload_folder(store, place, Path(folder))
        print_findings(store, study.name)
        print_out(f"The report is {store}/{place}/report/report.html, and the export is {store}/{place}/export.")
        if not store.folder:
            print_out(f"From a cluster, fetch both with: overtune cluster download {PurePath(place).name}")
    raise typer.Exit(0 if describe_gaps(statuses) else flags.EXIT_INCOMPLETE)


def experience(
    location: flags.Store = flags.DEFAULT_STORE,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON file to write.")] = Path("experience.json"),
) -> None:
    store = Store(location)
    output = Output.of_file(
        out, f"the experience of the store {PurePath(store.folder.resolve() if store.folder else location).name!r}"
    )
    output.check([out.name])
    build_and_report(store)
    gathered = gather_experience(Warehouse(store))
    with output.written() as folder:
        (folder / out.name).write_bytes(gathered.model_dump_json(indent=1).encode() + b"\n")
    print_out(f"Wrote the experience from {count(len(gathered.lessons), 'dataset')} to {out}.")
