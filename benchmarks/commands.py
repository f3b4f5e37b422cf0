"""Every local command and the Python API, on a small input and on one ten times larger. Times are CPU seconds."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import openpyxl
import polars as pl

import overtune as api
from benchmarks.harness import overtune, write_study

Step = tuple[str, Callable[[], float]]


def made_up(rows: int, columns: int = 20) -> pl.DataFrame:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns - 3)).round(5)
    town = random.integers(50, size=rows)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + (town % 3 == 0) + random.normal(size=rows)
    texts: dict[str, Any] = {
        "town": pl.Series(town).cast(pl.String) + "th",
        "kind": random.choice(["a", "b", "c"], rows),
    }
    return pl.DataFrame(X).with_columns(**texts, y=np.where(signal > 0, "yes", "no"))


def steps(folder: Path, scale: int) -> Iterator[Step]:
    """A study of 2 runs, 500 rows to tune on, 20,000 to read or predict, and 200 trials to audit, times `scale`."""

    def command(*arguments: object) -> Callable[[], float]:
        return lambda: overtune(*arguments).cpu_seconds

    def call(function: Callable[[], object]) -> Callable[[], float]:
        def timed() -> float:
            started = process_time()
            function()
            return process_time() - started

        return timed

    few, many, store = made_up(500 * scale), made_up(20_000 * scale), ("--store", folder / "store")
    few.write_csv(folder / "few.csv")
    many.write_csv(folder / "many.csv")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (few.columns, *few.rows()):
        sheet.append(row)
    book.save(folder / "few.xlsx")
    settings = {
        "optimizers": ["random", "bo"],
        "repetitions": scale,
        "iterations": 50,
        "learners": ["Ridge", "DecisionTree"],
    }
    study = write_study(folder, datasets=[{"path": "many.csv", "target": "y"}], **settings)
    yield "init", command("init", folder / "starter.yaml")
    for name in ("plan", "stage", "run", "status"):
        yield name, command(name, study, *store)
    yield "build, nothing new", command("build", *store)
    yield "analyze", command("analyze", *store)
    yield "sql", command("sql", "SELECT learner, avg(moe) FROM trials GROUP BY 1", *store)
    for name in ("report", "export", "experience"):
        yield name, command(name, *store, "--out", folder / name)
    yield "export --format smac", command("export", *store, "--format", "smac", "--out", folder / "smac")
    replay, run_id = api.replay, next(folder.glob("store/traces/*")).stem
    yield "replay()", call(lambda: replay(folder / "store", run_id, 1))

    yield "tune", command("tune", folder / "few.csv", "--target", "y", "--out", folder / "model")
    for name in ("many.csv", "few.xlsx"):
        yield f"predict, {name}", command("predict", folder / "model", folder / name, "--out", folder / "out.csv")
    model = api.TunedClassifier()
    yield "TunedClassifier.fit", call(lambda: model.fit(few.drop("y"), few["y"]))
    yield "TunedClassifier.predict", call(lambda: model.predict(many.drop("y")))

    guesses, recorder = np.random.default_rng(0).random((200 * scale, 1000)), api.Recorder(folder / "trials", "roc_auc")
    yield "Recorder.record", call(lambda: [recorder.record(np.arange(1000) % 2, guess) for guess in guesses])
    yield "audit, recorded", command("audit", folder / "trials")
    yield "audit, SMAC", command("audit", folder / "smac")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune-limits", type=float, metavar="MINUTES", help="instead, tune on the largest shapes")
    minutes = parser.parse_args().tune_limits
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        if minutes:
            for shape in ((1_000_000, 20), (20_000, 1000)):
                made_up(*shape).write_csv(file := Path(large, "data.csv"))
                usage = overtune("tune", file, "--target", "y", "--minutes", minutes, "--out", small)
                print(f"{shape}: {usage.wall_seconds:.0f} s of {60 * minutes:.0f}, {usage.peak_bytes / 1e9:.1f} GB")
                print(Path(small, "report.json").read_text().replace("\n", ""), flush=True)
            return
        for (name, first), (_, second) in zip(steps(Path(small), 1), steps(Path(large), 10), strict=True):
            seconds = first(), second()
            print(f"| `{name}` | {seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[1] / seconds[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
