"""Bootstrap sampling from a dataset that no machine holds whole.

A tree's seed generates a stream of uniform variates, each of which selects a sample by inverting
the cumulative weights. Every partition generates the whole stream and keeps the variates in its
own range. Together they find the samples that `Bag.draw` would, with only local memory.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clearwood.dask.dataset import Dataset
from clearwood.dask.partition import Partition
from clearwood.data.targets import Outputs, Targets, checked_weights
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.parameters import check_poisson_targets
from clearwood.estimators.weights import class_totals, class_weight_factors, sample_factors
from clearwood.model.bootstrap import exclusion_probability, is_drawable
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry
from clearwood.runtime.randomness import mix64, random_fraction


@entry
def fill_variates(seed: int, n_draws: int, low: float, high: float, kept: Array) -> int:
    """Write the variates in [`low`, `high`) to `kept`, and return their number."""
    state = np.empty(1, np.uint64)
    state[0] = mix64(np.uint64(seed))
    count = 0
    for _ in range(n_draws):
        variate = kept[count] = random_fraction(state)
        count += (low <= variate) & (variate < high)
    return count


def variates_between(seed: int, n_draws: int, low: float, high: float) -> Array:
    # Only the part that is written takes memory.
    kept = np.empty(n_draws)
    return kept[: fill_variates(seed, n_draws, float(low), float(high), kept)]


def weights_of(partition: Partition, factors: Array | None) -> Array:
    targets = partition.targets
    weights = np.ones(len(targets.values)) if partition.weights is None else partition.weights
    return weights if factors is None else weights * sample_factors(factors, targets)


@entry
def fill_eligible(seed: int, start: int, set_aside: float, weights: Array, kept: Array) -> None:
    for row in range(len(weights)):
        kept[row] = weights[row] * is_drawable(seed, start + row, set_aside)


def eligible_weights(weights: Array, seed: int, start: int, set_aside: float) -> Array:
    """Zero the weights of the samples that a tree forces out of bag."""
    kept = np.empty(len(weights))
    fill_eligible(seed, start, set_aside, weights, kept)
    return kept


@dataclass(frozen=True, eq=False)
class SamplingWeights:
    """The sampling distribution over all partitions."""

    starts: Array
    total: float
    edges: Array | None = None
    """Cumulative weight fraction before each partition, then 1. None if uniform."""
    factors: Array | None = None
    """The class weights."""
    max_fraction: float = 0.0
    """The largest sample weight as a fraction of the total; 0 if all are equal."""
    set_aside: float = 0.0
    """The fraction of the samples that each tree forces out of bag."""
    eligible_cumsums: dict[int, Array] = field(default_factory=dict)
    """By tree seed: the eligible weight before each partition, then its total."""

    def weights(self, partition: Partition) -> Array | None:
        return None if self.edges is None else weights_of(partition, self.factors)

    def draw(self, partition: Partition, start: int, seeds: list[int], n_draws: int) -> list[Array]:
        """Return, per seed, the indices of the partition's drawn samples, with repeats."""
        n_samples, stop = int(self.starts[-1]), start + len(partition.targets.values)
        if self.edges is None:
            # Widen by one sample on each side, so that rounding loses no draw at a boundary.
            near = (
                variates_between(s, n_draws, (start - 1) / n_samples, (stop + 1) / n_samples)
                for s in seeds
            )
            drawn = ((variates * n_samples).astype(np.int64) for variates in near)
            return [rows[(start <= rows) & (rows < stop)] - start for rows in drawn]
        number, weights = np.searchsorted(self.starts, start), weights_of(partition, self.factors)
        usual = self.edges[number : number + 2], np.cumsum(weights) / self.total

        def rows_of(seed: int) -> Array:
            (low, high), fractions = usual
            if (before := self.eligible_cumsums.get(seed)) is not None:
                low, high = before[number : number + 2] / before[-1]
                eligible = eligible_weights(weights, seed, start, self.set_aside)
                fractions = np.cumsum(eligible) / before[-1]
            cumulative, own = low + fractions, variates_between(seed, n_draws, low, high)
            last = np.searchsorted(cumulative, cumulative[-1])
            return np.minimum(np.searchsorted(cumulative, own, "right"), last)

        return list(map(rows_of, seeds))


class WeightTotals(NamedTuple):
    """One partition's weight statistics. For a dataset, each field has a row per partition."""

    total: Any
    by_class: Any
    target_range: Any
    """The minimum target or 0, and the maximum with positive weight or 0."""
    min_weight: Any
    max_weight: Any


def sum_weights(partition: Partition, start: int, factors: Array | None) -> list[WeightTotals]:
    weights, targets = weights_of(partition, factors), partition.targets
    by_class = class_totals(targets, weights) if targets.outputs.classes else 0.0
    target_range = targets.values.min(initial=0), targets.values[weights > 0].max(initial=0)
    return [WeightTotals(weights.sum(), by_class, target_range, weights.min(), weights.max())]


def weight_totals(dataset: Dataset, factors: Array | None) -> WeightTotals:
    (payloads,) = dataset.map_partitions(partial(sum_weights, factors=factors), 1)
    return WeightTotals(*map(np.array, zip(*dataset.gather(payloads), strict=True)))


def class_factors_of(forest: Forest, dataset: Dataset) -> Array | None:
    """Compute the class weights that scale the sampling weights. Balancing takes a pass."""
    if forest.class_weight in (None, "balanced_subsample"):
        return None
    totals = np.ones(dataset.outputs.value_width)
    if forest.class_weight == "balanced":
        totals = weight_totals(dataset, None).by_class.sum(axis=0)
        require_weight(totals, "sample_weight")
    return class_weight_factors(forest.class_weight, dataset.outputs, totals)


def require_weight(totals: Array, name: str) -> None:
    """Raise the error of a local fit if all weights are zero."""
    checked_weights(totals.any(), 1, name)


def sampling_weights_of(forest: Forest, dataset: Dataset) -> SamplingWeights:
    """Sum the weights, in one or two passes, unless sampling is uniform."""
    factors = class_factors_of(forest, dataset)
    uniform = SamplingWeights(dataset.starts, dataset.n_samples)
    is_uniform = factors is None and not dataset.has_weights
    if is_uniform and forest.criterion != "poisson":
        return uniform
    totals = weight_totals(dataset, factors)
    require_weight(totals.total, "sample_weight" if factors is None else "class_weight")
    if forest.criterion == "poisson":
        check_poisson_targets(Targets(Outputs(2), totals.target_range), None)
    before = np.cumsum([0.0, *totals.total])
    total, max_weight = before[-1], totals.max_weight.max()
    max_fraction = 0.0 if totals.min_weight.min() == max_weight else max_weight / total
    weighted = SamplingWeights(dataset.starts, total, before / total, factors, max_fraction)
    return uniform if is_uniform else weighted


def sum_eligible_weights(
    partition: Partition, start: int, sampling: SamplingWeights, seeds: list[int]
) -> list[Array]:
    weights = weights_of(partition, sampling.factors)
    sums = [eligible_weights(weights, seed, start, sampling.set_aside).sum() for seed in seeds]
    return [np.array(sums)]


def with_forced_oob(
    sampling: SamplingWeights, dataset: Dataset, seeds: list[int], n_draws: int
) -> SamplingWeights:
    """If one weight is so large that trees force samples out of bag, sum what each has left."""
    sampling = replace(sampling, set_aside=exclusion_probability(n_draws * sampling.max_fraction))
    if not sampling.set_aside:
        return sampling
    job = partial(sum_eligible_weights, sampling=sampling, seeds=seeds)
    (payloads,) = dataset.map_partitions(job, 1)
    before = np.cumsum([np.zeros(len(seeds)), *dataset.gather(payloads)], axis=0).T
    by_seed = {seed: own for seed, own in zip(seeds, before, strict=True) if own[-1]}
    return replace(sampling, eligible_cumsums=by_seed)
