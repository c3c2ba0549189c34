"""Splitters for dense X."""

from typing import NamedTuple

from clearwood.data.encoding.codes import DenseCodes
from clearwood.growing.split.categorical import best_category_split
from clearwood.growing.split.context import (
    NodeContext,
    Search,
    Split,
    better_of,
)
from clearwood.growing.split.histogram import fill_bin_stats, fill_target_sums
from clearwood.growing.split.numeric import search_keys
from clearwood.growing.split.pairwise import MAX_PAIRED_ROWS, best_by_pairs
from clearwood.growing.split.random_threshold import CodeValues, draw_random_split
from clearwood.growing.split.splitter import Span, Splitter, best_threshold, has_missing
from clearwood.growing.split.sweep import Cut, is_restricted, split_by_keys
from clearwood.runtime.compiling import kernel, kernel_methods


class DenseArrays(NamedTuple):
    table: DenseCodes
    values: CodeValues


class NumericSearch(Splitter):
    """For X without categorical features, so that their code need not be compiled."""

    def best_split_of_keys(
        self, best: Split, context: NodeContext, search: Search, span: Span
    ) -> Split:
        return best_numeric_split(self, best, context, search, span)

    def best_cut(self, context: NodeContext, search: Search, span: Span, min_gain: float) -> Split:
        return search_keys(context.criterion, context.work, span, search, min_gain)


class MixedSearch(NumericSearch):
    """For X with categorical features."""

    def best_split_of_keys(
        self, best: Split, context: NodeContext, search: Search, span: Span
    ) -> Split:
        if not self.table.columns[search.feature].is_category:
            return best_numeric_split(self, best, context, search, span)
        fill_bin_stats(context.work, search.node, span[0], 0)
        fill_target_sums(context.criterion, context.work, search.node, span[0], 0)
        return best_category_split(self, best, context, search, span)


@kernel
def best_numeric_split(
    splitter: Splitter, best: Split, context: NodeContext, search: Search, span: Span
) -> Split:
    criterion, work, (lowest, highest) = context.criterion, context.work, span
    if not has_missing(splitter, search, span) and not is_restricted(search):
        if search.node.rows <= MAX_PAIRED_ROWS and criterion.is_scalar(search.node):
            return best_by_pairs(work, highest, search, best)
        if highest == lowest + 1:
            candidate = split_by_keys(criterion, work, lowest, Cut(lowest, False), search)
            return better_of(best, candidate, search)
    return best_threshold(splitter, best, context, search, span)


@kernel_methods
class BestNumericSplitter(DenseArrays, NumericSearch):
    pass


@kernel_methods
class BestSplitter(DenseArrays, MixedSearch):
    pass


@kernel_methods
class RandomSplitter(DenseArrays, Splitter):
    def best_split_of_keys(
        self, best: Split, context: NodeContext, search: Search, span: Span
    ) -> Split:
        feature, work = self.table.columns[search.feature], context.work
        first, cut = draw_random_split(self.values, feature, work, span[0], span[1], search)
        return better_of(best, split_by_keys(context.criterion, work, first, cut, search), search)
