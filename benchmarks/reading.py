"""Time and memory to read a large data file, and one ten times larger."""

import tempfile
from pathlib import Path

from benchmarks.commands import made_up
from benchmarks.harness import overtune, write_study

ROWS = {"csv": 1_000_000, "parquet": 1_000_000, "xlsx": 10_000}


def main() -> None:
    for kind, usual in ROWS.items():
        for rows in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as folder:
                frame, file = made_up(rows), Path(folder, f"data.{kind}")
                (frame.to_pandas().to_excel if kind == "xlsx" else getattr(frame, f"write_{kind}"))(file)
                del frame
                study = write_study(Path(folder), datasets=[{"path": file.name, "target": "y"}])
                usage = overtune("stage", study, "--store", Path(folder, "store"))
                used = f"{usage.wall_seconds:.0f} s | {usage.peak_bytes / 1e9:.1f} GB"
                print(f"| {kind} | {rows:,} | {file.stat().st_size / 1e6:,.0f} MB | {used} |", flush=True)


if __name__ == "__main__":
    main()
