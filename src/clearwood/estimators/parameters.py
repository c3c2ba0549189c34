"""What each parameter may be, and what it means to the grower."""

import math
from collections.abc import Callable, Collection, Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from clearwood.data.schema import Kind, Schema
from clearwood.data.targets import Outputs, Targets
from clearwood.growing.params import TreeParams
from clearwood.growing.split.context import SplitParams
from clearwood.model.model import Impurity
from clearwood.runtime.arrays import Array

UNLIMITED = np.iinfo(np.int32).max

CLASS_CRITERIA = {
    "gini": Impurity.GINI,
    "entropy": Impurity.ENTROPY,
    "log_loss": Impurity.ENTROPY,
    "gain_ratio": Impurity.ENTROPY,
}
NUMBER_CRITERIA = {
    "squared_error": Impurity.SQUARED_ERROR,
    # Friedman's score ranks splits exactly as squared error does.
    "friedman_mse": Impurity.SQUARED_ERROR,
    "absolute_error": Impurity.ABSOLUTE_ERROR,
    "poisson": Impurity.POISSON,
}


class CategoryPolicy(NamedTuple):
    """The fields of `SplitParams` that bear on categories."""

    most_subset_levels: int
    level_penalty: float


# The penalty was chosen by held-out scores. A forest's is double, as is the gain that noise
# gives under bootstrap counts; and its many trees can make do with fewer subsets.
TREE_POLICY = CategoryPolicy(most_subset_levels=12, level_penalty=1.5)
FOREST_POLICY = CategoryPolicy(most_subset_levels=5, level_penalty=3.0)


class InvalidParameterError(ValueError, TypeError):
    """A parameter's type or value is wrong."""


class Allowed(NamedTuple):
    words: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            f"{self.words} or {other.words}", lambda x: self.accepts(x) or other.accepts(x)
        )


def whole(least: int) -> Allowed:
    return Allowed(
        f"an int in the range [{least}, inf)", lambda x: isinstance(x, Integral) and int(x) >= least
    )


def number(words: str, within: Callable[[Any], bool]) -> Allowed:
    return Allowed(f"a float in the range {words}", lambda x: isinstance(x, Real) and within(x))


def fraction(words: str, within: Callable[[Any], bool]) -> Allowed:
    """A float that would mean something else as an int."""
    allowed = number(words, within)
    return Allowed(allowed.words, lambda x: not isinstance(x, Integral) and allowed.accepts(x))


def one_of(options: Collection[str]) -> Allowed:
    words = "one of " + ", ".join(map(repr, options))
    return Allowed(words, lambda x: isinstance(x, str) and x in options)


NONE = Allowed("None", lambda x: x is None)
BOOLEAN = Allowed("a bool", lambda x: isinstance(x, bool | np.bool_))
SEQUENCE = Allowed("an array-like", lambda x: hasattr(x, "__len__") and not isinstance(x, str))
SHARE = fraction("(0.0, 1.0]", lambda x: 0 < x <= 1)
NOT_NEGATIVE = number("[0.0, inf)", lambda x: 0 <= x < math.inf)
WEIGHTS = Allowed("a dict, a list of dicts", lambda x: isinstance(x, dict | list))

ALLOWED = {
    "splitter": one_of(["best", "random"]),
    "max_depth": whole(1) | NONE,
    "min_samples_split": whole(2) | SHARE,
    "min_samples_leaf": whole(1) | fraction("(0.0, 1.0)", lambda x: 0 < x < 1),
    "min_weight_fraction_leaf": number("[0.0, 0.5]", lambda x: 0 <= x <= 0.5),
    "max_features": whole(1) | SHARE | one_of(["sqrt", "log2"]) | NONE,
    "max_leaf_nodes": whole(2) | NONE,
    "min_impurity_decrease": NOT_NEGATIVE,
    "ccp_alpha": NOT_NEGATIVE,
    "monotonic_cst": SEQUENCE | NONE,
    "categorical_features": one_of(["from_dtype"]) | SEQUENCE | NONE,
    "class_weight": WEIGHTS | one_of(["balanced"]) | NONE,
    "max_bins": whole(2) | NONE,
    "random_state": Allowed(
        "an int from 0 to 2**32 - 1, a RandomState",
        lambda x: isinstance(x, np.random.RandomState) or (whole(0).accepts(x) and x < 2**32),
    )
    | NONE,
    "n_jobs": Allowed("an int other than 0", lambda x: isinstance(x, Integral) and x != 0) | NONE,
    "verbose": whole(0) | BOOLEAN,
    "lookahead": BOOLEAN,
    "cv": whole(2)
    | Allowed("a splitter", lambda x: hasattr(x, "split") and not isinstance(x, str))
    | Allowed("a list of splits", lambda x: isinstance(x, Iterable) and not isinstance(x, str)),
    "rule": one_of(["1se", "min"]),
    "cp": NOT_NEGATIVE,
    "risk": one_of(["brier", "error"]),
    "n_estimators": whole(1),
    "bootstrap": BOOLEAN,
    "oob_score": BOOLEAN | Allowed("a callable", callable),
    "warm_start": BOOLEAN,
    "max_samples": whole(1) | fraction("(0.0, inf)", lambda x: 0 < x < math.inf) | NONE,
}


def check_parameters(estimator: Any, allowed: dict[str, Allowed]) -> None:
    for name, value in vars(estimator).items():
        if name in allowed and not allowed[name].accepts(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{allowed[name].words}. Got {value!r} instead."
            )


def row_count(size: float, n_rows: int) -> int:
    return min(int(size), UNLIMITED) if isinstance(size, Integral) else math.ceil(size * n_rows)


def column_count(max_features: Any, width: int) -> int:
    if max_features is None:
        return width
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(width) if max_features == "sqrt" else math.log2(width)))
    if isinstance(max_features, Integral):
        return int(max_features)
    return max(1, int(max_features * width))


def directions_of(constraints: Any, schema: Schema, outputs: Outputs) -> Array:
    if constraints is None:
        return np.zeros(schema.width, np.int8)
    directions = np.asarray(constraints)
    if outputs.count > 1:
        raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
    if outputs.value_width > 2:
        raise ValueError(
            "Monotonicity constraints are not supported with multiclass classification"
        )
    if directions.shape != (schema.width,):
        raise ValueError(
            f"monotonic_cst has shape {len(directions)} but the input data X has "
            f"{schema.width} features."
        )
    if not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(
            "monotonic_cst must be None or an array-like of -1, 0 or 1, "
            f"but got {np.unique(directions)}"
        )
    for column in np.flatnonzero((directions != 0) & (schema.kinds == Kind.CATEGORY)).tolist():
        raise ValueError(
            "Categorical features cannot have monotonic constraints. "
            f"Give {schema.mention(column)} an order, or the constraint 0."
        )
    return directions.astype(np.int8)


def check_counts(targets: Targets, weights: Array | None) -> None:
    if (targets.values < 0).any():
        raise ValueError(
            "Some value(s) of y are negative which is not allowed for Poisson regression."
        )
    if not (targets.values if weights is None else targets.values[weights > 0]).any():
        raise ValueError("Sum of y is not positive which is necessary for Poisson regression.")


def check_lookahead(params: TreeParams, width: int) -> None:
    if params.split_params.max_depth == UNLIMITED:
        raise ValueError(
            "lookahead=True needs max_depth, to know how far to look. Try max_depth=3."
        )
    in_use = {
        'splitter="random"': params.random_cuts,
        'criterion="gain_ratio"': params.split_params.gain_ratio,
        "max_features": params.split_params.max_features < width,
        "max_leaf_nodes": params.max_leaves is not None,
        "min_impurity_decrease": params.split_params.min_gain_per_weight > 0,
        "monotonic_cst": params.split_params.directions.any(),
    }
    for name in (name for name, used in in_use.items() if used):
        raise ValueError(f"lookahead=True cannot be combined with {name}. Leave one of them out.")


def tree_params_of(
    estimator: Any, schema: Schema, targets: Targets, random_cuts: bool, policy: CategoryPolicy
) -> TreeParams:
    """Read the parameters that trees and forests share."""
    n_rows = len(targets.values)
    min_rows = row_count(estimator.min_samples_leaf, n_rows)
    max_features = min(column_count(estimator.max_features, schema.width), schema.width)
    split_params = SplitParams(
        max_depth=int(min(estimator.max_depth or UNLIMITED, UNLIMITED)),
        min_rows_to_split=max(row_count(estimator.min_samples_split, n_rows), 2 * min_rows),
        min_rows=min_rows,
        min_weight_share=float(estimator.min_weight_fraction_leaf),
        min_gain_per_weight=float(estimator.min_impurity_decrease),
        max_features=max_features,
        shuffles=policy is FOREST_POLICY or random_cuts or max_features < schema.width,
        gain_ratio=estimator.criterion == "gain_ratio",
        directions=directions_of(estimator.monotonic_cst, schema, targets.outputs),
        least_impurity=0.0,
        **policy._asdict(),
    )
    max_leaves = estimator.max_leaf_nodes and int(min(estimator.max_leaf_nodes, UNLIMITED))
    impurity = (CLASS_CRITERIA | NUMBER_CRITERIA)[estimator.criterion]
    return TreeParams(impurity, split_params, random_cuts, max_leaves, float(estimator.ccp_alpha))
