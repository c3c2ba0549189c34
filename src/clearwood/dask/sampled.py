"""The backend for data that fits no worker: each tree is sent only its bootstrap sample.

Trees grow in rounds. A round reads the data once, and sends each worker slot as many bootstrap
samples, drawn from all partitions, as its memory allows.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from clearwood.dask.bootstrap import SamplingWeights, sampling_weights_of, with_forced_oob
from clearwood.dask.dataset import Dataset
from clearwood.dask.graph import changed_data_error
from clearwood.dask.memory import Workers, too_large_error, trees_per_slot
from clearwood.dask.out_of_bag import averaged
from clearwood.dask.partition import COLUMNS_AT_ONCE, Partition, join
from clearwood.dask.transport import PackedTree, Payload, pack, place, receive
from clearwood.data.encoding.dense import encode
from clearwood.data.features import SparseFeatures
from clearwood.data.fingerprint import Fingerprint, fingerprint_of
from clearwood.data.schema import Kind, Ranges, Schema
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.plan import ForestPlan, collecting_trees, n_bootstrap_samples
from clearwood.model.bootstrap import make_sampler
from clearwood.model.model import Model
from clearwood.model.prediction.predict import add_out_of_bag
from clearwood.runtime.arrays import Array

# The out-of-bag score uses this many samples, which estimates accuracy to within about 0.003,
# or as many as fit in these bytes.
SCORED_ROWS, SCORED_BYTES = 100_000, 64 << 20


def ranges_of(partition: Partition, schema: Schema, weights: Array | None) -> Ranges | None:
    """Compute the feature ranges that encoding the partition would, without sorting it."""
    if weights is not None and not weights.any():
        return None
    if isinstance(partition.features, SparseFeatures):
        return encode(partition.features, schema, weights).ranges
    blocks = []
    for start in range(0, schema.width, COLUMNS_AT_ONCE):
        block = partition.features.columns(start, start + COLUMNS_AT_ONCE)
        block = block if weights is None or weights.all() else block[:, weights > 0]
        missing = np.isnan(block)
        lowest, highest = np.fmin.reduce(block, axis=1) + 0.0, np.fmax.reduce(block, axis=1) + 0.0
        whole = (missing | (block == np.floor(block))).all(axis=1)
        blocks.append((lowest, highest, missing.any(axis=1), whole))
    ranges = Ranges(*map(np.concatenate, zip(*blocks, strict=True)))
    for column in np.flatnonzero(schema.kinds == Kind.CATEGORY).tolist():
        ranges.lowest[column], ranges.highest[column] = 0, len(schema.levels[column]) - 1
    return ranges


class DrawnSamples(NamedTuple):
    """One partition's samples for one worker slot. Those of several trees are sent once."""

    rows: Partition
    by_tree: list[Array]
    """Positions among `rows`, each as often as it was drawn."""


def select_drawn(partition: Partition, by_tree: list[Array]) -> DrawnSamples:
    rows, positions = np.unique(np.concatenate(by_tree), return_inverse=True)
    ends = np.cumsum([len(own) for own in by_tree[:-1]], dtype=np.intp)
    positions = positions.astype(np.min_scalar_type(len(rows)))
    return DrawnSamples(
        replace(partition, weights=None).take(rows).compact(), np.split(positions, ends)
    )


class DrawSummary(NamedTuple):
    """What the client receives from one partition in a round."""

    fingerprint: Fingerprint
    in_bag: Array
    """(n_trees, n_scored) bool, for the partition's samples that are scored out of bag."""
    ranges: Ranges | None = None
    scored: Partition | None = None
    """Set in the first round only, as is `ranges`."""


@dataclass(frozen=True, eq=False)
class DrawJob:
    """Draws one partition's part of the bootstrap samples of a round."""

    schema: Schema
    sampling: SamplingWeights
    n_draws: int
    seeds_by_thread: list[list[int]]
    scored_rows: Array
    is_first: bool

    def __call__(self, partition: Partition, start: int) -> list[Any]:
        rows = self.scored_rows - start
        scored = rows[(rows >= 0) & (rows < len(partition.targets.values))]
        parts, in_bag = [], []
        for seeds in self.seeds_by_thread:
            by_tree = self.sampling.draw(partition, start, seeds, self.n_draws)
            parts.append(select_drawn(partition, by_tree))
            in_bag += [np.isin(scored, drawn) for drawn in by_tree]
        fingerprint = fingerprint_of(partition.features, partition.targets, first_row=start)
        summary = DrawSummary(fingerprint, np.array(in_bag))
        if self.is_first:
            ranges = ranges_of(partition, self.schema, self.sampling.weights(partition))
            summary = summary._replace(ranges=ranges, scored=partition.take(scored).compact())
        return [summary, *parts]


def grow_on_draws(
    sent_plan: Payload[ForestPlan], seeds: Payload[list[int]], *parts: Payload[DrawnSamples]
) -> Payload[list[PackedTree]]:
    """Grow each tree on its own samples only, so that the batching cannot affect it."""
    plan = sent_plan.content
    pool = join([part.content.rows for part in parts])
    trees: list[PackedTree] = []
    starts = np.cumsum([0, *(len(part.content.rows.targets.values) for part in parts[:-1])])
    for number, seed in enumerate(seeds.content):
        by_part = [part.content.by_tree[number].astype(np.intp) for part in parts]
        drawn = np.concatenate([own + start for own, start in zip(by_part, starts, strict=True)])
        rows, counts = np.unique(drawn, return_counts=True)
        own = pool.take(rows)
        weights = plan.bootstrap_weights(own.targets, counts.astype(np.float64))
        alone = replace(plan, n_samples=len(rows), weights=weights)
        encoded = alone.encode(own.features, 1)
        alone.grow(encoded, own.targets, [seed], 1, lambda grown: trees.extend(map(pack, grown)))
    return Payload(trees)


def rows_to_score(dataset: Dataset, seed: int) -> Array:
    count = min(dataset.n_samples, SCORED_ROWS, 1 + int(SCORED_BYTES / dataset.row_bytes.compact))
    return np.sort(np.random.default_rng(seed).choice(dataset.n_samples, count, replace=False))


def rounds_of(seeds: list[int], n_slots: int, max_trees: float) -> list[list[list[int]]]:
    """Split the seeds, in order, into the fewest rounds with at most `max_trees` per slot."""
    each = int(min(max_trees, len(seeds)))
    count = min(len(seeds), n_slots * -(-len(seeds) // (each * n_slots)))
    batches = [batch.tolist() for batch in np.array_split(seeds, count)]
    return [batches[first : first + n_slots] for first in range(0, count, n_slots)]


class SampledBackend:
    """Grows each tree on the bootstrap sample that `LocalBackend` would draw for it."""

    def __init__(self, forest: Forest, dataset: Dataset, workers: Workers) -> None:
        if forest.max_samples is None:
            raise too_large_error(dataset, workers, None, forest.bootstrap)
        self.forest, self.dataset, self.workers = forest, dataset, workers
        # By round, then by partition.
        self.summaries: list[list[DrawSummary]] = []

    def check_warm_oob(self, earlier: Model) -> None:
        raise ValueError(
            "warm_start and oob_score cannot be combined on a table that no worker can hold. "
            "Leave one of them out."
        )

    def grow(self, earlier: Model | None) -> Model:
        forest, dataset, workers, summaries = (
            self.forest,
            self.dataset,
            self.workers,
            self.summaries,
        )
        sampling = sampling_weights_of(forest, dataset)
        n_draws = n_bootstrap_samples(forest.max_samples, dataset.n_samples, sampling.total)
        max_trees = trees_per_slot(dataset, workers, n_draws)
        if max_trees < 1:
            raise too_large_error(dataset, workers, forest.max_samples, forest.bootstrap)
        plan = forest._plan_trees(dataset.schema, dataset.placeholder_targets(), earlier)
        sampling = with_forced_oob(sampling, dataset, plan.seeds, n_draws)
        sent_plan, submit = place(dataset.client, plan), dataset.client.submit
        scored = rows_to_score(dataset, plan.seeds[0]) if forest.oob_score else np.empty(0, np.intp)
        with collecting_trees(plan, earlier, forest.verbose > 0) as (joiner, collect):
            for by_thread in rounds_of(plan.seeds, len(workers.slots), max_trees):
                job = DrawJob(
                    dataset.schema, sampling, n_draws, by_thread, scored, is_first=not summaries
                )
                payloads, *parts = dataset.map_partitions(job, 1 + len(by_thread))
                batches = [
                    submit(
                        grow_on_draws, sent_plan, Payload(seeds), *parts[k], **workers.placement(k)
                    )
                    for k, seeds in enumerate(by_thread)
                ]
                del parts
                summaries.append(dataset.gather(payloads))
                fingerprints = [one.fingerprint for one in summaries[0]]
                if [one.fingerprint for one in summaries[-1]] != fingerprints:
                    raise changed_data_error()
                receive(batches, collect)
        ranges = reduce(Ranges.union, [one.ranges for one in summaries[0] if one.ranges])
        fingerprint = reduce(Fingerprint.followed_by, fingerprints)
        uniform = replace(plan, sampler=make_sampler(dataset.n_samples, n_draws, None))
        model = uniform.assemble(joiner.finish(), ranges, fingerprint, earlier)
        # A weighted sampler would need an entry for every row, so its bags are not recorded.
        return model if sampling.edges is None else replace(model, bags=None)

    def oob_attributes(self, model: Model) -> dict[str, Any]:
        """Return `oob_score_` alone: a subsample's predictions would be mistaken for all of X's."""
        rows = join([one.scored for one in self.summaries[0] if one.scored])
        in_bag = np.block([[one.in_bag for one in by_partition] for by_partition in self.summaries])
        sums = np.zeros((in_bag.shape[1], model.outputs.value_width))
        counts = add_out_of_bag(model, 0, in_bag, rows.features, self.forest.n_jobs, sums)
        attributes = self.forest._oob_attributes(averaged(sums, counts), rows.targets, rows.weights)
        return {"oob_score_": attributes["oob_score_"]}
