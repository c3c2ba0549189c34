"""The same table in each container, timed against a C-ordered float64 array."""

from argparse import Namespace
from functools import partial
from importlib.util import find_spec
from typing import Any

import data_sets
import numpy as np
import pandas as pd
import pyarrow as pa
from contenders import OURS, make_forest
from measuring import fastest_when_warm
from scipy.sparse import csr_array
from tables import print_header, print_row

USUAL_SETS = ["shop", "adult", "telco_churn"]


def shop(n_rows: int = 100_000) -> data_sets.DataSet:
    """Generate six columns of numbers and six of text."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(n_rows, 6)).round(2)
    codes = random.integers([2, 3, 5, 8, 20, 50], size=(n_rows, 6))
    chance = numbers[:, :3].sum(axis=1) + (codes % 2)[:, 2:].sum(axis=1) - 2
    text = pd.DataFrame(codes).add_prefix("kind").map("level {}".format).astype("category")
    frame = pd.DataFrame(numbers).add_prefix("x").join(text)
    return data_sets.DataSet(frame, chance + random.normal(size=n_rows) > 0, has_classes=True)


def containers(frame: pd.DataFrame) -> dict[str, Any]:
    """Give the table in each form. Those that hold only numbers get the categories' codes."""
    X = np.nan_to_num(data_sets.integer_coded(frame), nan=-1)
    text = frame.astype(dict.fromkeys(data_sets.category_columns(frame), "string"))
    forms = {
        "array": X,
        "Fortran array": np.asfortranarray(X),
        "float32 array": X.astype(np.float32),
        "sparse": csr_array(X),
        "pandas, numbers": pd.DataFrame(X, columns=frame.columns),
        "pandas, categories": frame,
        "pandas, text": text,
        "Arrow, text": pa.table(text),
    }
    if find_spec("polars"):
        import polars

        forms["polars, text"] = polars.from_pandas(text)
    return forms


def run(settings: Namespace) -> None:
    """With categories the trees differ, since a split may then part any two sets of levels."""
    columns = ("set", "container", "fit", "predict all rows", "predict one row")
    print_header("Milliseconds for the array; for the others, their time over its", *columns)
    loaders = {"shop": shop} | data_sets.in_folder(settings.data)
    for name, (frame, target, has_classes) in data_sets.load(loaders, settings.only or USUAL_SETS):
        usual = None
        for container, X in containers(frame).items():
            forest = make_forest(OURS, has_classes, settings.trees or 30, settings.threads)
            jobs = [(forest.fit, X, target), (forest.predict, X), (forest.predict, X[:1])]
            times = np.array([fastest_when_warm(partial(*job), settings.repeats) for job in jobs])
            if usual is None:
                usual = times
                print_row(name, container, *(f"{time * 1e3:.4g}" for time in times))
            else:
                print_row("", container, *(f"{ratio:.2f}" for ratio in times / usual))
