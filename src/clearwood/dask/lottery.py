"""A tree's draw from a table that no machine holds whole.

A lottery turns a tree's seed into a stream of shares of the total weight. Each piece runs
through the stream and keeps the shares that fall on its own rows. Together the pieces find
the rows that `Bag.draw` would, and none needs memory for the others' rows.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from clearwood.dask.pieces import Piece
from clearwood.dask.table import Table
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.parameters import check_counts
from clearwood.estimators.weights import slot_factors
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry
from clearwood.runtime.randomness import random_fraction, scramble
from clearwood.schema.targets import Outputs, Targets, checked_weights


@entry
def keep_shares(seed: int, n_draws: int, low: float, high: float, kept: Array) -> int:
    """List the shares from `low` up to `high`, and count them."""
    state = np.empty(1, np.uint64)
    state[0] = scramble(np.uint64(seed))
    count = 0
    for _ in range(n_draws):
        share = kept[count] = random_fraction(state)
        count += (low <= share) & (share < high)
    return count


def shares_between(seed: int, n_draws: int, low: float, high: float) -> Array:
    # Only the part that is written takes memory.
    kept = np.empty(n_draws)
    return kept[: keep_shares(seed, n_draws, float(low), float(high), kept)]


def weights_of(piece: Piece, factors: Array | None) -> Array:
    weights = np.ones(len(piece.targets.values)) if piece.weights is None else piece.weights
    return weights if factors is None else weights * factors[piece.targets.values].prod(axis=1)


@dataclass(frozen=True, eq=False)
class Odds:
    """Each row's chance of being drawn."""

    starts: Array
    total: float
    edges: Array | None = None
    """The share of the weight before each piece, and then 1. None for even chances."""
    factors: Array | None = None
    """What `class_weight` multiplies each class by."""

    def weights(self, piece: Piece) -> Array | None:
        return None if self.edges is None else weights_of(piece, self.factors)

    def draw(self, piece: Piece, start: int, seeds: list[int], n_draws: int) -> list[Array]:
        """List for each seed the piece's rows, each as often as it is drawn."""
        n_rows, stop = int(self.starts[-1]), start + len(piece.targets.values)
        if self.edges is None:
            # A row to spare on either side, lest rounding lose a share at the border.
            near = (
                shares_between(s, n_draws, (start - 1) / n_rows, (stop + 1) / n_rows) for s in seeds
            )
            drawn = ((shares * n_rows).astype(np.int64) for shares in near)
            return [rows[(start <= rows) & (rows < stop)] - start for rows in drawn]
        number = np.searchsorted(self.starts, start)
        low, high = self.edges[number : number + 2]
        cumulative = low + np.cumsum(weights_of(piece, self.factors)) / self.total
        last = np.searchsorted(cumulative, cumulative[-1])
        own = (shares_between(seed, n_draws, low, high) for seed in seeds)
        return [np.minimum(np.searchsorted(cumulative, shares, "right"), last) for shares in own]


def weigh(piece: Piece, start: int, factors: Array | None) -> list[Any]:
    """Give the total weight, each class's, and the lowest target with the highest that counts."""
    weights, values, outputs = (
        weights_of(piece, factors),
        piece.targets.values,
        piece.targets.outputs,
    )
    by_class = np.zeros(outputs.n_slots)
    for slots in values.T if outputs.classes else ():
        by_class += np.bincount(slots, weights, outputs.n_slots)
    return [(weights.sum(), by_class, (values.min(), values[weights > 0].max(initial=0)))]


def weigh_all(table: Table, factors: Array | None) -> list[Array]:
    (parcels,) = table.visit(partial(weigh, factors=factors), 1)
    return [np.array(field) for field in zip(*table.gather(parcels), strict=True)]


def odds_of(forest: Forest, table: Table) -> Odds:
    """Weigh the table, in a pass or two, if its rows' chances differ."""
    class_weight = None if forest.class_weight == "balanced_subsample" else forest.class_weight
    weighs, factors = table.has_weights or class_weight is not None, None
    even = Odds(table.starts, table.n_rows)
    if not weighs and forest.criterion != "poisson":
        return even
    if class_weight is not None:
        by_class = np.ones(table.outputs.n_slots)
        if class_weight == "balanced":
            by_class = weigh_all(table, None)[1].sum(axis=0)
            checked_weights(by_class.any(), 1)
        factors = slot_factors(class_weight, table.outputs, by_class)
    totals, _, extremes = weigh_all(table, factors)
    checked_weights(totals.any(), 1, "sample_weight" if factors is None else "class_weight")
    if forest.criterion == "poisson":
        check_counts(Targets(Outputs(2), extremes), None)
    before = np.cumsum([0.0, *totals])
    return Odds(table.starts, before[-1], before / before[-1], factors) if weighs else even
