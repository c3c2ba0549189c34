"""Parameter validation, and the conversion of parameters to `TreeParams`."""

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
    """The fields of `SplitParams` for categorical features."""

    max_exhaustive_levels: int
    level_penalty: float


# The penalty was tuned on held-out scores. A forest's is double, because bootstrap counts double
# the gain of a noise feature. Its many trees also need a smaller exhaustive subset search.
TREE_POLICY = CategoryPolicy(max_exhaustive_levels=12, level_penalty=1.5)
FOREST_POLICY = CategoryPolicy(max_exhaustive_levels=5, level_penalty=3.0)


class InvalidParameterError(ValueError, TypeError):
    """A parameter's type or value is wrong."""


class ParamCheck(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "ParamCheck") -> "ParamCheck":
        return ParamCheck(
            f"{self.description} or {other.description}",
            lambda x: self.accepts(x) or other.accepts(x),
        )


def integer(minimum: int) -> ParamCheck:
    return ParamCheck(
        f"an int in the range [{minimum}, inf)",
        lambda x: isinstance(x, Integral) and int(x) >= minimum,
    )


def real(description: str, within: Callable[[Any], bool]) -> ParamCheck:
    return ParamCheck(
        f"a float in the range {description}", lambda x: isinstance(x, Real) and within(x)
    )


def fraction(description: str, within: Callable[[Any], bool]) -> ParamCheck:
    """Accept a float but not an int, which would be read as a count."""
    base = real(description, within)
    return ParamCheck(base.description, lambda x: not isinstance(x, Integral) and base.accepts(x))


def one_of(options: Collection[str]) -> ParamCheck:
    description = "one of " + ", ".join(map(repr, options))
    return ParamCheck(description, lambda x: isinstance(x, str) and x in options)


NONE = ParamCheck("None", lambda x: x is None)
BOOLEAN = ParamCheck("a bool", lambda x: isinstance(x, bool | np.bool_))
SEQUENCE = ParamCheck("an array-like", lambda x: hasattr(x, "__len__") and not isinstance(x, str))
FRACTION = fraction("(0.0, 1.0]", lambda x: 0 < x <= 1)
NON_NEGATIVE = real("[0.0, inf)", lambda x: 0 <= x < math.inf)
WEIGHTS = ParamCheck("a dict, a list of dicts", lambda x: isinstance(x, dict | list))

CONSTRAINTS = {
    "splitter": one_of(["best", "random"]),
    "max_depth": integer(1) | NONE,
    "min_samples_split": integer(2) | FRACTION,
    "min_samples_leaf": integer(1) | fraction("(0.0, 1.0)", lambda x: 0 < x < 1),
    "min_weight_fraction_leaf": real("[0.0, 0.5]", lambda x: 0 <= x <= 0.5),
    "max_features": integer(1) | FRACTION | one_of(["sqrt", "log2"]) | NONE,
    "max_leaf_nodes": integer(2) | NONE,
    "min_impurity_decrease": NON_NEGATIVE,
    "ccp_alpha": NON_NEGATIVE,
    "monotonic_cst": SEQUENCE | NONE,
    "categorical_features": one_of(["from_dtype"]) | SEQUENCE | NONE,
    "class_weight": WEIGHTS | one_of(["balanced"]) | NONE,
    "max_bins": integer(2) | NONE,
    "random_state": ParamCheck(
        "an int from 0 to 2**32 - 1, a RandomState",
        lambda x: isinstance(x, np.random.RandomState) or (integer(0).accepts(x) and x < 2**32),
    )
    | NONE,
    "n_jobs": ParamCheck("an int other than 0", lambda x: isinstance(x, Integral) and x != 0)
    | NONE,
    "verbose": integer(0) | BOOLEAN,
    "lookahead": BOOLEAN,
    "cv": integer(2)
    | ParamCheck("a splitter", lambda x: hasattr(x, "split") and not isinstance(x, str))
    | ParamCheck("a list of splits", lambda x: isinstance(x, Iterable) and not isinstance(x, str)),
    "rule": one_of(["1se", "min"]),
    "cp": NON_NEGATIVE,
    "risk": one_of(["brier", "error"]),
    "n_estimators": integer(1),
    "bootstrap": BOOLEAN,
    "oob_score": BOOLEAN | ParamCheck("a callable", callable),
    "warm_start": BOOLEAN,
    "max_samples": integer(1) | fraction("(0.0, inf)", lambda x: 0 < x < math.inf) | NONE,
}


def check_parameters(estimator: Any, constraints: dict[str, ParamCheck]) -> None:
    for name, value in vars(estimator).items():
        if name in constraints and not constraints[name].accepts(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{constraints[name].description}. Got {value!r} instead."
            )


def resolve_min_samples(size: float, n_samples: int) -> int:
    return min(int(size), UNLIMITED) if isinstance(size, Integral) else math.ceil(size * n_samples)


def resolve_max_features(max_features: Any, n_features: int) -> int:
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(
            1, int(math.sqrt(n_features) if max_features == "sqrt" else math.log2(n_features))
        )
    if isinstance(max_features, Integral):
        return int(max_features)
    return max(1, int(max_features * n_features))


def monotonic_directions(constraints: Any, schema: Schema, outputs: Outputs) -> Array:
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


def check_poisson_targets(targets: Targets, weights: Array | None) -> None:
    if (targets.values < 0).any():
        raise ValueError(
            "Some value(s) of y are negative which is not allowed for Poisson regression."
        )
    if not (targets.values if weights is None else targets.values[weights > 0]).any():
        raise ValueError("Sum of y is not positive which is necessary for Poisson regression.")


def check_lookahead(params: TreeParams, n_features: int) -> None:
    if params.split_params.max_depth == UNLIMITED:
        raise ValueError(
            "lookahead=True needs max_depth, to know how far to look. Try max_depth=3."
        )
    in_use = {
        'splitter="random"': params.random_thresholds,
        'criterion="gain_ratio"': params.split_params.gain_ratio,
        "max_features": params.split_params.max_features < n_features,
        "max_leaf_nodes": params.max_leaves is not None,
        "min_impurity_decrease": params.split_params.min_impurity_decrease > 0,
        "monotonic_cst": params.split_params.directions.any(),
    }
    for name in (name for name, used in in_use.items() if used):
        raise ValueError(f"lookahead=True cannot be combined with {name}. Leave one of them out.")


def tree_params_of(
    estimator: Any,
    schema: Schema,
    targets: Targets,
    random_thresholds: bool,
    policy: CategoryPolicy,
) -> TreeParams:
    """Resolve the parameters that trees and forests share."""
    n_samples = len(targets.values)
    min_samples_leaf = resolve_min_samples(estimator.min_samples_leaf, n_samples)
    max_features = min(resolve_max_features(estimator.max_features, schema.width), schema.width)
    split_params = SplitParams(
        max_depth=int(min(estimator.max_depth or UNLIMITED, UNLIMITED)),
        min_samples_split=max(
            resolve_min_samples(estimator.min_samples_split, n_samples), 2 * min_samples_leaf
        ),
        min_rows=min_samples_leaf,
        min_weight_fraction_leaf=float(estimator.min_weight_fraction_leaf),
        min_impurity_decrease=float(estimator.min_impurity_decrease),
        max_features=max_features,
        shuffles=policy is FOREST_POLICY or random_thresholds or max_features < schema.width,
        gain_ratio=estimator.criterion == "gain_ratio",
        directions=monotonic_directions(estimator.monotonic_cst, schema, targets.outputs),
        min_total_impurity=0.0,
        **policy._asdict(),
    )
    max_leaves = estimator.max_leaf_nodes and int(min(estimator.max_leaf_nodes, UNLIMITED))
    impurity = (CLASS_CRITERIA | NUMBER_CRITERIA)[estimator.criterion]
    return TreeParams(
        impurity, split_params, random_thresholds, max_leaves, float(estimator.ccp_alpha)
    )
