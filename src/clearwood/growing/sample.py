"""One tree while it grows: its rows, and the splits made so far."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel

SPLIT = np.dtype(
    [
        ("column", np.int32),
        ("middle", np.int32),  # where the right child's rows start
        ("below", np.int32),  # the row or code just left of the threshold
        ("above", np.int32),  # and just right of it; -1 if only missing values are
        ("missing", np.int32),  # one of the three below
    ],
    align=True,
)
MISSING_UNMET, MISSING_WENT_LEFT, MISSING_WENT_RIGHT = 0, 1, 2

LEAF = -1
"""In `Sample.links`: no split."""


class Sample(NamedTuple):
    """Shared by the threads that grow one tree, each of which keeps to its own nodes."""

    rows: Array
    """The rows in the bag. Each node owns one range of them, in ascending order."""
    weights: Array
    """By row."""
    total_weight: float
    seed: int
    splits: Array
    links: Array
    """The number of the root's split, then of split s's children at 2s + 1 and 2s + 2."""
    places: Array
    """For sparse tables, by row: its index in `rows`, or -1."""
    stop: Array
    """Set by Ctrl-C."""


class Node(NamedTuple):
    """A node that waits to be split."""

    start: int
    end: int
    depth: int
    link: int
    constants: int
    """How many columns, first in the thread's list, are known to be constant here."""
    lower: float
    upper: float


WAITING = np.dtype(list(Node.__annotations__.items()), align=True)
"""A `Node` in an array."""


@kernel
def store(record: Any, node: Node) -> None:
    record.start, record.end, record.depth, record.link, record.constants = node[:5]
    record.lower, record.upper = node.lower, node.upper


@kernel
def stored(record: Any) -> Node:
    place = record.start, record.end, record.depth, record.link, record.constants
    return Node(*place, record.lower, record.upper)


@kernel
def child_bounds(
    lower: float, upper: float, direction: int, middle: float
) -> tuple[tuple[float, float], tuple[float, float]]:
    """Under a monotonic constraint, keep all predictions below a split on their side of it."""
    if direction > 0:
        return (lower, middle), (middle, upper)
    if direction < 0:
        return (middle, upper), (lower, middle)
    return (lower, upper), (lower, upper)


def rows_of(weights: Array) -> Array:
    """List the rows that count."""
    return np.flatnonzero(weights).astype(np.uint32)


def root_of(sample: Sample) -> Node:
    return Node(0, len(sample.rows), 0, 0, 0, -np.inf, np.inf)


def make_sample(rows: Array, weights: Array, seed: int, sparse: bool, stop: Array) -> Sample:
    links = np.empty(2 * len(rows), np.int32)
    links[0] = LEAF
    places = np.full(len(weights) if sparse else 0, -1, np.int32)
    if sparse:
        places[rows] = np.arange(len(rows))
    splits = np.empty(len(rows), SPLIT)
    return Sample(rows, weights, float(weights.sum()), seed, splits, links, places, stop)
