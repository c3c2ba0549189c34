"""Default forests beside each peer: time to fit and predict, held-out score, peak memory."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import data_sets
import measuring
from contenders import OURS, installed, make_forest
from tables import print_header, print_row, summarise

# On fewer rows a fit is mostly each library's fixed costs.
MIN_ROWS = 3000

COLUMNS = ("set", "library", "seconds", "our speed ratio", "accuracy or R²", "peak MB")


class Result(NamedTuple):
    """What one library did on one data set."""

    fit_seconds: float
    predict_seconds: float
    score: float
    peak_bytes: int


def measure(make: Callable[[], Any], data: data_sets.Split, repeats: int | None) -> Result:
    """Warm a library up, then measure it."""
    rows = measuring.warm_up_rows(data.y_train, data.has_classes)
    forest = make()
    forest.fit(data.X_train[rows], data.y_train[rows])
    forest = make()
    first, peak_bytes = measuring.seconds_and_peak(lambda: forest.fit(data.X_train, data.y_train))
    # Scoring comes first because it is also the warm-up for prediction.
    score = measuring.score(data.y_test, forest.predict(data.X_test), data.has_classes)
    predict_seconds = measuring.fastest(lambda: forest.predict(data.X_test), repeats)
    fit_seconds = measuring.fastest(lambda: make().fit(data.X_train, data.y_train), repeats, first)
    return Result(fit_seconds, predict_seconds, score, peak_bytes)


def compare(
    name: str,
    data_set: data_sets.DataSet,
    libraries: list[str],
    settings: Namespace,
    **parameters: Any,
) -> dict[str, Result]:
    """Measure each library on one set, printing its row of the fitting table."""
    frame, data = data_set.frame, data_sets.filled_split(data_set)
    trees = settings.trees or data_sets.usual_trees(frame)
    parameters["family"] = "ExtraTrees" if settings.extra_trees else "RandomForest"
    results = {}
    for library in libraries:
        make = partial(
            make_forest,
            library,
            data.has_classes,
            trees,
            settings.threads,
            settings.max_bins,
            **parameters,
        )
        result = measuring.in_fresh_process(measure, make, data, settings.repeats)
        results[library] = result
        is_ours = library == OURS
        print_row(
            f"{name} ({len(frame):,} x {frame.shape[1]}, {trees} trees)" if is_ours else "",
            library,
            f"{result.fit_seconds:.3f}",
            "" if is_ours else f"{result.fit_seconds / results[OURS].fit_seconds:.2f}x",
            f"{result.score:.4f}",
            f"{result.peak_bytes / 1e6:.0f}",
        )
    return results


def print_prediction(results: dict[str, dict[str, Result]], peers: list[str]) -> None:
    """Print the time to predict all the held-out rows at once."""
    print_header("Batch prediction: milliseconds (our speed ratio)", "set", OURS, *peers)
    for name, by_library in results.items():
        ours = by_library[OURS].predict_seconds
        theirs = [by_library[peer].predict_seconds for peer in peers]
        print_row(name, f"{ours * 1e3:.1f}", *(f"{t * 1e3:.1f} ({t / ours:.2f}x)" for t in theirs))


def print_summary(results: dict[str, dict[str, Result]], peers: list[str]) -> None:
    """Print our speed ratios over all the sets."""
    print_header("Our speed ratio", "peer", "fitting", "batch prediction")
    for peer in peers:
        fit = {name: r[peer].fit_seconds / r[OURS].fit_seconds for name, r in results.items()}
        predict = {
            name: r[peer].predict_seconds / r[OURS].predict_seconds for name, r in results.items()
        }
        print_row(peer, summarise(fit), summarise(predict))


def run(settings: Namespace) -> None:
    """Print the three tables."""
    peers = installed(
        [peer for peer in settings.peers if peer != "pyfru" or not settings.extra_trees]
    )
    loaders = data_sets.built_in() | data_sets.in_folder(settings.data, MIN_ROWS)
    binning = f", ours with max_bins={settings.max_bins}" if settings.max_bins else ""
    print_header(f"Forest fit on {settings.threads} threads{binning}", *COLUMNS)
    results = {
        name: compare(name, data_set, [OURS, *peers], settings)
        for name, data_set in data_sets.load(loaders, settings.only)
    }
    if not results:
        print(f"\nNo set matches --only. Choose from: {', '.join(loaders)}.")
        return
    print_prediction(results, peers)
    print_summary(results, peers)
