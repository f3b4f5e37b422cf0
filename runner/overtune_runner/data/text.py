"""A text file that is read in blocks, since several copies of a large one would not fit in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import chardet
import pyarrow as pa

from overtune_runner.data.limits import check_shape
from overtune_runner.errors import OvertuneError

# What Excel and Notepad write. Among every code page there is, a few accents would be matched at random.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252", "cp1251", "cp932", "gb18030"]
BLOCK = 1 << 24


@dataclass(frozen=True)
class Text:
    source: Path | pa.Buffer
    encoding: str

    @classmethod
    def of(cls, content: Path | bytes, encoding: str | None = None) -> "Text":
        source = content if isinstance(content, Path) else pa.py_buffer(content)
        return cls(source, encoding or _encoding_of(source))

    def undecoded(self) -> pa.NativeFile:
        return pa.input_stream(self.source, compression=None)

    @contextmanager
    def opened(self) -> Iterator[TextIO]:
        """With any line ending read as a newline."""
        try:
            with io.TextIOWrapper(self.undecoded(), self.encoding) as text:
                yield text
        except (LookupError, UnicodeError) as error:
            raise OvertuneError(f"it cannot be read as text ({error}). Give the right `encoding`.") from None

    def check_lines(self, columns: int = 0) -> None:
        """Refuses too many rows or cells, and bytes that are not text, before anything is parsed."""
        lines = 0
        with self.opened() as text:
            while block := text.read(BLOCK):
                check_shape(lines := lines + block.count("\n"), columns)


def _encoding_of(source: Path | pa.Buffer) -> str:
    with pa.input_stream(source, compression=None) as file:
        # ASCII is the same in most encodings, so the first block that has anything else is the one to judge by.
        first = file.read(BLOCK)
        later = (block for block in iter(lambda: file.read(BLOCK), b"") if not block.isascii())
        telling = next(later, first) if first.isascii() else first
        return (
            chardet.detect(telling + file.read(1), max_bytes=BLOCK, include_encodings=ENCODINGS)["encoding"] or "utf-8"
        )
