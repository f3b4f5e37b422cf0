"""How a bucket keeps its warehouse, on a real server."""

import os
import random
import shutil
from datetime import timedelta
from multiprocessing import get_context

import pytest

from benchmarks.proxy import slow_link
from benchmarks.slow_link import download, upload
from benchmarks.synthetic import fill_store
from overtune_runner.core.errors import OvertuneError, UnavailableError
from overtune_runner.storage import s3
from overtune_runner.storage.published import upload_folder
from overtune_runner.storage.store import PART_BYTES, Store
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.keeping import current_build, remove_superseded, swap_in, warehouse_file
from overtune_warehouse.reading import Warehouse
from support import ROOT, study_of, wait_until


@pytest.fixture
def land(tmp_path):
    def land(store, content, last):
        (tmp_path / "new").write_bytes(content)
        return swap_in(store, tmp_path / "new", last) and not remove_superseded(store, last)

    return land


def builds_in(store):
    return sorted(map(store.read, store.versions("warehouses")))


def fresh_copy(store):
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
    return warehouse_file(store).read_bytes()


def test_a_bucket_of_an_earlier_release_opens_and_its_next_build_moves_it_over(bucket, tmp_path):
    build_warehouse(folder := Store(shutil.copytree(ROOT / "tests/stored/format-1", tmp_path / "old")))
    upload_folder(Store("s3://bucket"), "results", folder.folder)
    store, runs = Store(bucket), len(Warehouse(folder).query("FROM runs"))
    assert len(Warehouse(store).query("FROM runs")) == runs > 0
    fill_store(store, study_of(name="new", datasets=[31], iterations=3))
    assert build_warehouse(store).runs == runs + 3
    assert len(Warehouse(store).query("FROM runs")) == runs + 3
    assert store.version("warehouse.duckdb") is None


def test_only_the_last_two_builds_stay_and_one_that_is_still_in_the_race(bucket, land):
    store = Store(bucket)
    store.write("warehouses/2-dead.duckdb", b"killed before its swap")
    store.write("warehouses/5-face.duckdb", b"racing")
    for content in (b"1", b"2", b"3", b"4"):
        assert land(store, content, current_build(store))
    assert builds_in(store) == [b"3", b"4", b"racing"]
    assert fresh_copy(store) == b"4"


@pytest.mark.parametrize("builds_before", [0, 1])
def test_a_build_that_is_overtaken_during_its_upload_loses_and_leaves_nothing(bucket, land, builds_before, tmp_path):
    store = Store(bucket)
    assert all(land(store, b"first", None) for _ in range(builds_before))

    class Overtaken(Store):
        def write(self, key, content):
            super().write(key, content)
            assert land(store, b"winner", current_build(store))

    (tmp_path / "slow").write_bytes(b"loser")
    assert not swap_in(Overtaken(bucket), tmp_path / "slow", current_build(store))
    assert builds_in(store) == [b"first"] * builds_before + [b"winner"]
    assert fresh_copy(store) == b"winner"


def test_a_swap_that_lands_but_is_reported_as_refused_keeps_its_build(bucket, land):
    class AnswerLost(Store):
        def write_if(self, *arguments):
            return not super().write_if(*arguments)

    assert land(AnswerLost(bucket), b"kept", None)
    assert fresh_copy(Store(bucket)) == b"kept"


def test_a_reader_whose_build_is_removed_takes_the_next(bucket, land):
    store = Store(bucket)
    land(store, b"1", None)

    class Slow(Store):
        def download(self, key, destination):
            for content in (b"2", b"3") * ("/1-" in key):
                land(store, content, current_build(store))
            super().download(key, destination)

    assert fresh_copy(Slow(bucket)) == b"3"


def test_a_server_that_refuses_every_replace_is_named_and_other_builds_are_not_blamed(bucket, land):
    class NoReplace(Store):
        def write_if(self, key, content, expected_version):
            return not expected_version and super().write_if(key, content, None)

    store = NoReplace(bucket)
    assert land(store, b"1", None)
    with pytest.raises(OvertuneError, match="refuses to replace an unchanged object") as error:
        land(store, b"2", current_build(store))
    assert not isinstance(error.value, UnavailableError)
    assert builds_in(store) == [b"1"]


@pytest.mark.slow
def test_a_warehouse_crosses_a_slow_link_and_a_killed_upload_leaves_the_last_one(bucket, tmp_path, monkeypatch):
    """Each part takes several times as long as the server may stay silent."""
    monkeypatch.setattr(s3, "SILENCE", timedelta(seconds=1))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for seed, name in enumerate(("first", "second")):
        (tmp_path / name).write_bytes(random.Random(seed).randbytes(3 * PART_BYTES + 5))
    with slow_link(os.environ["AWS_ENDPOINT_URL"], 8e6) as (address, sent):
        monkeypatch.setenv("AWS_ENDPOINT_URL", address)
        upload(bucket, tmp_path / "first")
        assert sent["up"] < 3.1 * PART_BYTES
        (victim := get_context("spawn").Process(target=upload, args=(bucket, tmp_path / "second"))).start()
        wait_until(lambda: sent["up"] > 4.5 * PART_BYTES)
        victim.kill()
        victim.join()
        assert download(bucket, tmp_path / "first") == "identical"
