"""A fitted tree or forest: all that predicting, explaining and exporting read."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from clearwood.data.fingerprint import Fingerprint
from clearwood.data.schema import Kind, Ranges, Schema
from clearwood.data.targets import Outputs
from clearwood.model.bootstrap import Bag
from clearwood.model.prediction.routing import WITH_CATEGORIES, WITH_MISSING, TraversalArrays
from clearwood.model.trees import Trees
from clearwood.runtime.arrays import Array


class Impurity(StrEnum):
    GINI = "gini"
    ENTROPY = "entropy"
    SQUARED_ERROR = "squared_error"
    POISSON = "poisson"
    ABSOLUTE_ERROR = "absolute_error"


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    ranges: Ranges | None
    """None for a model that was not fitted here."""
    outputs: Outputs
    impurity: Impurity
    trees: Trees
    bags: tuple[Bag, ...] | None = None
    """One for each tree, if all were grown here as part of a forest."""
    class_factors: Array | None = None
    """For a single tree of one output: what `class_weight` multiplied each class's weight by."""
    fingerprint: Fingerprint | None = None
    """Of the training data; None unless all trees were grown here on the same data."""

    @cached_property
    def routes(self) -> TraversalArrays:
        joined = self.trees.joined
        cases = WITH_CATEGORIES if Kind.CATEGORY in self.schema.kinds else WITH_MISSING
        return TraversalArrays(joined.nodes, joined.terms, joined.levels, self.trees.roots, cases)

    def member(self, number: int) -> "Model":
        """Make a model of one of the trees."""
        bags = self.bags and (self.bags[number],)
        return replace(self, trees=Trees.single(self.trees[number]), bags=bags)

    def is_like(self, other: "Model") -> bool:
        """Tell whether the other model's trees could join these in one forest."""
        ours, theirs = ([one.tolist() for one in m.outputs.classes or ()] for m in (self, other))
        return (
            np.array_equal(self.schema.kinds, other.schema.kinds)
            and (self.schema.names, self.schema.levels) == (other.schema.names, other.schema.levels)
            and (self.outputs.count, self.impurity) == (other.outputs.count, other.impurity)
            and ours == theirs
        )
