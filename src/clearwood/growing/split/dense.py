"""Splitters for a dense table."""

from typing import NamedTuple

from clearwood.data.encoding.codes import MISSING, DenseCodes
from clearwood.growing.criteria.protocol import Criterion
from clearwood.growing.sample import Node, Sample
from clearwood.growing.split.categorical import best_levels
from clearwood.growing.split.context import Search, Split, SplitParams, Workspace, better_of
from clearwood.growing.split.histogram import fill_cells, fill_tallies
from clearwood.growing.split.numeric import best_threshold
from clearwood.growing.split.random_threshold import Values, random_side
from clearwood.growing.split.splitter import Splitter
from clearwood.growing.split.sweep import split_by_keys
from clearwood.runtime.compiling import kernel_methods


class Dense(NamedTuple):
    table: DenseCodes
    values: Values


@kernel_methods
class BestNumbersSplitter(Dense, Splitter):
    """For a table with no categories, whose users need not wait for that code to compile."""

    def improve(
        self,
        best: Split,
        criterion: Criterion,
        sample: Sample,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.column, sample, node, work)
        if lowest == highest:
            return best, False
        missing = self.table.columns[search.column].has_missing and lowest == MISSING
        return best_threshold(criterion, work, lowest, highest, missing, search, best), True


@kernel_methods
class BestSplitter(Dense, Splitter):
    def improve(
        self,
        best: Split,
        criterion: Criterion,
        sample: Sample,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.column, sample, node, work)
        if lowest == highest:
            return best, False
        column = self.table.columns[search.column]
        if column.is_category:
            fill_tallies(work, search.node, lowest, 0)
            fill_cells(criterion, work, search.node, lowest, 0)
            levels = column.codes - 1
            return best_levels(
                criterion, work, lowest, highest, levels, split_params, search, best
            ), True
        missing = column.has_missing and lowest == MISSING
        return best_threshold(criterion, work, lowest, highest, missing, search, best), True


@kernel_methods
class RandomSplitter(Dense, Splitter):
    def improve(
        self,
        best: Split,
        criterion: Criterion,
        sample: Sample,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.column, sample, node, work)
        if lowest == highest:
            return best, False
        column = self.table.columns[search.column]
        first, cut = random_side(self.values, column, work, lowest, highest, search)
        rival = split_by_keys(criterion, work, first, cut, search)
        return better_of(best, rival, search), True
