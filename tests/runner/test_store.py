import os

import pyarrow as pa
import pytest

from overtune_runner.core.errors import OvertuneError, UnavailableError
from overtune_runner.storage import parquet
from overtune_runner.storage.conditional_writes import check_conditional_writes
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
        return (
            store.write_if("a/b", content, version) if kind == "s3" else store.move_in("a/b", tmp_path / "new", version)
        )

    assert not replace(b"unaware", None)
    assert replace(b"second", first)
    assert not replace(b"late", first)
    assert store.read("a/b") == b"second"


def test_refusals_are_named_and_show_no_credential(bucket, monkeypatch):
    with pytest.raises(OvertuneError, match="NoSuchBucket"):
        Store("s3://absent/results").write("a", b"")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-password")
    store = Store(bucket)
    requests = (store.read, store.version, store.versions, store.delete, lambda key: store.write(key, bytes(9 << 20)))
    for request in requests:
        with pytest.raises(OvertuneError, match=r"SignatureDoesNotMatch|403") as error:
            request("a")
        assert os.environ["AWS_ACCESS_KEY_ID"] not in str(error.value)
        assert not isinstance(error.value, UnavailableError)


def test_a_given_key_is_not_mixed_with_the_environments_token_or_endpoint(bucket, monkeypatch):
    given = {name: os.environ[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL")}
    monkeypatch.setenv("AWS_SESSION_TOKEN", "the-users-own")
    with pytest.raises(OvertuneError, match="Token"):
        Store(bucket).write("a", b"")
    Store(bucket, variables=given).write("a", b"")
    on_aws = given | {"AWS_REGION": "eu-west-1"}
    del on_aws["AWS_ENDPOINT_URL"]
    assert Store(bucket, variables=on_aws).bucket.endpoint == "https://s3.eu-west-1.amazonaws.com"


def test_a_profile_gives_the_key_and_the_endpoint_and_a_login_that_has_ended_is_named(minio, tmp_path, monkeypatch):
    (config := tmp_path / "config").write_text(
        f"[profile work]\nendpoint_url = http://{minio.address}\n"
        f"aws_access_key_id = {minio.user}\naws_secret_access_key = {minio.password}\n"
        "[profile login]\nsso_session = company\nsso_account_id = 1\nsso_role_name = role\n"
        f"[sso-session company]\nsso_region = eu-west-1\nsso_start_url = http://{minio.address}\n"
    )
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    with pytest.raises(OvertuneError, match="no credentials"):
        Store("s3://bucket").read("a")
    monkeypatch.setenv("AWS_PROFILE", "work")
    Store("s3://bucket").write("a", b"one")
    assert Store("s3://bucket").read("a") == b"one"
    for profile, message in (("login", "SSO Token"), ("absent", "could not be found")):
        monkeypatch.setenv("AWS_PROFILE", profile)
        with pytest.raises(OvertuneError, match=message):
            Store("s3://bucket").read("a")


def test_each_way_to_lack_conditional_writes_is_named(bucket):
    class Odd(Store):
        def write_if(self, key, content, expected_version):
            match self.on_replace if expected_version else self.on_create:
                case "ignores":
                    return self.write(key, content) or True
                case "refuses":
                    return False
                case "rejects":
                    raise OvertuneError("Cannot write: NotImplemented")
            return super().write_if(key, content, expected_version)

    check_conditional_writes(store := Store(bucket))
    for on_create, on_replace, message in (
        ("ignores", None, "ignores If-None-Match"),
        ("refuses", None, "refuses to create"),
        (None, "ignores", "ignores If-Match"),
        (None, "refuses", "refuses to replace"),
        (None, "rejects", r"rejects them \(NotImplemented"),
    ):
        Odd.on_create, Odd.on_replace = on_create, on_replace
        with pytest.raises(OvertuneError, match=message):
            check_conditional_writes(Odd(bucket))
    assert not store.versions("submitted")


def test_an_unreachable_bucket_is_a_passing_fault(monkeypatch, free_port):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://me:secret@127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "user")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "password")
    with pytest.raises(UnavailableError, match="Cannot read s3://bucket/a: the server does not answer") as error:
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
