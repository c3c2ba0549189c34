"""A tree's draw from a table that no machine holds whole.

A lottery turns a tree's seed into a stream of shares of the total weight. Each piece runs
through the stream and keeps the shares that fall on its own rows. Together the pieces find
the rows that `Bag.draw` would, and none needs memory for the others' rows.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clearwood.dask.pieces import Piece
from clearwood.dask.table import Table
from clearwood.data.targets import Outputs, Targets, checked_weights
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.parameters import check_counts
from clearwood.estimators.weights import class_totals, class_weight_factors, row_factors
from clearwood.model.bootstrap import is_offered, share_to_set_aside
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry
from clearwood.runtime.randomness import mix64, random_fraction


@entry
def keep_shares(seed: int, n_draws: int, low: float, high: float, kept: Array) -> int:
    """List the shares from `low` up to `high`, and count them."""
    state = np.empty(1, np.uint64)
    state[0] = mix64(np.uint64(seed))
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


@entry
def keep_offered(seed: int, start: int, set_aside: float, weights: Array, kept: Array) -> None:
    for row in range(len(weights)):
        kept[row] = weights[row] * is_offered(seed, start + row, set_aside)


def offered(weights: Array, seed: int, start: int, set_aside: float) -> Array:
    """Give no weight to the rows that a tree sets aside."""
    kept = np.empty(len(weights))
    keep_offered(seed, start, set_aside, weights, kept)
    return kept


@dataclass(frozen=True, eq=False)
class SamplingWeights:
    """Each row's chance of being drawn."""

    starts: Array
    total: float
    edges: Array | None = None
    """The share of the weight before each piece, and then 1. None for even chances."""
    factors: Array | None = None
    """What `class_weight` multiplies each class by."""
    most_share: float = 0.0
    """Of the weight, in one row; 0 if all have the same."""
    set_aside: float = 0.0
    offers: dict[int, Array] = field(default_factory=dict)
    """By the seed of each tree that sets rows aside: its weight before each piece, and in all."""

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
        number, weights = np.searchsorted(self.starts, start), weights_of(piece, self.factors)
        usual = self.edges[number : number + 2], np.cumsum(weights) / self.total

        def rows_of(seed: int) -> Array:
            (low, high), shares = usual
            if (before := self.offers.get(seed)) is not None:
                low, high = before[number : number + 2] / before[-1]
                shares = np.cumsum(offered(weights, seed, start, self.set_aside)) / before[-1]
            cumulative, own = low + shares, shares_between(seed, n_draws, low, high)
            last = np.searchsorted(cumulative, cumulative[-1])
            return np.minimum(np.searchsorted(cumulative, own, "right"), last)

        return list(map(rows_of, seeds))


class Tally(NamedTuple):
    """What a piece weighs. For a table, each field has a row for each piece."""

    total: Any
    by_class: Any
    extremes: Any
    """The lowest target or 0, and the highest that has weight or 0."""
    lightest: Any
    heaviest: Any


def weigh(piece: Piece, start: int, factors: Array | None) -> list[Tally]:
    weights, targets = weights_of(piece, factors), piece.targets
    by_class = class_totals(targets, weights) if targets.outputs.classes else 0.0
    extremes = targets.values.min(initial=0), targets.values[weights > 0].max(initial=0)
    return [Tally(weights.sum(), by_class, extremes, weights.min(), weights.max())]


def weigh_all(table: Table, factors: Array | None) -> Tally:
    (payloads,) = table.visit(partial(weigh, factors=factors), 1)
    return Tally(*map(np.array, zip(*table.gather(payloads), strict=True)))


def class_factors_of(forest: Forest, table: Table) -> Array | None:
    """Find what `class_weight` multiplies each class's chances by. Balancing takes a pass."""
    if forest.class_weight in (None, "balanced_subsample"):
        return None
    totals = np.ones(table.outputs.value_width)
    if forest.class_weight == "balanced":
        totals = weigh_all(table, None).by_class.sum(axis=0)
        require_weight(totals, "sample_weight")
    return class_weight_factors(forest.class_weight, table.outputs, totals)


def require_weight(totals: Array, name: str) -> None:
    """Refuse a table without any weight, in a local fit's words."""
    checked_weights(totals.any(), 1, name)


def sampling_weights_of(forest: Forest, table: Table) -> SamplingWeights:
    """Weigh the table, in a pass or two, if its rows' chances differ."""
    factors, even = class_factors_of(forest, table), SamplingWeights(table.starts, table.n_rows)
    is_even = factors is None and not table.has_weights
    if is_even and forest.criterion != "poisson":
        return even
    tally = weigh_all(table, factors)
    require_weight(tally.total, "sample_weight" if factors is None else "class_weight")
    if forest.criterion == "poisson":
        check_counts(Targets(Outputs(2), tally.extremes), None)
    before = np.cumsum([0.0, *tally.total])
    heaviest = tally.heaviest.max()
    most_share = 0.0 if tally.lightest.min() == heaviest else heaviest / before[-1]
    odds = SamplingWeights(table.starts, before[-1], before / before[-1], factors, most_share)
    return even if is_even else odds


def weigh_offers(piece: Piece, start: int, odds: SamplingWeights, seeds: list[int]) -> list[Array]:
    weights = weights_of(piece, odds.factors)
    return [np.array([offered(weights, seed, start, odds.set_aside).sum() for seed in seeds])]


def setting_aside(
    odds: SamplingWeights, table: Table, seeds: list[int], n_draws: int
) -> SamplingWeights:
    """If a row is so heavy that trees set some aside, weigh what is left to each, in one pass."""
    odds = replace(odds, set_aside=share_to_set_aside(n_draws * odds.most_share))
    if not odds.set_aside:
        return odds
    (payloads,) = table.visit(partial(weigh_offers, odds=odds, seeds=seeds), 1)
    before = np.cumsum([np.zeros(len(seeds)), *table.gather(payloads)], axis=0).T
    return replace(
        odds, offers={seed: own for seed, own in zip(seeds, before, strict=True) if own[-1]}
    )
