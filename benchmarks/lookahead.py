"""Depth-3 trees: greedy, with lookahead, and optimal by ConTree."""

from argparse import Namespace
from functools import partial
from importlib.util import find_spec

import numpy as np
from data_sets import digits, filled_split, in_folder, load
from measuring import fastest, seconds
from tables import print_header, print_row

import clearwood

DEPTH = 3


def run(settings: Namespace) -> None:
    """Compare on the chosen sets of classes, with categories as codes and gaps filled."""
    if not find_spec("pycontree"):
        print("Skipping lookahead: it needs pycontree.")
        return
    from pycontree import ConTree

    title = f"Depth {DEPTH} on {settings.threads} threads (ConTree uses one)"
    order = "greedy, lookahead, ConTree"
    print_header(title, "set", f"training: {order}", "held out", "our seconds", "ConTree's")
    rows = []
    for name, data in load({"digits": digits} | in_folder(settings.data), settings.only):
        if not data.has_classes:
            continue
        parts = filled_split(data)
        train, test = (parts.X_train, parts.y_train), (parts.X_test, parts.y_test)
        tree = partial(clearwood.DecisionTreeClassifier, max_depth=DEPTH, n_jobs=settings.threads)
        models = tree().fit(*train), tree(lookahead=True).fit(*train), ConTree(max_depth=DEPTH)
        times = (
            fastest(partial(models[1].fit, *train), settings.repeats),
            seconds(partial(models[2].fit, *train)),
        )
        scores = [np.mean(model.predict(X) == y) for X, y in (train, test) for model in models]
        rows.append([*scores, *times])
        print_figures(name, rows[-1])
    if not rows:
        print("\nNo set of classes matches --only.")
        return
    totals = np.append(np.mean(rows, axis=0)[:6], np.sum(rows, axis=0)[6:])
    print_figures("mean accuracy, total time", totals.tolist())
    closed = (totals[1] - totals[0]) / (totals[2] - totals[0])
    print(f"\nLookahead closes {closed:.0%} of the gap, {totals[7] / totals[6]:.1f} times as fast.")


def print_figures(name: str, figures: list[float]) -> None:
    texts = [f"{figure:.3f}" for figure in figures]
    print_row(name, ", ".join(texts[:3]), ", ".join(texts[3:6]), *texts[6:])
