"""Every criterion and option beside scikit-learn, on generated data."""

from argparse import Namespace
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import measuring
import numpy as np
import scipy.sparse
import sklearn.ensemble
import sklearn.tree
from data_sets import Split, split
from sklearn.datasets import make_blobs, make_classification, make_friedman1
from tables import print_header, print_row, summarise

import clearwood

# These sizes make most of scikit-learn's fits last a second or a few.
TREE_ROWS = 80_000
FOREST_ROWS = 25_000
TREES = 30
# Each tree costs far more on these, in time or (with 1,000 classes) in memory.
FEWER_TREES = {"sparse": 10, "many_classes": 10}


@cache
def classes(n_rows: int) -> Split:
    """Generate three classes of unequal size."""
    X, y = make_classification(
        n_rows, 20, n_informative=10, n_classes=3, weights=[0.6, 0.3], random_state=0
    )
    return split(X, y, has_classes=True)


@cache
def numbers(n_rows: int) -> Split:
    """Generate Friedman's first problem, whose target rises with columns 3 and 4."""
    return split(*make_friedman1(n_rows, 10, noise=1.0, random_state=0), has_classes=False)


def counts(n_rows: int) -> Split:
    """Generate Poisson counts."""
    X, rate = make_friedman1(n_rows, 10, random_state=0)
    return split(X, np.random.default_rng(0).poisson(rate).astype(float), has_classes=False)


def several_numbers(n_rows: int) -> Split:
    """Generate three noisy targets that share some of their columns."""
    X, y = make_friedman1(n_rows, 10, random_state=0)
    signals = np.column_stack([y, 20 * X[:, 0] * X[:, 5], 10 * (X[:, 3] - X[:, 6])])
    return split(X, np.random.default_rng(0).normal(signals), has_classes=False)


def several_classes(n_rows: int) -> Split:
    """Cut each of the three targets at its median."""
    data = several_numbers(n_rows)
    medians = np.median(data.y_train, axis=0)
    y_train, y_test = ((y > medians).astype(int) for y in (data.y_train, data.y_test))
    return data._replace(y_train=y_train, y_test=y_test, has_classes=True)


def gaps(n_rows: int) -> Split:
    """Generate two classes with a tenth of the values missing."""
    X, y = make_classification(n_rows, 20, n_informative=10, random_state=0)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    return split(X, y, has_classes=True)


def sparse(_: int) -> Split:
    """Generate 20,000 rows of 50,000 columns, 0.1% filled, with a linear class boundary."""
    random = np.random.default_rng(0)
    X = scipy.sparse.random(20_000, 50_000, density=0.001, format="csr", random_state=random)
    signal = X[:, :1000] @ random.normal(size=1000)
    return split(X, (signal > 0).astype(int), has_classes=True)


def many_classes(_: int) -> Split:
    """Generate 1,000 overlapping clusters of ten rows."""
    X, y = make_blobs(10_000, 10, centers=1000, cluster_std=2.0, random_state=0)
    return split(X, y, has_classes=True)


class Case(NamedTuple):
    """One row of the table."""

    name: str
    model: str
    generate: Callable[[int], Split]
    parameters: dict[str, Any]


TREE, FOREST, EXTRA = "DecisionTree", "RandomForest", "ExtraTrees"
MODEL_NAMES = {TREE: "tree", FOREST: "forest", EXTRA: "extra trees"}

FOR_TREES_AND_FORESTS = [
    ("gini", classes, {}),
    ("entropy", classes, {"criterion": "entropy"}),
    ("log_loss", classes, {"criterion": "log_loss"}),
    ("gain_ratio", classes, {"criterion": "gain_ratio"}),
    ("squared_error", numbers, {}),
    ("absolute_error", numbers, {"criterion": "absolute_error"}),
    ("poisson", counts, {"criterion": "poisson"}),
    ("several_classes", several_classes, {}),
    ("several_numbers", several_numbers, {}),
    ("max_leaf_nodes", classes, {"max_leaf_nodes": 256}),
    ("min_impurity_decrease", classes, {"min_impurity_decrease": 1e-4}),
    ("ccp_alpha", classes, {"ccp_alpha": 1e-4}),
    ("monotonic_cst", numbers, {"monotonic_cst": [0, 0, 0, 1, 1, 0, 0, 0, 0, 0]}),
    ("min_weight_fraction_leaf", classes, {"min_weight_fraction_leaf": 0.001}),
    ("min_samples_leaf", classes, {"min_samples_leaf": 20}),
    ("max_depth", classes, {"max_depth": 8}),
    ("sample_weight", classes, {}),
    ("class_weight", classes, {"class_weight": "balanced"}),
    ("missing_values", gaps, {}),
    ("sparse", sparse, {}),
    ("many_classes", many_classes, {}),
]
CASES = [
    *(
        Case(name, model, generate, parameters)
        for name, generate, parameters in FOR_TREES_AND_FORESTS
        for model in (TREE, FOREST)
    ),
    Case("random_splitter", TREE, classes, {"splitter": "random"}),
    Case("balanced_subsample", FOREST, classes, {"class_weight": "balanced_subsample"}),
    Case("oob_score", FOREST, classes, {"oob_score": True}),
    Case("max_samples", FOREST, classes, {"max_samples": 0.5}),
    Case("gini", EXTRA, classes, {}),
    Case("squared_error", EXTRA, numbers, {}),
    Case("sparse", EXTRA, sparse, {}),
]


def make_pair(case: Case, has_classes: bool, settings: Namespace) -> tuple[Any, Any]:
    """Build our estimator and scikit-learn's, whose single trees cannot use threads."""
    kind = case.model + ("Classifier" if has_classes else "Regressor")
    parameters = {"random_state": 0, **case.parameters}
    if case.model != TREE:
        trees = settings.trees or FEWER_TREES.get(case.name, TREES)
        parameters |= {"n_estimators": trees, "n_jobs": settings.threads}
    ours = getattr(clearwood, kind)(**parameters | {"n_jobs": settings.threads})
    if parameters.get("criterion") == "gain_ratio":
        parameters["criterion"] = "entropy"  # The nearest that scikit-learn has.
    module = sklearn.tree if case.model == TREE else sklearn.ensemble
    return ours, getattr(module, kind)(**parameters)


def measure(model: Any, data: Split, weighted: bool, repeats: int | None) -> tuple[float, float]:
    """Return the seconds to fit after a warm-up, and the held-out score."""
    X, y = data.X_train, data.y_train
    weights = np.random.default_rng(0).uniform(0.5, 2.0, len(y)) if weighted else None
    rows = measuring.warm_up_rows(y, data.has_classes)
    model.fit(X[rows], y[rows], sample_weight=weights[rows] if weighted else None)
    elapsed = measuring.fastest(partial(model.fit, X, y, sample_weight=weights), repeats)
    return elapsed, measuring.score(data.y_test, model.predict(data.X_test), data.has_classes)


def run(settings: Namespace) -> None:
    """Print a row for each case."""
    print_header(
        f"Options on {settings.threads} threads (scikit-learn's single trees use one)",
        *("option", "model", "rows", "our seconds", "scikit-learn's", "our speed ratio"),
        *("our score", "scikit-learn's"),
    )
    ratios = {}
    for case in CASES:
        if settings.only and case.name not in settings.only:
            continue
        data = case.generate(TREE_ROWS if case.model == TREE else FOREST_ROWS)
        (our_seconds, our_score), (their_seconds, their_score) = (
            measure(model, data, case.name == "sample_weight", settings.repeats)
            for model in make_pair(case, data.has_classes, settings)
        )
        ratio = their_seconds / our_seconds
        ratios[f"{case.name}, {MODEL_NAMES[case.model]}"] = ratio
        print_row(
            *(case.name, MODEL_NAMES[case.model], f"{len(data.y_train):,}"),
            *(f"{our_seconds:.3f}", f"{their_seconds:.3f}", f"{ratio:.2f}x"),
            *(f"{our_score:.4f}", f"{their_score:.4f}"),
        )
    if ratios:
        print(f"\nOur speed ratio: {summarise(ratios)}.")
    else:
        names = dict.fromkeys(case.name for case in CASES)
        print(f"\nNo option matches --only. Choose from: {', '.join(names)}.")
