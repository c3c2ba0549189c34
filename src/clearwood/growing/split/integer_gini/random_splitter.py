"""Extremely randomised splits, where rows can be counted."""

from typing import Any, NamedTuple

from clearwood.data.encoding.codes import DenseCodes
from clearwood.growing.criteria.classes import Gini
from clearwood.growing.criteria.protocol import Totals
from clearwood.growing.partition import partition
from clearwood.growing.sample import Node, Sample
from clearwood.growing.split.context import (
    NO_SPLIT,
    Search,
    Split,
    SplitParams,
    Workspace,
    better_of,
)
from clearwood.growing.split.integer_gini.class_histogram import (
    VoteTable,
    classes_in,
    count_votes,
    gini_gain,
    sum_classes,
)
from clearwood.growing.split.random_threshold import Values, random_side
from clearwood.growing.split.splitter import Splitter
from clearwood.growing.split.sweep import Cut, has_enough
from clearwood.runtime.arrays import at, signed
from clearwood.runtime.compiling import kernel, kernel_methods
from clearwood.runtime.simd import BLOCK, block_of, lane_sum, load_block, lower, store, where


@kernel
def count_side(
    table: VoteTable, gini: Gini, work: Workspace, first: int, cut: Cut, search: Search
) -> Split:
    """Measure the one split that sends the keys from `first` to the cut left."""
    node, counted = search.node, block_of(0)
    for start in range(0, node.rows, BLOCK):
        keys = load_block(work.keys, start)
        votes = where((first <= keys) & (keys <= cut.key), load_block(table.votes, start), 0)
        store(work.picked, start, votes)
        counted += lower(votes, 1)
    sum_classes(table, work.picked, node.rows, gini.classes[: classes_in(node)], gini.left_sums)
    weight = left_squares = right_squares = 0.0
    for slot in range(classes_in(node)):
        left, right = gini.left_sums[slot], gini.node_sums[slot] - gini.left_sums[slot]
        weight += left
        left_squares, right_squares = left_squares + left * left, right_squares + right * right
    rows = signed(lane_sum(counted))
    if not has_enough(rows, weight, search):
        return NO_SPLIT
    gain = gini_gain(weight, left_squares, right_squares, node)
    return Split(gain, gain, search.column, cut.key, 0, cut.missing_left, weight, 0.0)


class RandomCounting(NamedTuple):
    table: DenseCodes
    votes: VoteTable
    values: Values


@kernel_methods
class RandomCountingSplitter(RandomCounting, Splitter):
    def take_up(self, criterion: Any, sample: Sample, node: Node, work: Workspace) -> Totals:
        return count_votes(self.votes, criterion, sample.ballots[at(node.start) : at(node.end)])

    def follow(self, sample: Sample, node: Node, cut: int, work: Workspace) -> None:
        partition(sample.ballots[at(node.start) : at(node.end)], work.keys, cut, work.picked)

    def improve(
        self,
        best: Split,
        criterion: Any,
        sample: Sample,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.column, sample, node, work)
        if lowest == highest:
            return best, False
        column = self.table.columns[at(search.column)]
        first, cut = random_side(self.values, column, work, lowest, highest, search)
        rival = count_side(self.votes, criterion, work, first, cut, search)
        return better_of(best, rival, search), True
