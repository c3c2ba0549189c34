"""One task graph over the partitions of X, y and the weights, aligned by position."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from operator import getitem
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.core import get_dependencies, reverse_dict
from dask.dataframe.utils import make_meta
from dask.task_spec import Alias, DataNode, Task, TaskRef
from distributed import Client, Future

from clearwood.runtime.arrays import Array

FRAMES = (dd.DataFrame, dd.Series)
PLAIN_TASKS = (Task, Alias, DataNode)

# A task with more inputs than this gathers many partitions, which should be computed in parallel.
MAX_FUSED_INPUTS = 4
# Dask treats tasks of this name as instant, so they are never stolen along with their input.
SPLITTING = "split-stage"


def can_be_fused(task: Any, inputs: list[Any]) -> bool:
    """Exclude a P2P shuffle's barrier, which is a subclass of `Task`, and the tasks that follow it.

    Each of those is pinned to a worker, so a fusion of two would be rescheduled for ever.
    """
    after_barrier = any(isinstance(one, Task) and type(one) is not Task for one in inputs)
    return type(task) in PLAIN_TASKS and len(inputs) <= MAX_FUSED_INPUTS and not after_barrier


def fused(graph: dict[Any, Any], ends: list[Any]) -> dict[Any, Any]:
    """Cull a graph to the keys `ends`, and fuse into each of them the tasks that only it needs.

    Otherwise an idle worker steals the second half of a chain, and a whole partition is
    transferred. Dask's own fusion covers linear chains, but X and y fork from one read.
    """
    inputs, waiting = {}, list(ends)
    while waiting:
        if (key := waiting.pop()) not in inputs:
            inputs[key] = {one for one in get_dependencies(graph, key) if one in graph}
            waiting.extend(inputs[key])
    tasks, dependents = {key: graph[key] for key in inputs}, reverse_dict(inputs)
    for end in ends:
        group, waiting = {end}, list(inputs[end])
        while waiting:
            key = waiting.pop()
            is_private = key not in group and dependents[key] <= group
            if is_private and can_be_fused(graph[key], [graph[one] for one in inputs[key]]):
                group.add(key)
                waiting.extend(inputs[key])
        tasks[end] = Task.fuse(*[tasks.pop(key) for key in group], key=end)
    return tasks


class TaskGraph:
    """Tasks to submit at once, so that Dask drops each partition as soon as it has been used."""

    def __init__(self, tasks: dict[Any, Any] | None = None) -> None:
        self.tasks, self.token = dict(tasks or {}), uuid4().hex

    def add(self, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = (f"{function.__name__}-{self.token}", len(self.tasks))
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def include(self, parts: Sequence[Any]) -> list[TaskRef]:
        """Add the delayed partitions of one collection."""
        self.tasks.update(parts[0].__dask_graph__())
        return [TaskRef(part.key) for part in parts]

    def submit(self, client: Client, ends: list[TaskRef], n_results: int) -> list[list[Future]]:
        """Compute tasks that each return a list. Return their futures by position in that list."""
        keys = [end.key for end in ends]
        tasks = fused(self.tasks, keys)
        name = f"{SPLITTING}-{self.token}"
        for position in range(n_results):
            for number, end in enumerate(ends):
                tasks[name, position, number] = Task(
                    (name, position, number), getitem, end, position
                )
        wanted = [[(name, position, k) for k in range(len(ends))] for position in range(n_results)]
        return [list(futures) for futures in client.get(tasks, wanted, sync=False)]


def is_partitioned(collection: Any) -> bool:
    return bool(dask.is_dask_collection(collection))


def by_rows(array: da.Array) -> da.Array:
    """Rechunk so that each block holds whole rows."""
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def delayed_partitions(collection: Any, name: str) -> list[Any]:
    if isinstance(collection, FRAMES):
        return list(collection.to_delayed())
    if isinstance(collection, da.Array) and collection.ndim in (1, 2):
        return list(by_rows(collection).to_delayed().ravel())
    raise TypeError(
        f"{name} must be a Dask DataFrame, Series, or array of one or two dimensions, "
        f"not {collection!r}."
    )


def as_tuple(*parts: Any) -> tuple[Any, ...]:
    return parts


def share_a_source(X: Any, other: Any) -> bool:
    """Tell whether two collections are frames with tasks in common and as many partitions."""
    return (
        isinstance(X, FRAMES)
        and isinstance(other, FRAMES)
        and X.npartitions == other.npartitions
        and not X.__dask_graph__().keys().isdisjoint(other.__dask_graph__())
    )


def zip_partitions(X: Any, *others: Any) -> list[Any]:
    """Make a delayed tuple of each partition of some frames; none if they cannot be paired."""
    options = {"meta": make_meta(X), "enforce_metadata": False, "align_dataframes": False}
    zipped = dd.map_partitions(as_tuple, X, *others, **options)
    # The optimizer may merge the small files of one frame, and not those of another.
    counts = {frame.npartitions for frame in zipped.optimize(fuse=False).expr.dependencies()}
    return list(zipped.to_delayed()) if len(counts) == 1 else []


def open_partitions(graph: TaskGraph, collections: dict[str, Any]) -> dict[str, list[TaskRef]]:
    """Add X, and any of y and the weights, to a graph.

    Columns of one frame are computed together. Apart, each would read the files for itself,
    and after a shuffle or a merge each would have the rows in an order of its own.
    """
    X = collections["X"]
    related = {name: one for name, one in collections.items() if one is X or share_a_source(X, one)}
    found = {}
    if len(related) > 1 and (zipped := zip_partitions(*related.values())):
        tuples = graph.include(zipped)
        for position, name in enumerate(related):
            found[name] = [graph.add(getitem, parts, position) for parts in tuples]
    for name, collection in collections.items():
        if name not in found:
            found[name] = graph.include(delayed_partitions(collection, name))
    return found


def rows_between(part: Any, start: int, stop: int, expected: int) -> Array:
    check_length(part, expected)
    return np.asarray(part)[start:stop]


def concatenate(*parts: Array) -> Array:
    return np.concatenate(parts)


def changed_data_error() -> ValueError:
    return ValueError(
        "The table came out differently when it was computed again. Call persist() on it, or "
        "write it to Parquet and read that."
    )


def check_length(part: Any, expected: int) -> None:
    if part.shape[0] != expected:
        raise changed_data_error()


def realigned(
    graph: TaskGraph, parts: list[TaskRef], sizes: list[int], starts: Array
) -> list[TaskRef]:
    """Repartition a column into arrays that begin at the rows `starts`."""
    bounds, cut = np.cumsum([0, *sizes]).tolist(), []
    for start, stop in zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True):
        numbers = range(bisect_right(bounds, start) - 1, bisect_left(bounds, stop))
        slices = [
            graph.add(rows_between, parts[k], max(start - bounds[k], 0), stop - bounds[k], sizes[k])
            for k in numbers
            if sizes[k]
        ]
        cut.append(slices[0] if len(slices) == 1 else graph.add(concatenate, *slices))
    return cut
