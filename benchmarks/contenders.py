"""Each library's default forest, behind scikit-learn's `fit` and `predict`."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

import clearwood

OURS = "clearwood"
MODULES = {
    OURS: "clearwood",
    "scikit-learn": "sklearn.ensemble",
    "scikit-learn-intelex": "sklearnex.ensemble",
    "pyfru": "pyfru",
}
PEERS = [name for name in MODULES if name != OURS]


class ArrowForest:
    """Give arrays to a pyfru forest, which takes only data frames."""

    def __init__(self, forest: Any, has_classes: bool) -> None:
        self.forest = forest
        self.has_classes = has_classes

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        """Grow the forest; pyfru wants classes as categories of text."""
        target = pd.Series(y)
        if self.has_classes:
            target = target.astype("category").cat.rename_categories(str)
        self.forest.fit(pd.DataFrame(X, copy=False).rename(columns=str), target)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Predict class codes or numbers."""
        predicted = self.forest.predict(pd.DataFrame(X, copy=False).rename(columns=str))
        return np.asarray(predicted).astype(np.int64 if self.has_classes else np.float64)


def installed(peers: list[str]) -> list[str]:
    """Keep the peers that can be imported, and say which cannot."""
    present = [name for name in peers if find_spec(MODULES[name].partition(".")[0])]
    for name in peers:
        if name not in present:
            print(f"Skipping {name}, which is not installed.\n")
    return present


def make_forest(
    name: str,
    has_classes: bool,
    trees: int,
    threads: int,
    max_bins: int | None = None,
    family: str = "RandomForest",
    **parameters: Any,
) -> Any:
    """Build one library's forest with its default parameters; `max_bins` is for ours alone."""
    kind = family + ("Classifier" if has_classes else "Regressor")
    forest_type = getattr(import_module(MODULES[name]), kind)
    if name == "pyfru":
        return ArrowForest(forest_type(trees=trees, threads=threads, seed=0), has_classes)
    binning = {"max_bins": max_bins} if name == OURS and max_bins else {}
    return forest_type(n_estimators=trees, n_jobs=threads, random_state=0, **binning, **parameters)


def onnx_session(forest: Any, threads: int) -> Any:
    """Load one of our forests into onnxruntime, for which 0 threads means its default."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(clearwood.to_onnx(forest).SerializeToString(), options)
