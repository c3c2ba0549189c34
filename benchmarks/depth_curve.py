"""A five-fold depth curve beside scikit-learn's validation_curve, on equal folds and threads."""

from argparse import Namespace
from functools import partial
from time import perf_counter

import sklearn.tree
from data_sets import built_in, in_folder, integer_coded, load
from measuring import fastest
from sklearn.model_selection import KFold, StratifiedKFold, validation_curve
from tables import print_header, print_row

import clearwood

DEEPEST = 15


def run(settings: Namespace) -> None:
    """Time the chosen sets, and show each library's best validation score."""
    title = f"Depth curve to {DEEPEST} on {settings.threads} threads"
    print_header(title, "set", "our seconds", "scikit-learn's", "our speed ratio", "best scores")
    for name, data in load(built_in() | in_folder(settings.data), settings.only):
        kind = "DecisionTreeClassifier" if data.has_classes else "DecisionTreeRegressor"
        X, y = integer_coded(data.frame), data.target
        folds = (StratifiedKFold if data.has_classes else KFold)(5, shuffle=True, random_state=0)
        tree = getattr(clearwood, kind)(max_depth=DEEPEST, n_jobs=settings.threads)
        our_best = clearwood.depth_curve(tree, X, y, folds).validation.max()
        ours = fastest(partial(clearwood.depth_curve, tree, X, y, folds), settings.repeats)
        peer = getattr(sklearn.tree, kind)(random_state=0)
        curve = partial(validation_curve, peer, param_name="max_depth", n_jobs=settings.threads)
        # Start the worker processes before the clock.
        curve(X[:200], y[:200] * 0, param_range=[1, 2])
        start = perf_counter()
        their_best = curve(X, y, cv=folds, param_range=range(1, DEEPEST + 1))[1].mean(axis=1).max()
        theirs = perf_counter() - start
        scores = f"{our_best:.4f}, {their_best:.4f}"
        print_row(name, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}x", scores)
