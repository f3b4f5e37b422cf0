"""CPU time of `overtune run` against an earlier commit's, on the same studies and at the same time."""

import argparse
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.harness import overtune, write_study

# `random` makes the same proposals in both commits. Nothing was tuned on these datasets.
RANDOM_CASES = ["1049", "40984", "1489", "41027", "287", "574", "15:cv"]
VALIDATION_SIZES = (100, 200, 500, 1000, 2000, 5000, 10000)


def compare(title: str, checkouts: list[Path], **settings: Any) -> float:
    def seconds(checkout: Path) -> float:
        with tempfile.TemporaryDirectory() as folder:
            study = write_study(Path(folder), **settings)
            return overtune("run", study, "--store", Path(folder, "store"), "--jobs", 1, checkout=checkout).cpu_seconds

    with ThreadPoolExecutor(2) as threads:
        before, after = threads.map(seconds, checkouts)
    print(f"{title:28} {before:8.1f} {after:8.1f} {before / after:6.2f}x", flush=True)
    return before / after


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--random", nargs="*", default=RANDOM_CASES, help="OpenML ids, each with :cv for 10-fold CV")
    parser.add_argument("--validation-size", type=int, nargs="*", default=[151], help="OpenML ids")
    parser.add_argument("--repetitions", type=int, default=3, help="of each holdout case; the others get one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.run(["git", "archive", options.commit], check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        checkouts = [Path(earlier), Path(__file__).parent.parent]
        print(f"{'CPU seconds':28} {options.commit:>8} {'now':>8}  ratio")
        compare("(compiling, not counted)", checkouts, datasets=[{"builtin": "iris"}], repetitions=1, iterations=8)
        ratios = []
        for case in options.random:
            openml_id, _, cv = case.partition(":")
            settings = {"resampling": cv or "holdout", "repetitions": 1 if cv else options.repetitions}
            ratios.append(compare(f"random, {case}", checkouts, datasets=[openml_id], optimizers="random", **settings))
        if ratios:
            print(f"Geometric mean for random: {geometric_mean(ratios):.2f}x")
        sizes = [{"name": "holdout", "reserve": 11000, "val_size": size} for size in VALIDATION_SIZES]
        for openml_id in options.validation_size:
            compare(f"validation sizes, {openml_id}", checkouts, datasets=[openml_id], resampling=sizes, repetitions=1)


if __name__ == "__main__":
    main()
