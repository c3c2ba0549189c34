"""How Dask collections become a `Table`: a survey first, and then a reading for each visit."""

from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
from distributed import Client, Future
from sklearn.base import is_classifier

from clearwood.dask.partition_schema import (
    Survey,
    agree_on_outputs,
    agree_on_schema,
    check_same_columns,
    in_partition,
    labelled_columns,
    outputs_of,
    survey_features,
    survey_targets,
)
from clearwood.dask.partitions import (
    Graph,
    changed_table,
    check_length,
    is_partitioned,
    open_partitions,
    realigned,
    together,
)
from clearwood.dask.pieces import Piece, RowBytes
from clearwood.dask.table import Job, Table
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
class Reading:
    """How partitions become pieces."""

    schema: Schema
    outputs: Outputs
    is_warm_start: bool

    def piece(self, X: Any, y: Array, weights: Array | None) -> Piece:
        features = conform(open_table(X), self.schema)
        try:
            refuse_new_levels(features, self.schema)
        except ValueError:
            if self.is_warm_start:
                raise
            raise changed_table() from None
        columns = target_columns(y, len(y))
        known = self.outputs
        targets = class_targets(columns, known) if known.classes else number_targets(columns)
        if weights is not None:
            # Only the whole table needs a weight above zero.
            checked: Any = checked_weights(np.append(weights, 1), len(y) + 1)
            weights = checked[:-1]
        return Piece(features, targets, weights)


def visit_partition(
    orders: Payload[tuple[Reading, Job]], number: int, start: int, X: Any, y: Array, weights: Any
) -> list[Payload[Any]]:
    reading, job = orders.content
    check_length(X, len(y))
    with in_partition(number):
        return [Payload(result) for result in job(reading.piece(X, y, weights), start)]


def survey_by(orders: Payload[tuple[Any, Schema | None]], part: Any, number: int) -> Survey | None:
    return survey_features(part, number, *orders.content)


def count_rows(part: Any) -> int:
    return int(part.shape[0])


def content_of(payload: Payload[Any]) -> Any:
    return payload.content


class Partitioned:
    """X as a Dask collection, with y and the weights as collections or local columns."""

    def __init__(self, client: Client, operands: dict[str, Any]) -> None:
        self.client, self.operands, self.graph = client, operands, Graph()
        collections = {name: one for name, one in operands.items() if is_partitioned(one)}
        self.parts = open_partitions(self.graph, collections)

    def survey(self, categorical: Any, known: Schema | None, classifies: bool) -> dict[str, Any]:
        """Look at every partition of every collection, in one pass."""
        graph, orders = Graph(self.graph.tasks), place(self.client, (categorical, known))
        tasks = {
            "X": lambda part, number: graph.add(survey_by, orders, part, number),
            "y": lambda part, number: graph.add(survey_targets, part, number, classifies),
            "sample_weight": lambda part, number: graph.add(count_rows, part),
        }
        looks = [
            [tasks[name](part, number) for number, part in enumerate(parts)]
            for name, parts in self.parts.items()
        ]
        # Partitions of the same number may well come from one file.
        ends = [graph.add(together, *same) for same in zip_longest(*looks)]
        found = self.client.gather(graph.submit(self.client, ends, len(looks)))
        return {
            name: own[: len(parts)]
            for (name, parts), own in zip(self.parts.items(), found, strict=True)
        }

    def cut_like(self, starts: Array, name: str, sizes: list[int]) -> list[Any]:
        """Cut a collection, whose partitions have these sizes, where X's begin."""
        if sum(sizes) != starts[-1]:
            raise ValueError(
                f"X and {name} have inconsistent numbers of samples: X has {starts[-1]} rows, "
                f"{name} has {sum(sizes)}."
            )
        return realigned(self.graph, self.parts[name], sizes, starts)

    def send_like(self, starts: Array, name: str, column: Array) -> list[Any]:
        """Put a local column on the cluster, cut where X's partitions begin."""
        # The graph refers to these futures by their keys alone, which would not keep them alive.
        self.parts[name] = [place(self.client, column[a:b]) for a, b in pairwise(starts)]
        return [self.graph.add(content_of, part) for part in self.parts[name]]

    def targets(self, starts: Array, found: Any, classifies: bool) -> tuple[list[Any], Outputs]:
        if found is None:
            columns = target_columns(self.operands["y"], int(starts[-1]))
            return self.send_like(starts, "y", columns), outputs_of(columns, classifies)
        parts = self.cut_like(starts, "y", [size for size, _ in found])
        return parts, agree_on_outputs([outputs for size, outputs in found if size])

    def weights(self, starts: Array, sizes: list[int] | None) -> list[Any]:
        name = "sample_weight"
        if sizes is not None:
            if self.operands[name].ndim != 1:
                raise ValueError("sample_weight must be a Series or a 1d array: one number a row.")
            return self.cut_like(starts, name, sizes)
        weights = checked_weights(self.operands[name], int(starts[-1]))
        if weights is None:
            return [None] * (len(starts) - 1)
        return self.send_like(starts, name, weights)


def partitioned_table(
    client: Client, forest: Forest, X: Any, y: Any, weights: Any, earlier: Model | None
) -> Table:
    """Survey a table on the workers. Each visit computes its partitions again, and keeps none."""
    source = Partitioned(client, {"X": X, "y": y, "sample_weight": weights})
    classifies, known = is_classifier(forest), earlier.schema if earlier else None
    found = source.survey(forest.categorical_features, known, classifies)
    numbers = [number for number, one in enumerate(found["X"]) if one]
    surveys = [found["X"][number] for number in numbers]
    if not surveys:
        raise ValueError("Found 0 rows in X while a minimum of 1 is required. X is empty.")
    check_same_columns(surveys)
    if (labelled := labelled_columns(surveys)) is not None:
        surveys = [one for one in source.survey(labelled, None, classifies)["X"] if one]
    sizes = [one.n_rows for one in surveys]
    starts = np.cumsum([0, *sizes])
    y_parts, outputs = source.targets(starts, found.get("y"), classifies)
    weight_parts = source.weights(starts, found.get("sample_weight"))
    if earlier is None:
        schema = agree_on_schema(surveys)
    else:
        if surveys[0].schema.names != earlier.schema.names:
            forest._check_names(surveys[0].schema.names)
        check_n_outputs(outputs.count, earlier)
        schema, outputs = earlier.schema, earlier.outputs
    reading = Reading(schema, outputs, earlier is not None)

    def visit(job: Job, n_results: int) -> list[list[Future]]:
        graph, orders = Graph(source.graph.tasks), place(client, (reading, job))
        visits = [
            graph.add(visit_partition, orders, number, start, source.parts["X"][number], *columns)
            for number, start, *columns in zip(
                numbers, starts.tolist(), y_parts, weight_parts, strict=False
            )
        ]
        return graph.submit(client, visits, n_results)

    mean = RowBytes(*np.average([one.row_bytes for one in surveys], axis=0, weights=sizes).tolist())
    largest = max(one.n_bytes for one in surveys)
    return Table(client, schema, outputs, starts, mean, largest, weights is not None, visit)
