"""A tree's draw from a table that no machine holds whole.

A lottery turns a tree's seed into a stream of shares of the total weight. Each piece runs
through the stream and keeps the shares that fall on its own rows. Together the pieces find
the rows that `Bag.draw` would, and none needs memory for the others' rows.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clearwood.dask.pieces import Piece
from clearwood.dask.table import Table
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.parameters import check_counts
from clearwood.estimators.weights import class_totals, row_factors, slot_factors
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
    return weights if factors is None else weights * row_factors(factors, piece.targets)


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


class Tally(NamedTuple):
    """What a piece weighs. For a table, each field has a row for each piece."""

    total: Any
    by_class: Any
    extremes: Any
    """The lowest target or 0, and the highest that has weight or 0."""


def weigh(piece: Piece, start: int, factors: Array | None) -> list[Tally]:
    weights, targets = weights_of(piece, factors), piece.targets
    by_class = class_totals(targets, weights) if targets.outputs.classes else 0.0
    extremes = targets.values.min(initial=0), targets.values[weights > 0].max(initial=0)
    return [Tally(weights.sum(), by_class, extremes)]


def weigh_all(table: Table, factors: Array | None) -> Tally:
    (parcels,) = table.visit(partial(weigh, factors=factors), 1)
    return Tally(*map(np.array, zip(*table.gather(parcels), strict=True)))


def class_factors_of(forest: Forest, table: Table) -> Array | None:
    """Find what `class_weight` multiplies each class's chances by. Balancing takes a pass."""
    if forest.class_weight in (None, "balanced_subsample"):
        return None
    totals = np.ones(table.outputs.n_slots)
    if forest.class_weight == "balanced":
        totals = weigh_all(table, None).by_class.sum(axis=0)
        require_weight(totals, "sample_weight")
    return slot_factors(forest.class_weight, table.outputs, totals)


def require_weight(totals: Array, name: str) -> None:
    """Refuse a table without any weight, in a local fit's words."""
    checked_weights(totals.any(), 1, name)


def odds_of(forest: Forest, table: Table) -> Odds:
    """Weigh the table, in a pass or two, if its rows' chances differ."""
    factors, even = class_factors_of(forest, table), Odds(table.starts, table.n_rows)
    is_even = factors is None and not table.has_weights
    if is_even and forest.criterion != "poisson":
        return even
    tally = weigh_all(table, factors)
    require_weight(tally.total, "sample_weight" if factors is None else "class_weight")
    if forest.criterion == "poisson":
        check_counts(Targets(Outputs(2), tally.extremes), None)
    before = np.cumsum([0.0, *tally.total])
    return even if is_even else Odds(table.starts, before[-1], before / before[-1], factors)
