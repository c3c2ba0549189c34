"""The best splitters for dense X, Gini impurity and integer weights."""

from typing import TYPE_CHECKING, NamedTuple

from clearwood.data.encoding.codes import MISSING, DenseCodes
from clearwood.growing.criteria.protocol import NodeStats
from clearwood.growing.partition import partition
from clearwood.growing.split.categorical import best_category_split
from clearwood.growing.split.context import (
    NodeContext,
    Search,
    Split,
    better_of,
)
from clearwood.growing.split.integer_gini.bin_sweep import Bins, count_on_left
from clearwood.growing.split.integer_gini.categorical import levels_from_bins, levels_from_rows
from clearwood.growing.split.integer_gini.class_histogram import (
    N_REPLICAS,
    REPLICA_STRIDE,
    ClassHistogram,
    classes_in,
    count_classes_in_node,
)
from clearwood.growing.split.integer_gini.numeric import in_blocks, search_counts
from clearwood.growing.split.integer_gini.small_nodes import (
    MAX_ROWS,
    SmallNodeBatch,
    gather_lanes,
    search_small_node,
    small_node_split,
)
from clearwood.growing.split.splitter import Span, Splitter, best_threshold, gather_and_search
from clearwood.growing.tree_state import samples_of
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel_methods
from clearwood.runtime.instructions import smaller
from clearwood.runtime.simd import BLOCK

# A small node searches this many more features than it needs, as some will be constant.
SPARE_LANES = 2


class IntegerGiniArrays(NamedTuple):
    table: DenseCodes
    histogram: ClassHistogram
    small_node: SmallNodeBatch


class PackedLabelSplitter(Splitter):
    """Counts classes from packed labels, and keeps those in the order of the samples."""

    if TYPE_CHECKING:

        @property
        def histogram(self) -> ClassHistogram: ...

    def init_node(self, context: NodeContext) -> NodeStats:
        labels = context.tree_state.packed_labels[samples_of(context.node)]
        return count_classes_in_node(self.histogram, context.criterion, labels)

    def after_partition(self, context: NodeContext, left_rows: int, cut: int) -> None:
        labels = context.tree_state.packed_labels[samples_of(context.node)]
        partition(labels, context.work.keys, cut, context.work.picked)


@kernel_methods
class IntegerGiniSplitter(IntegerGiniArrays, PackedLabelSplitter):
    """For X without categorical features, so that their code need not be compiled."""

    def init_node(self, context: NodeContext) -> NodeStats:
        self.small_node.progress[1] = 0
        labels = context.tree_state.packed_labels[samples_of(context.node)]
        return count_classes_in_node(self.histogram, context.criterion, labels)

    def prefetch_features(
        self, coming: Array, wanted: int, context: NodeContext, search: Search
    ) -> None:
        """In a small node, search the upcoming features at once, unless this one is done."""
        small_node = self.small_node
        small_node.progress[0] += 1
        if search.node.rows <= MAX_ROWS and small_node.progress[0] >= small_node.progress[1]:
            count = smaller(smaller(wanted + SPARE_LANES, len(coming)), BLOCK)
            rows = context.tree_state.rows[samples_of(context.node)]
            gather_lanes(small_node, self.table, coming[: at(count)], rows)
            search_small_node(small_node, self.histogram, context.criterion, search)
            small_node.progress[0], small_node.progress[1] = 0, count

    def find_best_split(
        self, best: Split, context: NodeContext, search: Search
    ) -> tuple[Split, bool]:
        if search.node.rows <= MAX_ROWS:
            # That search covers all but categorical features and missing values.
            feature = self.table.columns[at(search.feature)]
            candidate, lowest, highest = small_node_split(self.small_node, search)
            if not (feature.is_category | (feature.has_missing & (lowest == MISSING))):
                return better_of(best, candidate, search), lowest < highest
            if lowest == highest:
                return best, False
        return gather_and_search(self, best, context, search)

    def best_split_of_keys(
        self, best: Split, context: NodeContext, search: Search, span: Span
    ) -> Split:
        return best_threshold(self, best, context, search, span)

    def best_cut(self, context: NodeContext, search: Search, span: Span, min_gain: float) -> Split:
        gini, work = context.criterion, context.work
        labels = context.tree_state.packed_labels[samples_of(context.node)]
        return search_counts(self.histogram, gini, labels, work, span, search, min_gain)


@kernel_methods
class IntegerGiniCategorySplitter(IntegerGiniSplitter):
    def best_split_of_keys(
        self, best: Split, context: NodeContext, search: Search, span: Span
    ) -> Split:
        if not self.table.columns[at(search.feature)].is_category:
            return best_threshold(self, best, context, search, span)
        gini, work, histogram = context.criterion, context.work, self.histogram
        node_stats, lowest, count = search.node, span[0], span[1] - span[0] + 1
        if not node_stats.cells:
            gini.measure_distances(node_stats, 2, histogram.distances)
        if count < REPLICA_STRIDE and count * classes_in(node_stats) <= node_stats.rows:
            bins = Bins(lowest, 0, in_blocks(count), N_REPLICAS)
            count_on_left(histogram, gini, work, bins, search)
            levels_from_bins(histogram, gini, work, count, search)
        else:
            labels = context.tree_state.packed_labels[samples_of(context.node)]
            levels_from_rows(histogram, gini, work, labels, lowest, node_stats)
        return best_category_split(self, best, context, search, span)
