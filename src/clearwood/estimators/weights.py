"""Class weights, as weights of rows."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from clearwood.runtime.arrays import Array
from clearwood.schema.targets import Outputs, Targets, checked_weights


def balancing_weights(targets: Targets, weights: Array | None) -> Array:
    """Find the factor for each row that gives every class of every output the same weight."""
    factors = np.ones(len(targets.values))
    for slots in targets.values.T:
        totals = np.bincount(slots, weights)
        present = totals > 0
        by_class = np.zeros(len(totals))
        by_class[present] = totals.sum() / (present.sum() * totals[present])
        factors *= by_class[slots]
    return factors


def with_class_weights(
    class_weight: Any, targets: Targets, weights: Array | None, balanced_by: Array | None
) -> Array | None:
    """Multiply in `class_weight`. To balance, classes are measured by `balanced_by`, or by rows."""
    if class_weight is None:
        return weights
    if isinstance(class_weight, str):
        factors = balancing_weights(targets, balanced_by)
    else:
        outputs = targets.outputs
        per_output = zip(outputs.classes or (), outputs.slots, targets.values.T, strict=True)
        labels = [classes[slots - run.start] for classes, run, slots in per_output]
        factors = compute_sample_weight(class_weight, np.column_stack(labels))
    product = factors if weights is None else factors * weights
    return checked_weights(product, len(product), "class_weight")


def class_factors(class_weight: Any, targets: Targets) -> Array | None:
    """Find what a single tree's `class_weight` multiplies each class of one output by."""
    if class_weight is None or targets.outputs.count > 1:
        return None
    factors = np.ones(targets.outputs.n_slots)
    factors[targets.values[:, 0]] = with_class_weights(class_weight, targets, None, None)
    return factors


def slot_factors(class_weight: Any, outputs: Outputs, totals: Array) -> Array:
    """Find each class's factor without the rows, from the `totals` of the classes' weights.

    A row's factor is the product over its classes, one for each output.
    """
    assert outputs.classes is not None
    if outputs.count > 1 and not isinstance(class_weight, str):
        if not isinstance(class_weight, list) or len(class_weight) != outputs.count:
            raise ValueError(
                f"class_weight must be a list of {outputs.count} dicts, one an output."
            )
        by_output = class_weight
    else:
        by_output = [class_weight] * outputs.count
    factors = np.ones(outputs.n_slots)
    for own, classes, run in zip(by_output, outputs.classes, outputs.slots, strict=True):
        one_of_each = Targets(Outputs(1, (classes,)), np.arange(len(classes))[:, None])
        factors[run] = with_class_weights(own, one_of_each, None, totals[run])
    return factors
