"""The splitters for a dense table whose rows can be counted."""

from typing import Any, NamedTuple

from clearwood.data.encoding.codes import MISSING, DenseCodes
from clearwood.growing.criteria.protocol import Totals
from clearwood.growing.partition import partition
from clearwood.growing.sample import Node, Sample
from clearwood.growing.split.categorical import best_levels
from clearwood.growing.split.context import (
    Search,
    Split,
    SplitParams,
    Workspace,
    bar_to_beat,
    better_of,
    with_missing,
)
from clearwood.growing.split.integer_gini.bin_sweep import Bins, count_on_left
from clearwood.growing.split.integer_gini.categorical import levels_from_bins, levels_from_rows
from clearwood.growing.split.integer_gini.class_histogram import (
    COPIES,
    COPY_STEP,
    VoteTable,
    classes_in,
    count_votes,
)
from clearwood.growing.split.integer_gini.numeric import best_cut, in_blocks
from clearwood.growing.split.integer_gini.small_nodes import (
    MAX_ROWS,
    Survey,
    gather_lanes,
    surveyed_split,
    take_survey,
)
from clearwood.growing.split.keys import lowest_present, move_missing
from clearwood.growing.split.splitter import Splitter
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel_methods
from clearwood.runtime.instructions import smaller
from clearwood.runtime.simd import BLOCK

# A survey takes this many more columns than are wanted, as some will prove constant.
SPARE_LANES = 2


class Counting(NamedTuple):
    table: DenseCodes
    votes: VoteTable
    survey: Survey


@kernel_methods
class CountingSplitter(Counting, Splitter):
    """For a table with no categories, whose users need not wait for that code to compile."""

    def take_up(self, criterion: Any, sample: Sample, node: Node, work: Workspace) -> Totals:
        self.survey.lanes[1] = 0
        return count_votes(self.votes, criterion, sample.ballots[at(node.start) : at(node.end)])

    def follow(self, sample: Sample, node: Node, cut: int, work: Workspace) -> None:
        partition(sample.ballots[at(node.start) : at(node.end)], work.keys, cut, work.picked)

    def expect(
        self, coming: Array, wanted: int, criterion: Any, sample: Sample, node: Node, search: Search
    ) -> None:
        """In a small node, survey the coming columns unless this one has been surveyed."""
        survey = self.survey
        survey.lanes[0] += 1
        if search.node.rows <= MAX_ROWS and survey.lanes[0] >= survey.lanes[1]:
            count = smaller(smaller(wanted + SPARE_LANES, len(coming)), BLOCK)
            rows = sample.rows[at(node.start) : at(node.end)]
            gather_lanes(survey, self.table, coming[: at(count)], rows)
            take_survey(survey, self.votes, criterion, search)
            survey.lanes[0], survey.lanes[1] = 0, count

    def improve_by_levels(
        self,
        best: Split,
        criterion: Any,
        sample: Sample,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        return best, False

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
        votes, column, n_rows = self.votes, self.table.columns[at(search.column)], search.node.rows
        if n_rows <= MAX_ROWS:
            # A survey settles all but categories and missing values.
            rival, lowest, highest = surveyed_split(self.survey, search)
            if not (column.is_category | (column.has_missing & (lowest == MISSING))):
                return better_of(best, rival, search), lowest < highest
            if lowest == highest:
                return best, False
        if column.is_category:
            return self.improve_by_levels(best, criterion, sample, node, split_params, search, work)
        lowest, highest = self.gather(search.column, sample, node, work)
        if lowest == highest:
            return best, False
        missing = column.has_missing and lowest == MISSING
        if missing:
            lowest = lowest_present(work.keys, n_rows, highest)
        for attempt in range(1 + missing):
            span = lowest, highest
            if missing:
                span = move_missing(work.keys, n_rows, lowest, highest, attempt)
            ballots, bar = sample.ballots[at(node.start) : at(node.end)], bar_to_beat(best, search)
            rival = best_cut(votes, criterion, ballots, work, span, search, bar)
            if rival.cut >= lowest:
                best = better_of(best, with_missing(rival, attempt > 0), search)
        return best, True


@kernel_methods
class CountingLevelsSplitter(CountingSplitter):
    def improve_by_levels(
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
        totals, votes, count = search.node, self.votes, highest - lowest + 1
        if not totals.cells:
            criterion.measure_distances(totals, 2, votes.distances)
        if count < COPY_STEP and count * classes_in(totals) <= totals.rows:
            bins = Bins(lowest, 0, in_blocks(count), COPIES)
            count_on_left(votes, criterion, work, bins, search)
            levels_from_bins(votes, criterion, work, count, search)
        else:
            ballots = sample.ballots[at(node.start) : at(node.end)]
            levels_from_rows(votes, criterion, work, ballots, lowest, totals)
        levels = self.table.columns[at(search.column)].codes - 1
        return best_levels(
            criterion, work, lowest, highest, levels, split_params, search, best
        ), True
