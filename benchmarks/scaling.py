"""How our own time falls with more threads, and how time and memory grow with more rows."""

import math
from argparse import Namespace
from functools import partial

import data_sets
from contenders import OURS, make_forest
from forests import measure
from measuring import in_fresh_process
from sklearn.datasets import make_classification, make_friedman1
from tables import print_header, print_row

ROWS, TREES = 200_000, 8
GENERATORS = {
    "classes": (partial(make_classification, n_informative=10, random_state=0), True),
    "numbers": (partial(make_friedman1, noise=1.0, random_state=0), False),
}
USUAL_SETS = ["dense", "friedman", "adult", "covertype", "letter"]


def run(settings: Namespace) -> None:
    """Print the two tables. Encoding is part of every fit."""
    print_header(f"Speed on {settings.threads} threads over that on one", "set", "fit", "predict")
    loaders = data_sets.built_in() | data_sets.in_folder(settings.data)
    for name, data_set in data_sets.load(loaders, settings.only or USUAL_SETS):
        data = data_sets.coded_split(data_set)
        make = partial(make_forest, OURS, data.has_classes, settings.trees or 16 * settings.threads)
        one, many = (
            measure(partial(make, threads), data, settings.repeats)
            for threads in (1, settings.threads)
        )
        ratios = one.fit_seconds / many.fit_seconds, one.predict_seconds / many.predict_seconds
        print_row(name, *(f"{ratio:.2f}x" for ratio in ratios))

    growth = 10 * math.log(10 * ROWS) / math.log(ROWS)
    title = f"From {ROWS:,} rows to ten times as many, where n log n grows {growth:.1f}x"
    print_header(title, "target", "fit", "predict", "peak memory")
    for name, (generate, has_classes) in GENERATORS.items():
        make = partial(make_forest, OURS, has_classes, TREES, settings.threads)
        splits = (data_sets.split(*generate(rows), has_classes) for rows in (ROWS, 10 * ROWS))
        few, many = (in_fresh_process(measure, make, data, settings.repeats) for data in splits)
        fields = "fit_seconds", "predict_seconds", "peak_bytes"
        print_row(name, *(f"{getattr(many, one) / getattr(few, one):.1f}x" for one in fields))
