"""The real OpenML client against a loopback server that speaks its API."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import arff
import openml
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from overtune import replay
from overtune_runner.core.errors import OvertuneError, UnavailableError
from overtune_runner.data.readers import openml_source
from overtune_runner.data.staging import staged_table
from overtune_runner.execution.opening import expand_suites
from overtune_runner.resampling.holdout import Holdout
from overtune_runner.resampling.splitter import Turn
from overtune_runner.storage.store import Store
from overtune_runner.study.dataset_spec import DatasetSpec
from overtune_warehouse.reading import Warehouse
from support import in_process, study_of, write_study

ARFF = (
    "@relation toy\n@attribute id numeric\n@attribute x numeric\n@attribute leak numeric\n"
    "@attribute c {1,2}\n@attribute class {0,1,2}\n@data\n"
) + "".join(f"{i},{'?' if i == 4 else i / 2},{i % 3},{'?' if i == 5 else 1 + i % 2},{i % 3}\n" for i in range(30))
SPARSE_ARFF = ARFF.partition("@data")[0] + "@data\n" + "{0 5,1 2.5,4 2}\n{2 1,3 2}\n{1 ?,4 1}\n" * 10


def xml(root, **fields):
    body = "".join(f"<oml:{key}>{value}</oml:{key}>" for key, value in fields.items())
    return f'<oml:{root} xmlns:oml="http://openml.org/openml">{body}</oml:{root}>'


# The training and the test rows of each repeat and fold.
SPLITS = {
    (repeat, fold): (train.tolist(), test.tolist())
    for repeat in range(2)
    for fold, (train, test) in enumerate(KFold(3, shuffle=True, random_state=repeat).split(range(30)))
}


# The client looks a task's classes up in these.
FEATURES = xml("data_features", feature="@").replace(
    "<oml:feature>@</oml:feature>",
    "".join(
        xml("feature", index=index, name=name, data_type=kind, number_of_missing_values=0)
        for index, (name, kind) in enumerate([("x", "numeric"), ("leak", "numeric"), ("class", "nominal")])
    ).replace("nominal</oml:data_type>", "nominal</oml:data_type>" + "<oml:nominal_value>0</oml:nominal_value>" * 2),
)


def as_parquet():
    table = pd.DataFrame(arff.loads(ARFF)["data"], columns=["id", "x", "leak", "c", "class"])
    return table.astype({"leak": "uint8", "c": "category", "class": "category"}).to_parquet()


def splits_arff(splits):
    head = "@relation splits\n@attribute type {TRAIN,TEST}\n" + "".join(
        f"@attribute {name} numeric\n" for name in ("rowid", "repeat", "fold")
    )
    return f"{head}@data\n" + "".join(
        f"{role},{row},{repeat},{fold}\n"
        for (repeat, fold), parts in splits.items()
        for role, rows in zip(("TRAIN", "TEST"), parts, strict=True)
        for row in rows
    )


def task_xml(task, dataset, target, splits, kind=1):
    title = ["Supervised Classification", "Supervised Regression", "Learning Curve"][kind - 1]
    return f"""<oml:task xmlns:oml="http://openml.org/openml">
        <oml:task_id>{task}</oml:task_id><oml:task_type_id>{kind}</oml:task_type_id><oml:task_type>{title}</oml:task_type>
        <oml:input name="source_data"><oml:data_set>
            <oml:data_set_id>{dataset}</oml:data_set_id><oml:target_feature>{target}</oml:target_feature>
        </oml:data_set></oml:input>
        <oml:input name="estimation_procedure"><oml:estimation_procedure>
            <oml:type>crossvalidation</oml:type><oml:data_splits_url>{splits}</oml:data_splits_url>
            <oml:parameter name="number_repeats">2</oml:parameter><oml:parameter name="number_folds">3</oml:parameter>
        </oml:estimation_procedure></oml:input>
    </oml:task>"""


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            listener.requests.append(path)
            if listener.stalls:
                listener.released.wait(20)
                return
            unknown = (412, xml("error", code=111, message="Unknown dataset"))
            status, body = listener.faults.pop(0) if listener.faults else pages.get(path, unknown)
            content = body if isinstance(body, bytes) else body.encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("ETag", '"tag"')
            self.end_headers()
            self.wfile.write(content * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    listener = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    listener.requests, listener.faults, listener.stalls, listener.released = [], [], False, threading.Event()
    address = f"http://127.0.0.1:{listener.server_port}"
    description = xml(
        "data_set_description",
        id=7,
        name="toy",
        version=1,
        description="d",
        format="ARFF",
        licence="Public",
        url=f"{address}/toy.arff",
        default_target_attribute="class",
        row_id_attribute="id",
        ignore_attribute="leak",
        md5_checksum=hashlib.md5(ARFF.encode()).hexdigest(),
    )
    sparse_description = (
        description.replace("ARFF", "Sparse_ARFF").replace("toy.arff", "sparse.arff").replace(">7<", ">9<")
    )
    sparse_description = sparse_description.replace(
        *(hashlib.md5(text.encode()).hexdigest() for text in (ARFF, SPARSE_ARFF))
    )
    suite = xml(
        "study",
        id=99,
        main_entity_type="task",
        name="s",
        description="d",
        status="active",
        creation_date="2020-01-01T00:00:00",
        creator=1,
        data="<oml:data_id>7</oml:data_id><oml:data_id>8</oml:data_id>",
        tasks="<oml:task_id>1</oml:task_id>",
    )
    parquet_url = f"<oml:parquet_url>{address}/datasets/10.pq</oml:parquet_url>"
    pages = {
        "/api/v1/xml/data/7": (200, description),
        "/toy.arff": (200, ARFF),
        "/api/v1/xml/data/9": (200, sparse_description),
        "/sparse.arff": (200, SPARSE_ARFF),
        "/api/v1/xml/study/99": (200, suite),
        # OpenML serves Parquet from an S3 server, which the client first asks for its region.
        "/api/v1/xml/data/10": (
            200,
            description.replace(">7<", ">10<").replace("<oml:url>", parquet_url + "<oml:url>"),
        ),
        "/datasets": (200, "<LocationConstraint></LocationConstraint>"),
        "/datasets/10.pq": (200, as_parquet()),
        **{f"/api/v1/xml/data/features/{dataset}": (200, FEATURES) for dataset in (7, 10)},
        "/splits": (200, splits_arff(SPLITS)),
        "/overlapping": (200, splits_arff({(0, 0): ([0, 1, 2], [2, 3])})),
        "/api/v1/xml/task/1": (200, task_xml(1, 7, "leak", f"{address}/splits")),
        "/api/v1/xml/task/2": (200, task_xml(2, 10, "leak", f"{address}/splits")),
        "/api/v1/xml/task/3": (200, task_xml(3, 10, "x", f"{address}/splits", kind=2)),
        "/api/v1/xml/task/4": (200, task_xml(4, 7, "class", f"{address}/splits", kind=3)),
        "/api/v1/xml/task/5": (200, task_xml(5, 7, "class", f"{address}/overlapping")),
    }
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(openml.config, "server", f"{address}/api/v1/xml")
    monkeypatch.setattr(openml.config, "apikey", "secret-key")
    monkeypatch.setattr(openml_source, "PAUSES", (0, 0))
    threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
    yield listener
    listener.released.set()
    listener.shutdown()
    listener.server_close()


def test_a_dataset_is_fetched_once_without_its_ignored_columns(server, tmp_path):
    table = staged_table(Store(tmp_path), DatasetSpec(openml=7))
    info = table.info
    assert (info.name, info.task, info.numeric, info.categorical) == ("toy", "multiclass", ["x"], ["c"])
    assert table.frame.rows()[3:6] == [(1.5, "2", "0"), (None, "1", "1"), (2.5, None, "2")]
    assert staged_table(Store(tmp_path), DatasetSpec(openml=7)).info == info
    assert server.requests == ["/api/v1/xml/data/7", "/toy.arff"]


def test_a_suite_is_fetched_once(server, tmp_path):
    for _ in range(2):
        study = expand_suites(study_of(datasets=[8, {"suite": 99}]), Store(tmp_path), remember=True)
        assert list(study.datasets) == ["openml-8", "openml-7"]
    assert len(server.requests) == 1


def test_a_passing_fault_is_retried(server, tmp_path):
    server.faults = [(503, "Service Unavailable"), (200, "<html><p>Maintenance</html>")]
    assert staged_table(Store(tmp_path), DatasetSpec(openml=7)).info.n_rows == 30


def test_a_lasting_fault_names_the_dataset_and_the_way_round(server, tmp_path):
    server.faults = [(503, "Service Unavailable")] + [(200, "<html><p>Maintenance</p></html>")] * 50
    with pytest.raises(UnavailableError, match=r"Dataset 7: .*OVERTUNE_DATASETS") as error:
        staged_table(Store(tmp_path), DatasetSpec(openml=7))
    assert len(server.requests) < 20 and "secret-key" not in str(error.value)


def test_an_unknown_id_is_not_retried(server, tmp_path):
    with pytest.raises(OvertuneError, match="Dataset 5: OpenML answers: Unknown dataset"):
        staged_table(Store(tmp_path), DatasetSpec(openml=5))
    assert len(server.requests) == 1


def test_the_mirror_comes_before_openml(server, tmp_path, monkeypatch):
    fetched = staged_table(Store(tmp_path / "first"), DatasetSpec(openml=7))
    fetched.frame.write_parquet(tmp_path / "7.parquet")
    (tmp_path / "catalog.csv").write_text("openml_id,name,task,target\n7,toy,multiclass,class\n")
    monkeypatch.setenv("OVERTUNE_DATASETS", str(tmp_path))
    server.requests.clear()
    assert staged_table(Store(tmp_path / "second"), DatasetSpec(openml=7)).info == fetched.info
    assert not server.requests


def test_a_sparse_dataset_loads_with_its_classes(server, tmp_path):
    table = staged_table(Store(tmp_path), DatasetSpec(openml=9))
    assert (table.info.task, table.info.classes, table.info.numeric) == ("multiclass", ["0", "1", "2"], ["x"])
    assert table.frame.rows()[:3] == [(2.5, "1", "2"), (0, "2", "0"), (None, "1", "1")]


def test_a_server_that_stalls_is_given_up(server, tmp_path, monkeypatch):
    monkeypatch.setattr(openml_source, "STALL_SECONDS", 0.1)
    server.stalls = True
    with pytest.raises(UnavailableError, match="ReadTimeout"):
        staged_table(Store(tmp_path), DatasetSpec(openml=7))


def test_a_task_has_its_own_target_and_splits_over_arff_and_parquet_alike(server, tmp_path):
    from_arff = staged_table(Store(tmp_path), DatasetSpec(openml_task=1))
    assert "/toy.arff" in server.requests
    server.requests.clear()
    from_parquet = staged_table(Store(tmp_path), DatasetSpec(openml_task=2))
    assert "/datasets/10.pq" in server.requests and "/toy.arff" not in server.requests
    assert from_parquet.info == from_arff.info
    stored = staged_table(Store(tmp_path), DatasetSpec(openml_task=1), offline=True)
    info = stored.info
    assert (info.target, info.classes, info.numeric, info.categorical) == (
        "leak",
        ["0", "1", "2"],
        ["x"],
        ["c", "class"],
    )
    for repetition, (train, test) in enumerate([*SPLITS.values(), SPLITS[0, 0]], 1):
        split = stored.split(Holdout(name="holdout"), repetition, Turn(0, repetition))
        assert (sorted(split.pool), sorted(split.test)) == (train, test)


@pytest.mark.slow
def test_a_tasks_runs_test_on_its_rows_even_if_one_lacks_a_target(server, tmp_path):
    settings = {"optimizers": ["random"], "learners": ["DecisionTree"], "iterations": 2, "repetitions": 3}
    study = write_study(tmp_path, datasets=[{"openml_task": 3, "metric": "mae"}], **settings)
    assert "target x (regression); dropped 1 rows with no target" in in_process("run", study, "--jobs", 1, cwd=tmp_path)
    runs = Warehouse(Store(tmp_path / "results")).query("SELECT run_id, repetition FROM runs WHERE metric = 'mae'")
    for run_id, repetition in runs.rows():
        trial, (train, test) = replay(tmp_path / "results", run_id, 1, refit=True), SPLITS[0, repetition - 1]
        for (_, targets), rows in ((trial.train, train), (trial.test, test)):
            assert sorted(2 * targets) == [row for row in rows if row != 4]
    assert len(runs) == 3


def test_a_suite_of_tasks_passes_its_metrics_on(server, tmp_path):
    study = study_of(datasets=[{"task_suite": 99, "metric": {"multiclass": "log_loss"}}])
    (task,) = expand_suites(study, Store(tmp_path), remember=True).datasets.values()
    assert (task.openml_task, task.metric) == (1, {"multiclass": "log_loss"})


@pytest.mark.parametrize(("task", "message"), [(4, "its type is Learning Curve"), (5, "split 1 does not part")])
def test_a_task_that_cannot_be_run_is_refused(task, message, server, tmp_path):
    with pytest.raises(OvertuneError, match=f"OpenML task {task}: .*{message}"):
        staged_table(Store(tmp_path), DatasetSpec(openml_task=task))
