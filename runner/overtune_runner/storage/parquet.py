"""Stored files: checksummed Parquet with a JSON header that carries a format version."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from overtune_runner.core.errors import OvertuneError

FORMAT_VERSION = 1
HEADER_KEY = b"overtune"


class CorruptFileError(OvertuneError):
    pass


def encode(table: pa.Table, header: dict[str, Any], level: int | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="zstd",
        compression_level=level,
        write_page_checksum=True,
        write_statistics=False,
        store_schema=False,
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({HEADER_KEY: json.dumps({"format": FORMAT_VERSION, **header})})
    return bytes(sink.getvalue())


def decode(content: bytes, name: str, columns: list[str] | None = None) -> tuple[pa.Table, dict[str, Any]]:
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        header = json.loads((file.metadata.metadata or {})[HEADER_KEY])
        version = header.pop("format")
        if version > FORMAT_VERSION:
            raise OvertuneError(
                f"{name} has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade overtune."
            )
        return file.read(columns, use_threads=False), header
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise CorruptFileError(f"{name} is damaged ({type(error).__name__}).") from error
