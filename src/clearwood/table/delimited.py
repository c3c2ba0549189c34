"""Delimited text to grids of cells, a block of lines at a time.

Arrow splits the blocks whose rows are all alike, on several threads. Python's `csv` module
splits the others, row by row, and is the definition of what Arrow must give.
"""

import csv
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import pyarrow as pa

from clearwood.table.even import cut_outside_quotes, split_even
from clearwood.table.grid import SAMPLE_ROWS, Grid, Shortcut
from clearwood.table.options import how_to_set
from clearwood.table.separators import find_separator, split_lines
from clearwood.table.text import Text, lines_of

BLOCK_BYTES = 1 << 21
# Every column of every block costs some calls from Python, so wide tables take larger blocks.
BLOCK_BYTES_A_COLUMN = 1 << 12
LARGEST_BLOCK_BYTES = 1 << 25
# Titles and footers make a block uneven, so the first and last lines are blocks of their own.
EDGE_LINES = 2 * SAMPLE_ROWS
# Beyond this the thread that reads the file cannot keep up, and more would only take memory.
MOST_THREADS = 8

SEPARATOR_HINT = re.compile(rb'"?sep=([ -~\t])"?[ ,;\t]*\r?\n', re.IGNORECASE)
# Prose may hold any separator or quote, so it is set aside before the cells are split.
OPENING_COMMENT = re.compile(rb"\s*(?:/\*.*?\*/|```\w*)[ \t]*\r?\n", re.DOTALL)

Attempt = tuple[bytes, tuple[Grid, int] | None]
"""A block and, if Arrow could split it, its rows and the number of its lines."""


@dataclass(frozen=True)
class Delimited:
    """Text and its separator. `comment` is what it opens with that is not split."""

    text: Text
    separator: str
    comment: bytes
    block_bytes: int

    @classmethod
    def of(
        cls, text: Text, opening: bytes, separator: str | None, remarks: list[str]
    ) -> "Delimited":
        """Find the separator from the first block, unless it is given."""
        if hint := SEPARATOR_HINT.match(opening):
            separator = separator or hint[1].decode()
        comment = found[0] if (found := hint or OPENING_COMMENT.match(opening)) else b""
        if n_lines := comment.count(b"\n"):
            remarks.append(f"Skipped the comment that ends on line {n_lines}.")
        separator = separator or find_separator(opening[len(comment) :])
        width = opening.count(separator.encode(), opening.rfind(b"\n", 0, -1) + 1)
        size = min(max(BLOCK_BYTES, width * BLOCK_BYTES_A_COLUMN), LARGEST_BLOCK_BYTES)
        return cls(text, separator, comment, size)

    def grids(self, shortcut: Shortcut | None = None) -> Iterator[Grid]:
        """Yield all the rows from the top. The first and the last grid are always text."""
        line = 1 + self.comment.count(b"\n")
        attempts = self._attempts(shortcut)
        for block, even in attempts:
            grid, n_lines = even or _split_uneven(block, attempts, self.separator, line)
            yield replace(grid, lines=grid.lines + line)
            line += n_lines

    def _blocks(self) -> Iterator[tuple[bytes, bool]]:
        """Yield each block, and whether it is at an edge of the file."""
        blocks = self.text.blocks(self.block_bytes)
        first = next(blocks, b"")
        start = end = len(self.comment)
        for _ in range(EDGE_LINES):
            end = first.find(b"\n", end) + 1 or len(first)
        yield first[start:end], True
        held = first[end:]
        for block in blocks:
            # A footer may begin before a last block that is very short.
            if len(block) < self.block_bytes // 2:
                held += block
            else:
                yield held, False
                held = block
        start = len(held)
        for _ in range(EDGE_LINES):
            start = held.rfind(b"\n", 0, max(0, start - 1)) + 1
        yield held[:start], False
        yield held[start:], True

    def _attempts(self, shortcut: Shortcut | None) -> Iterator[Attempt]:
        """Let Arrow try the blocks, a few ahead of the one that is in use."""

        def attempt(block: bytes, is_edge: bool) -> Attempt:
            return block, split_even(block, self.separator, None if is_edge else shortcut)

        blocks = cut_outside_quotes(self._blocks())
        # Who asks only for the top of the file starts no thread.
        if first := next(blocks, None):
            yield attempt(*first)
        n_threads = min(pa.cpu_count(), MOST_THREADS)
        pool = ThreadPoolExecutor(n_threads)
        try:
            ahead: deque[Future[Attempt]] = deque()
            for block in blocks:
                ahead.append(pool.submit(attempt, *block))
                if len(ahead) > n_threads + 1:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            # An abandoned generator may be closed on one of these threads, which cannot wait.
            pool.shutdown(wait=False, cancel_futures=True)


def _split_uneven(
    block: bytes, following: Iterator[Attempt], separator: str, first_line: int
) -> tuple[Grid, int]:
    """Split a block row by row, and with it the next if a quoted cell runs on into that."""
    waiting = deque(lines_of(block))
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while True:
            while waiting:
                taken.append(waiting.popleft())
                yield taken[-1]
            if (attempt := next(following, None)) is None:
                return
            waiting.extend(lines_of(attempt[0]))

    reader, rows, starts, n_lines = split_lines(feed(), separator), [], [], 0
    try:
        while waiting:
            rows.append(next(reader))
            if len(taken) > 1:
                # A stray quote would swallow the rows after it; strict parsing notices.
                next(split_lines(taken, separator, strict=True))
            starts.append(n_lines)
            n_lines += len(taken)
            taken.clear()
    except csv.Error as error:
        raise ValueError(
            f"Line {first_line + n_lines} opens a quote that is not closed, or has a cell too "
            f"long ({error}). Close the quote, or name the separator, as in "
            f"{how_to_set('separator', 'tab')}."
        ) from error
    return Grid.from_rows(rows, starts), n_lines
