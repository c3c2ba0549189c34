"""The data sets to measure on: generated, packaged, and any folder of Parquet files."""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet
from pandas.api.types import is_numeric_dtype
from sklearn.datasets import load_digits, make_classification, make_friedman1

PENGUINS = Path(__file__).resolve().parents[1] / "examples" / "penguins.csv"
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
# A whole-numbered target with more values than this is taken for a quantity, such as a price.
MAX_CLASSES = 30
HELD_OUT_SHARE = 0.2


class DataSet(NamedTuple):
    """Columns as they come, and a target that is class codes or numbers."""

    frame: pd.DataFrame
    target: np.ndarray
    has_classes: bool


class Split(NamedTuple):
    """Rows to fit on and rows to score on."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    has_classes: bool


Loaders = dict[str, Callable[[], DataSet]]


def from_arrays(X: np.ndarray, y: np.ndarray, has_classes: bool) -> DataSet:
    """Name the columns of an array."""
    return DataSet(pd.DataFrame(X).add_prefix("x"), y, has_classes)


def dense() -> DataSet:
    """Generate two classes over continuous columns, where no value repeats."""
    X, y = make_classification(200_000, 28, n_informative=14, random_state=0)
    return from_arrays(X, y, has_classes=True)


def friedman() -> DataSet:
    """Generate Friedman's first regression problem."""
    X, y = make_friedman1(100_000, 10, noise=1.0, random_state=0)
    return from_arrays(X, y, has_classes=False)


def digits() -> DataSet:
    """Load scikit-learn's 8 by 8 pictures of digits."""
    return from_arrays(*load_digits(return_X_y=True), has_classes=True)


def read_idx(name: str, header_bytes: int) -> np.ndarray:
    """Read one kind of Fashion-MNIST file, the training and test parts together."""
    parts = [(FASHION_MNIST / f"{part}-{name}-ubyte.gz").read_bytes() for part in ("train", "t10k")]
    return np.concatenate(
        [np.frombuffer(gzip.decompress(part), np.uint8, offset=header_bytes) for part in parts]
    )


def fashion_mnist() -> DataSet:
    """Load the pictures of clothes in Debian's `dataset-fashion-mnist`."""
    labels = read_idx("labels-idx1", header_bytes=8).astype(np.int64)
    pixels = read_idx("images-idx3", header_bytes=16).reshape(len(labels), -1)
    return from_arrays(pixels, labels, has_classes=True)


def read_parquet(path: Path) -> DataSet:
    """Read a file whose last column is the target, leaving out rows that have none."""
    table = pd.read_parquet(path)
    table = table[table.iloc[:, -1].notna()]
    frame, target = table.iloc[:, :-1], table.iloc[:, -1]
    frame = frame.astype(dict.fromkeys(category_columns(frame), "category"))
    if holds_classes(target):
        return DataSet(frame, pd.factorize(target, sort=True)[0], has_classes=True)
    return DataSet(frame, target.to_numpy(np.float64), has_classes=False)


def holds_classes(target: pd.Series) -> bool:
    """Tell classes from quantities."""
    if not is_numeric_dtype(target):
        return True
    return target.nunique() <= MAX_CLASSES and bool((target.astype(float) % 1 == 0).all())


def built_in() -> Loaders:
    """List the sets that need no folder."""
    loaders = {"dense": dense, "friedman": friedman, "digits": digits}
    if FASHION_MNIST.is_dir():
        loaders["fashion_mnist"] = fashion_mnist
    return loaders


def in_folder(folder: Path | None, fewest_rows: int = 0) -> Loaders:
    """List the Parquet files of a folder that are large enough."""
    paths = sorted(folder.glob("*.parquet")) if folder else []
    return {
        path.stem: partial(read_parquet, path)
        for path in paths
        if pyarrow.parquet.read_metadata(path).num_rows >= fewest_rows
    }


def load(loaders: Loaders, only: list[str] | None) -> Iterator[tuple[str, DataSet]]:
    """Load the chosen sets one at a time, so that only one is in memory."""
    for name, loader in loaders.items():
        if not only or name in only:
            yield name, loader()


def category_columns(frame: pd.DataFrame) -> list[str]:
    """Name the columns that are not numbers."""
    return [name for name in frame if not is_numeric_dtype(frame[name])]


def integer_coded(frame: pd.DataFrame) -> np.ndarray:
    """Return C-ordered float64 with categories as their codes and missing values as NaN."""
    codes = {
        name: frame[name].cat.codes.where(frame[name].notna()) for name in category_columns(frame)
    }
    return np.array(frame.assign(**codes).to_numpy(np.float64, na_value=np.nan), order="C")


def split_rows(n_rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Draw the training rows and the held-out rows."""
    order = np.random.default_rng(seed).permutation(n_rows)
    n_held_out = round(HELD_OUT_SHARE * n_rows)
    return order[n_held_out:], order[:n_held_out]


def split(X: np.ndarray, y: np.ndarray, has_classes: bool) -> Split:
    """Hold out a fifth of the rows."""
    train, test = split_rows(len(y))
    return Split(X[train], y[train], X[test], y[test], has_classes)


def coded_split(data: DataSet) -> Split:
    """Hold out a fifth of the rows, with categories as their codes."""
    return split(integer_coded(data.frame), data.target, data.has_classes)


def filled_split(data: DataSet) -> Split:
    """Hold out a fifth of the rows, in a form that every peer takes: codes, and no gaps."""
    parts = coded_split(data)
    fill_missing(parts)
    return parts


def fill_missing(data: Split) -> None:
    """Put the training median in each gap, for the peers that cannot take missing values."""
    for column in np.flatnonzero(np.isnan(data.X_train).any(0) | np.isnan(data.X_test).any(0)):
        median = np.nan_to_num(np.nanmedian(data.X_train[:, column]))
        for values in (data.X_train[:, column], data.X_test[:, column]):
            values[np.isnan(values)] = median


def usual_trees(frame: pd.DataFrame) -> int:
    """Choose a forest size that keeps the slowest peer affordable."""
    if len(frame) > 1_000_000:
        return 4
    return 30 if len(frame) > 100_000 or frame.size > 10_000_000 else 100
