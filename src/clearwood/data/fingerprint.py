"""A few numbers that tell a training table from any other, and reveal none of its values.

They are sums over rows, modulo 2**64, so a table's parts can be digested separately.
They are part of the model file: the arithmetic here must never change.
"""

from typing import Any, NamedTuple

import numpy as np

from clearwood.data.features import Features, MatrixFeatures, SparseFeatures
from clearwood.data.targets import Targets
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.randomness import STEP, mix64
from clearwood.runtime.threads import run_tasks

MISSING_BITS = np.uint64(0x7FF8000000000000)
CELLS_PER_THREAD = 200_000


class Fingerprint(NamedTuple):
    n_rows: int
    rows: int
    """Of X's rows, whatever their order."""
    order: int
    """Of X's rows in their places."""
    targets: int
    """Of y in its order."""

    def followed_by(self, other: "Fingerprint") -> "Fingerprint":
        """Join the fingerprints of two parts of a table."""
        return Fingerprint(*((a + b) % 2**64 for a, b in zip(self, other, strict=True)))


@kernel
def weighed(bits: np.uint64, factor: np.uint64) -> np.uint64:
    """Digest a cell. A zero adds nothing, so a sparse table agrees with its dense form."""
    return (bits ^ (bits >> np.uint64(32))) * factor


@entry
def digest_block(block: Array, factors: Array, digests: Array) -> None:
    for row in range(len(block)):
        total = np.uint64(0)
        for column in range(block.shape[1]):
            # Adding zero makes the two zeros one.
            value = np.float64(block[row, column] + 0.0)
            bits = value.view(np.uint64) if value == value else MISSING_BITS
            total += weighed(bits, factors[column])
        digests[row] = mix64(total)


def mixed64(words: Any) -> Array:
    return np.asarray(mix64(words))


def row_digests(features: Features, threads: int = 1) -> Array:
    """Give each row 64 bits that depend on its values alone."""
    n_rows, width = features.shape
    factors = mixed64(np.arange(1, width + 1, dtype=np.uint64) * STEP) | np.uint64(1)
    if isinstance(features, SparseFeatures):
        matrix = features.matrix
        cells = weighed((matrix.data + 0.0).view(np.uint64), factors[matrix.indices])
        running = np.append(np.uint64(0), np.cumsum(cells))
        return mixed64(np.diff(running[matrix.indptr]))
    digests = np.empty(n_rows, np.uint64)
    shares = min(threads, 1 + n_rows * width // CELLS_PER_THREAD)

    def digest_share(share: int, worker: int) -> None:
        start, stop = n_rows * share // shares, n_rows * (share + 1) // shares
        for first, block in features.blocks(start, stop):
            digest_block(block, factors, digests[first : first + len(block)])

    run_tasks(digest_share, shares, shares)
    return digests


def fingerprint_of(
    features: Features, targets: Targets, threads: int = 1, first_row: int = 0
) -> Fingerprint:
    """Digest a table, or the part of one that starts at `first_row`."""
    rows, answers = row_digests(features, threads), row_digests(MatrixFeatures(targets.values))
    places = np.arange(first_row, first_row + len(rows), dtype=np.uint64) * STEP
    digests = rows, mixed64(rows + places), mixed64(answers + places)
    return Fingerprint(len(rows), *(int(each.sum()) for each in digests))
