"""SHAP values, permutation importance and partial dependence on the peers' own trees."""

from argparse import Namespace
from functools import partial
from importlib.util import find_spec

import data_sets
import numpy as np
from contenders import make_forest
from measuring import fastest, fastest_when_warm, seconds_and_peak, timed
from shap_peers import PEERS
from sklearn import inspection
from tables import print_header, print_row

import clearwood

USUAL_SETS = ["digits", "adult", "california_housing", "letter"]
# The peers take milliseconds for each row and tree.
SHAP_TREES, SHAP_ROWS = 5, 256
MOST_HELD_OUT = 5000


def shap_rows(name: str, data: data_sets.Split, settings: Namespace) -> None:
    forest = make_forest("scikit-learn", data.has_classes, settings.trees or SHAP_TREES, 1)
    ours = clearwood.from_sklearn(forest.fit(data.X_train, data.y_train))
    peers = {peer: prepare(forest) for peer, prepare in PEERS.items() if find_spec(peer)}
    nodes = sum(tree.tree_.node_count for tree in forest)
    for rows in (data.X_test[:SHAP_ROWS], data.X_test[:1]):
        own = fastest_when_warm(partial(clearwood.shap_values, ours, rows), settings.repeats)
        ratios = []
        for peer in PEERS:
            if peer in peers:
                peers[peer](rows[:1])
                ratios.append(f"{fastest(partial(peers[peer], rows), settings.repeats) / own:.1f}x")
            else:
                ratios.append("not installed")
        difference = ""
        if "shap" in peers:
            gaps = clearwood.shap_values(ours, rows[:8]).values - peers["shap"](rows[:8])
            difference = f"{abs(gaps).max():.0e}"
        milliseconds = f"{own / len(rows) * 1e3:.3f}"
        print_row(f"{name} ({nodes:,} nodes)", len(rows), milliseconds, *ratios, difference)


def inspection_rows(name: str, data: data_sets.Split, settings: Namespace) -> None:
    forest = make_forest("scikit-learn", data.has_classes, settings.trees or 100, settings.threads)
    ours = clearwood.from_sklearn(forest.fit(data.X_train, data.y_train))
    X, y = data.X_test[:MOST_HELD_OUT], data.y_test[:MOST_HELD_OUT]
    column = int(np.argsort(forest.feature_importances_)[-1])
    grid = {column: clearwood.partial_dependence(ours, X, [column]).grid_values[0]}
    jobs = {
        "permutation_importance": ("importances", [X, y], {"random_state": 0}),
        "partial_dependence": (
            "average",
            [X, [column]],
            {"method": "brute", "custom_values": grid},
        ),
    }
    for job, (field, arguments, options) in jobs.items():
        own_job = partial(getattr(clearwood, job), ours, *arguments, **options)
        own = fastest_when_warm(own_job, settings.repeats)
        theirs, found = timed(partial(getattr(inspection, job), forest, *arguments, **options))
        difference = abs(own_job()[field] - found[field]).max()
        print_row(
            name, job, f"{own:.3f}", f"{theirs:.2f}", f"{theirs / own:.1f}x", f"{difference:.0e}"
        )


def memory_rows(settings: Namespace) -> None:
    data = data_sets.friedman()
    X, y = data.frame.to_numpy()[:20_000], data.target[:20_000]
    forests = [
        clearwood.RandomForestRegressor(trees, max_depth=6, n_jobs=settings.threads).fit(X, y)
        for trees in (40, 400)
    ]
    jobs = {
        "shap_values": [X],
        "permutation_importance": [X, y],
        "oob_importance": [X, y],
        "oob_curve": [X, y],
        "partial_dependence": [X, 0],
    }
    for job, arguments in jobs.items():
        calls = [partial(getattr(clearwood, job), forest, *arguments) for forest in forests]
        calls[0]()
        print_row(job, *(f"{seconds_and_peak(call)[1] / 1e6:.1f}" for call in calls))


def run(settings: Namespace) -> None:
    """Print the three tables."""
    loaders = data_sets.built_in() | data_sets.in_folder(settings.data)
    splits = {}
    for name, (frame, target, has_classes) in data_sets.load(loaders, settings.only or USUAL_SETS):
        # scikit-learn's trees see float32, so both libraries are given such values.
        X = data_sets.integer_coded(frame).astype(np.float32).astype(np.float64)
        splits[name] = data_sets.split(X, target, has_classes)
        data_sets.fill_missing(splits[name])
    print_header("SHAP on one thread", "set", "rows", "our ms a row", *PEERS, "from shap's values")
    for name, data in splits.items():
        shap_rows(name, data, settings)
    columns = ("set", "job", "our seconds", "scikit-learn's", "our speed ratio", "from its values")
    print_header(f"Inspection on {settings.threads} threads", *columns)
    for name, data in splits.items():
        inspection_rows(name, data, settings)
    print_header("Peak MB for 20,000 rows, the result included", "job", "40 trees", "400 trees")
    memory_rows(settings)
