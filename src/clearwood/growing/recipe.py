"""How a tree is to be grown, and the choice of the grower that suits that and the table."""

from dataclasses import dataclass

from clearwood.growing.ballots import MOST_CLASSES
from clearwood.growing.counting.random_splitter import RandomCountingSplitter
from clearwood.growing.counting.small_nodes import make_survey
from clearwood.growing.counting.splitter import CountingLevelsSplitter, CountingSplitter
from clearwood.growing.counting.table import make_vote_table
from clearwood.growing.criteria.choosing import CriterionMaker
from clearwood.growing.dense import BestNumbersSplitter, BestSplitter, RandomSplitter
from clearwood.growing.grower import Grower
from clearwood.growing.presorting import UNSORTED, Presorting, sorted_lists
from clearwood.growing.random_cuts import make_values
from clearwood.growing.search import Rules, make_workspace
from clearwood.growing.sparse import BestSparseSplitter, RandomSparseSplitter
from clearwood.growing.splitter import Splitter, make_columns
from clearwood.model.model import Impurity
from clearwood.schema.codes import DenseCodes, Encoded, SparseCodes
from clearwood.schema.targets import Targets


@dataclass(frozen=True)
class Recipe:
    """How to grow a tree."""

    impurity: Impurity
    rules: Rules
    """With `min_gain_per_weight` in the units of the reported impurity."""
    random_cuts: bool = False
    max_leaves: int | None = None
    penalty: float = 0.0
    """For each leaf, in cost-complexity pruning."""


class GrowerMaker:
    """Holds what all threads share, and makes a grower for each."""

    def __init__(self, encoded: Encoded, targets: Targets, recipe: Recipe, votes: bool) -> None:
        """`votes` promises that every tree's weights can be written on ballots."""
        self.encoded, self.targets, self.recipe = encoded, targets, recipe
        self.columns, outputs = encoded.codes.columns, targets.outputs
        self.has_categories = bool(self.columns["is_category"].any())
        self.is_constrained = bool(recipe.rules.directions.any())
        self.counts = (
            votes
            and recipe.impurity == Impurity.GINI
            and outputs.count == 1
            and outputs.n_slots <= MOST_CLASSES
            and isinstance(encoded.codes, DenseCodes)
            and not self.is_constrained
        )
        self.criteria = CriterionMaker(targets, recipe.impurity, self.columns, self.counts)
        least_gain = recipe.rules.min_gain_per_weight / self.criteria.unit
        self.rules = recipe.rules._replace(min_gain_per_weight=least_gain)
        self.values = make_values(encoded.tops[: None if recipe.random_cuts else 0])
        self.growers: dict[int, Grower] = {}

    def stop_at_impurity(self, total: float) -> None:
        """Before growing: make leaves of nodes whose weight times impurity is at most this."""
        self.rules = self.rules._replace(least_impurity=total / self.criteria.unit)

    def splitter(self) -> Splitter:
        codes = self.encoded.codes
        if not self.counts or isinstance(codes, SparseCodes):
            return self.general_splitter()
        votes = make_vote_table(self.encoded.n_rows)
        if self.recipe.random_cuts:
            return RandomCountingSplitter(codes, votes, self.values)
        kind = CountingLevelsSplitter if self.has_categories else CountingSplitter
        return kind(codes, votes, make_survey())

    def general_splitter(self) -> Splitter:
        codes, values, random = self.encoded.codes, self.values, self.recipe.random_cuts
        if isinstance(codes, SparseCodes):
            return (RandomSparseSplitter if random else BestSparseSplitter)(codes, values)
        if random:
            return RandomSplitter(codes, values)
        return (BestSplitter if self.has_categories else BestNumbersSplitter)(codes, values)

    def lists(self) -> Presorting:
        recipe, is_dense = self.recipe, isinstance(self.encoded.codes, DenseCodes)
        if not self.criteria.is_scalar or not is_dense or recipe.random_cuts:
            return UNSORTED
        depth_first = recipe.max_leaves is None
        return sorted_lists(self.columns, self.rules, self.encoded.n_rows, depth_first)

    def grower(self, worker: int) -> Grower:
        if worker not in self.growers:
            n_rows, columns = self.encoded.n_rows, self.columns
            self.growers[worker] = Grower(
                self.splitter(),
                self.criteria.make(),
                self.rules,
                self.encoded.matrix is not None,
                make_columns(len(columns), self.rules.gain_ratio),
                make_workspace(n_rows, columns),
                self.lists(),
            )
        return self.growers[worker]
