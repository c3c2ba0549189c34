"""The plan of a forest: everything that is decided before its first tree grows.

A tree depends only on the plan, the training data and its own seed, so it can be grown anywhere.
A local fit grows all seeds in one batch, and a cluster distributes them.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from clearwood.data.duplicates import counts_at_first_rows
from clearwood.data.encoding.codes import Encoded
from clearwood.data.encoding.dense import encode
from clearwood.data.features import Features
from clearwood.data.fingerprint import Fingerprint
from clearwood.data.schema import Ranges, Schema
from clearwood.data.targets import Outputs, Targets
from clearwood.estimators.weights import balancing_weights, break_balanced_tie
from clearwood.growing.builder import TreeBuilder
from clearwood.growing.params import TreeParams
from clearwood.growing.split.integer_gini.packed_labels import MAX_TOTAL_COUNT, are_integer_counts
from clearwood.model.bootstrap import MAX_DRAWS, Bag, BootstrapSampler, count_draws
from clearwood.model.model import Model
from clearwood.model.trees import Trees, TreesBuilder
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import progress_bar

MIN_BOOTSTRAP_SAMPLES = 10


def n_bootstrap_samples(max_samples: Any, n_samples: int, total_weight: float) -> int:
    if max_samples is None:
        return n_samples
    is_count = isinstance(max_samples, Integral)
    count = int(max_samples if is_count else max(max_samples * total_weight, 1))
    if count > MAX_DRAWS:
        raise ValueError(
            f"max_samples={max_samples} asks for {count:,} draws a tree, and the limit is "
            f"{MAX_DRAWS:,}. A float is a share of the total weight; pass an int instead."
        )
    if not is_count and count < max(MIN_BOOTSTRAP_SAMPLES, n_samples ** (1 / 3)):
        warnings.warn(
            f"max_samples={max_samples} of a total weight of {total_weight:g} results in a low "
            f"number ({count}) of bootstrap samples. Pass an int to say how many you want.",
            stacklevel=7,
        )
    return count


@dataclass(frozen=True, eq=False)
class ForestPlan:
    schema: Schema
    outputs: Outputs
    params: TreeParams
    max_bins: int | None
    seeds: list[int]
    """One per tree to grow."""
    n_samples: int
    balance_subsample: bool
    """Whether classes are balanced within each bootstrap sample."""
    weights: Array | None = None
    """Sample weights times class weights."""
    sampler: BootstrapSampler | None = None
    """None without the bootstrap."""
    class_factors: Array | None = None
    """The class weights, if all trees share them and so may all be tied."""

    def encode(self, features: Features, threads: int, to_send: bool = False) -> Encoded:
        """Rank-encode X. With `to_send`, the result holds no reference to `features`."""
        keeps_values = to_send or self.params.random_thresholds
        return encode(features, self.schema, self.weights, self.max_bins, keeps_values, threads)

    @cached_property
    def duplicate_counts(self) -> Array:
        """Give each group's size to its first sample: duplicates count once in leaf limits."""
        assert self.sampler is not None
        return counts_at_first_rows(self.sampler.groups)

    def bootstrap_weights(self, targets: Targets, counts: Array) -> Array:
        return counts * balancing_weights(targets, counts) if self.balance_subsample else counts

    def grow(
        self,
        encoded: Encoded,
        targets: Targets,
        seeds: Sequence[int],
        threads: int,
        collect: Callable[[Trees], object],
    ) -> None:
        """Grow one tree per seed, and pass the trees to `collect` in order."""
        weights = np.ones(self.n_samples) if self.weights is None else self.weights

        def draw(batch: slice) -> Array:
            if self.sampler is None:
                return np.tile(weights, (len(seeds[batch]), 1))
            counts = count_draws(self.sampler, seeds[batch])
            if len(self.sampler.groups):
                counts *= self.duplicate_counts
            if self.balance_subsample:
                return np.array([self.bootstrap_weights(targets, own) for own in counts])
            return counts

        if self.sampler is None:
            integer_weights = are_integer_counts(weights)
        else:
            plain_counts = not self.balance_subsample and not len(self.sampler.groups)
            integer_weights = plain_counts and self.sampler.n_draws < MAX_TOTAL_COUNT
        TreeBuilder(encoded, targets, self.params, threads, integer_weights).grow_forest(
            seeds, draw, collect
        )

    def assemble(
        self, trees: Trees, ranges: Ranges, fingerprint: Fingerprint, earlier: Model | None
    ) -> Model:
        """Build the model. `trees` includes the earlier ones; the rest describes this fit only."""
        bags = tuple(Bag(self.sampler, seed, self.n_samples) for seed in self.seeds)
        model = Model(
            self.schema, ranges, self.outputs, self.params.impurity, trees, bags, None, fingerprint
        )
        if earlier is not None:
            model = replace(
                model,
                ranges=earlier.ranges and earlier.ranges.union(ranges),
                bags=earlier.bags and earlier.bags + bags,
                fingerprint=fingerprint if fingerprint == earlier.fingerprint else None,
            )
        return break_balanced_tie(model, self.class_factors)


@contextmanager
def collecting_trees(
    plan: ForestPlan, earlier: Model | None, verbose: bool
) -> Iterator[tuple[TreesBuilder, Callable[[Trees], None]]]:
    """Yield a `TreesBuilder` that holds any earlier trees, and the callback that adds new ones."""
    kept = len(earlier.trees) if earlier else 0
    joiner = TreesBuilder(kept + len(plan.seeds))
    if earlier:
        joiner.extend(earlier.trees)
    with progress_bar("Growing trees", len(plan.seeds), verbose) as advance:

        def collect(trees: Trees) -> None:
            joiner.extend(trees)
            advance(len(trees))

        yield joiner, collect
