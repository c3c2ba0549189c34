"""Encoding a sparse table, in time proportional to its stored values."""

import numpy as np

from clearwood.data.encoding.codes import COLUMN, Encoded, SparseCodes
from clearwood.data.encoding.ranks import coarsen
from clearwood.data.features import SparseFeatures
from clearwood.data.schema import Ranges
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry


@entry
def rank_sparse(
    order: Array,
    values: Array,
    column_indices: Array,
    columns: Array,
    codes: Array,
    distinct: Array,
) -> None:
    """Rank the cells of all columns at once, visiting them in ascending order of value."""
    for cell in order:
        column = columns[at(column_indices[at(cell)])]
        last = column.first_value + column.codes - 1
        if column.codes == 0 or distinct[last] != values[at(cell)]:
            distinct[last + 1] = values[at(cell)]
            column.codes += 1
        codes[at(cell)] = column.codes - 1


def encode_sparse(
    features: SparseFeatures, has_weight: Array | None, max_bins: int | None
) -> Encoded:
    n_rows, width = features.shape
    matrix = features.matrix.tocsc().astype(np.float64)
    if has_weight is not None:
        matrix.data *= has_weight[matrix.indices]
    matrix.eliminate_zeros()
    stored = np.diff(matrix.indptr)
    n_weighted = n_rows if has_weight is None else int(has_weight.sum())
    # One extra cell stands for all the zeros of a column that has any.
    with_zeros = np.flatnonzero(stored < n_weighted)
    values = np.append(matrix.data, np.zeros(len(with_zeros)))
    column_indices = np.append(np.repeat(np.arange(width), stored), with_zeros)
    columns = np.zeros(width, COLUMN)
    first = columns["first_value"] = matrix.indptr[:-1] + np.arange(width)
    codes = np.empty(len(values), np.uint32)
    bottoms = tops = np.zeros(matrix.nnz + width)
    rank_sparse(np.argsort(values), values, column_indices, columns, codes, bottoms)
    columns["zero"][with_zeros] = codes[matrix.nnz :]
    whole = np.bincount(column_indices, values != np.floor(values), width) == 0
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
            coarsen_sparse(table, column, n_weighted, max_bins, bottoms, tops)
    return Encoded(table, n_rows, ranges, bottoms, tops)


def coarsen_sparse(
    table: SparseCodes, column: int, n_rows: int, max_bins: int, bottoms: Array, tops: Array
) -> None:
    """Merge a sparse column's ranks into the bins that its dense form would get."""
    record = table.columns[column]
    cells = table.codes[table.starts[column] : table.starts[column + 1]]
    ranks = np.append(cells, np.full(n_rows - len(cells), record["zero"], np.uint32))
    first = record["first_value"]
    low, high = coarsen(ranks, bottoms[first : first + record["codes"]], max_bins)
    cells[:] = ranks[: len(cells)]
    record["zero"], record["codes"] = ranks[-1], len(low)
    bottoms[first : first + len(low)], tops[first : first + len(low)] = low, high
