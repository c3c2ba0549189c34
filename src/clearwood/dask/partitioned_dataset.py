"""A `Dataset` from Dask collections: one pass to infer the schema, then one for each job."""

from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
from distributed import Client, Future
from sklearn.base import is_classifier

from clearwood.dask.dataset import Dataset, Job
from clearwood.dask.graph import (
    TaskGraph,
    as_tuple,
    changed_data_error,
    check_length,
    is_partitioned,
    open_partitions,
    realigned,
)
from clearwood.dask.partition import Partition, RowBytes
from clearwood.dask.partition_schema import (
    PartitionSchema,
    categorical_override,
    check_same_columns,
    in_partition,
    inspect_features,
    inspect_targets,
    merge_outputs,
    merge_schemas,
    outputs_of,
)
from clearwood.dask.transport import Payload, place
from clearwood.data.containers import conform, open_table
from clearwood.data.schema import Schema
from clearwood.data.targets import (
    Outputs,
    checked_weights,
    class_targets,
    number_targets,
    target_columns,
)
from clearwood.estimators.base import check_n_outputs, refuse_new_levels
from clearwood.estimators.ensemble import Forest
from clearwood.model.model import Model
from clearwood.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class PartitionReader:
    """Converts a Dask partition of X, y and the weights to a validated `Partition`."""

    schema: Schema
    outputs: Outputs
    is_warm_start: bool

    def read(self, X: Any, y: Array, weights: Array | None) -> Partition:
        features = conform(open_table(X), self.schema)
        try:
            refuse_new_levels(features, self.schema)
        except ValueError:
            if self.is_warm_start:
                raise
            raise changed_data_error() from None
        columns = target_columns(y, len(y))
        known = self.outputs
        targets = class_targets(columns, known) if known.classes else number_targets(columns)
        if weights is not None:
            # Only the whole dataset needs a positive weight.
            checked: Any = checked_weights(np.append(weights, 1), len(y) + 1)
            weights = checked[:-1]
        return Partition(features, targets, weights)


def run_job(
    payload: Payload[tuple[PartitionReader, Job]],
    number: int,
    start: int,
    X: Any,
    y: Array,
    weights: Any,
) -> list[Payload[Any]]:
    reader, job = payload.content
    check_length(X, len(y))
    with in_partition(number):
        return [Payload(result) for result in job(reader.read(X, y, weights), start)]


def inspect_partition(
    payload: Payload[tuple[Any, Schema | None]], part: Any, number: int
) -> PartitionSchema | None:
    return inspect_features(part, number, *payload.content)


def count_rows(part: Any) -> int:
    return int(part.shape[0])


def content_of(payload: Payload[Any]) -> Any:
    return payload.content


class DaskCollections:
    """X as a Dask collection, with y and the weights as collections or local columns."""

    def __init__(self, client: Client, operands: dict[str, Any]) -> None:
        self.client, self.operands, self.graph = client, operands, TaskGraph()
        collections = {name: one for name, one in operands.items() if is_partitioned(one)}
        self.parts = open_partitions(self.graph, collections)

    def inspect(
        self, categorical: Any, known: Schema | None, classification: bool
    ) -> dict[str, Any]:
        """Inspect every partition of every collection, in one pass."""
        graph, payload = TaskGraph(self.graph.tasks), place(self.client, (categorical, known))
        tasks = {
            "X": lambda part, number: graph.add(inspect_partition, payload, part, number),
            "y": lambda part, number: graph.add(inspect_targets, part, number, classification),
            "sample_weight": lambda part, number: graph.add(count_rows, part),
        }
        inspections = [
            [tasks[name](part, number) for number, part in enumerate(parts)]
            for name, parts in self.parts.items()
        ]
        # Partitions with the same index often come from one file.
        ends = [graph.add(as_tuple, *same) for same in zip_longest(*inspections)]
        results = self.client.gather(graph.submit(self.client, ends, len(inspections)))
        return {
            name: own[: len(parts)]
            for (name, parts), own in zip(self.parts.items(), results, strict=True)
        }

    def align(self, starts: Array, name: str, sizes: list[int]) -> list[Any]:
        """Repartition a collection, whose partitions have these `sizes`, at X's boundaries."""
        if sum(sizes) != starts[-1]:
            raise ValueError(
                f"X and {name} have inconsistent numbers of samples: X has {starts[-1]} rows, "
                f"{name} has {sum(sizes)}."
            )
        return realigned(self.graph, self.parts[name], sizes, starts)

    def send_aligned(self, starts: Array, name: str, column: Array) -> list[Any]:
        """Send a local column to the cluster, partitioned at X's boundaries."""
        # The graph refers to these futures by their keys alone, which would not keep them alive.
        self.parts[name] = [place(self.client, column[a:b]) for a, b in pairwise(starts)]
        return [self.graph.add(content_of, part) for part in self.parts[name]]

    def targets(
        self, starts: Array, results: Any, classification: bool
    ) -> tuple[list[Any], Outputs]:
        if results is None:
            columns = target_columns(self.operands["y"], int(starts[-1]))
            return self.send_aligned(starts, "y", columns), outputs_of(columns, classification)
        parts = self.align(starts, "y", [size for size, _ in results])
        return parts, merge_outputs([outputs for size, outputs in results if size])

    def weights(self, starts: Array, sizes: list[int] | None) -> list[Any]:
        name = "sample_weight"
        if sizes is not None:
            if self.operands[name].ndim != 1:
                raise ValueError("sample_weight must be a Series or a 1d array: one number a row.")
            return self.align(starts, name, sizes)
        weights = checked_weights(self.operands[name], int(starts[-1]))
        if weights is None:
            return [None] * (len(starts) - 1)
        return self.send_aligned(starts, name, weights)


def partitioned_dataset(
    client: Client, forest: Forest, X: Any, y: Any, weights: Any, earlier: Model | None
) -> Dataset:
    """Inspect the data on the workers. Every job recomputes the partitions, and keeps none."""
    source = DaskCollections(client, {"X": X, "y": y, "sample_weight": weights})
    classification, known = is_classifier(forest), earlier.schema if earlier else None
    results = source.inspect(forest.categorical_features, known, classification)
    numbers = [number for number, one in enumerate(results["X"]) if one]
    inspected = [results["X"][number] for number in numbers]
    if not inspected:
        raise ValueError("Found 0 rows in X while a minimum of 1 is required. X is empty.")
    check_same_columns(inspected)
    if (categorical := categorical_override(inspected)) is not None:
        inspected = [one for one in source.inspect(categorical, None, classification)["X"] if one]
    sizes = [one.n_samples for one in inspected]
    starts = np.cumsum([0, *sizes])
    y_parts, outputs = source.targets(starts, results.get("y"), classification)
    weight_parts = source.weights(starts, results.get("sample_weight"))
    if earlier is None:
        schema = merge_schemas(inspected)
    else:
        if inspected[0].schema.names != earlier.schema.names:
            forest._check_names(inspected[0].schema.names)
        check_n_outputs(outputs.count, earlier)
        schema, outputs = earlier.schema, earlier.outputs
    reader = PartitionReader(schema, outputs, earlier is not None)

    def map_partitions(job: Job, n_results: int) -> list[list[Future]]:
        graph, payload = TaskGraph(source.graph.tasks), place(client, (reader, job))
        tasks = [
            graph.add(run_job, payload, number, start, source.parts["X"][number], *columns)
            for number, start, *columns in zip(
                numbers, starts.tolist(), y_parts, weight_parts, strict=False
            )
        ]
        return graph.submit(client, tasks, n_results)

    row_bytes = [one.row_bytes for one in inspected]
    mean = RowBytes(*np.average(row_bytes, axis=0, weights=sizes).tolist())
    largest = max(one.n_bytes for one in inspected)
    return Dataset(
        client, schema, outputs, starts, mean, largest, weights is not None, map_partitions
    )
