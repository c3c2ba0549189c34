"""Test errors beside those published in Breiman (2001), "Random Forests", Table 2.

His method: 100 trees on one column a node and on log2(columns) + 1, keeping the forest with the
lower out-of-bag error, and testing on a random tenth of the rows.
"""

import math
from argparse import Namespace

import numpy as np
from data_sets import DataSet, in_folder, load
from tables import print_header, print_row

import clearwood

# Per cent, in his column "Selection". These are from a transcription of the table.
PUBLISHED = {
    "breast_cancer": 2.9,
    "german_credit": 24.4,
    "glass": 20.6,
    "house_votes": 4.1,
    "ionosphere": 7.1,
    "letter": 3.5,
    "pima_diabetes": 24.2,
    "satellite": 8.6,
    "sonar": 15.9,
    "vehicle": 25.8,
    "vowel": 3.4,
}
# These two have a customary test set: the rows after this many.
TRAINING_ROWS = {"letter": 15_000, "satellite": 4_435}
SPLITS, SEEDS_ON_A_FIXED_SPLIT = 100, 3


def held_out_error(name: str, data: DataSet, seed: int, threads: int) -> float:
    """Give the error, in per cent, of one trial of Breiman's method."""
    n_rows, width = data.frame.shape
    order = (
        np.arange(n_rows)
        if name in TRAINING_ROWS
        else np.random.default_rng(seed).permutation(n_rows)
    )
    train, test = np.split(order, [TRAINING_ROWS.get(name, round(0.9 * n_rows))])
    forests = [
        clearwood.RandomForestClassifier(
            max_features=count, oob_score=True, random_state=seed, n_jobs=threads
        )
        for count in (1, int(math.log2(width) + 1))
    ]
    fitted = (forest.fit(data.frame.iloc[train], data.target[train]) for forest in forests)
    best = max(fitted, key=lambda forest: forest.oob_score_)
    return 100 * (1 - best.score(data.frame.iloc[test], data.target[test]))


def run(settings: Namespace) -> None:
    """Score the files of the folder that are named as in `PUBLISHED`."""
    print_header("Test error, per cent", "set", "clearwood", "Breiman", "difference")
    known = {name: loader for name, loader in in_folder(settings.data).items() if name in PUBLISHED}
    for name, data in load(known, settings.only):
        seeds = range(
            settings.repeats or (SEEDS_ON_A_FIXED_SPLIT if name in TRAINING_ROWS else SPLITS)
        )
        error = np.mean([held_out_error(name, data, seed, settings.threads) for seed in seeds])
        print_row(name, f"{error:.1f}", PUBLISHED[name], f"{error - PUBLISHED[name]:+.1f}")
