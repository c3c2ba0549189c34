"""The best splitters for dense X, Gini impurity and integer weights."""

from typing import Any, NamedTuple

from clearwood.data.encoding.codes import MISSING, DenseCodes
from clearwood.growing.criteria.protocol import NodeStats
from clearwood.growing.partition import partition
from clearwood.growing.split.categorical import best_levels
from clearwood.growing.split.context import (
    Search,
    Split,
    SplitParams,
    Workspace,
    better_of,
    min_gain_to_beat,
    with_missing,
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
from clearwood.growing.split.integer_gini.numeric import best_cut, in_blocks
from clearwood.growing.split.integer_gini.small_nodes import (
    MAX_ROWS,
    SmallNodeBatch,
    gather_lanes,
    search_small_node,
    small_node_split,
)
from clearwood.growing.split.keys import lowest_present, move_missing
from clearwood.growing.split.splitter import Splitter
from clearwood.growing.tree_state import Node, TreeState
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


@kernel_methods
class IntegerGiniSplitter(IntegerGiniArrays, Splitter):
    """For X without categorical features, so that their code need not be compiled."""

    def init_node(
        self, criterion: Any, tree_state: TreeState, node: Node, work: Workspace
    ) -> NodeStats:
        self.small_node.progress[1] = 0
        return count_classes_in_node(
            self.histogram, criterion, tree_state.packed_labels[at(node.start) : at(node.end)]
        )

    def after_partition(self, tree_state: TreeState, node: Node, cut: int, work: Workspace) -> None:
        partition(
            tree_state.packed_labels[at(node.start) : at(node.end)], work.keys, cut, work.picked
        )

    def prefetch_features(
        self,
        coming: Array,
        wanted: int,
        criterion: Any,
        tree_state: TreeState,
        node: Node,
        search: Search,
    ) -> None:
        """In a small node, search the upcoming features at once, unless this one is done."""
        small_node = self.small_node
        small_node.progress[0] += 1
        if search.node.rows <= MAX_ROWS and small_node.progress[0] >= small_node.progress[1]:
            count = smaller(smaller(wanted + SPARE_LANES, len(coming)), BLOCK)
            rows = tree_state.rows[at(node.start) : at(node.end)]
            gather_lanes(small_node, self.table, coming[: at(count)], rows)
            search_small_node(small_node, self.histogram, criterion, search)
            small_node.progress[0], small_node.progress[1] = 0, count

    def find_best_category_split(
        self,
        best: Split,
        criterion: Any,
        tree_state: TreeState,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        return best, False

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
        histogram, feature, n_rows = (
            self.histogram,
            self.table.columns[at(search.feature)],
            search.node.rows,
        )
        if n_rows <= MAX_ROWS:
            # That search covers all but categorical features and missing values.
            candidate, lowest, highest = small_node_split(self.small_node, search)
            if not (feature.is_category | (feature.has_missing & (lowest == MISSING))):
                return better_of(best, candidate, search), lowest < highest
            if lowest == highest:
                return best, False
        if feature.is_category:
            return self.find_best_category_split(
                best, criterion, tree_state, node, split_params, search, work
            )
        lowest, highest = self.gather(search.feature, tree_state, node, work)
        if lowest == highest:
            return best, False
        missing = feature.has_missing and lowest == MISSING
        if missing:
            lowest = lowest_present(work.keys, n_rows, highest)
        for attempt in range(1 + missing):
            span = lowest, highest
            if missing:
                span = move_missing(work.keys, n_rows, lowest, highest, attempt)
            packed_labels, min_gain = (
                tree_state.packed_labels[at(node.start) : at(node.end)],
                min_gain_to_beat(best, search),
            )
            candidate = best_cut(histogram, criterion, packed_labels, work, span, search, min_gain)
            if candidate.cut >= lowest:
                best = better_of(best, with_missing(candidate, attempt > 0), search)
        return best, True


@kernel_methods
class IntegerGiniCategorySplitter(IntegerGiniSplitter):
    def find_best_category_split(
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
        node_stats, histogram, count = search.node, self.histogram, highest - lowest + 1
        if not node_stats.cells:
            criterion.measure_distances(node_stats, 2, histogram.distances)
        if count < REPLICA_STRIDE and count * classes_in(node_stats) <= node_stats.rows:
            bins = Bins(lowest, 0, in_blocks(count), N_REPLICAS)
            count_on_left(histogram, criterion, work, bins, search)
            levels_from_bins(histogram, criterion, work, count, search)
        else:
            packed_labels = tree_state.packed_labels[at(node.start) : at(node.end)]
            levels_from_rows(histogram, criterion, work, packed_labels, lowest, node_stats)
        levels = self.table.columns[at(search.feature)].codes - 1
        return best_levels(
            criterion, work, lowest, highest, levels, split_params, search, best
        ), True
