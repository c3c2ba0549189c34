"""The model file: an estimator's state in one safetensors file. See docs/model-file.md."""

import json
import os
import warnings
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from clearwood.estimators import forests, quantiles, self_pruning, trees
from clearwood.estimators.base import model_of
from clearwood.estimators.parameters import check_parameters
from clearwood.estimators.state import (
    DERIVED,
    FORMAT,
    FORMAT_KEY,
    check_format,
    refusing_damage,
    restore,
)
from clearwood.export.tagged import NotDataError, decoded, encoded
from clearwood.model.serialization.state import State
from clearwood.model.serialization.validation import require
from clearwood.runtime.arrays import Array
from clearwood.runtime.files import replacing

ESTIMATORS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        trees.DecisionTreeClassifier,
        trees.DecisionTreeRegressor,
        self_pruning.DecisionTreeClassifierCV,
        self_pruning.DecisionTreeRegressorCV,
        forests.RandomForestClassifier,
        forests.RandomForestRegressor,
        forests.ExtraTreesClassifier,
        forests.ExtraTreesRegressor,
        quantiles.QuantileForestRegressor,
    )
}
NOT_SAVED = "<not saved: "

Tensors = dict[str, Array]


def is_saved_attribute(kind: type, name: str) -> bool:
    """Fitted results are saved. A file can set nothing else, such as a method."""
    is_result = name.endswith("_") and not name.startswith("_") and not hasattr(kind, name)
    return (is_result and name not in DERIVED) or name == "_warns_of_names"


def checksum(tensors: Tensors) -> int:
    total = 0
    for name, tensor in sorted(tensors.items()):
        heading = f"{name} {tensor.dtype.name} {list(tensor.shape)}\n"
        total = zlib.crc32(tensor.reshape(-1).data, zlib.crc32(heading.encode(), total))
    return total


def file_bytes(tensors: Tensors) -> bytes:
    sealed = tensors | {"checksum": np.array([checksum(tensors)], np.uint32)}
    return bytes(safetensors.numpy.save(sealed, {FORMAT_KEY: str(FORMAT)}))


def as_data(name: str, value: Any) -> Any:
    """Replace a setting that is code by a note, which `fit` refuses rather than ignores."""
    try:
        encoded(value, name, {})
    except NotDataError as error:
        warnings.warn(
            f"{name} is not saved, because {error} is code and a model file holds only data. "
            f"The loaded model predicts the same; set its {name} before fitting it again.",
            stacklevel=4,
        )
        return f"{NOT_SAVED}{error}>"
    return value


def tensors_of(estimator: Any) -> Tensors:
    kind, state = type(estimator), estimator.__getstate__()
    for name, value in state["parameters"].items():
        state["parameters"][name] = as_data(name, value)
    attributes = {k: v for k, v in state["attributes"].items() if is_saved_attribute(kind, k)}
    state |= {"estimator": kind.__name__, "attributes": attributes}
    tensors: Tensors = {}
    try:
        description = {key: encoded(value, key, tensors) for key, value in state.items()}
    except NotDataError as error:
        raise TypeError(
            f"A model file holds only data, but a class label, a level or a fitted attribute "
            f"of this model is of the type {error}. Make it text or a number, or use pickle."
        ) from None
    text = json.dumps(description, separators=(",", ":"), allow_nan=False)
    return tensors | {"description": np.frombuffer(text.encode(), np.uint8)}


def check_settings(estimator: Any) -> None:
    """Check the parameters as `fit` would, but for the notes that stand for code."""
    notes = {k for k, v in vars(estimator).items() if type(v) is str and v.startswith(NOT_SAVED)}
    # Predicting reads n_jobs, so no note may stand there.
    allowed = estimator._allowed
    check_parameters(estimator, {k: allowed[k] for k in allowed.keys() - (notes - {"n_jobs"})})


def check_results(estimator: Any) -> None:
    """Check what a pickle, which is trusted as code is, may hold in any form."""
    model, results = model_of(estimator), vars(estimator)
    is_tree = isinstance(estimator, trees.DecisionTree)
    require(not is_tree or len(model.trees) == 1, "a single tree holds several")
    if model.outputs.classes:
        labels = [estimator.classes_] if model.outputs.count == 1 else estimator.classes_
        are_rows = all(isinstance(one, np.ndarray) and one.ndim == 1 for one in labels)
        require(are_rows, "classes_ is not an array of labels")
    require(isinstance(results.get("origin_", {}), dict), "origin_ is not a dict")
    if "cp_table_" in results:
        table = estimator.cp_table_[["cp", "n_splits", "rel_error", "xerror", "xstd"]]
        require(estimator.best_index_ in range(len(table)), "best_index_ is not in cp_table_")


def estimator_of(tensors: Tensors) -> Any:
    unused = dict(tensors)
    text = unused.pop("description").tobytes().decode()
    state: State = json.loads(text, object_hook=partial(decoded, tensors=unused))
    require(state["estimator"] in ESTIMATORS, "it names no estimator of clearwood")
    kind = ESTIMATORS[state["estimator"]]
    require(state["parameters"].keys() <= set(kind().get_params()), "a parameter is unknown")
    is_known = partial(is_saved_attribute, kind)
    require(all(map(is_known, state["attributes"].keys())), "an attribute is unknown")
    estimator = kind(**state["parameters"])
    check_settings(estimator)
    restore(estimator, state)
    check_results(estimator)
    return estimator


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted tree or forest to a file that is safe to load, whoever hands it on.

    The file is written whole or not at all. A parameter that is code, such as a function
    in `oob_score`, is left out with a warning; the loaded model predicts the same.

    Parameters
    ----------
    model : estimator
        A fitted clearwood tree or forest.
    path : str or path
        By convention it ends in ``.clearwood``.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from clearwood import DecisionTreeClassifier, load, save
    >>> tree = DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"])
    >>> with TemporaryDirectory() as folder:
    ...     save(tree, f"{folder}/tree.clearwood")
    ...     load(f"{folder}/tree.clearwood").predict([[0.9]]).tolist()
    ['yes']
    """
    model_of(model)
    name = type(model).__name__
    if type(model) is not ESTIMATORS.get(name):
        raise TypeError(
            f"A model file holds no code, so it cannot hold your subclass {name}. Use pickle."
        )
    check_settings(model)
    tensors = tensors_of(model)
    # Better a refusal now, while the model is at hand, than on the day that it is needed.
    with refusing_damage("The model"):
        estimator_of(tensors)
    with replacing(path) as draft:
        draft.write_bytes(file_bytes(tensors))


def read_tensors(path: Path) -> Tensors:
    foreign = (
        f"{path} is not a clearwood model file, or it was cut short or damaged. "
        "load reads what clearwood.save wrote, and never a pickle."
    )
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not an ordinary file. Give the name of a model file.")
    # safetensors reports any failure to open a file as its absence.
    path.open("rb").close()
    try:
        with safe_open(path, framework="numpy") as file:
            version = (file.metadata() or {}).get(FORMAT_KEY, "")
            require(version.isdecimal(), foreign)
            check_format(int(version), str(path))
            with refusing_damage(str(path)):
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                is_whole = tensors.pop("checksum").item() == checksum(tensors)
                require(is_whole, "its checksum does not match its contents")
    except SafetensorError as error:
        raise ValueError(foreign) from error
    return tensors


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file that `save` wrote. No code in it is run, and all of it is checked.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        Fitted, and of the class that was saved.

    Raises
    ------
    ValueError
        If the file is not a model file, is damaged, or is from a newer clearwood.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from clearwood import RandomForestRegressor, load, save
    >>> forest = RandomForestRegressor(5).fit([[0], [1], [2]], [1.0, 2.0, 4.0])
    >>> with TemporaryDirectory() as folder:
    ...     save(forest, f"{folder}/forest.clearwood")
    ...     load(f"{folder}/forest.clearwood")
    RandomForestRegressor(n_estimators=5)
    """
    tensors = read_tensors(Path(path).expanduser())
    with refusing_damage(str(path)):
        return estimator_of(tensors)
