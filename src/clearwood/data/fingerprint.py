"""Hashes that identify the training data, and reveal none of its values.

They are sums over samples, modulo 2**64, so partitions can be hashed separately.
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
    """The hash of X's rows, in any order."""
    order: int
    """The hash of X's rows with their positions."""
    targets: int
    """The hash of y with its positions."""

    def followed_by(self, other: "Fingerprint") -> "Fingerprint":
        """Join the fingerprints of two parts of a table."""
        return Fingerprint(*((a + b) % 2**64 for a, b in zip(self, other, strict=True)))


@kernel
def hash_value(bits: np.uint64, factor: np.uint64) -> np.uint64:
    """Hash a value. A zero adds nothing, so a sparse matrix agrees with its dense form."""
    return (bits ^ (bits >> np.uint64(32))) * factor


@entry
def hash_block(block: Array, factors: Array, digests: Array) -> None:
    for row in range(len(block)):
        total = np.uint64(0)
        for column in range(block.shape[1]):
            # Adding zero turns -0.0 into 0.0.
            value = np.float64(block[row, column] + 0.0)
            bits = value.view(np.uint64) if value == value else MISSING_BITS
            total += hash_value(bits, factors[column])
        digests[row] = mix64(total)


def mix64_array(words: Any) -> Array:
    return np.asarray(mix64(words))


def row_digests(features: Features, threads: int = 1) -> Array:
    """Hash each sample to 64 bits that depend on its values alone."""
    n_rows, width = features.shape
    factors = mix64_array(np.arange(1, width + 1, dtype=np.uint64) * STEP) | np.uint64(1)
    if isinstance(features, SparseFeatures):
        matrix = features.matrix
        cells = hash_value((matrix.data + 0.0).view(np.uint64), factors[matrix.indices])
        running = np.append(np.uint64(0), np.cumsum(cells))
        return mix64_array(np.diff(running[matrix.indptr]))
    digests = np.empty(n_rows, np.uint64)
    n_parts = min(threads, 1 + n_rows * width // CELLS_PER_THREAD)

    def hash_part(part: int, worker: int) -> None:
        start, stop = n_rows * part // n_parts, n_rows * (part + 1) // n_parts
        for first, block in features.blocks(start, stop):
            hash_block(block, factors, digests[first : first + len(block)])

    run_tasks(hash_part, n_parts, n_parts)
    return digests


def fingerprint_of(
    features: Features, targets: Targets, threads: int = 1, first_row: int = 0
) -> Fingerprint:
    """Hash a table, or the partition of one that starts at `first_row`."""
    rows, y = row_digests(features, threads), row_digests(MatrixFeatures(targets.values))
    positions = np.arange(first_row, first_row + len(rows), dtype=np.uint64) * STEP
    digests = rows, mix64_array(rows + positions), mix64_array(y + positions)
    return Fingerprint(len(rows), *(int(each.sum()) for each in digests))
