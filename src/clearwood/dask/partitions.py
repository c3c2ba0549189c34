"""Dask collections as one graph with a reference to each partition. Rows match by position."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from operator import getitem
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask._task_spec import Alias, DataNode, Task, TaskRef, convert_legacy_graph, cull
from dask.core import reverse_dict
from dask.dataframe.dask_expr._expr import are_co_aligned
from distributed import Client, Future

from clearwood.runtime.arrays import Array

FRAMES = (dd.DataFrame, dd.Series)

# A task with more inputs than this gathers many partitions, which should be made side by side.
MAX_FUSED_INPUTS = 4
# Dask knows tasks of this name to be instant, so it never moves their input to an idle worker.
SPLITTING = "split-stage"


def can_be_fused(tasks: dict[Any, Any], key: Any) -> bool:
    """A shuffle has a barrier, a special task, and pins each task after it to some worker.

    Two of those in one would be passed between their workers for ever.
    """
    if key not in tasks or len(inputs := tasks[key].dependencies) > MAX_FUSED_INPUTS:
        return False
    return all(
        type(tasks[one]) in (Task, Alias, DataNode) for one in (key, *inputs) if one in tasks
    )


def fused(tasks: dict[Any, Any], ends: list[Any]) -> dict[Any, Any]:
    """Merge into each of some tasks all those that serve it alone.

    Otherwise an idle worker takes over the second half of a chain, and a whole partition travels.
    """
    users = reverse_dict({key: task.dependencies & tasks.keys() for key, task in tasks.items()})
    for end in ends:
        group, waiting = {end}, list(tasks[end].dependencies)
        while waiting:
            key = waiting.pop()
            if key not in group and can_be_fused(tasks, key) and users[key] <= group:
                group.add(key)
                waiting.extend(tasks[key].dependencies)
        tasks[end] = Task.fuse(*[tasks.pop(key) for key in group], key=end)
    return tasks


class Graph:
    """Tasks to submit at once, so that Dask drops each partition as soon as it has been used."""

    def __init__(self, tasks: dict[Any, Any] | None = None) -> None:
        self.tasks, self.token = dict(tasks or {}), uuid4().hex

    def add(self, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = (f"{function.__name__}-{self.token}", len(self.tasks))
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def include(self, parts: Sequence[Any]) -> list[TaskRef]:
        """Add the delayed partitions of one collection."""
        self.tasks.update(convert_legacy_graph(dict(parts[0].dask)))
        return [TaskRef(part.key) for part in parts]

    def submit(self, client: Client, ends: list[TaskRef], n_results: int) -> list[list[Future]]:
        """Compute some tasks that each give a list. For each place in it, list their results."""
        keys = [end.key for end in ends]
        tasks = fused(cull(self.tasks, keys), keys)
        name = f"{SPLITTING}-{self.token}"
        for place in range(n_results):
            for number, end in enumerate(ends):
                tasks[name, place, number] = Task((name, place, number), getitem, end, place)
        wanted = [[(name, place, k) for k in range(len(ends))] for place in range(n_results)]
        return [list(futures) for futures in client.get(tasks, wanted, sync=False)]


def is_partitioned(table: Any) -> bool:
    return bool(dask.is_dask_collection(table))


def by_rows(array: da.Array) -> da.Array:
    """Make each block hold whole rows."""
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


def together(*parts: Any) -> tuple[Any, ...]:
    return parts


def open_partitions(graph: Graph, collections: dict[str, Any]) -> dict[str, list[TaskRef]]:
    """Add X, and any of y and the weights, to a graph.

    Columns of one frame are computed together. Apart, each would read the files for itself,
    and after a shuffle or a merge each would have the rows in an order of its own.
    """
    X = collections["X"]
    kin = {
        name: one
        for name, one in collections.items()
        if isinstance(X, FRAMES) and isinstance(one, FRAMES) and are_co_aligned(X.expr, one.expr)
    }
    found = {}
    if len(kin) > 1:
        options = {"meta": X._meta, "enforce_metadata": False, "align_dataframes": False}
        tuples = graph.include(dd.map_partitions(together, *kin.values(), **options).to_delayed())
        for position, name in enumerate(kin):
            found[name] = [graph.add(getitem, parts, position) for parts in tuples]
    for name, collection in collections.items():
        if name not in found:
            found[name] = graph.include(delayed_partitions(collection, name))
    return found


def rows_between(part: Any, start: int, stop: int, expected: int) -> Array:
    check_length(part, expected)
    return np.asarray(part)[start:stop]


def end_to_end(*parts: Array) -> Array:
    return np.concatenate(parts)


def changed_table() -> ValueError:
    return ValueError(
        "The table came out differently when it was computed again. Call persist() on it, or "
        "write it to Parquet and read that."
    )


def check_length(part: Any, expected: int) -> None:
    if part.shape[0] != expected:
        raise changed_table()


def realigned(graph: Graph, parts: list[TaskRef], sizes: list[int], starts: Array) -> list[TaskRef]:
    """Cut a column's partitions anew, as arrays that begin at the given rows."""
    bounds, cut = np.cumsum([0, *sizes]).tolist(), []
    for start, stop in zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True):
        numbers = range(bisect_right(bounds, start) - 1, bisect_left(bounds, stop))
        slices = [
            graph.add(rows_between, parts[k], max(start - bounds[k], 0), stop - bounds[k], sizes[k])
            for k in numbers
            if sizes[k]
        ]
        cut.append(slices[0] if len(slices) == 1 else graph.add(end_to_end, *slices))
    return cut
