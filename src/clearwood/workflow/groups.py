"""Duplicates, groups and order in time: the structure that cross-validation must respect."""

import numpy as np
import pandas as pd

from clearwood.runtime.arrays import Array
from clearwood.workflow.column_roles import is_text

MIN_GROUPS = 4
# Kept together, fewer distinct records than this would leave too few to train and test on.
MIN_RECORDS = 8
# Duplicates are natural, not entered twice, where under this fraction of samples is distinct,
MIN_DISTINCT_FRACTION = 0.25
# and where under this fraction would be if the features were independent.
MIN_DISTINCT_BY_CHANCE = 0.5


def record_numbers(X: pd.DataFrame) -> Array:
    """Give samples with equal features one number, so that they stay on one side of a fold.

    The target is ignored. Otherwise a test sample's duplicates in the training set would be
    exactly those that disagree with it, and models would score too low.
    """
    records, distinct = pd.factorize(pd.util.hash_pandas_object(X, index=False))
    if len(distinct) >= max(MIN_RECORDS, MIN_DISTINCT_FRACTION * len(X)):
        return np.asarray(records)
    random = np.random.default_rng(0)
    shuffled = pd.DataFrame({name: X[name].array.take(random.permutation(len(X))) for name in X})
    by_chance = pd.util.hash_pandas_object(shuffled, index=False).nunique()
    natural = len(distinct) < MIN_RECORDS or by_chance < MIN_DISTINCT_BY_CHANCE * len(X)
    return np.arange(len(X)) if natural else np.asarray(records)


def group_numbers(column: pd.Series) -> Array:
    """Samples with no group label may belong together, so they are one group."""
    return np.asarray(pd.factorize(column, use_na_sentinel=False)[0])


def checked_groups(column: pd.Series) -> Array:
    groups = group_numbers(column)
    if groups.max() + 1 < MIN_GROUPS:
        raise ValueError(
            f'"{column.name}" has only {groups.max() + 1} different value(s), and testing on '
            f"unseen groups needs {MIN_GROUPS}. Give --group a column with more."
        )
    return groups


def time_ranks(column: pd.Series) -> Array:
    if is_text(column) and not getattr(column.dtype, "ordered", False):
        raise ValueError(
            f'--time needs dates or numbers, but "{column.name}" holds text. '
            "`clearwood inspect` shows how it was read."
        )
    if column.nunique() < 2:
        raise ValueError(f'"{column.name}" is the same in every row, so --time finds no latest.')
    return np.asarray(pd.factorize(column, sort=True)[0])
