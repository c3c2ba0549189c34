"""A file's bytes, unpacked and within the size limits."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from clearwood.table import limits
from clearwood.table.limits import check_bytes

GZIP_SIGNATURE = b"\x1f\x8b"
# Small enough to stay in the processor's cache while it is examined.
SCAN_BYTES = 1 << 18


class Source:
    """A file that can be read again and again, unpacked if it is gzipped.

    Only a file that is to be held whole has a limit to its size.
    """

    def __init__(self, path: Path, *, is_held_whole: bool) -> None:
        self.path = path
        self.is_held_whole = is_held_whole
        self._piped = None if path.is_file() else _drain(path)
        with self._stored() as stream:
            self.is_gzipped = stream.read(len(GZIP_SIGNATURE)) == GZIP_SIGNATURE
            if is_held_whole:
                check_bytes(stream.seek(0, io.SEEK_END))
        with self.open() as stream:
            self.opening = stream.read(SCAN_BYTES)

    def _stored(self) -> IO[bytes]:
        return self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the unpacked content at its start."""
        with self._stored() as stream:
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self.is_gzipped else stream
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise ValueError(
                    f"Its gzip data is damaged ({error}). Get a fresh copy."
                ) from error

    def seekable(self) -> IO[bytes]:
        """Open the unpacked content for a format that jumps about in it."""
        if not self.is_gzipped:
            return self._stored()
        with self.open() as stream:
            # Seeking unpacks without keeping anything, so a refusal costs no memory.
            check_bytes(stream.seek(limits.MAX_BYTES + 1))
            stream.seek(0)
            return io.BytesIO(stream.read())

    def content(self) -> bytes:
        """Return all of the unpacked content."""
        with self.seekable() as stream:
            check_bytes(stream.seek(0, io.SEEK_END))
            stream.seek(0)
            return stream.read()

    def scan(self) -> Iterator[bytes]:
        """Yield the unpacked content in small parts, cut anywhere."""
        with self.open() as stream:
            size = 0
            while part := stream.read(SCAN_BYTES):
                size += len(part)
                if self.is_held_whole:
                    check_bytes(size)
                yield part


@contextmanager
def reading_from(path: str | os.PathLike[str], *, is_held_whole: bool) -> Iterator[Source]:
    """Yield a file's source, and put the file's name before the message of any ValueError."""
    file = Path(path).expanduser()
    try:
        yield Source(file, is_held_whole=is_held_whole)
    except ValueError as error:
        raise ValueError(f"Cannot read {file.name}. {error}") from error


def _drain(path: Path) -> bytes:
    """Keep what a pipe delivers, since it does so only once."""
    kept = io.BytesIO()
    with path.open("rb") as pipe:
        while part := pipe.read(SCAN_BYTES):
            kept.write(part)
            check_bytes(kept.tell())
    return kept.getvalue()
