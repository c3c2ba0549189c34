"""The backend for data that fits a worker: broadcast it encoded, and distribute the seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

from distributed import Future, get_worker

from clearwood.dask.dataset import Dataset
from clearwood.dask.graph import changed_data_error
from clearwood.dask.memory import Workers
from clearwood.dask.out_of_bag import predict_oob
from clearwood.dask.partition import Partition, join, join_targets, join_weights
from clearwood.dask.transport import PackedTree, Payload, pack, place, receive
from clearwood.data.encoding.codes import Encoded
from clearwood.data.fingerprint import Fingerprint, fingerprint_of
from clearwood.data.schema import Ranges
from clearwood.data.targets import Targets, checked_weights
from clearwood.estimators.ensemble import Forest
from clearwood.estimators.parameters import check_poisson_targets
from clearwood.estimators.plan import ForestPlan, collecting_trees
from clearwood.model.model import Model
from clearwood.model.prediction.predict import check_warm_out_of_bag
from clearwood.runtime.arrays import Array

# A task's fixed cost is negligible when its trees have this many samples in total.
ROWS_PER_BATCH = 2_000_000
# With fewer batches than this per worker slot, some would be idle at the end.
MIN_BATCHES = 4


class TargetData(NamedTuple):
    """What the client needs for class weights and out-of-bag scores."""

    fingerprint: Fingerprint
    targets: Targets
    weights: Array | None


def compact_partition(partition: Partition, start: int, with_targets: bool) -> list[Any]:
    fingerprint = fingerprint_of(partition.features, partition.targets, first_row=start)
    gathered_part = partition if with_targets else partition.take(slice(0))
    return [
        partition.compact(),
        TargetData(fingerprint, gathered_part.targets, gathered_part.weights),
    ]


def read_partitions(dataset: Dataset, with_targets: bool) -> tuple[list[Future], TargetData]:
    """Keep the compact partitions on the workers, and gather y and the weights if asked."""
    partitions, payloads = dataset.map_partitions(
        partial(compact_partition, with_targets=with_targets), 2
    )
    fingerprints, targets, weights = map(list, zip(*dataset.gather(payloads), strict=True))
    fingerprint = reduce(Fingerprint.followed_by, fingerprints)
    if not with_targets:
        return partitions, TargetData(fingerprint, dataset.placeholder_targets(), None)
    checked = checked_weights(join_weights(weights), dataset.n_samples)
    return partitions, TargetData(fingerprint, join_targets(targets), checked)


@dataclass(frozen=True, eq=False)
class EncodedDataset:
    """Everything that a worker needs to grow the tree of any seed."""

    plan: ForestPlan
    encoded: Encoded
    targets: Targets


def encode_dataset(
    plan: Payload[ForestPlan], *partitions: Payload[Partition]
) -> Payload[EncodedDataset]:
    """Encode X with all the worker's threads: the fit has no other task for them yet."""
    whole = join([partition.content for partition in partitions])
    encoded = plan.content.encode(whole.features, get_worker().state.nthreads, to_send=True)
    return Payload(EncodedDataset(plan.content, encoded, whole.targets))


def encoded_ranges(data: Payload[EncodedDataset]) -> Ranges:
    return data.content.encoded.ranges


def grow_batch(data: Payload[EncodedDataset], first: int, stop: int) -> Payload[list[PackedTree]]:
    plan = data.content.plan
    trees: list[PackedTree] = []
    encoded, targets = data.content.encoded, data.content.targets
    plan.grow(
        encoded, targets, plan.seeds[first:stop], 1, lambda grown: trees.extend(map(pack, grown))
    )
    return Payload(trees)


def batches_of(plan: ForestPlan, n_slots: int) -> Iterator[tuple[int, int]]:
    """Split the seeds into even batches, the same number for every worker slot."""
    n_trees, n_draws = len(plan.seeds), plan.sampler.n_draws if plan.sampler else plan.n_samples
    each = max(MIN_BATCHES, -(-n_trees * n_draws // (ROWS_PER_BATCH * n_slots)))
    count = min(n_trees, each * n_slots)
    return ((n_trees * k // count, n_trees * (k + 1) // count) for k in range(count))


class BroadcastBackend:
    """Fits exactly the forest that `LocalBackend` would."""

    def __init__(self, forest: Forest, dataset: Dataset, workers: Workers) -> None:
        self.forest, self.dataset, self.workers = forest, dataset, workers
        is_poisson = forest.criterion == "poisson"
        needs_targets = dataset.is_weighted(forest) or is_poisson or bool(forest.oob_score)
        self.partitions, self.gathered = read_partitions(dataset, needs_targets)
        if is_poisson:
            check_poisson_targets(self.gathered.targets, self.gathered.weights)

    def check_warm_oob(self, earlier: Model) -> None:
        check_warm_out_of_bag(earlier, self.gathered.fingerprint)

    def grow(self, earlier: Model | None) -> Model:
        client, workers = self.dataset.client, self.workers
        fingerprint, targets, weights = self.gathered
        plan = self.forest._plan(self.dataset.schema, targets, weights, earlier)
        data = client.submit(encode_dataset, place(client, plan), *self.partitions, pure=False)
        # Release the futures, so that the workers drop the partitions once they are encoded.
        self.partitions.clear()
        ranges = client.submit(encoded_ranges, data, pure=False).result()
        batches = [
            client.submit(grow_batch, data, *bounds, priority=-number, **workers.placement(number))
            for number, bounds in enumerate(batches_of(plan, len(workers.slots)))
        ]
        with collecting_trees(plan, earlier, self.forest.verbose > 0) as (joiner, collect):
            receive(batches, collect)
        return plan.assemble(joiner.finish(), ranges, fingerprint, earlier)

    def oob_attributes(self, model: Model) -> dict[str, Any]:
        fingerprint, targets, weights = self.gathered
        partitions, again = read_partitions(self.dataset, with_targets=False)
        if again.fingerprint != fingerprint:
            raise changed_data_error()
        values = predict_oob(model, self.dataset, self.workers, partitions)
        return self.forest._oob_attributes(values, targets, weights)
