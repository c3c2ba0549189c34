"""Exact threshold search on histograms, in place of sorting.

Where a node's codes span few values, each has its own bin. Otherwise a bin holds a range of codes,
and its samples are sorted only if an upper bound on the gain inside it reaches the best.
"""

from typing import Any

from clearwood.growing.criteria.protocol import Criterion, NodeStats
from clearwood.growing.split.context import Workspace
from clearwood.growing.split.sorting import argsort_keys, index_of, item_of, key_of
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel, long_loop
from clearwood.runtime.instructions import add_record, larger
from clearwood.runtime.simd import lower, upper

REPLICATED = -2
"""The shift of a replicated histogram, in which each key has four bins."""


@kernel
def bin_of(key: int, position: int, lowest: int, up: int, down: int) -> int:
    """Shifting down puts a range of keys in one bin. Shifting up spreads a key over several.

    With few keys, replicas avoid a dependency chain of additions to the same bin.
    """
    return ((key - lowest) << up >> down) + (position & ~(-1 << up))


@kernel
def accumulate_stats(
    row_stats: Array, first_bin: int, keys: Array, lowest: int, up: int, down: int
) -> None:
    for position in range(len(keys)):
        add_record(
            row_stats, at(first_bin + bin_of(keys[position], position, lowest, up, down)), position
        )


@long_loop
def build_stats_histogram(
    row_stats: Array, first_bin: int, keys: Array, lowest: int, shift: int
) -> None:
    # Each call is specialised for its constant shifts.
    if shift == REPLICATED:
        accumulate_stats(row_stats, first_bin, keys, lowest, -REPLICATED, 0)
    elif shift == 0:
        accumulate_stats(row_stats, first_bin, keys, lowest, 0, 0)
    else:
        accumulate_stats(row_stats, first_bin, keys, lowest, 0, shift)


@kernel
def fill_bin_stats(work: Workspace, node: NodeStats, lowest: int, shift: int) -> None:
    build_stats_histogram(work.row_stats, work.first_bin, work.keys[: node.rows], lowest, shift)


@kernel
def accumulate_classes(
    criterion: Criterion, work: Workspace, node: NodeStats, lowest: int, up: int, down: int
) -> None:
    for position in range(0 if criterion.is_scalar(node) else node.rows):
        criterion.add_to_bin(
            bin_of(work.keys[position], position, lowest, up, down), position, node
        )


@kernel
def fill_target_sums(
    criterion: Criterion, work: Workspace, node: NodeStats, lowest: int, shift: int
) -> None:
    if shift == REPLICATED:
        accumulate_classes(criterion, work, node, lowest, -REPLICATED, 0)
    else:
        accumulate_classes(criterion, work, node, lowest, 0, shift)


@kernel
def weigh_bins_by_class(criterion: Criterion, work: Workspace, node: NodeStats, bins: int) -> None:
    """Sum each bin's class weights, which replaces `fill_bin_stats` if no limit counts samples."""
    for number in range(bins):
        weight = 0.0
        for k in range(node.cells):
            weight += criterion.ordering_sum(work.bins, number, k, node)
        work.bins[number].weight = weight


@kernel
def bins_spanned(lowest: int, highest: int, shift: int) -> int:
    return (((highest - lowest) >> larger(shift, 0)) + 1) << larger(-shift, 0)


@kernel
def list_occupied(work: Workspace, lowest: int, highest: int, shift: int) -> int:
    """List the bins that hold samples, in `occupied` and as items. Return how many."""
    up, down = larger(-shift, 0), larger(shift, 0)
    count = 0
    for number in range(bins_spanned(lowest, highest, shift)):
        work.occupied[at(count)] = number
        work.items[at(count)] = item_of(lowest + (number >> up << down), work.first_bin + number)
        count += work.bins[number].weight > 0
    return count


@kernel
def clear_bins(criterion: Criterion, work: Workspace, occupied: int, node: NodeStats) -> None:
    for place in range(occupied):
        number = work.occupied[place]
        bin = work.bins[number]
        bin.weight = bin.rows = bin.deviation = bin.abs_deviation = 0.0
        work.marks[number] = 0
        criterion.clear_bin(index_of(number), node)


@kernel
def bound_reaches(
    floor: float, most: Any, lefts: Any, rights: Any, weight: float, reach: float
) -> Any:
    """Whether an upper bound on the gain inside a bin, or a vector of bins, reaches `floor`.

    `most` bounds the displacement inside the bin, and `reach` one sample's distance from the mean.
    `lefts` and `rights` are the children's weights before the bin and after it. docs/algorithms.md
    derives the bound.
    """
    balance = lower(lefts[0] * rights[0], lefts[1] * rights[1])
    heavier = upper(lefts[0], rights[1])
    return (most * most * weight >= floor * balance) & (most * (reach * weight) >= floor * heavier)


@kernel
def select_by_upper_bound(work: Workspace, occupied: int, node: NodeStats, floor: float) -> int:
    """Mark the bins inside which the gain may reach `floor`; count up to the last of them."""
    weight_before = displacement_before = 0.0
    last = work.boundaries[occupied - 1]
    last.weight, last.displacement = node.weight, 0.0
    count = 0
    for place in range(occupied):
        after = work.boundaries[place]
        number = work.occupied[place]
        most = (displacement_before + after.displacement + work.bins[number].abs_deviation) / 2
        lefts = weight_before, after.weight
        rights = node.weight - weight_before, node.weight - after.weight
        if bound_reaches(floor, most, lefts, rights, node.weight, node.reach):
            work.marks[number] = 1
            count = place + 1
        weight_before, displacement_before = after.weight, after.displacement
    return count


@kernel
def refine_marked_bins(work: Workspace, bins: int, rows: int, lowest: int, shift: int) -> int:
    """List the first `bins` occupied bins as items, each marked one as its sorted samples."""
    picked = 0
    for position in range(rows):
        key = work.keys[position]
        work.picked[at(picked)], work.picked_keys[at(picked)] = position, key
        picked += work.marks[at((key - lowest) >> shift)]
    end = lowest + ((work.occupied[bins - 1] + 1) << shift)
    argsort_keys(work.picked_keys, picked, lowest, end - 1, work.sorter, work.items)

    count = picked
    for place in range(bins):
        count += not work.marks[work.occupied[place]]
    # Merging from the back does not overwrite sorted samples that are yet to be moved.
    target = count
    for place in range(bins - 1, -1, -1):
        number = work.occupied[place]
        if work.marks[number]:
            for _ in range(int(work.bins[number].rows)):
                picked, target = picked - 1, target - 1
                item = work.items[at(picked)]
                work.items[at(target)] = item_of(key_of(item), work.picked[index_of(item)])
        else:
            target -= 1
            work.items[at(target)] = item_of(lowest + (number << shift), work.first_bin + number)
    return count
