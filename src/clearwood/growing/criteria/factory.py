"""Choose and allocate the criterion for a kind of target and an impurity."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from clearwood.data.encoding.ranks import rank
from clearwood.data.targets import Targets
from clearwood.growing.criteria.absolute_error import MARKER, RANKED, AbsoluteError
from clearwood.growing.criteria.gini_entropy import PARTIAL_SUMS, Entropy, Gini, MultiOutputGini
from clearwood.growing.criteria.multi_output import MultiOutputSquaredError, Poisson
from clearwood.growing.criteria.protocol import Criterion
from clearwood.growing.criteria.squared_error import SquaredError
from clearwood.growing.split.context import MAX_CELLS, bin_count
from clearwood.growing.split.sorting import make_sorter
from clearwood.model.model import Impurity
from clearwood.runtime.arrays import Array

# Logarithms of counts up to this are looked up; most nodes are smaller.
MAX_TABLED_LOG = 1 << 16


class CriterionFactory:
    """Holds what all threads share, and makes a criterion for each."""

    def __init__(
        self, targets: Targets, impurity: Impurity, features: Array, integer_gini: bool
    ) -> None:
        self.features = features
        self.values, self.outputs, self.impurity = targets.values, targets.outputs, impurity
        # Outside the integer Gini search, two classes are grown as a regression on 0 and 1.
        two_classes = (
            impurity == Impurity.GINI and self.outputs.value_width == 2 and not integer_gini
        )
        self.is_scalar = self.outputs.count == 1 and (
            two_classes or impurity == Impurity.SQUARED_ERROR
        )
        unit = 2.0 if self.is_scalar and two_classes else 1.0 / self.outputs.count
        self.unit = unit / math.log(2) if impurity == Impurity.ENTROPY else unit
        """The reported impurity divided by the criterion's."""

    @cached_property
    def by_output(self) -> Array:
        return np.ascontiguousarray(self.values.T, np.float64)

    @cached_property
    def target_ranks(self) -> Array:
        return rank(self.by_output).ranks

    @cached_property
    def logs(self) -> Array:
        needed = self.impurity in (Impurity.ENTROPY, Impurity.POISSON)
        size = min(MAX_TABLED_LOG, 4 * len(self.values)) if needed else 1
        return np.log(np.maximum(np.arange(size), 1))

    def make(self) -> Criterion:
        if self.is_scalar:
            return SquaredError(self.by_output[0])
        capacity, count = self.values.shape
        if self.impurity == Impurity.ABSOLUTE_ERROR:
            return AbsoluteError(
                targets=self.by_output,
                target_ranks=self.target_ranks,
                ranks=np.empty((count, capacity), np.uint32),
                ranked=np.empty((count, capacity), RANKED),
                bits=np.empty((count, 2, capacity // 64 + 1), np.int64),
                markers=np.empty((count, 3), MARKER),
                keys=np.empty(capacity, np.uint32),
                items=np.empty(capacity, np.int64),
                sorter=make_sorter(capacity),
                bin_heads=np.zeros(bin_count(self.features), np.int32),
                bin_links=np.empty(capacity, np.int32),
            )
        family = {
            Impurity.GINI: Gini if count == 1 else MultiOutputGini,
            Impurity.ENTROPY: Entropy,
            Impurity.SQUARED_ERROR: MultiOutputSquaredError,
            Impurity.POISSON: Poisson,
        }[self.impurity]
        return self.with_sums(family)

    def with_sums(self, family: Any) -> Any:
        """Allocate one of the `TargetSums` criteria."""
        (capacity, count), value_width = self.values.shape, self.outputs.value_width
        most_levels = int(self.features["codes"].max(where=self.features["is_category"], initial=0))
        return family(
            targets=self.values.ravel(),
            n_outputs=count,
            target_indices=np.empty(capacity * count, np.uint32),
            amounts=np.empty(capacity * count),
            node_sums=np.empty(value_width + 1),
            left_sums=np.zeros(value_width),
            cells=np.zeros(max(MAX_CELLS, max(most_levels, PARTIAL_SUMS) * value_width)),
            classes=np.zeros(value_width + 1, np.uint32),
            local_indices=np.zeros(value_width, np.uint32),
            logs=self.logs,
        )
