"""One tree beside scikit-learn's, which uses one thread; and a grid search on a tiny table."""

from argparse import Namespace
from functools import partial

import data_sets
import sklearn.ensemble
import sklearn.tree
from measuring import fastest, fastest_when_warm, score
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from tables import print_header, print_row

import clearwood

GRID = {"max_depth": [2, 3, 5, None], "min_samples_leaf": [1, 3, 10]}
COLUMNS = ("our seconds", "scikit-learn's", "our speed ratio", "scores")


def print_times(name: str, ours: float, theirs: float, scores: list[float]) -> None:
    shown = ", ".join(f"{one:.4f}" for one in scores)
    print_row(name, f"{ours:.4f}", f"{theirs:.4f}", f"{theirs / ours:.1f}x", shown)


def run(settings: Namespace) -> None:
    """Print the two tables."""
    print_header(f"One tree of full depth, ours on {settings.threads} threads", "set", *COLUMNS)
    loaders = data_sets.built_in() | data_sets.in_folder(settings.data, fewest_rows=500)
    for name, data_set in data_sets.load(loaders, settings.only):
        data, has_classes = data_sets.coded_split(data_set), data_set.has_classes
        kind = "DecisionTreeClassifier" if has_classes else "DecisionTreeRegressor"
        trees = getattr(clearwood, kind)(n_jobs=settings.threads), getattr(sklearn.tree, kind)()
        ours, theirs = (partial(tree.fit, data.X_train, data.y_train) for tree in trees)
        times = fastest_when_warm(ours, settings.repeats), fastest(theirs, settings.repeats)
        scores = [score(data.y_test, tree.predict(data.X_test), has_classes) for tree in trees]
        print_times(name, *times, scores)

    print_header("A grid search on iris: 12 settings, 5 folds", "estimator", *COLUMNS)
    for kind, module in (("DecisionTree", sklearn.tree), ("RandomForest", sklearn.ensemble)):
        searches = [
            GridSearchCV(getattr(library, f"{kind}Classifier")(random_state=0), GRID)
            for library in (clearwood, module)
        ]
        ours, theirs = (partial(search.fit, *load_iris(return_X_y=True)) for search in searches)
        times = fastest_when_warm(ours, settings.repeats), fastest(theirs, settings.repeats)
        print_times(kind, *times, [search.best_score_ for search in searches])
