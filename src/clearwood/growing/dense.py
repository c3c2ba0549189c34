"""Splitters for a dense table."""

from typing import Any, NamedTuple

from clearwood.growing.categories import best_levels
from clearwood.growing.criteria.protocol import Criterion
from clearwood.growing.numeric import best_threshold
from clearwood.growing.random_cuts import random_levels, random_threshold
from clearwood.growing.sample import Node, Sample
from clearwood.growing.search import Rules, Search, Split, Workspace, better_of
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel, kernel_methods
from clearwood.runtime.instructions import larger, smaller
from clearwood.schema.codes import MISSING, DenseCodes


@kernel
def gather_from(codes: Array, start: int, step: int, rows: Array, keys: Array) -> tuple[int, int]:
    lowest, highest = 1 << 32, 0
    for position in range(len(rows)):
        key = keys[position] = codes[at(start + step * rows[position])]
        lowest, highest = smaller(lowest, key), larger(highest, key)
    return lowest, highest


@kernel
def gather_codes(table: DenseCodes, column: Any, rows: Array, keys: Array) -> tuple[int, int]:
    """Copy some rows' codes in one column to `keys`, and return the lowest and highest."""
    if len(rows) <= table.most_rows_by_row:
        start, step = column.row_start, column.row_step
    else:
        start, step = column.start, 1
    if column.width == 1:
        return gather_from(table.narrow, start, step, rows, keys)
    if column.width == 2:
        return gather_from(table.medium, start, step, rows, keys)
    return gather_from(table.wide, start, step, rows, keys)


class DenseSplitter(NamedTuple):
    table: DenseCodes
    values: Array

    def gather(self, column: int, sample: Sample, node: Node, work: Workspace) -> tuple[int, int]:
        rows = sample.rows[node.start : node.end]
        return gather_codes(self.table, self.table.columns[column], rows, work.keys)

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
