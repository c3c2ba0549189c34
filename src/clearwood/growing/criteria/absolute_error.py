"""The absolute error criterion: each child's distance from its weighted median.

The node's samples are ranked by target once. Each child is then a bit set of ranks, with a marker
at its median. Moving a sample shifts the marker by about one member.
"""

from typing import Any, NamedTuple

import numpy as np

from clearwood.growing.criteria.protocol import LeftStats, NodeStats
from clearwood.growing.criteria.squared_error import centre
from clearwood.growing.split.sorting import Sorter, argsort_keys, index_of
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel, kernel_methods
from clearwood.runtime.instructions import larger, leading_zeros, smaller, trailing_zeros

RANKED = np.dtype([("target", np.float64), ("weight", np.float64)], align=True)

MARKER = np.dtype(
    [
        ("rank", np.int64),
        ("weight", np.float64),  # of the whole side
        ("sum", np.float64),
        ("weight_below", np.float64),  # of the members ranked below the marker
        ("sum_below", np.float64),
    ],
    align=True,
)

# NODE keeps the right side's starting marker from one feature's search to the next.
LEFT, RIGHT, NODE = 0, 1, 2


@kernel
def next_member(bits: Array, start: int, count: int) -> int:
    """Find the lowest member from `start` on, or `count` if there is none."""
    word = start >> 6
    members = bits[at(word)] & (-1 << (start & 63))
    while not members and word < count >> 6:
        word += 1
        members = bits[at(word)]
    return smaller(64 * word + trailing_zeros(members), count)


@kernel
def previous_member(bits: Array, stop: int) -> int:
    """Find the highest member below `stop`, or -1 if there is none."""
    word = stop >> 6
    members = bits[at(word)] & ~(-1 << (stop & 63))
    while not members and word > 0:
        word -= 1
        members = bits[at(word)]
    return 64 * word + 63 - leading_zeros(members)


@kernel
def move_to_median(marker: Any, bits: Array, ranked: Array, count: int) -> float:
    """Move a marker to its side's median, and return the side's absolute error."""
    rank, weight, total = marker.rank, marker.weight_below, marker.sum_below
    while 2 * weight >= marker.weight:
        member = previous_member(bits, rank)
        if member < 0:
            break
        rank = member
        weight -= ranked[at(rank)].weight
        total -= ranked[at(rank)].weight * ranked[at(rank)].target
    median = 0.0
    rank = next_member(bits, rank, count)
    while rank < count:
        median = ranked[at(rank)].target
        if 2 * (weight + ranked[at(rank)].weight) >= marker.weight:
            break
        weight += ranked[at(rank)].weight
        total += ranked[at(rank)].weight * median
        rank = next_member(bits, rank + 1, count)
    marker.rank, marker.weight_below, marker.sum_below = rank, weight, total
    return marker.sum - 2 * total - median * (marker.weight - 2 * weight)


@kernel
def add_member(marker: Any, rank: int, weight: float, amount: float) -> None:
    """Add a member to a side's sums; negative numbers take it out."""
    below = np.float64(rank < marker.rank)
    marker.weight += weight
    marker.sum += amount
    marker.weight_below += below * weight
    marker.sum_below += below * amount


@kernel
def reset(marker: Any) -> None:
    marker.rank = 0
    marker.weight = marker.sum = marker.weight_below = marker.sum_below = 0.0


@kernel_methods
class AbsoluteError(NamedTuple):
    """Every array's first axis is the output, except the last five."""

    targets: Array
    target_ranks: Array
    """Of each sample among all samples, as keys for sorting."""
    ranks: Array
    """Of each position in the node."""
    ranked: Array
    """The node's samples by rank, their targets measured from the middle one."""
    bits: Array
    markers: Array
    keys: Array
    items: Array
    sorter: Sorter
    bin_heads: Array
    """One more than the last position added to each bin."""
    bin_links: Array
    """The same for the position added before each position."""

    def prepare(self, rows: Array, weights: Array, row_stats: Array) -> NodeStats:
        count = len(rows)
        node = centre(self.targets[0], rows, weights, row_stats)
        impurity = origin = 0.0
        for output in range(len(self.targets)):
            origin = self.rank_rows(output, rows, weights)
            self.fill_right(output, count)
            marker = self.markers[output, NODE]
            impurity += move_to_median(marker, self.bits[output, RIGHT], self.ranked[output], count)
        return NodeStats(count, node.weight, larger(impurity, 0.0), origin, node.reach, 0, impurity)

    def rank_rows(self, output: int, rows: Array, weights: Array) -> float:
        """Rank the node's samples by one output, and return the middle one's target."""
        lowest, highest = len(weights), 0
        for position in range(len(rows)):
            key = self.keys[position] = self.target_ranks[output, rows[position]]
            lowest, highest = smaller(lowest, key), larger(highest, key)
        argsort_keys(self.keys, len(rows), lowest, highest, self.sorter, self.items)
        origin = self.targets[output, rows[index_of(self.items[len(rows) // 2])]]
        marker = self.markers[output, NODE]
        reset(marker)
        for rank in range(len(rows)):
            position = index_of(self.items[rank])
            self.ranks[output, position] = rank
            row = self.ranked[output, rank]
            row.target = self.targets[output, rows[position]] - origin
            row.weight = weights[rows[position]]
            add_member(marker, rank, row.weight, row.weight * row.target)
        return origin

    def fill_right(self, output: int, count: int) -> None:
        for word in range((count >> 6) + 1):
            self.bits[output, LEFT, word] = 0
            self.bits[output, RIGHT, word] = -1

    def begin(self, node: NodeStats) -> Any:
        for output in range(len(self.targets)):
            self.fill_right(output, node.rows)
            reset(self.markers[output, LEFT])
            self.markers[output, RIGHT] = self.markers[output, NODE]
        return 0

    def change_sides(self, position: int, sign: float) -> None:
        for output in range(len(self.targets)):
            rank = signed(self.ranks[output, at(position)])
            row = self.ranked[output, at(rank)]
            weight = sign * row.weight
            add_member(self.markers[output, LEFT], rank, weight, weight * row.target)
            add_member(self.markers[output, RIGHT], rank, -weight, -weight * row.target)
            self.bits[output, LEFT, at(rank >> 6)] ^= 1 << (rank & 63)
            self.bits[output, RIGHT, at(rank >> 6)] ^= 1 << (rank & 63)

    def move_row(self, state: Any, position: int, node: NodeStats) -> Any:
        self.change_sides(position, 1.0)
        return state

    def move_bin(self, state: Any, number: int, sign: float, node: NodeStats) -> Any:
        link = self.bin_heads[number]
        while link:
            self.change_sides(link - 1, sign)
            link = self.bin_links[link - 1]
        return state

    def gain_of(self, state: Any, left: LeftStats, node: NodeStats) -> float:
        gain = node.score
        for output in range(len(self.targets)):
            for side in range(2):
                marker = self.markers[output, side]
                gain -= move_to_median(
                    marker, self.bits[output, side], self.ranked[output], node.rows
                )
        return gain

    def median(self, side: int, node: NodeStats) -> float:
        """Read the median at a marker. Where it falls between two samples, take their mean."""
        marker = self.markers[0, side]
        lower = upper = smaller(marker.rank, node.rows - 1)
        if 2 * (marker.weight_below + self.ranked[0, lower].weight) == marker.weight:
            upper = smaller(next_member(self.bits[0, side], lower + 1, node.rows), node.rows - 1)
        return node.mean + (self.ranked[0, lower].target + self.ranked[0, upper].target) / 2

    def predictions(self, state: Any, left: LeftStats, node: NodeStats) -> tuple[float, float]:
        return self.median(LEFT, node), self.median(RIGHT, node)

    def add_to_bin(self, number: int, position: int, node: NodeStats) -> None:
        self.bin_links[position] = self.bin_heads[number]
        self.bin_heads[number] = position + 1

    def clear_bin(self, number: int, node: NodeStats) -> None:
        self.bin_heads[number] = 0

    def is_scalar(self, node: NodeStats) -> bool:
        return False

    def sums_are_weights(self, node: NodeStats) -> bool:
        return False

    def is_quadratic(self) -> bool:
        return False

    def displacement(self, gain: float, left: LeftStats, node: NodeStats) -> float:
        return abs(left.deviation)

    def orderings(self, node: NodeStats) -> int:
        return 1

    def ordering_is_exact(self, node: NodeStats) -> bool:
        return False

    def ordering_target(self, ordering: int, node: NodeStats) -> int:
        return 0

    def ordering_sum(self, bins: Array, number: int, k: int, node: NodeStats) -> float:
        """Order levels by the mean of the first output."""
        return bins[number].deviation
