"""A table encoded for growing: each value replaced by its rank in its column.

Trees only ever compare values, so ranks split exactly as the values would, and they
are small enough to index a histogram. All trees of a forest share one encoding.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clearwood.runtime.arrays import CACHE_LINE, Array, GrowingArray, at
from clearwood.runtime.compiling import entry
from clearwood.runtime.threads import run_tasks
from clearwood.schema.features import Features, MatrixFeatures, SparseFeatures
from clearwood.schema.ranks import Ranked, bins_of_ranks, narrowed, rank
from clearwood.schema.schema import TIMES, Kind, Ranges, Schema

MISSING = 0
"""The code of a missing value, in a column that has any, and in every category."""

COLUMN = np.dtype(
    [
        ("start", np.int64),  # of its codes, in bytes
        ("width", np.int64),  # bytes a code
        ("row_start", np.int64),  # of its first code in the row-major copy
        ("codes", np.int64),  # how many different ones there are
        ("first_value", np.int64),  # where its entries start in the table of values
        ("zero", np.int64),  # sparse only: the code of the cells that are not stored
        ("has_missing", np.bool_),
        ("is_category", np.bool_),
        ("is_time", np.bool_),
    ],
    align=True,
)

# Columns that share a cache line of a C-ordered matrix are taken out together.
COLUMNS_A_TASK = 8
BAND_CELLS = 1 << 19
CELLS_A_THREAD = 20_000
# A shorter column is mostly Python, where threads only wait for one another.
FEWEST_SHARED_ROWS = 4000
# A sparse table that is this full takes no more room as dense codes, and those are quicker.
FILLED_SHARE = 0.1

# A node with one row in this many takes a cache line for nearly every code that it reads.
# If the table is wide and outgrows the cache, a row-major copy serves such nodes better.
SCATTERED = 32
CACHED_BYTES = 8 << 20


class DenseCodes(NamedTuple):
    """Each column's codes in turn, in the fewest bytes that hold them."""

    columns: Array
    bytes: Array
    row_bytes: int
    most_rows_by_row: int
    """Nodes up to this size read a row-major copy, where a row's codes share cache lines."""


class SparseCodes(NamedTuple):
    """Compressed columns: column j's cells run from its start to that of column j + 1."""

    columns: Array
    starts: Array
    rows: Array
    codes: Array


@dataclass(frozen=True)
class Encoded:
    """The codes, and the way back from a split between codes to one between values."""

    codes: DenseCodes | SparseCodes
    n_rows: int
    ranges: Ranges
    bottoms: Array
    """The lowest value that has each code. Empty where `matrix` serves instead."""
    tops: Array
    """The highest; it differs from the lowest only with `max_bins`."""
    matrix: Array | None = None
    """The input itself, where looking values up by row saves holding a sorted copy."""

    def neighbours(self, columns: Array, below: Array, above: Array) -> tuple[Array, Array]:
        """Look up the values on either side of splits, given as rows or else as codes."""
        if self.matrix is not None:
            low, high = self.matrix[below, columns], self.matrix[above, columns]
            return low.astype(np.float64, copy=False), high.astype(np.float64, copy=False)
        first = self.codes.columns["first_value"][columns]
        return self.tops[first + below], self.bottoms[first + above]


class EncodedColumn(NamedTuple):
    codes: Array
    bottoms: Array
    tops: Array
    seen: tuple[float, float, bool, bool]
    """The column's entry in `Ranges`."""


@entry
def range_of(values: Array) -> tuple[float, float, bool, bool]:
    """Describe a column from its distinct values, which ascend after any NaN."""
    has_missing, fractions = values[0] != values[0], 0
    for place in range(has_missing, len(values)):
        fractions += values[place] != np.floor(values[place])
    lowest = values[1] if has_missing and len(values) > 1 else values[0]
    return lowest, values[-1], has_missing, fractions == 0


def encode_column(values: Array, n_levels: int | None, max_bins: int | None) -> EncodedColumn:
    """Encode one column. A category's code is its level plus one."""
    if n_levels is not None:
        missing = np.isnan(values)
        codes = narrowed(np.where(missing, MISSING, values + 1), n_levels + 1)
        levels = np.arange(-1.0, n_levels)
        return EncodedColumn(codes, levels, levels, (0, n_levels - 1, bool(missing.any()), True))
    ranked = rank(values)
    seen = range_of(ranked.values)
    has_missing = seen[2]
    if max_bins is not None and len(ranked.values) - has_missing > max_bins:
        return EncodedColumn(*coarsen(ranked, has_missing, max_bins), seen)
    codes = narrowed(ranked.ranks, len(ranked.values))
    return EncodedColumn(codes, ranked.values, ranked.values, seen)


def coarsen(ranked: Ranked, has_missing: bool, max_bins: int) -> tuple[Array, Array, Array]:
    """Merge ranks into bins; return the new codes and each bin's bottom and top."""
    bins = np.zeros(len(ranked.values), np.int64)
    counts = np.bincount(ranked.ranks)[has_missing:]
    bins[has_missing:] = bins_of_ranks(counts, max_bins) + has_missing
    firsts = np.flatnonzero(np.diff(bins, prepend=-1))
    lasts = np.append(firsts[1:], len(bins)) - 1
    codes = narrowed(bins, len(firsts)).take(ranked.ranks)
    return codes, ranked.values[firsts], ranked.values[lasts]


@entry
def copy_by_row(codes: DenseCodes, first: int, last: int) -> None:
    for start in range(first, last, CACHE_LINE):
        for column in codes.columns:
            for part in range(column.width):
                source, target = column.start + part, column.row_start + part
                for row in range(start, min(start + CACHE_LINE, last)):
                    byte = codes.bytes[at(source + row * column.width)]
                    codes.bytes[at(target + row * codes.row_bytes)] = byte


@entry
def drop_top_bytes(codes: Array, packed: Array) -> None:
    for row in range(len(codes)):
        packed[row, 0], packed[row, 1], packed[row, 2] = (
            codes[row],
            codes[row] >> 8,
            codes[row] >> 16,
        )


def fewest_bytes(codes: Array, count: int) -> Array:
    """Give each code as a row of bytes, the lowest first."""
    if codes.itemsize < 4 or count > 1 << 24:
        return codes.view(np.uint8).reshape(len(codes), -1)
    packed = np.empty((len(codes), 3), np.uint8)
    drop_top_bytes(codes, packed)
    return packed


class DenseEncoder:
    """Joins encoded columns, in order, into one table."""

    def __init__(self, schema: Schema, keeps_values: bool, binned: bool) -> None:
        self.schema = schema
        self.keeps_values = keeps_values
        self.bytes = GrowingArray(np.uint8)
        self.bottoms = GrowingArray(np.float64)
        self.tops = GrowingArray(np.float64) if binned else self.bottoms
        self.records: list[tuple[int, ...]] = []
        self.seen: list[tuple[float, float, bool, bool]] = []

    def add(self, columns: list[EncodedColumn]) -> None:
        for column in columns:
            kind = int(self.schema.kinds[len(self.records)])
            to_come = self.schema.width - len(self.records) - 1
            width = column.codes.shape[1]
            place = (self.bytes.length, width, 0, len(column.tops), self.bottoms.length, 0)
            self.records.append((*place, column.seen[2], kind == Kind.CATEGORY, kind in TIMES))
            self.seen.append(column.seen)
            self.bytes.append(column.codes.ravel(), to_come * 2 // width)
            if self.keeps_values:
                self.bottoms.append(column.bottoms)
            if self.tops is not self.bottoms:
                self.tops.append(column.tops)

    def finish(self, n_rows: int, matrix: Array | None, threads: int) -> Encoded:
        columns = np.array(self.records, COLUMN)
        size, row_bytes = self.bytes.length, int(columns["width"].sum())
        columns["row_start"] = size + np.cumsum(columns["width"]) - columns["width"]
        copied = size > CACHED_BYTES and row_bytes > CACHE_LINE // 2
        # A code is read as the low bytes of a four-byte word.
        raw = self.bytes.finish(spare=size * copied + 4)
        codes = DenseCodes(columns, raw, row_bytes, n_rows // SCATTERED * copied)
        if copied:
            step = max(1, BAND_CELLS // row_bytes)
            run_tasks(
                lambda band, _: copy_by_row(codes, band * step, min(n_rows, (band + 1) * step)),
                -(-n_rows // step),
                threads,
            )
        ranges = Ranges(*(np.array(field) for field in zip(*self.seen, strict=True)))
        bottoms = self.bottoms.finish()
        tops = bottoms if self.tops is self.bottoms else self.tops.finish()
        return Encoded(codes, n_rows, ranges, bottoms, tops, matrix)


def encode_dense(
    features: Features,
    schema: Schema,
    counted: Array | None,
    max_bins: int | None,
    keeps_values: bool,
    threads: int,
) -> Encoded:
    n_rows, width = features.shape
    by_row = isinstance(features, MatrixFeatures) and not keeps_values and max_bins is None
    encoder = DenseEncoder(schema, not by_row, max_bins is not None)
    threads = min(
        threads, 1 + n_rows * width // CELLS_A_THREAD if n_rows >= FEWEST_SHARED_ROWS else 1
    )
    step = max(1, min(COLUMNS_A_TASK, BAND_CELLS // n_rows, width // threads))

    def encode_band(band: int, worker: int) -> list[EncodedColumn]:
        encoded = []
        for column, values in enumerate(features.columns(band * step, (band + 1) * step)):
            column += band * step
            is_category = int(schema.kinds[column]) == Kind.CATEGORY
            n_levels = len(schema.levels[column]) if is_category else None
            part = encode_column(values if counted is None else values[counted], n_levels, max_bins)
            if counted is not None:
                codes = np.zeros(n_rows, part.codes.dtype)
                codes[counted] = part.codes
                part = part._replace(codes=codes)
            encoded.append(part._replace(codes=fewest_bytes(part.codes, len(part.tops))))
        return encoded

    run_tasks(encode_band, -(-width // step), threads, encoder.add)
    matrix = features.matrix if by_row and isinstance(features, MatrixFeatures) else None
    return encoder.finish(n_rows, matrix, threads)


@entry
def rank_sparse(
    order: Array, values: Array, owners: Array, columns: Array, codes: Array, distinct: Array
) -> None:
    """Rank the cells of all columns at once, visiting them in ascending order of value."""
    for cell in order:
        column = columns[at(owners[at(cell)])]
        last = column.first_value + column.codes - 1
        if column.codes == 0 or distinct[last] != values[at(cell)]:
            distinct[last + 1] = values[at(cell)]
            column.codes += 1
        codes[at(cell)] = column.codes - 1


def encode_sparse(features: SparseFeatures, counted: Array | None, max_bins: int | None) -> Encoded:
    n_rows, width = features.shape
    matrix = features.matrix.tocsc().astype(np.float64)
    if counted is not None:
        matrix.data *= counted[matrix.indices]
    matrix.eliminate_zeros()
    stored = np.diff(matrix.indptr)
    n_counted = n_rows if counted is None else int(counted.sum())
    # One extra cell stands for all the zeros of a column that has any.
    with_zeros = np.flatnonzero(stored < n_counted)
    values = np.append(matrix.data, np.zeros(len(with_zeros)))
    owners = np.append(np.repeat(np.arange(width), stored), with_zeros)
    columns = np.zeros(width, COLUMN)
    first = columns["first_value"] = matrix.indptr[:-1] + np.arange(width)
    codes = np.empty(len(values), np.uint32)
    bottoms = tops = np.zeros(matrix.nnz + width)
    rank_sparse(np.argsort(values), values, owners, columns, codes, bottoms)
    columns["zero"][with_zeros] = codes[matrix.nnz :]
    whole = np.bincount(owners, values != np.floor(values), width) == 0
    highest = tops[first + columns["codes"] - 1]
    ranges = Ranges(bottoms[first], highest, np.zeros(width, bool), whole)
    table = SparseCodes(
        columns,
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.uint32),
        codes[: matrix.nnz],
    )
    if max_bins is not None:
        tops = bottoms.copy()
        for column in np.flatnonzero(columns["codes"] > max_bins).tolist():
            coarsen_sparse(table, column, n_counted, max_bins, bottoms, tops)
    return Encoded(table, n_rows, ranges, bottoms, tops)


def coarsen_sparse(
    table: SparseCodes, column: int, n_rows: int, max_bins: int, bottoms: Array, tops: Array
) -> None:
    """Merge a sparse column's ranks into the bins that its dense form would get."""
    record = table.columns[column]
    cells = table.codes[table.starts[column] : table.starts[column + 1]]
    ranks = np.append(cells, np.full(n_rows - len(cells), record["zero"]))
    first = record["first_value"]
    ranked = Ranked(ranks, bottoms[first : first + record["codes"]])
    codes, low, high = coarsen(ranked, False, max_bins)
    cells[:] = codes[: len(cells)]
    record["zero"], record["codes"] = codes[-1], len(low)
    bottoms[first : first + len(low)], tops[first : first + len(low)] = low, high


def encode(
    features: Features,
    schema: Schema,
    weights: Array | None = None,
    max_bins: int | None = None,
    keeps_values: bool = False,
    threads: int = 1,
) -> Encoded:
    """Encode a table. Rows of weight zero get no say in any rank, bin or range.

    With `keeps_values` the result holds each code's value and does not refer to the input.
    """
    counted = None if weights is None or weights.all() else weights > 0
    n_cells = features.shape[0] * features.shape[1]
    if isinstance(features, SparseFeatures) and features.matrix.nnz < FILLED_SHARE * n_cells:
        return encode_sparse(features, counted, max_bins)
    return encode_dense(features, schema, counted, max_bins, keeps_values, threads)
