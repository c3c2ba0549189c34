"""The best rows of a table that is seen only a part at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from clearwood.data.features import Features, MatrixFeatures, copy_rows
from clearwood.runtime.arrays import Array


class Predicted(NamedTuple):
    """Some rows: as they were written, as the model reads them, and what it makes of them."""

    written: pa.Table
    features: Features
    slots: Array


def _best_of(parts: list[Predicted], slot: int, count: int) -> Predicted:
    slots = np.concatenate([part.slots for part in parts])
    order = np.argsort(-slots[:, slot], kind="stable")[:count]
    written = pa.concat_tables([part.written for part in parts]).take(order)
    matrix = np.concatenate([_matrix(part.features) for part in parts])
    return Predicted(written, MatrixFeatures(matrix[order]), slots[order])


def _matrix(features: Features) -> Array:
    return copy_rows(features, np.arange(features.shape[0]), np.empty(features.shape))


def best_rows(parts: Iterable[Predicted], slot: int, count: int, least: float) -> Predicted:
    """Keep the `count` rows that are highest in a slot, if they reach `least`.

    The highest comes first, and of equal rows the earlier. Beside the part in hand, at most
    twice `count` rows are held, so that each row is sorted only a few times.
    """
    kept: list[Predicted] = []
    held = 0
    for written, features, slots in parts:
        rows = np.flatnonzero(slots[:, slot] >= least)
        if len(rows) or not kept:
            kept.append(Predicted(written.take(rows), features.take(rows), slots[rows]))
        held += len(rows)
        if held >= 2 * count:
            kept, held = [_best_of(kept, slot, count)], count
            least = np.nextafter(kept[0].slots[-1, slot], np.inf)
    return _best_of(kept, slot, count)
