"""One tree while it grows: its rows, and the splits made so far."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.growing.split.integer_gini.packed_labels import ballot_of
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel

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
    ballots: Array
    """Where rows are counted: in step with `rows`."""
    places: Array
    """For sparse tables, by row: its index in `rows`, or -1."""
    stop: Array
    """Set by Ctrl-C."""


class Samples(NamedTuple):
    """The samples of some trees, one to a row of each array.

    A small tree grows in less time than Python takes to ask for it, so many go in one call.
    """

    sizes: Array
    rows: Array
    weights: Array
    total_weights: Array
    seeds: Array
    splits: Array
    links: Array
    ballots: Array
    places: Array
    stop: Array


@kernel
def sample_of(samples: Samples, tree: int) -> Sample:
    return Sample(
        samples.rows[tree][: samples.sizes[tree]],
        samples.weights[tree],
        samples.total_weights[tree],
        samples.seeds[tree],
        samples.splits[tree],
        samples.links[tree],
        samples.ballots[tree],
        samples.places[tree],
        samples.stop,
    )


def alone(sample: Sample) -> Samples:
    """Wrap one sample, without copying it."""
    fields = (np.asarray(field)[None] for field in sample[:-1])
    return Samples(np.array([len(sample.rows)]), *fields, sample.stop)  # type: ignore[call-arg]


@entry
def list_rows(weights: Array, rows: Array, sizes: Array) -> None:
    for tree in range(len(weights)):
        size = 0
        for row in range(weights.shape[1]):
            rows[tree, at(size)] = row
            size += weights[tree, row] > 0
        sizes[tree] = size


def rows_of(weights: Array) -> tuple[Array, Array]:
    """For each tree's weights, list the rows that count. Return them, and how many they are."""
    rows, sizes = np.empty(weights.shape, np.uint32), np.empty(len(weights), np.int64)
    list_rows(weights, rows, sizes)
    return rows, sizes


@kernel
def fill_in_sample(samples: Samples, tree: int, labels: Array) -> None:
    sample, total = sample_of(samples, tree), 0.0
    for place in range(len(sample.rows)):
        row = sample.rows[place]
        total += sample.weights[row]
        if len(sample.ballots):
            sample.ballots[place] = ballot_of(labels[row], sample.weights[row])
        if len(sample.places):
            sample.places[row] = place
    samples.total_weights[tree], sample.links[0] = total, LEAF


@entry
def fill_in(samples: Samples, labels: Array) -> None:
    for tree in range(len(samples.sizes)):
        fill_in_sample(samples, tree, labels)


def make_samples(
    rows: Array, sizes: Array, weights: Array, seeds: Any, labels: Array, sparse: bool, stop: Array
) -> Samples:
    """Only where rows are counted are there `labels`."""
    count, room = rows.shape
    samples = Samples(
        sizes,
        rows,
        weights,
        total_weights=np.empty(count),
        seeds=np.array(seeds, np.int64),
        splits=np.empty((count, room), SPLIT),
        links=np.empty((count, 2 * room), np.int32),
        ballots=np.empty((count, room if len(labels) else 0), np.uint32),
        places=np.full((count, weights.shape[1] if sparse else 0), -1, np.int32),
        stop=stop,
    )
    fill_in(samples, labels)
    return samples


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


def root_of(sample: Sample) -> Node:
    return root_with(len(sample.rows))


def root_with(n_rows: int) -> Node:
    return Node(0, n_rows, 0, 0, 0, -np.inf, np.inf)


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
