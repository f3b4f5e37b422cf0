"""`overtune report`, `overtune export` and `overtune experience`."""

from pathlib import Path, PurePath

from overtune.commands.build import build_and_tell
from overtune.commands.outputs import Output
from overtune.commands.studies import pick_study
from overtune.commands.terminal import say
from overtune_runner.store import Store
from overtune_warehouse.experience import gather_experience
from overtune_warehouse.export import export_study
from overtune_warehouse.reading import WAREHOUSE_KEY, Warehouse
from overtune_warehouse.wording import count


def write_report(location: str, name: str | None, out: Path) -> None:
    from overtune_app import report
    from overtune_app.study_view import StudyView

    store = Store(location)
    study = pick_study(store, name).name
    output = Output(out, "report", f"the report of the study {study!r}")
    output.check([])
    build_and_tell(store)
    with output.written() as folder:
        page = report.write_report(StudyView(Warehouse(store), study), folder)
    say(f"Wrote {out / page.name}, and its tables in {out / 'tables'}.")


def write_export(location: str, name: str | None, out: Path, as_smac: bool) -> None:
    store = Store(location)
    manifest = pick_study(store, name)
    output = Output(out, "export", f"the export{' for SMAC' * as_smac} of the study {manifest.name!r}")
    # An export is published whole, so it must not mix with other files.
    output.check([], alone=True)
    if as_smac:
        from overtune_warehouse.smac_export import export_smac

        with output.written() as folder:
            runs = export_smac(store, manifest, folder)
        say(f"Wrote {count(runs, 'run')} to {out}, each as one of SMAC's output folders.")
        return
    with output.written() as folder:
        runs = export_study(store, manifest, Store(folder))
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    # A warehouse that was built from the earlier export would go on showing that.
    if (out / WAREHOUSE_KEY).exists():
        build_and_tell(Store(out))
    say(f"Wrote {count(runs, 'run')} to {out} ({size / 1e6:.1f} MB). `overtune app --store {out}` opens it.")


def write_experience(location: str, out: Path) -> None:
    store = Store(location)
    output = Output.of_file(
        out, f"the experience of the store {PurePath(store.folder.resolve() if store.folder else location).name!r}"
    )
    output.check([out.name])
    build_and_tell(store)
    experience = gather_experience(Warehouse(store))
    with output.written() as folder:
        (folder / out.name).write_bytes(experience.model_dump_json(indent=1).encode() + b"\n")
    say(f"Wrote what the searches on {count(len(experience.lessons), 'dataset')} taught to {out}.")
