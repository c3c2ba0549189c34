"""Splitters for a dense table."""

from typing import NamedTuple

from clearwood.growing.categories import best_levels
from clearwood.growing.criteria.protocol import Criterion
from clearwood.growing.keys import gather_codes
from clearwood.growing.numeric import best_threshold
from clearwood.growing.random_cuts import random_levels, random_threshold
from clearwood.growing.sample import Node, Sample
from clearwood.growing.search import Rules, Search, Split, Workspace, better_of
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel_methods
from clearwood.schema.codes import MISSING, DenseCodes


class DenseSplitter(NamedTuple):
    table: DenseCodes
    values: Array

    def gather(self, column: int, sample: Sample, node: Node, work: Workspace) -> tuple[int, int]:
        rows = sample.rows[node.start : node.end]
        return gather_codes(self.table, self.table.columns[column], rows, work.keys)

    def expect(self, following: int, later: int) -> None:
        return

    def note_places(self, sample: Sample, node: Node) -> None:
        return


@kernel_methods
class BestNumbersSplitter(DenseSplitter):
    """For a table with no categories, whose users need not wait for that code to compile."""

    def improve(
        self,
        best: Split,
        criterion: Criterion,
        sample: Sample,
        node: Node,
        rules: Rules,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.column, sample, node, work)
        if lowest == highest:
            return best, False
        missing = self.table.columns[search.column].has_missing and lowest == MISSING
        return best_threshold(criterion, work, lowest, highest, missing, search, best), True


@kernel_methods
class BestSplitter(DenseSplitter):
    def improve(
        self,
        best: Split,
        criterion: Criterion,
        sample: Sample,
        node: Node,
        rules: Rules,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.column, sample, node, work)
        if lowest == highest:
            return best, False
        column = self.table.columns[search.column]
        if column.is_category:
            levels = column.codes - 1
            return best_levels(criterion, work, lowest, highest, levels, rules, search, best), True
        missing = column.has_missing and lowest == MISSING
        return best_threshold(criterion, work, lowest, highest, missing, search, best), True


@kernel_methods
class RandomSplitter(DenseSplitter):
    def improve(
        self,
        best: Split,
        criterion: Criterion,
        sample: Sample,
        node: Node,
        rules: Rules,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        lowest, highest = self.gather(search.column, sample, node, work)
        if lowest == highest:
            return best, False
        column = self.table.columns[search.column]
        if column.is_category:
            rival = random_levels(criterion, work, search)
        else:
            rival = random_threshold(criterion, work, self.values, column, lowest, highest, search)
        return better_of(best, rival, search), True
