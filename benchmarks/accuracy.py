"""Native categories and missing values, beside scikit-learn with each usual encoding."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import data_sets
import measuring
import numpy as np
import pandas as pd
import scipy.sparse
from contenders import OURS, make_forest
from sklearn.preprocessing import OneHotEncoder
from tables import print_header, print_row

# Beyond this many indicator columns a dense matrix is nearly all zeros.
MOST_DENSE_LEVELS = 500


def usual_splits(n_rows: int) -> int:
    """Split small sets more often: their scores are noisy and their fits cheap."""
    if n_rows > 100_000:
        return 1
    return 3 if n_rows > 10_000 else 5 if n_rows > 2000 else 10


def one_hot(frame: pd.DataFrame, train: np.ndarray) -> Any:
    """Give each level, and the missing one, a column of its own."""
    names = data_sets.category_columns(frame)
    levels = OneHotEncoder().fit_transform(data_sets.integer_coded(frame[names]))
    numbers = frame.drop(columns=names).astype(np.float64)
    if levels.shape[1] <= MOST_DENSE_LEVELS:
        return np.hstack([numbers.to_numpy(), levels.toarray()])
    # scikit-learn takes no missing values in a sparse matrix.
    filled = numbers.fillna(numbers.iloc[train].median()).fillna(0).to_numpy()
    return scipy.sparse.hstack([scipy.sparse.csr_matrix(filled), levels], format="csr")


def mean_and_error(values: Sequence[float], sign: str = "") -> str:
    """Format a mean with its standard error, which a single value does not have."""
    if len(values) == 0:
        return ""
    mean = f"{np.mean(values):{sign}.4f}"
    if len(values) == 1:
        return mean
    return f"{mean} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.4f}"


def compare(name: str, data_set: data_sets.DataSet, settings: Namespace) -> None:
    """Score every encoding on the same splits, and print one row."""
    frame, y, has_classes = data_set
    trees = settings.trees or data_sets.usual_trees(frame)
    ours = partial(make_forest, OURS, has_classes, trees, settings.threads, settings.max_bins)
    theirs = partial(make_forest, "scikit-learn", has_classes, trees, settings.threads)
    coded = data_sets.integer_coded(frame)
    n_splits = settings.repeats or usual_splits(len(y))
    scores = defaultdict(list)
    for seed in range(n_splits):
        train, test = data_sets.split_rows(len(y), seed)
        entries = {"native": (ours(), frame.iloc), "ordinal": (theirs(), coded)}
        if data_sets.category_columns(frame):
            entries["one-hot"] = (theirs(), one_hot(frame, train))
        for encoding, (forest, rows) in entries.items():
            forest.set_params(random_state=seed).fit(rows[train], y[train])
            predicted = forest.predict(rows[test])
            scores[encoding].append(measuring.score(y[test], predicted, has_classes))

    warm = train[measuring.warm_up_rows(y[train], has_classes)]
    ours().fit(coded[warm], y[warm])
    on_frame, on_array = (
        measuring.fastest(partial(ours().fit, X, y[train]), settings.repeats)
        for X in (frame.iloc[train], coded[train])
    )
    better = max((scores[encoding] for encoding in entries if encoding != "native"), key=np.mean)
    print_row(
        name,
        n_splits,
        *(mean_and_error(scores[encoding]) for encoding in ("native", "ordinal", "one-hot")),
        mean_and_error(np.subtract(scores["native"], better), sign="+"),
        f"{on_frame / on_array:.2f}",
    )


def run(settings: Namespace) -> None:
    """Print a row for each Parquet file."""
    print_header(
        "Held-out accuracy or R², with standard errors over the splits",
        *("set", "splits", OURS, "scikit-learn, ordinal", "scikit-learn, one-hot"),
        *("ours minus the better", "our fit time, frame over array"),
    )
    for name, data_set in data_sets.load(data_sets.in_folder(settings.data), settings.only):
        compare(name, data_set, settings)
