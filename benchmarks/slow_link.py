"""A warehouse's way up to a bucket and down again over a slow link, with one upload that is killed midway.

FILE is a warehouse, such as `benchmarks.builds --keep` leaves. STORE is a new prefix on the plain-HTTP server that
AWS_ENDPOINT_URL names.
"""

import argparse
import os
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path

from benchmarks.harness import plain_processes
from benchmarks.proxy import slow_link
from overtune_runner.core.ids import file_hash
from overtune_runner.storage.store import Store
from overtune_warehouse.keeping import current_build, swap_in, warehouse_file


def upload(location: str, file: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        assert swap_in(store := Store(location), Path(shutil.copy(file, folder)), current_build(store))
    return "stored"


def download(location: str, file: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        return "identical" if file_hash(warehouse_file(Store(location))) == file_hash(file) else "DIFFERENT"


def measured(step: Callable[[str, Path], str], location: str, file: Path) -> str:
    started, outcome = time.monotonic(), step(location, file)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return f"{step.__name__}: {outcome}, {time.monotonic() - started:.0f} s, {megabytes:.0f} MB of memory"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE", type=Path)
    parser.add_argument("location", metavar="STORE")
    parser.add_argument("--megabytes-per-second", type=float, default=2)
    options = parser.parse_args()
    arguments, size = (options.location, options.file), options.file.stat().st_size
    with slow_link(os.environ["AWS_ENDPOINT_URL"], options.megabytes_per_second * 1e6) as (address, sent):
        os.environ["AWS_ENDPOINT_URL"] = address
        with plain_processes(1) as pool:
            print(f"{size / 1e6:.0f} MB;", pool.submit(measured, upload, *arguments).result(), flush=True)
        (victim := get_context("spawn").Process(target=upload, args=arguments)).start()
        while sent["up"] < 1.5 * size and victim.is_alive():
            time.sleep(0.1)
        victim.kill()
        print(f"A second upload was killed after {(sent['up'] - size) / 1e6:.0f} MB.", flush=True)
        with plain_processes(1) as pool:
            print(pool.submit(measured, download, *arguments).result())


if __name__ == "__main__":
    main()
