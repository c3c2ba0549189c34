"""How a tree is to be grown, and the choice of the grower that suits that and the table."""

from dataclasses import dataclass

from clearwood.data.encoding.codes import DenseCodes, Encoded, SparseCodes
from clearwood.data.targets import Targets
from clearwood.growing.criteria.factory import CriterionFactory
from clearwood.growing.grower import Grower
from clearwood.growing.split.context import SplitParams, make_workspace
from clearwood.growing.split.dense import BestNumbersSplitter, BestSplitter, RandomSplitter
from clearwood.growing.split.integer_gini.class_histogram import make_vote_table
from clearwood.growing.split.integer_gini.packed_labels import MAX_CLASSES
from clearwood.growing.split.integer_gini.random_splitter import RandomCountingSplitter
from clearwood.growing.split.integer_gini.small_nodes import make_survey
from clearwood.growing.split.integer_gini.splitter import CountingLevelsSplitter, CountingSplitter
from clearwood.growing.split.presort import UNSORTED, Presorting, sorted_lists
from clearwood.growing.split.random_threshold import make_values
from clearwood.growing.split.sparse import BestSparseSplitter, RandomSparseSplitter
from clearwood.growing.split.splitter import Splitter, make_columns
from clearwood.model.model import Impurity


@dataclass(frozen=True)
class TreeParams:
    """How to grow a tree."""

    impurity: Impurity
    split_params: SplitParams
    """With `min_gain_per_weight` in the units of the reported impurity."""
    random_cuts: bool = False
    max_leaves: int | None = None
    penalty: float = 0.0
    """For each leaf, in cost-complexity pruning."""


class GrowerFactory:
    """Holds what all threads share, and makes a grower for each."""

    def __init__(self, encoded: Encoded, targets: Targets, params: TreeParams, votes: bool) -> None:
        """`votes` promises that every tree's weights can be written on ballots."""
        self.encoded, self.targets, self.params = encoded, targets, params
        self.columns, outputs = encoded.codes.columns, targets.outputs
        self.has_categories = bool(self.columns["is_category"].any())
        self.is_constrained = bool(params.split_params.directions.any())
        self.counts = (
            votes
            and params.impurity == Impurity.GINI
            and outputs.count == 1
            and outputs.value_width <= MAX_CLASSES
            and isinstance(encoded.codes, DenseCodes)
            and not self.is_constrained
        )
        self.criteria = CriterionFactory(targets, params.impurity, self.columns, self.counts)
        least_gain = params.split_params.min_gain_per_weight / self.criteria.unit
        self.split_params = params.split_params._replace(min_gain_per_weight=least_gain)
        self.values = make_values(encoded.tops[: None if params.random_cuts else 0])
        self.growers: dict[int, Grower] = {}

    def stop_at_impurity(self, total: float) -> None:
        """Before growing: make leaves of nodes whose weight times impurity is at most this."""
        self.split_params = self.split_params._replace(least_impurity=total / self.criteria.unit)

    def splitter(self) -> Splitter:
        codes = self.encoded.codes
        if not self.counts or isinstance(codes, SparseCodes):
            return self.general_splitter()
        votes = make_vote_table(self.encoded.n_rows)
        if self.params.random_cuts:
            return RandomCountingSplitter(codes, votes, self.values)
        kind = CountingLevelsSplitter if self.has_categories else CountingSplitter
        return kind(codes, votes, make_survey())

    def general_splitter(self) -> Splitter:
        codes, values, random = self.encoded.codes, self.values, self.params.random_cuts
        if isinstance(codes, SparseCodes):
            return (RandomSparseSplitter if random else BestSparseSplitter)(codes, values)
        if random:
            return RandomSplitter(codes, values)
        return (BestSplitter if self.has_categories else BestNumbersSplitter)(codes, values)

    def lists(self) -> Presorting:
        params, is_dense = self.params, isinstance(self.encoded.codes, DenseCodes)
        if not self.criteria.is_scalar or not is_dense or params.random_cuts:
            return UNSORTED
        depth_first = params.max_leaves is None
        return sorted_lists(self.columns, self.split_params, self.encoded.n_rows, depth_first)

    def grower(self, worker: int) -> Grower:
        if worker not in self.growers:
            n_rows, columns = self.encoded.n_rows, self.columns
            self.growers[worker] = Grower(
                self.splitter(),
                self.criteria.make(),
                self.split_params,
                self.encoded.matrix is not None,
                make_columns(len(columns), self.split_params.gain_ratio),
                make_workspace(n_rows, columns),
                self.lists(),
            )
        return self.growers[worker]
