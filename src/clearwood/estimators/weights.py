"""`class_weight`, as a factor per class and then per sample."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from clearwood.data.targets import Outputs, Targets, checked_weights
from clearwood.model.model import Model
from clearwood.model.statistics import statistics_of, with_statistics
from clearwood.model.trees import Trees
from clearwood.runtime.arrays import Array

# Far above the rounding of a sum of weights, and far below any difference that matters.
TIE_MARGIN = 1e-9


def class_totals(targets: Targets, weights: Array | None) -> Array:
    """Sum the sample weights per class, with the classes of all outputs concatenated."""
    totals = np.zeros(targets.outputs.value_width)
    for class_indices in targets.values.T:
        totals += np.bincount(class_indices, weights, len(totals))
    return totals


def output_factors(class_weight: Any, classes: Array, totals: Array) -> Array:
    """Compute one output's class factors. Balancing gives 0 to a class without weight."""
    if class_weight not in ("balanced", "balanced_subsample"):
        factors = compute_class_weight(class_weight, classes=classes, y=classes)
        for label in classes[~(np.isfinite(factors) & (factors >= 0))].tolist():
            raise ValueError(f"class_weight must give {label!r} a finite number, not negative.")
        return np.asarray(factors)
    divisors = np.count_nonzero(totals) * totals
    return np.divide(totals.sum(), divisors, out=np.zeros(len(totals)), where=totals > 0)


def class_weight_factors(class_weight: Any, outputs: Outputs, totals: Array) -> Array:
    """Compute the class factors of all outputs. Only balancing uses `totals`."""
    if outputs.count == 1 or isinstance(class_weight, str):
        class_weight = [class_weight] * outputs.count
    if not isinstance(class_weight, list) or len(class_weight) != outputs.count:
        raise ValueError(f"class_weight must be a list of {outputs.count} dicts, one an output.")
    by_output = zip(class_weight, outputs.classes or (), outputs.slots, strict=True)
    return np.concatenate(
        [output_factors(own, classes, totals[output]) for own, classes, output in by_output]
    )


def sample_factors(factors: Array, targets: Targets) -> Array:
    """Multiply the factors of each sample's classes over the outputs."""
    product = np.ones(len(targets.values))
    for class_indices in targets.values.T:
        product *= factors[class_indices]
    return product


def balancing_weights(targets: Targets, weights: Array | None) -> Array:
    """Compute the per-sample factors that balance the classes of each output."""
    totals = class_totals(targets, weights)
    return sample_factors(class_weight_factors("balanced", targets.outputs, totals), targets)


def with_class_weights(
    class_weight: Any, targets: Targets, weights: Array | None, balanced_by: Array | None
) -> Array | None:
    """Multiply the sample weights by `class_weight`. See `class_factors` for `balanced_by`."""
    by_class = class_factors(class_weight, targets, balanced_by)
    if by_class is None:
        return weights
    factors = sample_factors(by_class, targets)
    product = factors if weights is None else factors * weights
    return checked_weights(product, len(product), "class_weight")


def class_factors(class_weight: Any, targets: Targets, balanced_by: Array | None) -> Array | None:
    """Compute each class's factor, balancing by the weights `balanced_by` or else by counts."""
    if class_weight is None:
        return None
    return class_weight_factors(class_weight, targets.outputs, class_totals(targets, balanced_by))


def break_balanced_tie(model: Model, factors: Array | None) -> Model:
    """Break the tie of balanced classes in a model without splits, in favour of the most frequent.

    That is the class with the smallest of the class weight `factors`.
    """
    has_splits = len(model.trees.joined.nodes) > len(model.trees)
    if factors is None or has_splits or model.outputs.costs is not None:
        return model
    leaves = []
    for number, tree in enumerate(model.trees):
        statistics = statistics_of(model, number)
        for output in model.outputs.slots:
            proba, own = statistics.values[0, output], factors[output]
            tied = np.flatnonzero(proba >= (1 - TIE_MARGIN) * proba.max())
            if np.ptp(own[tied]) > 0:
                proba[tied] = proba[tied].mean() * (1 - TIE_MARGIN)
                proba[tied[own[tied].argmin()]] += 1 - proba.sum()
        summarised = len(tree.summaries) > 0
        leaves.append(with_statistics(tree.nodes, tree.levels, statistics, True, summarised))
    return replace(model, trees=Trees.of(*leaves))
