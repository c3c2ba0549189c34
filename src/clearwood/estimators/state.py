"""The versioned state of a fitted estimator, as stored in pickles and model files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from clearwood.model.serialization.packing import narrowed
from clearwood.model.serialization.state import State, model_state, restored_model
from clearwood.model.serialization.validation import require
from clearwood.runtime.arrays import Array

FORMAT = 2
"""Incremented whenever an older clearwood would misread the state. Older formats still load."""

FORMAT_KEY = "clearwood_format"

# Attributes that `_adopt` derives from the model.
DERIVED = ("n_features_in_", "n_outputs_", "feature_names_in_", "is_categorical_", "n_classes_")
# The model, and attributes that refer to its trees.
REBUILT = ("_model", "_members", "_members_in_model", "_kept_for")

PLAIN_TYPE = re.compile(r"bool|(u?int|float)\d+")


def check_format(version: Any, source: str) -> None:
    if type(version) is not int or version < 1:
        raise ValueError(f"{source} is damaged: it has no format version.")
    if version > FORMAT:
        raise ValueError(
            f"{source} was saved by a newer clearwood, in format {version}, and this one reads "
            f"formats up to {FORMAT}. Upgrade with: pip install --upgrade clearwood"
        )


@contextmanager
def refusing_damage(source: str) -> Iterator[None]:
    """Report any error in reading a state as damage: a field may be absent or of any type."""
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"{source} is damaged: {fault}. Copy it again from its source, or save the model anew."
        ) from error


def packed_arrays(arrays: dict[str, Array]) -> State:
    return {name: [array.dtype.name, narrowed(array)] for name, array in arrays.items()}


def unpacked_arrays(state: State) -> dict[str, Array]:
    """Copy each array to its own type: joblib may hand over a read-only memory map."""
    for dtype, array in state.values():
        is_plain = PLAIN_TYPE.fullmatch(dtype) and array.dtype.kind in "biuf"
        require(is_plain, "a kept array is not of its type")
    return {name: np.array(array, dtype, order="C") for name, (dtype, array) in state.items()}


def estimator_state(estimator: Any, attributes: State) -> State:
    """Build the state of a fitted estimator from its instance attributes."""
    names, model = estimator._get_param_names(), attributes["_model"]
    left_out = {*names, *DERIVED, *REBUILT, "_kept"}
    # A quantile forest's stored targets are invalid once its trees were edited.
    keeps = "_kept" in attributes and attributes.get("_kept_for", model.trees) is model.trees
    return {
        FORMAT_KEY: FORMAT,
        "parameters": {name: attributes[name] for name in names if name in attributes},
        "attributes": {name: value for name, value in attributes.items() if name not in left_out},
        "model": model_state(model),
        "kept": packed_arrays(attributes["_kept"]) if keeps else None,
    }


def check_labels(estimator: Any) -> None:
    """Check `classes_`, stored separately because a forest's trees hold class indices in it."""
    classes = estimator._model.outputs.classes
    require(bool(classes) == isinstance(estimator, ClassifierMixin), "the model is of another kind")
    if classes:
        labels = [estimator.classes_] if len(classes) == 1 else estimator.classes_
        require(list(map(len, labels)) == list(map(len, classes)), "classes_ does not fit")


def restore(estimator: Any, state: State) -> None:
    """Load a state into a new estimator."""
    vars(estimator).update(state["parameters"])
    estimator._adopt(restored_model(state["model"], state[FORMAT_KEY]))
    vars(estimator).update(state["attributes"])
    check_labels(estimator)
    if state["kept"] is not None:
        estimator._kept = unpacked_arrays(state["kept"])
        estimator._check_kept()
