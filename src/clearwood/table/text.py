"""A file's bytes as text: its encoding, and blocks of its lines in UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa

from clearwood.table.numbers import is_number
from clearwood.table.options import how_to_set
from clearwood.table.source import Source

MAX_LINE_BYTES = 20_000_000

# A table holds too little prose to tell rare code pages from common ones, so chardet
# chooses among those that spreadsheets write.
COMMON_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5"),
)
# None of these bytes is part of a longer character in the encodings above, bar UTF-16 and 32.
CELL_EDGE = re.compile(rb'[\r\n\t,;"]')
# About 4 MB of a file's accented stretches.
TELLING_PARTS = 16
USUAL_CODE_PAGE = "windows-1252"
# With this share of the best score the usual code page wins: "España" ties with "Espańa".
CLOSE_CALL = 0.6
NAME_THE_ENCODING = f"name its encoding, as in {how_to_set('encoding', 'cp1252')}"


@dataclass(frozen=True)
class Text:
    """A file of text.

    Attributes
    ----------
    size : int
        Its bytes, unpacked.
    is_ready : bool
        Whether those are sound UTF-8 with line feeds, and so need no converting.
    """

    source: Source
    encoding: str
    size: int
    is_ready: bool

    @classmethod
    def of(cls, source: Source, encoding: str | None) -> "Text":
        """Look through a file once, and find its encoding unless it is given."""
        size, unicode = _survey(source)
        if encoding is None:
            encoding = unicode if unicode and b"\0" not in source.opening else _detected(source)
        try:
            codec = codecs.lookup(encoding).name
        except LookupError as error:
            raise _undecodable(encoding, error) from error
        is_ready = unicode is not None and codec in (unicode, "utf-8", "utf-8-sig")
        return cls(source, encoding.lower(), size, is_ready and b"\n" in source.opening)

    def blocks(self, size: int) -> Iterator[bytes]:
        """Yield whole lines in UTF-8, about this many bytes at a time."""
        with self.source.open() as binary:
            try:
                stream = binary if self.is_ready else io.TextIOWrapper(binary, self.encoding)
                block = _next_lines(stream, size).removeprefix(codecs.BOM_UTF8)
                while block:
                    yield block
                    block = _next_lines(stream, size)
            except (UnicodeError, LookupError) as error:
                raise _undecodable(self.encoding, error) from error

    def count_lines(self) -> int:
        """Count the line feeds."""
        return sum(count_byte(part, b"\n") for part in self.source.scan())


def lines_of(block: bytes) -> IO[str]:
    """Open a block as lines that end in ``\\n``, however they ended."""
    return io.TextIOWrapper(io.BytesIO(block), "utf-8")


def count_byte(block: bytes, byte: bytes) -> int:
    """Count a byte, several times faster than `bytes.count` and beside other threads."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(byte)))


def _next_lines(stream: IO[Any], size: int) -> bytes:
    start, rest = stream.read(size), stream.readline(MAX_LINE_BYTES)
    if len(rest) == MAX_LINE_BYTES:
        raise ValueError(
            f"It has a line longer than the limit of {MAX_LINE_BYTES:,} bytes. "
            "Check that it is a table, with a line for each row."
        )
    block = start + rest
    return block.encode() if isinstance(block, str) else block


def _undecodable(encoding: str, error: Exception) -> ValueError:
    if isinstance(error, UnicodeDecodeError):
        near = error.object[max(0, error.start - 15) : error.end + 15]
        cause = f"near {near.decode(error.encoding, 'replace')!r}"
    else:
        cause = str(error)
    return ValueError(f"It does not read as {encoding} ({cause}). Please {NAME_THE_ENCODING}.")


def _survey(source: Source) -> tuple[int, str | None]:
    """Return a file's size, and "ascii" or "utf-8" if all of it is that."""
    size = 0
    found: str | None = "ascii"
    decoder = codecs.getincrementaldecoder("utf-8")()
    for part in source.scan():
        size += len(part)
        is_mid_character = bool(decoder.getstate()[0])
        if found and (is_mid_character or not part.isascii()):
            try:
                decoder.decode(part)
                found = "utf-8"
            except UnicodeDecodeError:
                found = None
    return size, None if decoder.getstate()[0] else found


def _detected(source: Source) -> str:
    if b"\0" in source.opening or source.opening.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        return _likeliest(source.opening)
    cells = _accented_cells(source)
    # Any code page would garble UTF-8 that has a few damaged cells, so it is left to fail.
    if 2 * sum(cell.decode("utf-8", "ignore").encode() == cell for cell in cells) >= len(cells):
        return "utf-8"
    # Amounts such as £12 have no letters to go by, and would be taken for Polish or Serbian.
    western = pa.array([cell.decode(USUAL_CODE_PAGE, "replace").strip() for cell in cells])
    words = list(compress(cells, ~is_number(western, ".")))
    return _likeliest(b" ".join(words) + b"\n") if words else USUAL_CODE_PAGE


def _likeliest(evidence: bytes) -> str:
    import chardet

    best, *others = chardet.detect_all(
        evidence, ignore_threshold=True, include_encodings=COMMON_ENCODINGS
    )
    if best["encoding"] is None:
        raise ValueError(
            "It is not Excel, ODS or Parquet, and has bytes that plain text does not. "
            f"Save it as CSV, unpack it if it is an archive, or if it is text {NAME_THE_ENCODING}."
        )
    close = [other for other in others if other["confidence"] >= CLOSE_CALL * best["confidence"]]
    is_close_call = any(str(other["encoding"]).lower() == USUAL_CODE_PAGE for other in close)
    return USUAL_CODE_PAGE if is_close_call and b"\0" not in evidence else best["encoding"]


def _accented_cells(source: Source) -> list[bytes]:
    """Gather the cells beyond ASCII. Among all the digits, their few letters would be lost."""
    cells: dict[bytes, None] = {}
    rest = b""
    for part in islice((part for part in source.scan() if not part.isascii()), TELLING_PARTS):
        *whole, rest = CELL_EDGE.split(rest + part)
        cells |= dict.fromkeys(cell for cell in whole if not cell.isascii())
    return [*cells] if rest.isascii() else [*cells, rest]
