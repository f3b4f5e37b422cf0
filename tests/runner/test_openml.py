"""The real OpenML client against a loopback server that speaks its API."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openml
import pytest

from overtune_runner.core.errors import OvertuneError, UnavailableError
from overtune_runner.data.readers import openml_source
from overtune_runner.data.staging import staged_table
from overtune_runner.execution.opening import expand_suites
from overtune_runner.storage.store import Store
from overtune_runner.study.dataset_spec import DatasetSpec
from support import study_of

ARFF = (
    "@relation toy\n@attribute id numeric\n@attribute x numeric\n@attribute leak numeric\n"
    "@attribute c {1,2}\n@attribute class {0,1,2}\n@data\n"
) + "".join(f"{i},{'?' if i == 4 else i / 2},{i % 3},{'?' if i == 5 else 1 + i % 2},{i % 3}\n" for i in range(30))
SPARSE_ARFF = ARFF.partition("@data")[0] + "@data\n" + "{0 5,1 2.5,4 2}\n{2 1,3 2}\n{1 ?,4 1}\n" * 10


def xml(root, **fields):
    body = "".join(f"<oml:{key}>{value}</oml:{key}>" for key, value in fields.items())
    return f'<oml:{root} xmlns:oml="http://openml.org/openml">{body}</oml:{root}>'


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
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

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
    pages = {
        "/api/v1/xml/data/7": (200, description),
        "/toy.arff": (200, ARFF),
        "/api/v1/xml/data/9": (200, sparse_description),
        "/sparse.arff": (200, SPARSE_ARFF),
        "/api/v1/xml/study/99": (200, suite),
    }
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
