"""Histograms that stand in for sorting, without giving up exactness.

Where a node's codes span few values, each has its own bin. Otherwise a bin holds a
range of codes, and is opened and sorted only if a split inside it could be the best.
"""

from typing import Any

from clearwood.growing.criteria.protocol import Criterion, Totals
from clearwood.growing.split.context import Workspace
from clearwood.growing.split.sorting import argsort_keys, index_of, item_of, key_of
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel, long_loop
from clearwood.runtime.instructions import add_record, larger
from clearwood.runtime.simd import lower, upper

DEALT = -2
"""The shift that gives each key four bins."""


@kernel
def bin_of(key: int, position: int, lowest: int, up: int, down: int) -> int:
    """Shifting down puts a range of keys in a bin. Shifting up deals a key out to several.

    An addition waits for the last one to the same bin, so dealing is quicker for few keys.
    """
    return ((key - lowest) << up >> down) + (position & ~(-1 << up))


@kernel
def add_tallies(
    tallies: Array, first_bin: int, keys: Array, lowest: int, up: int, down: int
) -> None:
    for position in range(len(keys)):
        add_record(
            tallies, at(first_bin + bin_of(keys[position], position, lowest, up, down)), position
        )


@long_loop
def tally_keys(tallies: Array, first_bin: int, keys: Array, lowest: int, shift: int) -> None:
    # Each call is compiled apart, with its constant shifts folded away.
    if shift == DEALT:
        add_tallies(tallies, first_bin, keys, lowest, -DEALT, 0)
    elif shift == 0:
        add_tallies(tallies, first_bin, keys, lowest, 0, 0)
    else:
        add_tallies(tallies, first_bin, keys, lowest, 0, shift)


@kernel
def fill_tallies(work: Workspace, node: Totals, lowest: int, shift: int) -> None:
    tally_keys(work.tallies, work.first_bin, work.keys[: node.rows], lowest, shift)


@kernel
def add_cells(
    criterion: Criterion, work: Workspace, node: Totals, lowest: int, up: int, down: int
) -> None:
    for position in range(0 if criterion.is_scalar(node) else node.rows):
        criterion.add_to_bin(
            bin_of(work.keys[position], position, lowest, up, down), position, node
        )


@kernel
def fill_cells(
    criterion: Criterion, work: Workspace, node: Totals, lowest: int, shift: int
) -> None:
    if shift == DEALT:
        add_cells(criterion, work, node, lowest, -DEALT, 0)
    else:
        add_cells(criterion, work, node, lowest, 0, shift)


@kernel
def weigh_by_cells(criterion: Criterion, work: Workspace, node: Totals, bins: int) -> None:
    """Where cells are class weights, and rows need no counting, this spares `fill_tallies`."""
    for number in range(bins):
        weight = 0.0
        for slot in range(node.cells):
            weight += criterion.slot_sum(work.bins, number, slot, node)
        work.bins[number].weight = weight


@kernel
def bins_spanned(lowest: int, highest: int, shift: int) -> int:
    return (((highest - lowest) >> larger(shift, 0)) + 1) << larger(-shift, 0)


@kernel
def list_occupied(work: Workspace, lowest: int, highest: int, shift: int) -> int:
    """List the bins that hold rows, in `occupied` and as items. Return how many."""
    up, down = larger(-shift, 0), larger(shift, 0)
    count = 0
    for number in range(bins_spanned(lowest, highest, shift)):
        work.occupied[at(count)] = number
        work.items[at(count)] = item_of(lowest + (number >> up << down), work.first_bin + number)
        count += work.bins[number].weight > 0
    return count


@kernel
def clear_bins(criterion: Criterion, work: Workspace, occupied: int, node: Totals) -> None:
    for place in range(occupied):
        number = work.occupied[place]
        bin = work.bins[number]
        bin.weight = bin.rows = bin.deviation = bin.spread = 0.0
        work.marks[number] = 0
        criterion.clear_bin(index_of(number), node)


@kernel
def may_reach(floor: float, most: Any, lefts: Any, rights: Any, weight: float, reach: float) -> Any:
    """Tell whether the gain inside a bin, or inside each of a block of them, may reach `floor`.

    A gain is d^2 W / (left weight * right weight), with d the displacement. Across a bin, d
    travels no further than the bin's spread, so from both ends it gets to `most` at most.
    It is also at most `reach` times either weight, which bounds the outermost bins.
    `lefts` and `rights` are the weights on each side, before the bin and after it.
    """
    balance = lower(lefts[0] * rights[0], lefts[1] * rights[1])
    heavier = upper(lefts[0], rights[1])
    return (most * most * weight >= floor * balance) & (most * (reach * weight) >= floor * heavier)


@kernel
def mark_promising(work: Workspace, occupied: int, node: Totals, floor: float) -> int:
    """Mark the bins inside which the gain may reach `floor`; count up to the last of them."""
    weight_before = displacement_before = 0.0
    last = work.boundaries[occupied - 1]
    last.weight, last.displacement = node.weight, 0.0
    count = 0
    for place in range(occupied):
        after = work.boundaries[place]
        number = work.occupied[place]
        most = (displacement_before + after.displacement + work.bins[number].spread) / 2
        lefts = weight_before, after.weight
        rights = node.weight - weight_before, node.weight - after.weight
        if may_reach(floor, most, lefts, rights, node.weight, node.reach):
            work.marks[number] = 1
            count = place + 1
        weight_before, displacement_before = after.weight, after.displacement
    return count


@kernel
def open_marked(work: Workspace, bins: int, rows: int, lowest: int, shift: int) -> int:
    """List the first `bins` occupied bins as items, each marked one as its sorted rows."""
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
    # Merging from the back leaves the sorted rows unharmed until they are moved.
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
