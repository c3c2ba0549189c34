"""The state of a growing tree: its in-bag samples, its pending nodes and its split records."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.growing.split.integer_gini.packed_labels import pack_label
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel

SPLIT = np.dtype(
    [
        ("feature", np.int32),
        ("middle", np.int32),  # where the right child's samples start
        ("below", np.int32),  # the row index or code just left of the threshold
        ("above", np.int32),  # and just right of it; -1 if only missing values are
        ("missing", np.int32),  # one of the three below
    ],
    align=True,
)
MISSING_NOT_SEEN, MISSING_WENT_LEFT, MISSING_WENT_RIGHT = 0, 1, 2

LEAF = -1
"""In `TreeState.links`: no split."""


class TreeState(NamedTuple):
    """Shared by the threads that grow one tree, each of which keeps to its own nodes."""

    rows: Array
    """(n_in_bag,) uint32 row indices. Each node owns one range of them, in ascending order."""
    weights: Array
    """(n_samples,) float64."""
    total_weight: float
    seed: int
    splits: Array
    links: Array
    """The number of the root's split, then of split s's children at 2s + 1 and 2s + 2."""
    packed_labels: Array
    """(n_in_bag,) uint32, in the order of `rows`; empty outside the integer Gini search."""
    places: Array
    """(n_samples,) int32, for sparse X: each sample's index in `rows`, or -1."""
    stop: Array
    """Set by Ctrl-C."""


class TreeBatch(NamedTuple):
    """The `TreeState` of several trees, stacked along each array's first axis.

    A small tree grows in less time than a call from Python takes, so many share one call.
    """

    sizes: Array
    rows: Array
    weights: Array
    total_weights: Array
    seeds: Array
    splits: Array
    links: Array
    packed_labels: Array
    places: Array
    stop: Array


@kernel
def tree_in(batch: TreeBatch, tree: int) -> TreeState:
    return TreeState(
        batch.rows[tree][: batch.sizes[tree]],
        batch.weights[tree],
        batch.total_weights[tree],
        batch.seeds[tree],
        batch.splits[tree],
        batch.links[tree],
        batch.packed_labels[tree],
        batch.places[tree],
        batch.stop,
    )


def as_batch(tree_state: TreeState) -> TreeBatch:
    """View one tree as a batch, without copying it."""
    fields = (np.asarray(field)[None] for field in tree_state[:-1])
    return TreeBatch(np.array([len(tree_state.rows)]), *fields, tree_state.stop)  # type: ignore[call-arg]


@entry
def list_rows(weights: Array, rows: Array, sizes: Array) -> None:
    for tree in range(len(weights)):
        size = 0
        for row in range(weights.shape[1]):
            rows[tree, at(size)] = row
            size += weights[tree, row] > 0
        sizes[tree] = size


def rows_of(weights: Array) -> tuple[Array, Array]:
    """List each tree's samples of positive weight. Return them and their numbers."""
    rows, sizes = np.empty(weights.shape, np.uint32), np.empty(len(weights), np.int64)
    list_rows(weights, rows, sizes)
    return rows, sizes


@kernel
def init_tree(batch: TreeBatch, tree: int, labels: Array) -> None:
    tree_state, total = tree_in(batch, tree), 0.0
    for place in range(len(tree_state.rows)):
        row = tree_state.rows[place]
        total += tree_state.weights[row]
        if len(tree_state.packed_labels):
            tree_state.packed_labels[place] = pack_label(labels[row], tree_state.weights[row])
        if len(tree_state.places):
            tree_state.places[row] = place
    batch.total_weights[tree], tree_state.links[0] = total, LEAF


@entry
def init_batch(batch: TreeBatch, labels: Array) -> None:
    for tree in range(len(batch.sizes)):
        init_tree(batch, tree, labels)


def make_batch(
    rows: Array, sizes: Array, weights: Array, seeds: Any, labels: Array, sparse: bool, stop: Array
) -> TreeBatch:
    """`labels` is empty outside the integer Gini search."""
    count, room = rows.shape
    batch = TreeBatch(
        sizes,
        rows,
        weights,
        total_weights=np.empty(count),
        seeds=np.array(seeds, np.int64),
        splits=np.empty((count, room), SPLIT),
        links=np.empty((count, 2 * room), np.int32),
        packed_labels=np.empty((count, room if len(labels) else 0), np.uint32),
        places=np.full((count, weights.shape[1] if sparse else 0), -1, np.int32),
        stop=stop,
    )
    init_batch(batch, labels)
    return batch


class Node(NamedTuple):
    """A pending node: a range of its tree's `rows`."""

    start: int
    end: int
    depth: int
    link: int
    constants: int
    """How many features, first in the thread's list, are known to be constant here."""
    lower: float
    upper: float


NODE_RECORD = np.dtype(list(Node.__annotations__.items()), align=True)
"""A `Node` in an array."""


def root_of(tree_state: TreeState) -> Node:
    return root_with(len(tree_state.rows))


def root_with(n_rows: int) -> Node:
    return Node(0, n_rows, 0, 0, 0, -np.inf, np.inf)


@kernel
def samples_of(node: Node) -> slice:
    """Return the node's range in the tree's per-sample arrays."""
    return slice(at(node.start), at(node.end))


@kernel
def write_node(record: Any, node: Node) -> None:
    record.start, record.end, record.depth, record.link, record.constants = node[:5]
    record.lower, record.upper = node.lower, node.upper


@kernel
def read_node(record: Any) -> Node:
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
