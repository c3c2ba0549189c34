"""The extra-trees splitter for Gini impurity with integer weights."""

from typing import NamedTuple

from clearwood.data.encoding.codes import DenseCodes
from clearwood.growing.criteria.gini_entropy import Gini
from clearwood.growing.split.context import (
    NO_SPLIT,
    NodeContext,
    Search,
    Split,
    Workspace,
    better_of,
)
from clearwood.growing.split.integer_gini.class_histogram import (
    ClassHistogram,
    classes_in,
    gini_gain,
    sum_classes,
)
from clearwood.growing.split.integer_gini.splitter import PackedLabelSplitter
from clearwood.growing.split.random_threshold import CodeValues, draw_random_split
from clearwood.growing.split.splitter import Span
from clearwood.growing.split.sweep import Cut, meets_leaf_limits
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
class RandomIntegerGiniSplitter(RandomIntegerGiniArrays, PackedLabelSplitter):
    def best_split_of_keys(
        self, best: Split, context: NodeContext, search: Search, span: Span
    ) -> Split:
        feature, work = self.table.columns[at(search.feature)], context.work
        first, cut = draw_random_split(self.values, feature, work, span[0], span[1], search)
        candidate = count_side(self.histogram, context.criterion, work, first, cut, search)
        return better_of(best, candidate, search)
