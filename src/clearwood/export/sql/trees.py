"""Trees as CASE expressions.

A CASE lists the splits along one path, and nests only to enter a node's smaller
child. So nesting grows with the logarithm of a tree's size, whatever the tree's depth.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from clearwood.export.leaves import Leaves
from clearwood.export.levels import listed_levels
from clearwood.export.sql.columns import ColumnReader
from clearwood.export.sql.dialects import Dialect
from clearwood.model.model import Model
from clearwood.model.nodes import FLAG_BITS, MISSING_RIGHT, UNSEEN_RIGHT, left_child, right_child
from clearwood.runtime.arrays import Array

INDENT = "    "


class PredicateWriter:
    """Writes the predicate for one side of a split. For other rows it is false or NULL."""

    def __init__(
        self, model: Model, columns: ColumnReader, dialect: Dialect, names: dict[int, str]
    ) -> None:
        self.dialect, self.names, self.listed = dialect, names, listed_levels(model)
        self.levels = {
            column: columns.constants(column, dialect)
            for column in names
            if column in model.schema.levels
        }

    def __call__(self, code: int, number: float, right: bool) -> str:
        column = code >> FLAG_BITS
        name, takes_missing = self.names[column], bool(code & MISSING_RIGHT) == right
        if column in self.levels:
            labels = [self.levels[column][level] for level in self.listed(code, number)]
            takes_rest = bool(code & UNSEEN_RIGHT) == right
            test = self.dialect.among(name, labels, takes_rest) if labels else ""
        else:
            takes_rest, sign = not right, ">" if right else "<="
            test = f"{name} {sign} {self.dialect.number(number)}" if number < np.inf else ""
        if test:
            return f"({test} OR {name} IS NULL)" if takes_missing else test
        # All values that are present go one way.
        if takes_rest == takes_missing:
            return "TRUE" if takes_rest else "FALSE"
        return f"{name} IS NULL" if takes_missing else f"{name} IS NOT NULL"


class When(NamedTuple):
    """A split as a WHEN. Each outcome is another split's index, or a constant."""

    predicate: str
    then: int | str
    otherwise: int | str


class CaseWriter:
    """Writes the trees once for each value that their leaves are to give."""

    def __init__(self, model: Model, predicates: PredicateWriter, indent: bool) -> None:
        self.roots, self.indent = model.trees.roots, indent
        self.max_nesting = predicates.dialect.max_nesting
        self.leaves = Leaves(model)
        self.predicate = cache(predicates)

    def cases(self, values: Array, write: Callable[[Any], str]) -> list[str]:
        """Give each tree's expression for the value, by leaf, that a row reaches."""
        leaves, write = self.leaves, cache(write)
        differs = leaves.differ_below(values)
        numbers = np.cumsum(differs) - 1

        def outcomes(nodes: Array) -> list[int | str]:
            parts = differs[nodes], numbers[nodes], values[leaves.first[nodes]]
            return [
                number if is_split else write(value)
                for is_split, number, value in zip(*(part.tolist() for part in parts), strict=True)
            ]

        splits = np.flatnonzero(differs)
        records, sizes = leaves.nodes[splits], (leaves.last - leaves.first) * differs
        left, right = left_child(splits), right_child(leaves.nodes, splits)
        enters_right = sizes[right] < sizes[left]
        then, otherwise = np.where(enters_right, [right, left], [left, right])
        sides = records["code"].tolist(), records["number"].tolist(), enters_right.tolist()
        whens = list(map(When, map(self.predicate, *sides), outcomes(then), outcomes(otherwise)))
        return [self.expression(whens, outcome, 1) for outcome in outcomes(self.roots)]

    def expression(self, whens: list[When], outcome: int | str, nesting: int) -> str:
        if isinstance(outcome, str):
            return outcome
        before_end = "\n" + INDENT * (nesting + 1) if self.indent else " "
        before_clause = before_end + INDENT * self.indent
        clauses = before_clause.join(self.clauses(whens, outcome, nesting, ""))
        return f"CASE{before_clause}{clauses}{before_end}END"

    def clauses(
        self, whens: list[When], outcome: int | str, nesting: int, given: str
    ) -> Iterator[str]:
        """Follow one path. Where no more nesting is allowed, repeat what is `given` instead."""
        while not isinstance(outcome, str):
            predicate, then, outcome = whens[outcome]
            predicate = f"{given} AND {predicate}" if given else predicate
            if nesting < self.max_nesting or isinstance(then, str):
                yield f"WHEN {predicate} THEN {self.expression(whens, then, nesting + 1)}"
            else:
                yield from self.clauses(whens, then, nesting, predicate)
        yield f"WHEN {given} THEN {outcome}" if given else f"ELSE {outcome}"
