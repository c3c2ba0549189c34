"""`Dataset`: the training data as partitions that jobs are mapped over."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from distributed import Client, Future

from clearwood.dask.graph import is_partitioned
from clearwood.dask.partition import Partition, RowBytes, row_bytes
from clearwood.dask.transport import place
from clearwood.data.schema import Schema
from clearwood.data.targets import Outputs, Targets
from clearwood.estimators.ensemble import Forest
from clearwood.model.model import Model
from clearwood.runtime.arrays import Array

Job = Callable[[Partition, int], list[Any]]
"""Takes a partition and the index of its first sample, and returns a fixed number of results."""

# Local data is sent in partitions of about this size.
LOCAL_PARTITION_BYTES = 1 << 23


@dataclass(frozen=True, eq=False)
class Dataset:
    client: Client
    schema: Schema
    outputs: Outputs
    starts: Array
    """The index of each partition's first sample, then `n_samples`. No partition is empty."""
    row_bytes: RowBytes
    partition_bytes: int
    """The size of the largest partition that a worker must read."""
    has_weights: bool
    map_partitions: Callable[[Job, int], list[list[Future]]]
    """Takes a job and its number of results. Returns payload futures, by result and partition."""

    @property
    def n_samples(self) -> int:
        return int(self.starts[-1])

    def placeholder_targets(self) -> Targets:
        """Return targets without values, for code that needs only their length and outputs."""
        return Targets(self.outputs, np.empty((self.n_samples, 0)))

    def is_weighted(self, forest: Forest) -> bool:
        return self.has_weights or forest.class_weight is not None

    def gather(self, payloads: list[Future]) -> list[Any]:
        return [payload.content for payload in self.client.gather(payloads)]


def local_dataset(
    client: Client, forest: Forest, X: Any, y: Any, weights: Any, earlier: Model | None
) -> Dataset:
    """Partition local data. The client runs every job itself, and sends only the results."""
    y, weights = (
        one.compute(scheduler=client) if is_partitioned(one) else one for one in (y, weights)
    )
    schema, features, targets, weights = forest._read_training(X, y, weights, earlier)
    whole, sizes, n_samples = (
        Partition(features, targets, weights),
        row_bytes(features),
        features.shape[0],
    )
    count = min(n_samples, 1 + int(n_samples * sizes.compact) // LOCAL_PARTITION_BYTES)
    starts = np.arange(count + 1) * n_samples // count

    def map_partitions(job: Job, n_results: int) -> list[list[Future]]:
        by_partition = [
            [place(client, result) for result in job(whole.take(slice(start, stop)), start)]
            for start, stop in pairwise(starts.tolist())
        ]
        return [[results[k] for results in by_partition] for k in range(n_results)]

    return Dataset(
        client, schema, targets.outputs, starts, sizes, 0, weights is not None, map_partitions
    )
