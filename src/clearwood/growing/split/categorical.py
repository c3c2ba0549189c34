"""The best subset of a categorical feature's levels. Missing values are one more level.

For two classes or one numeric output, the best subset is a prefix of the levels sorted by mean
target (Fisher 1958; Breiman et al. 1984). Otherwise all subsets of a few levels are tried, or
several orderings of many.
"""

import numpy as np

from clearwood.growing.criteria.protocol import Criterion, LeftStats, NodeStats
from clearwood.growing.split.context import (
    NodeContext,
    Search,
    Split,
    Workspace,
    better_of,
    min_gain_to_beat,
)
from clearwood.growing.split.histogram import clear_bins, list_occupied
from clearwood.growing.split.sorting import MAX_RANK_SORT_SPAN, argsort_keys, index_of, item_of
from clearwood.growing.split.splitter import Span, Splitter
from clearwood.growing.split.sweep import (
    add_stats,
    best_boundary,
    is_allowed,
    is_restricted,
    sweep,
)
from clearwood.runtime.arrays import at
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, smaller, trailing_zeros

# Up to this many levels there is no penalty, which lowered held-out scores there.
MAX_FREE_LEVELS = 32


@kernel
def list_levels(work: Workspace, rows: int, lowest: int, highest: int) -> int:
    """List the occupied bins by going over the levels or the samples, whichever are fewer."""
    if highest - lowest < rows:
        return list_occupied(work, lowest, highest, 0)
    count = 0
    for position in range(rows):
        number = at(work.keys[position] - lowest)
        work.occupied[at(count)] = number
        count += 1 - work.marks[number]
        work.marks[number] = 1
    return count


@kernel
def order_levels(
    criterion: Criterion, work: Workspace, levels: int, k: int, node: NodeStats
) -> None:
    """List the levels as items, sorted by their mean of class or output `k`."""
    least, most = np.inf, -np.inf
    for place in range(levels):
        number = index_of(work.occupied[place])
        mean = criterion.ordering_sum(work.bins, number, k, node) / work.bins[number].weight
        work.boundaries[place].mid_value = mean
        least, most = smaller(least, mean), larger(most, mean)
    # Means this close are never on opposite sides of the best split.
    scale = (MAX_RANK_SORT_SPAN - 2) / (most - least)
    for place in range(levels):
        scaled = larger(0.0, (work.boundaries[place].mid_value - least) * scale)
        work.picked_keys[place] = int(smaller(scaled, MAX_RANK_SORT_SPAN - 1) + 0.5)
    argsort_keys(work.picked_keys, levels, 0, MAX_RANK_SORT_SPAN - 1, work.sorter, work.items)
    for place in range(levels):
        work.items[place] = item_of(
            place, work.first_bin + work.occupied[index_of(work.items[place])]
        )


@kernel
def order_by_best_subset(
    criterion: Criterion, work: Workspace, levels: int, search: Search
) -> None:
    """Try every subset in Gray code order, and list the best subset's levels first."""
    state = criterion.begin(search.node)
    left = LeftStats(0.0, 0.0, 0.0)
    top, best, subset = -np.inf, 1, 0
    for step in range(1, 1 << (levels - 1)):
        place = trailing_zeros(step)
        subset ^= 1 << place
        sign = 2.0 * ((subset >> place) & 1) - 1.0
        number = index_of(work.occupied[place])
        left = add_stats(left, work.bins[number], sign)
        state = criterion.move_bin(state, number, sign, search.node)
        gain = criterion.gain_of(state, left, search.node)
        if gain > top + search.tie and is_allowed(
            criterion, state, left, search, work.boundaries[0]
        ):
            top, best = gain, subset
    front, back = 0, levels - 1
    for place in range(levels):
        chosen = (best >> place) & 1
        target = front if chosen else back
        work.items[target] = item_of(target, work.first_bin + work.occupied[place])
        front, back = front + chosen, back - 1 + chosen


@kernel
def best_category_split(
    splitter: Splitter, best: Split, context: NodeContext, search: Search, span: Span
) -> Split:
    """Return the better of `best` and the levels' best split, whose sides go to `work.sides`.

    Gains are biased towards features with many levels, so those are penalized per level when
    compared with other features.
    """
    (_, _, criterion, split_params, work), node, (lowest, highest) = context, search.node, span
    levels = list_levels(work, node.rows, lowest, highest)
    penalty = 0.0
    if splitter.table.columns[at(search.feature)].codes - 1 > MAX_FREE_LEVELS:
        penalty = split_params.level_penalty * (levels - 2) * node.impurity / node.weight
    exact = criterion.ordering_is_exact(node) and not is_restricted(search)
    by_subsets = not exact and levels <= split_params.max_exhaustive_levels
    for ordering in range(1 if by_subsets else criterion.orderings(node)):
        if by_subsets:
            order_by_best_subset(criterion, work, levels, search)
        else:
            order_levels(criterion, work, levels, criterion.ordering_target(ordering, node), node)
        top = sweep(criterion, work, levels, search, False)
        if top - penalty <= min_gain_to_beat(best, search):
            continue
        cut = best_boundary(work, top, levels, search, False)
        found = work.boundaries[cut]
        rank_gap = int(search.widest_gap)
        candidate = Split(top - penalty, top, search.feature, 0, rank_gap, False, found.weight, 0.0)
        best = better_of(best, candidate, search)
        if best.feature == search.feature and best.penalized_gain == candidate.penalized_gain:
            first = work.side_starts[search.feature] + lowest - work.first_bin
            for place in range(levels):
                work.sides[first + index_of(work.items[place])] = place > cut
    clear_bins(criterion, work, levels, node)
    return best
