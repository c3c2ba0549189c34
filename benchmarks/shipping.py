"""The model file beside scikit-learn's pickle, and one row's prediction beside the peers'."""

import pickle
import tempfile
import timeit
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contenders import OURS, make_forest, onnx_session
from data_sets import DataSet, from_arrays, in_folder, integer_coded, load
from measuring import USUAL_REPEATS, fastest, tree_bytes
from sklearn.datasets import make_classification
from tables import print_header, print_row

import clearwood

USUAL_SETS = ["synthetic", "adult"]
USUAL_TREES = 100
# Different rows take different paths, so one row asked over and over would flatter the cache.
SINGLE_ROWS = 200
MEGABYTE = 1e6

Row = list[str]


def synthetic() -> DataSet:
    return from_arrays(*make_classification(20_000, 20, random_state=0), has_classes=True)


def their_tree_bytes(forest: Any) -> int:
    states = (tree.tree_.__getstate__() for tree in forest.estimators_)
    return sum(state["nodes"].nbytes + state["values"].nbytes for state in states)


def dump(forest: Any, path: Path) -> None:
    with path.open("wb") as file:
        pickle.dump(forest, file, protocol=5)


def unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def storage_rows(ours: Any, theirs: Any, repeats: int | None) -> list[Row]:
    """Our saving also reads the model back, and waits for the disk."""
    with tempfile.TemporaryDirectory() as folder:
        file, pickled = Path(folder, "forest.clearwood"), Path(folder, "forest.pickle")
        clearwood.save(ours, file)
        jobs = {
            "save, ms": (partial(clearwood.save, ours, file), partial(dump, theirs, pickled)),
            "load, ms": (partial(clearwood.load, file), partial(unpickle, pickled)),
            "pickle and unpickle, ms": [
                lambda forest=forest: pickle.loads(pickle.dumps(forest, 5))
                for forest in (ours, theirs)
            ],
        }
        figures = {name: [1e3 * fastest(job, repeats) for job in two] for name, two in jobs.items()}
        figures["file, MB"] = [path.stat().st_size / MEGABYTE for path in (file, pickled)]
    held = tree_bytes(ours), their_tree_bytes(theirs)
    figures["trees in memory, MB"] = [size / MEGABYTE for size in held]
    return [compared(name, "scikit-learn", *pair) for name, pair in figures.items()]


def compared(measure: str, peer: str, ours: float, theirs: float) -> Row:
    return [measure, f"{ours:,.2f}", peer, f"{theirs:,.2f}", f"{theirs / ours:.2f}x"]


def microseconds_a_row(
    predict: Callable[[Any], Any], rows: list[Any], repeats: int | None
) -> float:
    predict(rows[0])
    runs = timeit.repeat(
        lambda: list(map(predict, rows)), number=1, repeat=repeats or USUAL_REPEATS
    )
    return 1e6 * min(runs) / len(rows)


def array_rows(forest: Any, X: np.ndarray, repeats: int | None) -> list[Row]:
    """onnxruntime runs our own trees, on one thread and on its default, whichever is quicker."""
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        print("Skipping onnxruntime, which is not installed.")
        return []
    rows = [X[[row]] for row in range(min(SINGLE_ROWS, len(X)))]
    times = []
    ours = microseconds_a_row(forest.predict, rows, repeats)
    for threads in (1, 0):
        ask = partial(onnx_session(forest, threads).run, ["prediction"])
        times.append(microseconds_a_row(ask, [{"X": row} for row in rows], repeats))
    return [compared("one row of an array, µs", "onnxruntime", ours, min(times))]


def frame_row(measure: str, forests: list[Any], frames: list[Any], repeats: int | None) -> Row:
    times = [
        microseconds_a_row(
            forest.predict, [frame.iloc[[k]] for k in range(len(frame[:SINGLE_ROWS]))], repeats
        )
        for forest, frame in zip(forests, frames, strict=True)
    ]
    return compared(measure, "scikit-learn", *times)


def measured(data: DataSet, settings: Namespace) -> list[Row]:
    """Both libraries get categories as their codes, so that the forests are alike."""
    X, repeats = integer_coded(data.frame), settings.repeats
    coded = pd.DataFrame(X, columns=data.frame.columns)

    def fitted(library: str, table: Any) -> Any:
        trees = settings.trees or USUAL_TREES
        forest = make_forest(library, data.has_classes, trees, settings.threads)
        # Threads only slow scikit-learn down on one row.
        return forest.fit(table, data.target).set_params(n_jobs=None)

    ours, theirs = fitted(OURS, coded), fitted("scikit-learn", coded)
    rows = storage_rows(ours, theirs, repeats) + array_rows(fitted(OURS, X), X, repeats)
    rows.append(frame_row("one row of a frame, µs", [ours, theirs], [coded, coded], repeats))
    if not data.frame.equals(coded):
        forests = [fitted(OURS, data.frame), theirs]
        measure = "the same, ours with the columns' own types"
        rows.append(frame_row(measure, forests, [data.frame, coded], repeats))
    return rows


def run(settings: Namespace) -> None:
    """Measure the generated set and adult, or the chosen sets."""
    title = f"Shipping {settings.trees or USUAL_TREES} trees"
    print_header(title, "set", "measure", "ours", "peer", "the peer's", "the peer's over ours")
    sets = {"synthetic": synthetic} | in_folder(settings.data)
    for name, data in load(sets, settings.only or USUAL_SETS):
        for row in measured(data, settings):
            print_row(name, *row)
