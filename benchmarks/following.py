"""How much longer a study takes on all cores while the app is open on it in Chromium, as a ratio of wall times."""

import argparse
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.harness import overtune, write_study
from benchmarks.pages import DRAWN


@contextmanager
def open_page(store: Path, port: int) -> Iterator[None]:
    """Keep the page Findings, which is the costliest to draw, open on the store."""
    command = [sys.executable, "-m", "overtune", "app", "--no-browser", f"--store={store}", f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as app, sync_playwright() as playwright:
        try:
            while app.poll() is None and not _listens(port):
                time.sleep(0.2)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"http://127.0.0.1:{port}")
            page.wait_for_function(DRAWN, arg="Findings")
            yield
        finally:
            app.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", type=Path, help="a study file to run in place of the built-in one")
    parser.add_argument("--repetitions", type=int, default=20, help="of the built-in study, which should take minutes")
    parser.add_argument("--pairs", type=int, default=2, help="how often to run the study each way")
    parser.add_argument("--port", type=int, default=8599)
    options, ratios = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        settings = {"datasets": [{"builtin": "breast_cancer"}], "optimizers": ["random", "bo"], "iterations": 100}
        study = options.study or write_study(Path(name), repetitions=options.repetitions, **settings)
        for pair in range(options.pairs):
            seconds = {}
            # The order alternates, so that a drift in the machine's speed favours neither.
            for watched in (False, True) if pair % 2 else (True, False):
                store = Path(name, f"{pair}-{watched}")
                with open_page(store, options.port) if watched else nullcontext():
                    seconds[watched] = overtune("run", study, "--store", store).wall_seconds
            ratios.append(seconds[True] / seconds[False])
            print(f"Alone {seconds[False]:.1f} s, with the app {seconds[True]:.1f} s: {ratios[-1]:.3f}", flush=True)
    print(f"With the app open, the study takes {statistics.geometric_mean(ratios):.3f} times as long.")


if __name__ == "__main__":
    main()
