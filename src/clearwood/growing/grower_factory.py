"""Choose the splitter and the criterion that suit the data and the hyperparameters."""

from clearwood.data.encoding.codes import DenseCodes, Encoded, SparseCodes
from clearwood.data.targets import Targets
from clearwood.growing.criteria.factory import CriterionFactory
from clearwood.growing.grower import Grower
from clearwood.growing.params import TreeParams
from clearwood.growing.split.context import make_workspace
from clearwood.growing.split.dense import BestNumericSplitter, BestSplitter, RandomSplitter
from clearwood.growing.split.integer_gini.class_histogram import make_class_histogram
from clearwood.growing.split.integer_gini.packed_labels import MAX_CLASSES
from clearwood.growing.split.integer_gini.random_splitter import RandomIntegerGiniSplitter
from clearwood.growing.split.integer_gini.small_nodes import make_small_node_batch
from clearwood.growing.split.integer_gini.splitter import (
    IntegerGiniCategorySplitter,
    IntegerGiniSplitter,
)
from clearwood.growing.split.presort import PresortNumericSplitter, PresortSplitter, sorted_lists
from clearwood.growing.split.random_threshold import make_values
from clearwood.growing.split.sparse import BestSparseSplitter, RandomSparseSplitter
from clearwood.growing.split.splitter import Splitter, make_feature_order
from clearwood.model.model import Impurity


class GrowerFactory:
    """Holds what all threads share, and makes a grower for each."""

    def __init__(
        self, encoded: Encoded, targets: Targets, params: TreeParams, integer_weights: bool
    ) -> None:
        """`integer_weights` says that each tree's weights are integers whose sum is below 2**26."""
        self.encoded, self.targets, self.params = encoded, targets, params
        self.features, outputs = encoded.codes.columns, targets.outputs
        self.has_categories = bool(self.features["is_category"].any())
        self.is_constrained = bool(params.split_params.directions.any())
        self.uses_integer_gini = (
            integer_weights
            and params.impurity == Impurity.GINI
            and outputs.count == 1
            and outputs.value_width <= MAX_CLASSES
            and isinstance(encoded.codes, DenseCodes)
            and not self.is_constrained
        )
        self.criteria = CriterionFactory(
            targets, params.impurity, self.features, self.uses_integer_gini
        )
        least_gain = params.split_params.min_impurity_decrease / self.criteria.unit
        self.split_params = params.split_params._replace(min_impurity_decrease=least_gain)
        self.values = make_values(encoded.tops[: None if params.random_thresholds else 0])
        self.growers: dict[int, Grower] = {}

    def stop_at_impurity(self, total: float) -> None:
        """Before growing: do not split nodes whose weight times impurity is at most this."""
        self.split_params = self.split_params._replace(
            min_total_impurity=total / self.criteria.unit
        )

    def splitter(self) -> Splitter:
        codes, params = self.encoded.codes, self.params
        if isinstance(codes, DenseCodes) and self.uses_integer_gini:
            histogram = make_class_histogram(self.encoded.n_rows)
            if params.random_thresholds:
                return RandomIntegerGiniSplitter(codes, histogram, self.values)
            kind = IntegerGiniCategorySplitter if self.has_categories else IntegerGiniSplitter
            return kind(codes, histogram, make_small_node_batch())
        if (
            isinstance(codes, DenseCodes)
            and self.criteria.is_scalar
            and not params.random_thresholds
        ):
            depth_first = params.max_leaves is None
            lists = sorted_lists(self.features, self.split_params, self.encoded.n_rows, depth_first)
            return (PresortSplitter if self.has_categories else PresortNumericSplitter)(
                codes, lists
            )
        return self.general_splitter()

    def general_splitter(self) -> Splitter:
        """Return a splitter that works with any criterion."""
        codes, values, random = self.encoded.codes, self.values, self.params.random_thresholds
        if isinstance(codes, SparseCodes):
            return (RandomSparseSplitter if random else BestSparseSplitter)(codes, values)
        if random:
            return RandomSplitter(codes, values)
        return (BestSplitter if self.has_categories else BestNumericSplitter)(codes, values)

    def grower(self, worker: int) -> Grower:
        if worker not in self.growers:
            n_rows, features = self.encoded.n_rows, self.features
            self.growers[worker] = Grower(
                self.splitter(),
                self.criteria.make(),
                self.split_params,
                self.encoded.matrix is not None,
                make_feature_order(len(features), self.split_params.gain_ratio),
                make_workspace(n_rows, features),
            )
        return self.growers[worker]
