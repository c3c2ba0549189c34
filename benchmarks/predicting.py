"""Batches of rows through a forest, beside scikit-learn-intelex's own and onnxruntime on ours."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import data_sets
import numpy as np
from contenders import OURS, installed, make_forest, onnx_session
from forests import MIN_ROWS
from measuring import fastest, fastest_when_warm, in_fresh_process
from tables import print_header, print_row, summarise

INTELEX, ONNX = "scikit-learn-intelex", "onnxruntime"
BATCHES = (100, 10_000, 1_000_000)
MAX_CELLS = 100_000_000


def in_onnxruntime(forest: Any, threads: int) -> Callable[[np.ndarray], Any]:
    session = onnx_session(forest, threads)
    return lambda rows: session.run(["prediction"], {"X": rows})


def batch_times(
    library: str, data: data_sets.Split, trees: int, settings: Namespace
) -> list[float]:
    """Rows are drawn from the whole table, with replacement where there are too few."""
    grower = OURS if library == ONNX else library
    forest = make_forest(grower, data.has_classes, trees, settings.threads)
    forest.fit(data.X_train, data.y_train)
    predict = in_onnxruntime(forest, settings.threads) if library == ONNX else forest.predict
    X, random, times = np.vstack([data.X_train, data.X_test]), np.random.default_rng(0), []
    for size in BATCHES:
        size = min(size, MAX_CELLS // X.shape[1])
        rows = X[random.choice(len(X), size, replace=size > len(X))]
        # The smaller batches have warmed the library up for the largest.
        measure = fastest_when_warm if len(times) < len(BATCHES) - 1 else fastest
        times.append(measure(partial(predict, rows), settings.repeats))
    return times


def run(settings: Namespace) -> None:
    """Print our time, and our ratio to each peer."""
    peers = installed([INTELEX]) + [ONNX] * bool(find_spec(ONNX) and find_spec("onnx"))
    title = f"Milliseconds on {settings.threads} threads, and our ratios to {' and '.join(peers)}"
    print_header(title, "set", *(f"{size:,} rows" for size in BATCHES))
    loaders = data_sets.built_in() | data_sets.in_folder(settings.data, MIN_ROWS)
    worst: list[dict[str, float]] = [{} for _ in BATCHES]
    for name, data_set in data_sets.load(loaders, settings.only):
        data = data_sets.filled_split(data_set)
        trees, cells = settings.trees or data_sets.usual_trees(data_set.frame), []
        times = [
            in_fresh_process(batch_times, one, data, trees, settings) for one in [OURS, *peers]
        ]
        for (ours, *theirs), ratios in zip(zip(*times, strict=True), worst, strict=True):
            cells.append(f"{ours * 1e3:.4g} ({', '.join(f'{t / ours:.2f}x' for t in theirs)})")
            ratios[name] = min(theirs, default=ours) / ours
        print_row(name, *cells)
    if peers and worst[0]:
        print_row("beside the faster peer", *map(summarise, worst))
