"""Resolves the STUDY argument."""

from pathlib import Path

from overtune_runner.store import Store
from overtune_runner.study.reading import read_study
from overtune_runner.study.spec import Study
from overtune_runner.study.suites import expand_suites

STORED = "stored:"


def open_study(argument: str, store: Store, repetitions: int | None, staging: bool = False) -> Study:
    if argument.startswith(STORED):
        from overtune_runner.study.manifest import read_manifest

        study = read_manifest(store, argument.removeprefix(STORED)).study
    else:
        study = expand_suites(read_study(Path(argument)), store, remember=staging)
    if not repetitions:
        return study
    capped = [e.model_copy(update={"repetitions": min(e.repetitions, repetitions)}) for e in study.experiments]
    return study.model_copy(update={"experiments": capped})
