"""The app follows a running study, in a folder or a bucket."""

import resource
import time

import psutil
import pytest
import yaml
from playwright.sync_api import expect

from benchmarks.synthetic import drifting_losses, fill_store
from browser import select, serving_app
from overtune_app.following import MIN_REST_SECONDS, Follower
from overtune_runner.storage.store import Store
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.keeping import WAREHOUSE_KEY
from overtune_warehouse.reading import Warehouse
from support import ROOT, study_of, wait_until
from visiting import main_of, selection, visit

STUDY = {"datasets": [31], "optimizers": ["random"], "iterations": 5, "repetitions": 3}
REST_MS = 300_000


@pytest.fixture(params=["folder", "bucket"])
def store(request, tmp_path):
    return Store(request.getfixturevalue("bucket") if request.param == "bucket" else tmp_path / "store")


def fill(store, repetitions, name="test"):
    fill_store(store, study_of(name, **STUDY), lambda run: run.repetition <= repetitions and drifting_losses(run))


def make_unwritable(store):
    """Permissions do not bind root, so a folder takes the place of the lock that every swap of the warehouse needs."""
    (store.folder / ".lock").unlink()
    (store.folder / ".lock").mkdir()


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@pytest.mark.slow
def test_a_follower_builds_only_after_a_change_and_rests_in_proportion(store):
    follower = Follower(store, cores=4, builds=True)
    # Loading the client for S3 is no part of a look at the store.
    assert not store.versions("studies")
    assert follower.catch_up() == MIN_REST_SECONDS and follower.problem is None
    for repetitions in (1, 3):
        fill(store, repetitions)
        before = children_seconds()
        rest = follower.catch_up()
        assert rest >= 20 * (children_seconds() - before) / 4 > 0
        assert len(Warehouse(store).query("FROM runs")) == repetitions
        before = children_seconds()
        follower.catch_up()
        assert children_seconds() == before


def test_a_follower_never_drops_the_last_copy_of_a_result(tmp_path):
    fill(store := Store(tmp_path), 2)
    build_warehouse(store)
    next((tmp_path / "traces").iterdir()).unlink()
    (follower := Follower(store, cores=2, builds=True)).catch_up()
    assert "lost the traces of 1 run." in follower.problem and len(Warehouse(store).query("FROM runs")) == 2


def test_a_follower_that_may_not_build_only_counts_and_only_when_asked(store):
    fill(store, 2)
    follower = Follower(store, cores=2, builds=False).start()
    time.sleep(0.5)
    assert follower.stored_runs == {}
    follower.ask()
    assert wait_until(lambda: follower.stored_runs) == {"test": (2, 3)}
    assert store.version(WAREHOUSE_KEY) is None


@pytest.mark.slow
def test_a_failing_build_is_reported_once_and_tried_again(tmp_path, capsys):
    fill(store := Store(tmp_path), 1)
    build_warehouse(store)
    make_unwritable(store)
    fill(store, 2)
    follower = Follower(store, cores=1000, builds=True)
    assert follower.catch_up() < follower.catch_up()
    assert capsys.readouterr().err.count("Cannot write") == 1
    (tmp_path / ".lock").rmdir()
    follower.catch_up()
    assert follower.problem is None and len(Warehouse(store).query("FROM runs")) == 2


@pytest.mark.slow
def test_an_open_page_gets_results_and_a_second_study_without_a_command(store, page, free_port):
    with serving_app(port := free_port(), "--store", store) as process:
        expect(main_of(visit(page, f"http://127.0.0.1:{port}/status"))).to_contain_text("no warehouse yet")
        fill(store, 1)
        expect(main_of(page)).to_contain_text("1 of 3 runs is done and 2 are missing.", timeout=REST_MS)
        fill(store, 3, "another")
        expect(main_of(page)).to_contain_text("All 3 runs are done.", timeout=REST_MS)
        expect(selection(page, "Study")).to_have_value("test")
        select(page, "Study", "another")
        expect(selection(page, "Study")).to_have_value("another")
        if psutil.LINUX:
            assert not any("sklearn" in region.path for region in psutil.Process(process.pid).memory_maps())


@pytest.mark.slow
@pytest.mark.parametrize("builds", [True, False])
def test_a_store_that_is_not_written_shows_its_last_build_and_says_so(builds, page, tmp_path, free_port):
    fill(store := Store(tmp_path), 1)
    build_warehouse(store)
    if builds:
        make_unwritable(store)
    fill(store, 2)
    with serving_app(port := free_port(), "--store", store, "--build" if builds else "--no-build"):
        shown = main_of(visit(page, f"http://127.0.0.1:{port}/status"))
        expect(shown).to_contain_text("The store holds 2 of 3 runs of test, of which 1 can be shown")
        assert shown.inner_text().count("so it shows the last build") == builds
        assert "1 of 3 runs is done" in shown.inner_text()


def test_the_clusters_app_never_builds():
    parts = {part["kind"]: part for part in yaml.safe_load_all((ROOT / "k8s/base/app/app.yaml").read_text())}
    assert "--no-build" in parts["Deployment"]["spec"]["template"]["spec"]["containers"][0]["command"]
