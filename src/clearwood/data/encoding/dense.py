"""Encoding a table: its columns are ranked, a few at a time, and packed into bytes."""

from typing import NamedTuple

import numpy as np

from clearwood.data.encoding.codes import COLUMN, MISSING, DenseCodes, Encoded
from clearwood.data.encoding.ranks import Ranked, coarsen, rank
from clearwood.data.encoding.sparse import encode_sparse
from clearwood.data.features import Features, MatrixFeatures, SparseFeatures
from clearwood.data.schema import TIMES, Kind, Ranges, Schema
from clearwood.runtime.arrays import CACHE_LINE, Array, GrowingArray, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.threads import run_tasks

# Columns that share a cache line of a C-ordered matrix are taken out together, unless that
# would take more memory than their table's codes.
COLUMNS_PER_LINE = CACHE_LINE // 8
BATCH_CELLS = 1 << 19
CELLS_PER_THREAD = 20_000
# Up to this length, the overhead of a call exceeds the work on a column, so columns are batched.
MAX_SHORT_ROWS, SHORT_BATCH_CELLS = 4000, 1 << 15
# From this density, dense codes take no more memory than sparse ones, and are faster.
MIN_DENSITY = 0.1
# A table of distinct values that fits in the cache is faster to look up than the input.
MAX_KEPT_VALUES = 1 << 17

# A node with one sample in this many loads a cache line for nearly every code that it reads.
# If the table is wide and outgrows the cache, a row-major copy serves such nodes better.
SMALL_NODE_RATIO = 32
CACHED_BYTES = 8 << 20


class EncodedColumns(NamedTuple):
    counts: Array
    widths: Array
    n_values: Array
    """Per column: its number of codes, the bytes per code, and its entries in `tops`."""
    bytes: Array
    bottoms: Array
    tops: Array
    ranges: Ranges


@entry
def ranges_of(counts: Array, values: Array, ranges: Ranges) -> None:
    """Compute the columns' ranges from their distinct values, which ascend after any NaN."""
    end = 0
    for column in range(len(counts)):
        start, end = end, end + counts[column]
        has_missing, fractions = values[start] != values[start], 0
        for i in range(start + has_missing, end):
            fractions += values[at(i)] != np.floor(values[at(i)])
        ranges.lowest[column] = values[min(start + has_missing, end - 1)]
        ranges.highest[column] = values[end - 1]
        ranges.has_missing[column], ranges.whole[column] = has_missing, fractions == 0


@kernel
def pack_column(codes: Array, width: int, packed: Array) -> None:
    for row in range(len(codes)):
        for part in range(width):
            packed[at(width * row + part)] = codes[row] >> 8 * part


@entry
def pack(codes: Array, widths: Array, packed: Array) -> None:
    """Write each column's codes in turn, with each code's lowest byte first."""
    start = 0
    for column in range(len(codes)):
        # With a constant width, the compiler packs many codes at once.
        if widths[column] == 1:
            pack_column(codes[column], 1, packed[start:])
        elif widths[column] == 2:
            pack_column(codes[column], 2, packed[start:])
        else:
            pack_column(codes[column], widths[column], packed[start:])
        start += widths[column] * codes.shape[1]


@entry
def code_levels(ranked: Ranked, is_category: Array) -> None:
    """Replace the ranks of categories by their codes: a level plus one."""
    first = 0
    for column in range(len(is_category)):
        for row in range(ranked.ranks.shape[1] if is_category[column] else 0):
            level = ranked.values[at(first + ranked.ranks[column, row])]
            ranked.ranks[column, row] = level + 1 if level == level else MISSING
        first += ranked.counts[column]


def encode_columns(
    cells: Array, n_levels: Array, has_weight: Array | None, max_bins: int | None
) -> EncodedColumns:
    """Encode some columns; given `max_bins`, just one. For numbers `n_levels` is -1."""
    ranked = rank(cells if has_weight is None else cells.compress(has_weight, axis=1))
    ranges = Ranges(*np.empty((2, len(cells))), *np.empty((2, len(cells)), bool))
    ranges_of(ranked.counts, ranked.values, ranges)
    codes, n_values, bottoms = ranked
    counts, tops, is_category = n_values, bottoms, n_levels >= 0
    if is_category.any():
        code_levels(ranked, is_category)
        counts = np.where(is_category, n_levels + 1, n_values)
        ranges.lowest[is_category], ranges.highest[is_category] = 0, n_levels[is_category] - 1
    elif max_bins is not None:
        bottoms, tops = coarsen(codes[0], ranked.values, max_bins)
        counts = n_values = np.array([len(tops)])
    if has_weight is not None:
        codes = np.zeros(cells.shape, np.uint32)
        codes[:, has_weight] = ranked.ranks
    widths = 1 + np.searchsorted([1 << 8, 1 << 16, 1 << 24], counts)
    packed = np.empty(widths.sum() * cells.shape[1], np.uint8)
    pack(codes, widths, packed)
    return EncodedColumns(counts, widths, n_values, packed, bottoms, tops, ranges)


@entry
def copy_by_row(codes: DenseCodes, first: int, last: int) -> None:
    for start in range(first, last, CACHE_LINE):
        for column in codes.columns:
            for part in range(column.width):
                source, target = column.start + part, column.row_start + part
                for row in range(start, min(start + CACHE_LINE, last)):
                    byte = codes.bytes[at(source + row * column.width)]
                    codes.bytes[at(target + row * codes.row_bytes)] = byte


class DenseEncoder:
    """Joins encoded columns, in order, into one table."""

    def __init__(self, schema: Schema, n_rows: int, matrix: Array | None, binned: bool) -> None:
        """If there prove to be many distinct values, they are left in the `matrix`."""
        self.schema, self.n_rows, self.matrix = schema, n_rows, matrix
        self.bytes = GrowingArray(np.uint8)
        self.bottoms = GrowingArray(np.float64)
        self.tops = GrowingArray(np.float64) if binned else self.bottoms
        self.column_info: list[tuple[Array, ...]] = []
        self.n_columns = self.n_values = 0

    @property
    def keeps_values(self) -> bool:
        return self.matrix is None or self.n_values <= MAX_KEPT_VALUES

    def add(self, parts: list[EncodedColumns]) -> None:
        for part in parts:
            self.n_columns += len(part.counts)
            self.n_values += len(part.bottoms)
            self.column_info.append((part.counts, part.widths, part.n_values, *part.ranges))
            bytes_to_come = 2 * (self.schema.width - self.n_columns) * self.n_rows
            self.bytes.append(part.bytes, bytes_to_come // len(part.bytes))
            if self.keeps_values:
                self.bottoms.append(part.bottoms)
            if self.tops is not self.bottoms:
                self.tops.append(part.tops)

    def finish(self, threads: int) -> Encoded:
        counts, widths, n_values, *seen = map(np.concatenate, zip(*self.column_info, strict=True))
        n_rows, size = self.n_rows, self.bytes.length
        row_bytes, ranges = int(widths.sum()), Ranges(*seen)
        columns, offsets = np.zeros(len(counts), COLUMN), np.cumsum(widths) - widths
        columns["start"], columns["row_start"] = n_rows * offsets, size + offsets
        columns["width"], columns["codes"] = widths, counts
        columns["first_value"] = np.cumsum(n_values) - n_values
        columns["has_missing"] = ranges.has_missing
        columns["is_category"] = self.schema.kinds == Kind.CATEGORY
        columns["is_time"] = [kind in TIMES for kind in self.schema.kinds.tolist()]
        copied = size > CACHED_BYTES and row_bytes > CACHE_LINE // 2
        # A code is read as the low bytes of a four-byte word.
        raw = self.bytes.finish(spare=size * copied + 4)
        codes = DenseCodes(columns, raw, row_bytes, n_rows // SMALL_NODE_RATIO * copied)
        if copied:
            step = max(1, BATCH_CELLS // row_bytes)
            run_tasks(
                lambda batch, _: copy_by_row(codes, batch * step, min(n_rows, (batch + 1) * step)),
                -(-n_rows // step),
                threads,
            )
        bottoms = self.bottoms.finish()
        tops = bottoms if self.tops is self.bottoms else self.tops.finish()
        return Encoded(
            codes, n_rows, ranges, bottoms, tops, None if self.keeps_values else self.matrix
        )


def columns_per_batch(n_rows: int, width: int, threads: int) -> int:
    if n_rows <= MAX_SHORT_ROWS:
        limit = SHORT_BATCH_CELLS // n_rows
    else:
        limit = min(COLUMNS_PER_LINE, max(BATCH_CELLS // n_rows, width // COLUMNS_PER_LINE))
    return max(1, min(limit, -(-width // threads)))


def encode_dense(
    features: Features,
    schema: Schema,
    has_weight: Array | None,
    max_bins: int | None,
    keeps_values: bool,
    threads: int,
) -> Encoded:
    n_rows, width = features.shape
    may_refer = not keeps_values and max_bins is None
    matrix = features.matrix if may_refer and isinstance(features, MatrixFeatures) else None
    encoder = DenseEncoder(schema, n_rows, matrix, max_bins is not None)
    threads = min(threads, 1 + n_rows * width // CELLS_PER_THREAD)
    step = columns_per_batch(n_rows, width, threads)
    n_levels = np.full(width, -1)
    for column in np.flatnonzero(schema.kinds == Kind.CATEGORY).tolist():
        n_levels[column] = len(schema.levels[column])
    at_once = step if n_rows <= MAX_SHORT_ROWS and max_bins is None else 1

    def encode_batch(batch: int, worker: int) -> list[EncodedColumns]:
        start, stop = batch * step, min(width, (batch + 1) * step)
        cells, levels = features.columns(start, stop), n_levels[start:stop]
        slices = (slice(first, first + at_once) for first in range(0, len(cells), at_once))
        return [encode_columns(cells[part], levels[part], has_weight, max_bins) for part in slices]

    run_tasks(encode_batch, -(-width // step), threads, encoder.add)
    return encoder.finish(threads)


def encode(
    features: Features,
    schema: Schema,
    weights: Array | None = None,
    max_bins: int | None = None,
    keeps_values: bool = False,
    threads: int = 1,
) -> Encoded:
    """Encode a table. Samples of weight zero affect no rank, bin or range.

    With `keeps_values` the result holds each code's value and does not refer to the input.
    """
    has_weight = None if weights is None or weights.all() else weights > 0
    n_cells = features.shape[0] * features.shape[1]
    if isinstance(features, SparseFeatures) and features.matrix.nnz < MIN_DENSITY * n_cells:
        return encode_sparse(features, has_weight, max_bins)
    return encode_dense(features, schema, has_weight, max_bins, keeps_values, threads)
