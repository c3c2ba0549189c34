"""A file's bytes: unpacked, within the size limits, and as text."""

import gzip
import io
import zlib
from pathlib import Path

import chardet

from clearwood.table.options import how_to_set

# The whole table is held in memory, and Arrow addresses a column's text with 32 bits.
MAX_BYTES = 2_000_000_000
MAX_CELLS = 500_000_000
MAX_COLUMNS = 100_000

GZIP_SIGNATURE = b"\x1f\x8b"
ASCII_SAMPLE_BYTES = 10_000

# A table holds too little prose to tell rare code pages from common ones, so chardet
# chooses among those that spreadsheets write.
COMMON_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5"),
)


def check_bytes(size: int) -> None:
    """Refuse a file that is too large once unpacked."""
    if size > MAX_BYTES:
        raise ValueError(
            f"It holds more than the limit of {MAX_BYTES:,} bytes, counted unpacked. "
            "Split it, or take a sample of its rows."
        )


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that has too many columns or cells."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ValueError(
            f"It spans {rows:,} rows and {columns:,} columns; the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Keep only the rows and columns that you need."
        )


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked if it is gzipped."""
    check_bytes(path.stat().st_size)
    content = path.read_bytes()
    if not content.startswith(GZIP_SIGNATURE):
        return content
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
            # Seeking unpacks without keeping anything, so a refusal costs no memory.
            check_bytes(stream.seek(MAX_BYTES + 1))
        return gzip.decompress(content)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"Its gzip data is damaged ({error}). Get a fresh copy.") from error


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """Return the text of a file, with ``\\n`` ending its lines, and its encoding."""
    if encoding is None:
        # An accent may first occur on the last line, but one stretch of ASCII is like another.
        examined = ASCII_SAMPLE_BYTES if content.isascii() else len(content) + 1
        found = chardet.detect(content, max_bytes=examined, include_encodings=COMMON_ENCODINGS)
        encoding = found["encoding"]
    way_out = f"name its encoding, as in {how_to_set('encoding', 'cp1252')}"
    if encoding is None:
        raise ValueError(
            "It is not Excel, ODS or Parquet, and has bytes that plain text does not. "
            f"Save it as CSV or, if it is text, {way_out}."
        )
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"It does not read as {encoding} ({error}). Please {way_out}.") from error
    return text.removeprefix("\N{BYTE ORDER MARK}"), encoding.lower()
