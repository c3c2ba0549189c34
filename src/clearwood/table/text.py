"""A file's bytes as text: blocks of its lines in UTF-8, whatever its encoding."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from clearwood.table.encoding import NAME_THE_ENCODING, guess_encoding
from clearwood.table.source import Source

MAX_LINE_BYTES = 20_000_000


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
            # UTF-16 without accents is sound ASCII too, but for its zero bytes.
            has_zeros = b"\0" in source.opening
            encoding = unicode if unicode and not has_zeros else guess_encoding(source)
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
