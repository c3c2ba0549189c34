"""The extra-trees splitter for Gini impurity with integer weights."""

from typing import Any, NamedTuple

from clearwood.data.encoding.codes import DenseCodes
from clearwood.growing.criteria.classes import Gini
from clearwood.growing.criteria.protocol import NodeStats
from clearwood.growing.partition import partition
from clearwood.growing.split.context import (
    NO_SPLIT,
    Search,
    Split,
    SplitParams,
    Workspace,
    better_of,
)
from clearwood.growing.split.integer_gini.class_histogram import (
    ClassHistogram,
    classes_in,
    count_classes_in_node,
    gini_gain,
    sum_classes,
)
from clearwood.growing.split.random_threshold import CodeValues, random_side
from clearwood.growing.split.splitter import Splitter
from clearwood.growing.split.sweep import Cut, meets_leaf_limits
from clearwood.growing.tree_state import Node, TreeState
from clearwood.runtime.arrays import at, signed
from clearwood.runtime.compiling import kernel, kernel_methods
from clearwood.runtime.simd import (
    BLOCK,
    broadcast_block,
    load_block,
    lower,
    reduce_sum,
    store,
    where,
)


@kernel
def count_side(
    histogram: ClassHistogram, gini: Gini, work: Workspace, first: int, cut: Cut, search: Search
) -> Split:
    """Evaluate the split that sends the keys from `first` to the cut left."""
    node, counted = search.node, broadcast_block(0)
    for start in range(0, node.rows, BLOCK):
        keys = load_block(work.keys, start)
        counts = where((first <= keys) & (keys <= cut.key), load_block(histogram.counts, start), 0)
        store(work.picked, start, counts)
        counted += lower(counts, 1)
    sum_classes(histogram, work.picked, node.rows, gini.classes[: classes_in(node)], gini.left_sums)
    weight = left_squares = right_squares = 0.0
    for k in range(classes_in(node)):
        left, right = gini.left_sums[k], gini.node_sums[k] - gini.left_sums[k]
        weight += left
        left_squares, right_squares = left_squares + left * left, right_squares + right * right
    rows = signed(reduce_sum(counted))
    if not meets_leaf_limits(rows, weight, search):
        return NO_SPLIT
    gain = gini_gain(weight, left_squares, right_squares, node)
    return Split(gain, gain, search.feature, cut.key, 0, cut.missing_left, weight, 0.0)


class RandomIntegerGiniArrays(NamedTuple):
    table: DenseCodes
    histogram: ClassHistogram
    values: CodeValues


@kernel_methods
class RandomIntegerGiniSplitter(RandomIntegerGiniArrays, Splitter):
    def init_node(
        self, criterion: Any, tree_state: TreeState, node: Node, work: Workspace
    ) -> NodeStats:
        return count_classes_in_node(
            self.histogram, criterion, tree_state.packed_labels[at(node.start) : at(node.end)]
        )

    def after_partition(self, tree_state: TreeState, node: Node, cut: int, work: Workspace) -> None:
        partition(
            tree_state.packed_labels[at(node.start) : at(node.end)], work.keys, cut, work.picked
        )

    def find_best_split(
        self,
        best: Split,
        criterion: Any,
        tree_state: TreeState,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.feature, tree_state, node, work)
        if lowest == highest:
            return best, False
        feature = self.table.columns[at(search.feature)]
        first, cut = random_side(self.values, feature, work, lowest, highest, search)
        candidate = count_side(self.histogram, criterion, work, first, cut, search)
        return better_of(best, candidate, search), True
