"""The training table as pieces that a job can visit, and how a local table becomes one."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from distributed import Client, Future

from clearwood.dask.partitions import is_partitioned
from clearwood.dask.pieces import Piece, RowBytes, row_bytes
from clearwood.dask.transport import place
from clearwood.data.schema import Schema
from clearwood.data.targets import Outputs, Targets
from clearwood.estimators.ensemble import Forest
from clearwood.model.model import Model
from clearwood.runtime.arrays import Array

Job = Callable[[Piece, int], list[Any]]
"""Takes a piece and the number of its first row, and gives a fixed number of results."""

# A local table travels in pieces of about this size.
LOCAL_PIECE_BYTES = 1 << 23


@dataclass(frozen=True, eq=False)
class Table:
    client: Client
    schema: Schema
    outputs: Outputs
    starts: Array
    """Each piece's first row, and then the number of rows. No piece is empty."""
    row_bytes: RowBytes
    partition_bytes: int
    """Of the largest partition that a worker must read."""
    has_weights: bool
    visit: Callable[[Job, int], list[list[Future]]]
    """Run a job that has so many results. For each result, list its parcel from each piece."""

    @property
    def n_rows(self) -> int:
        return int(self.starts[-1])

    def counted_targets(self) -> Targets:
        """Stand in for the targets where only their number and outputs matter."""
        return Targets(self.outputs, np.empty((self.n_rows, 0)))

    def is_weighted(self, forest: Forest) -> bool:
        return self.has_weights or forest.class_weight is not None

    def gather(self, payloads: list[Future]) -> list[Any]:
        return [payload.content for payload in self.client.gather(payloads)]


def local_table(
    client: Client, forest: Forest, X: Any, y: Any, weights: Any, earlier: Model | None
) -> Table:
    """Read a table on the client, which then runs every job itself and sends only the results."""
    y, weights = (
        one.compute(scheduler=client) if is_partitioned(one) else one for one in (y, weights)
    )
    schema, features, targets, weights = forest._read_training(X, y, weights, earlier)
    whole, sizes, n_rows = Piece(features, targets, weights), row_bytes(features), features.shape[0]
    count = min(n_rows, 1 + int(n_rows * sizes.compact) // LOCAL_PIECE_BYTES)
    starts = np.arange(count + 1) * n_rows // count

    def visit(job: Job, n_results: int) -> list[list[Future]]:
        by_piece = [
            [place(client, result) for result in job(whole.take(slice(start, stop)), start)]
            for start, stop in pairwise(starts.tolist())
        ]
        return [[results[k] for results in by_piece] for k in range(n_results)]

    return Table(client, schema, targets.outputs, starts, sizes, 0, weights is not None, visit)
