"""Validating and encoding targets, sample weights and groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from clearwood.runtime.arrays import Array

# Cross-validation squares squared errors. Within these limits nothing overflows.
MAX_TARGET = 1e60
MAX_WEIGHT = 1e20


@dataclass(frozen=True, eq=False)
class Outputs:
    """The layout of a prediction: one value per regression output, or per class of each output."""

    count: int
    classes: tuple[Array, ...] | None = None
    """Each output's sorted class labels; None for regression."""
    costs: Array | None = None
    """For one output: the misclassification costs, by true and then by predicted class."""

    def predicted_classes(self, proba: Array) -> list[Array]:
        """For each output, pick each sample's most probable class, or the one that costs least."""
        if self.costs is not None:
            return [(proba @ self.costs).argmin(axis=1)]
        return [proba[:, indices].argmax(axis=1) for indices in self.slots]

    @cached_property
    def slots(self) -> list[slice]:
        """Each output's range of indices in a prediction."""
        sizes = [len(labels) for labels in self.classes] if self.classes else [1] * self.count
        ends = np.cumsum(sizes).tolist()
        return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]

    @cached_property
    def value_width(self) -> int:
        return int(self.slots[-1].stop)


@dataclass(frozen=True)
class Targets:
    outputs: Outputs
    values: Array
    """(n_samples, n_outputs): the float64 target, or the class's uint32 index in a prediction."""


def as_array(column: Any) -> Array:
    """Like `np.asarray`, which would give a label for each null of a chunked Arrow dictionary."""
    if not type(column).__module__.startswith("pyarrow"):
        array, is_sequence = np.asarray(column), isinstance(column, list | tuple)
        # NumPy makes floats of a sequence whose integers need int64 and uint64.
        is_rounded = is_sequence and array.dtype.kind == "f" and (array >= 2**63).any()
        return np.asarray(column, object) if is_rounded else array
    if hasattr(column, "columns"):
        return np.column_stack([as_array(one) for one in column.columns])
    is_dictionary = hasattr(getattr(column, "type", None), "index_type")
    return np.asarray(column.cast(column.type.value_type) if is_dictionary else column)


def target_columns(y: Any, n_rows: int) -> Array:
    """Make `y` a matrix with a row for each of X's and no missing value."""
    if issparse(y):
        raise ValueError("A sparse y is not supported. Pass y.toarray().")
    if np.ma.is_masked(y):
        raise ValueError("Input y contains masked values. Leave those rows out.")
    try:
        columns = as_array(y)
    except ValueError as error:
        raise ValueError(f"The rows of y differ in length: {error}") from None
    if columns.ndim not in (1, 2) or (columns.ndim == 2 and columns.shape[1] == 0):
        raise ValueError(
            f"y should be a 1d array, or a matrix with one column for each output. "
            f"Its shape is {columns.shape}."
        )
    if len(columns) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_rows} rows, "
            f"y has {len(columns)}."
        )
    if columns.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold real numbers or labels.")
    columns = columns.reshape(n_rows, -1)
    is_strings = columns.dtype.kind == "U" and isinstance(y, list | tuple)
    if is_strings or columns.dtype.kind in "OT":
        import pandas as pd

        # NumPy writes a NaN in a list of words as the word "nan".
        missing = pd.isna(np.asarray(y, object) if is_strings else columns).reshape(columns.shape)
    else:
        missing = columns != columns
    if missing.any():
        raise ValueError(
            f"Input y contains NaN or another missing value in {missing.any(axis=1).sum()} "
            f"row(s), first in row {missing.any(axis=1).argmax()}. Leave those rows out."
        )
    return columns


def number_targets(columns: Array) -> Targets:
    if columns.dtype.kind in "mM":
        raise ValueError("y holds dates or durations. Convert them to numbers, such as days.")
    try:
        values = np.array(columns, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"A regressor needs numbers in y ({error}). Use a classifier.") from None
    if not np.abs(values).max() <= MAX_TARGET:
        raise ValueError(f"Input y contains NaN, infinity or a value beyond {MAX_TARGET:g}.")
    return Targets(Outputs(values.shape[1]), values)


def sorted_classes(labels: Array) -> tuple[Array, Array]:
    """Return the distinct labels, and each sample's index among them."""
    if labels.dtype.kind in "iub" and 0 <= labels.min() <= labels.max() < len(labels):
        present = np.bincount(labels.astype(np.intp, copy=False)) > 0
        positions = (np.cumsum(present) - 1)[labels.astype(np.intp, copy=False)]
        return np.flatnonzero(present).astype(labels.dtype), positions
    if labels.dtype.kind != "O":
        return np.unique(labels, return_inverse=True)
    import pandas as pd

    try:
        codes, distinct = pd.factorize(labels)
        classes, positions = np.unique(distinct, return_inverse=True)
    except TypeError:
        raise ValueError(
            "Unknown label type: y mixes text with other labels. Use one type."
        ) from None
    if not isinstance(classes[0], str):
        # Numbers and booleans held as objects would give predictions that no metric takes.
        # But NumPy would round integers to floats, where some need int64 and others uint64.
        plain = np.array(classes.tolist())
        classes = plain if plain.tolist() == classes.tolist() else classes
    return classes, positions[codes]


def exceeds_int64(classes: Array) -> bool:
    """Tell whether sorted classes are numbers that an int64 cannot hold."""
    ends = classes[[0, -1]].tolist()
    return any(isinstance(end, int | float) and not -(2**63) <= end < 2**63 for end in ends)


def class_targets(columns: Array, known: Outputs | None = None) -> Targets:
    """Encode labels, among the `known` classes if those are given."""
    encoded = np.empty(columns.shape, np.uint32)
    all_classes: list[Array] = []
    for output, labels in enumerate(columns.T):
        classes, positions = sorted_classes(labels)
        if classes.dtype.kind == "f" and np.isinf(classes).any():
            raise ValueError("Input y contains infinity, which is not a class.")
        if classes.dtype.kind == "f" and (classes != np.floor(classes)).any():
            raise ValueError(
                "Unknown label type: continuous. A classifier needs classes in y; "
                "to predict a number, use a regressor."
            )
        if known is not None and known.classes is not None:
            if not set(classes.tolist()) <= set(known.classes[output].tolist()):
                raise ValueError("y has classes that the earlier trees lack. Fit from the start.")
            positions = np.searchsorted(known.classes[output], classes)[positions]
            classes = known.classes[output]
        encoded[:, output] = positions + sum(map(len, all_classes))
        all_classes.append(classes)
    return Targets(Outputs(len(all_classes), tuple(all_classes)), encoded)


def checked_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> Array | None:
    """Copy weights to float64; a scalar stands for every sample."""
    if weights is None:
        return None
    try:
        checked = np.array(as_array(weights), np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold one number for each row: {error}") from None
    if checked.ndim == 0:
        checked = np.full(n_rows, checked)
    if checked.shape != (n_rows,):
        raise ValueError(f"{name}.shape == {checked.shape}, expected {(n_rows,)}: one a row.")
    if checked.min() < 0:
        raise ValueError(f"Negative values in {name}, first in row {(checked < 0).argmax()}.")
    if not checked.max() <= MAX_WEIGHT:
        raise ValueError(f"{name} contains NaN, infinity or a value beyond {MAX_WEIGHT:g}.")
    if checked.max() < 1 / MAX_WEIGHT:
        raise ValueError(f"{name} must contain at least one non-zero weight, above 1e-20.")
    return checked


def group_numbers(groups: Any, n_rows: int) -> Array | None:
    """Number the groups in the order of their labels."""
    if groups is None:
        return None
    import pandas as pd

    labels = as_array(groups)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"groups must have one label for each of {n_rows} rows, not {labels.shape}."
        )
    numbers = pd.factorize(labels, sort=True)[0]
    if numbers.min() < 0:
        raise ValueError(f"groups is missing in row {numbers.argmin()}. Give every row a group.")
    return np.asarray(numbers)
