"""A text file that is read in blocks, since several copies of a large one would not fit in memory."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import chardet
import pyarrow as pa

from overtune_runner.core.errors import OvertuneError, option
from overtune_runner.data.limits import check_shape

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"]
# Excel and Notepad write these. If every code page were allowed, a few accents would match one at random.
CODE_PAGES = ["cp1252", "cp1251", "cp932", "gb18030"]
BLOCK = 1 << 20


@dataclass(frozen=True)
class Text:
    source: Path | pa.Buffer
    encoding: str

    @classmethod
    def of(cls, content: Path | bytes, encoding: str | None = None, code_page: str | None = None) -> Text:
        """Detect the encoding, unless it is given. `code_page` is the only candidate apart from Unicode."""
        source = content if isinstance(content, Path) else pa.py_buffer(content)
        choices = [*UNICODE, *([code_page] if code_page else CODE_PAGES)]
        return cls(
            source, encoding or chardet.detect(_accented(source), include_encodings=choices)["encoding"] or "utf-8"
        )

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            ()
            if is_unicode(self.encoding)
            else (f"read the text as {self.encoding} (if its letters look wrong, set {option('encoding')})",)
        )

    def undecoded(self) -> pa.NativeFile:
        return pa.input_stream(self.source, compression=None)

    @contextmanager
    def opened(self) -> Iterator[TextIO]:
        """Open the file as text, with every kind of line ending read as a newline."""
        try:
            with io.TextIOWrapper(self.undecoded(), self.encoding) as text:
                yield text
        except (LookupError, UnicodeError) as error:
            raise OvertuneError(f"it cannot be read as text ({error}). Give the right {option('encoding')}.") from None

    def check_lines(self, columns: int = 0) -> None:
        """Refuse a file with too many rows or cells, or with bytes that are not text, before it is parsed."""
        lines = 0
        with self.opened() as text:
            while block := text.read(BLOCK):
                check_shape(lines := lines + block.count("\n"), columns)


def is_unicode(encoding: str) -> bool:
    return encoding.lower().startswith(("utf", "ascii"))


def _accented(source: Path | pa.Buffer) -> bytes:
    """Return the first non-ASCII words, since a table's digits would drown them out in encoding detection.

    A block with zero bytes is returned whole, as those identify UTF-16.
    """
    with io.BufferedReader(pa.input_stream(source, compression=None)) as file:
        blocks = iter(lambda: file.read(BLOCK) + file.readline(BLOCK), b"")
        block = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    words = (word for word in dict.fromkeys(re.findall(rb"[\x40-\xff]+", block)) if not word.isascii())
    return block if b"\0" in block else b"\n".join(words)
