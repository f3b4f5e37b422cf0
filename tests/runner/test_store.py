import os

import pyarrow as pa
import pytest

from overtune_runner.core.errors import OvertuneError, UnavailableError
from overtune_runner.storage import parquet
from overtune_runner.storage.store import Store


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_a_folder_and_a_bucket_behave_alike(kind, tmp_path, request):
    store = Store(request.getfixturevalue("bucket") if kind == "s3" else tmp_path / "store")
    assert (store.read("a/b"), store.version("a/b"), store.versions("a")) == (None, None, {})
    assert not (tmp_path / "store").exists()
    store.write("a/b", b"one")
    first = store.version("a/b")
    assert (store.read("a/b"), store.versions("a")) == (b"one", {"a/b": first})

    def replace(content, version):
        (tmp_path / "new").write_bytes(content)
        return store.replace("a/b", tmp_path / "new", version)

    assert not replace(b"unaware", None)
    assert replace(b"second", first)
    assert not replace(b"late", first)
    assert store.read("a/b") == b"second"


def test_refusals_are_named_and_show_no_credential(bucket, monkeypatch):
    with pytest.raises(OvertuneError, match="NoSuchBucket"):
        Store("s3://absent/results").write("a", b"")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-password")
    with pytest.raises(OvertuneError, match="SignatureDoesNotMatch") as error:
        Store(bucket).read("a")
    assert os.environ["AWS_ACCESS_KEY_ID"] not in str(error.value)
    assert not isinstance(error.value, UnavailableError)


def test_an_unreachable_bucket_is_a_passing_fault(monkeypatch, free_port):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://me:secret@127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "user")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "password")
    with pytest.raises(UnavailableError, match="Cannot read s3://bucket/a") as error:
        Store("s3://bucket", patience=0.3).read("a")
    assert "secret" not in str(error.value)


def test_a_flipped_bit_is_noticed():
    content = bytearray(parquet.encode(pa.table({"x": [i**0.5 for i in range(999)]}), {}))
    content[2000] ^= 1
    with pytest.raises(parquet.CorruptFileError, match="f is damaged"):
        parquet.decode(bytes(content), "f")


def test_a_later_format_is_refused_rather_than_redone():
    with pytest.raises(OvertuneError, match="Upgrade overtune") as error:
        parquet.decode(parquet.encode(pa.table({"x": [1]}), {"format": 99}), "f")
    assert not isinstance(error.value, parquet.CorruptFileError)
