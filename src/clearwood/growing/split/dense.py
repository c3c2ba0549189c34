"""Splitters for dense X."""

from typing import NamedTuple

from clearwood.data.encoding.codes import MISSING, DenseCodes
from clearwood.growing.criteria.protocol import Criterion
from clearwood.growing.split.categorical import best_levels
from clearwood.growing.split.context import Search, Split, SplitParams, Workspace, better_of
from clearwood.growing.split.histogram import fill_bin_stats, fill_class_histogram
from clearwood.growing.split.numeric import best_threshold
from clearwood.growing.split.random_threshold import CodeValues, random_side
from clearwood.growing.split.splitter import Splitter
from clearwood.growing.split.sweep import split_by_keys
from clearwood.growing.tree_state import Node, TreeState
from clearwood.runtime.compiling import kernel_methods


class DenseArrays(NamedTuple):
    table: DenseCodes
    values: CodeValues


@kernel_methods
class BestNumericSplitter(DenseArrays, Splitter):
    """For X without categorical features, so that their code need not be compiled."""

    def find_best_split(
        self,
        best: Split,
        criterion: Criterion,
        tree_state: TreeState,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.feature, tree_state, node, work)
        if lowest == highest:
            return best, False
        missing = self.table.columns[search.feature].has_missing and lowest == MISSING
        return best_threshold(criterion, work, lowest, highest, missing, search, best), True


@kernel_methods
class BestSplitter(DenseArrays, Splitter):
    def find_best_split(
        self,
        best: Split,
        criterion: Criterion,
        tree_state: TreeState,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.feature, tree_state, node, work)
        if lowest == highest:
            return best, False
        feature = self.table.columns[search.feature]
        if feature.is_category:
            fill_bin_stats(work, search.node, lowest, 0)
            fill_class_histogram(criterion, work, search.node, lowest, 0)
            levels = feature.codes - 1
            return best_levels(
                criterion, work, lowest, highest, levels, split_params, search, best
            ), True
        missing = feature.has_missing and lowest == MISSING
        return best_threshold(criterion, work, lowest, highest, missing, search, best), True


@kernel_methods
class RandomSplitter(DenseArrays, Splitter):
    def find_best_split(
        self,
        best: Split,
        criterion: Criterion,
        tree_state: TreeState,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.feature, tree_state, node, work)
        if lowest == highest:
            return best, False
        feature = self.table.columns[search.feature]
        first, cut = random_side(self.values, feature, work, lowest, highest, search)
        candidate = split_by_keys(criterion, work, first, cut, search)
        return better_of(best, candidate, search), True
