"""The grower's steps one at a time: list a node's possible splits, and make a chosen one."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.growing.grower import AT_MIDDLE, Grower, Outcome, make_split, start_task
from clearwood.growing.sample import Node, Sample
from clearwood.growing.split.context import NO_SPLIT, Split
from clearwood.growing.split.splitter import find_split, kept_split
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import compile_small


class Candidate(NamedTuple):
    split: Split
    sides: Array | None = None
    """For a category: each level's side."""


@kernel
def examined(grower: Grower, sample: Sample, node: Node) -> tuple[float, Split]:
    splitter, criterion, split_params, _, columns, work, _ = grower
    start_task(grower, sample, node)
    totals = splitter.take_up(criterion, sample, node, work)
    if totals.impurity <= 0 or totals.rows < split_params.min_rows_to_split:
        return totals.impurity, NO_SPLIT
    return totals.impurity, find_split(
        splitter,
        criterion,
        split_params,
        sample,
        node,
        totals,
        columns,
        work,
        NO_SPLIT,
        node.constants,
    )[0]


@entry
def examine_node(grower: Grower, sample: Sample, node: Node) -> tuple[float, tuple[Any, ...]]:
    compile_small()
    impurity, split = examined(grower, sample, node)
    return impurity, split[:]


def examine(grower: Grower, sample: Sample, node: Node) -> tuple[float, Split]:
    """Return a node's impurity and its best split."""
    impurity, split = examine_node(grower, sample, node)
    return impurity, Split(*split)


@entry
def carry_split(grower: Grower, sample: Sample, node: Node, split: Split) -> tuple[Any, ...]:
    grower.lists.forget()
    number, gain, left, right = make_split(grower, sample, node, split, 0, AT_MIDDLE)
    return number, gain, left[:], right[:]


@entry
def gather_keys(grower: Grower, sample: Sample, node: Node, column: int) -> None:
    grower.splitter.gather(column, sample, node, grower.work)


def sides_in(grower: Grower, column: int) -> Array | None:
    """Find the place in the workspace for a category's sides."""
    record, start = grower.splitter.table.columns[column], grower.work.side_starts[column]
    return grower.work.sides[start : start + record["codes"]] if record["is_category"] else None


def candidate_of(grower: Grower, split: Split) -> Candidate:
    """Keep a split that was just found."""
    sides = sides_in(grower, split.column) if len(grower.work.sides) else None
    return Candidate(split, None if sides is None else sides.copy())


def best_of_each_column(grower: Grower, sample: Sample, node: Node) -> list[Candidate]:
    """List each column's best split, the greatest merit first."""
    splits = np.full((len(grower.columns.order), len(Split._fields)), -1.0)
    split_params = grower.split_params._replace(
        gain_ratio=True, shuffles=False, max_features=len(splits)
    )
    # A search by gain ratio leaves each column's best behind.
    examine(
        grower._replace(split_params=split_params, columns=grower.columns._replace(splits=splits)),
        sample,
        node,
    )
    found = [kept_split(row) for row in splits.tolist()]
    ranked = sorted((split for split in found if split.column >= 0), key=lambda split: -split.merit)
    return [candidate_of(grower, split) for split in ranked]


def make_candidate(grower: Grower, sample: Sample, node: Node, candidate: Candidate) -> Outcome:
    """Part the node's rows. The split is recorded, but not linked into the tree."""
    if candidate.sides is not None:
        np.copyto(np.asarray(sides_in(grower, candidate.split.column)), candidate.sides)
    number, gain, left, right = carry_split(grower, sample, node, candidate.split)
    return Outcome(number, gain, Node(*left), Node(*right))


def quartile_cuts(grower: Grower, sample: Sample, node: Node, best: Split) -> list[Candidate]:
    """Move a column's best threshold to each quartile of the node's values."""
    gather_keys(grower, sample, node, best.column)
    keys = np.sort(grower.work.keys[: node.end - node.start])
    if grower.splitter.table.columns[best.column]["has_missing"]:
        keys = keys[np.searchsorted(keys, 1) :]
    quartiles = keys[[len(keys) * part // 4 for part in (1, 2, 3)]].tolist()
    cuts = sorted(set(quartiles) - {best.cut, int(keys[-1])})
    return [Candidate(best._replace(cut=cut)) for cut in cuts]
