"""Out-of-bag predictions. The samples stay on their workers, and the trees are sent in batches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from distributed import Future, wait

from clearwood.dask.dataset import Dataset
from clearwood.dask.memory import Workers
from clearwood.dask.partition import Partition, join
from clearwood.dask.transport import Payload, place
from clearwood.model.model import Model
from clearwood.model.prediction.predict import BAGS_AT_ONCE, add_out_of_bag
from clearwood.model.trees import Trees
from clearwood.runtime.arrays import Array

# A worker holds about this many nodes at a time, and never the whole forest.
NODES_AT_ONCE = 1 << 21

OOBSums = tuple[Array, Array]
"""Per sample: the summed leaf values of its out-of-bag trees, and the number of those."""


def averaged(sums: Array, counts: Array) -> Array:
    return np.asarray(sums / np.where(counts, counts, np.nan)[:, None])


def join_payloads(*partitions: Payload[Partition]) -> Payload[Partition]:
    return Payload(join([partition.content for partition in partitions]))


def add_oob_predictions(
    trees: Payload[Model], rows: Payload[Partition], start: int, so_far: Payload[OOBSums] | None
) -> Payload[OOBSums]:
    """Add leaf values in tree order, which reproduces a local forest's sums exactly."""
    model, features = trees.content, rows.content.features
    stop = start + features.shape[0]
    in_bag = np.array([bag.draw()[start:stop] > 0 for bag in model.bags or ()])
    counts: Any = 0
    if so_far is None:
        sums = np.zeros((stop - start, model.outputs.value_width))
    else:
        sums, counts = so_far.content[0].copy(), so_far.content[1]
    counts = counts + add_out_of_bag(model, 0, in_bag, features, 1, sums)
    return Payload((sums, counts))


def tree_batches(model: Model) -> Iterator[Model]:
    n_trees = len(model.trees)
    step = min(max(NODES_AT_ONCE * n_trees // len(model.trees.joined.nodes), 1), BAGS_AT_ONCE)
    for first in range(0, n_trees, step):
        trees = Trees.of(*(model.trees[k] for k in range(first, min(first + step, n_trees))))
        yield replace(model, trees=trees, bags=model.bags and model.bags[first : first + step])


def predict_oob(
    model: Model, dataset: Dataset, workers: Workers, partitions: list[Future]
) -> Array:
    """Distributed `predict_out_of_bag`. `partitions` is emptied, to release the futures."""
    client = dataset.client
    groups = np.array_split(np.arange(len(partitions)), min(len(partitions), len(workers.slots)))
    starts = [int(dataset.starts[group[0]]) for group in groups]
    blocks = [
        client.submit(join_payloads, *(partitions[k] for k in group), **workers.placement(slot))
        for slot, group in enumerate(groups)
    ]
    partitions.clear()
    oob_sums: list[Any] = [None] * len(blocks)
    for part in tree_batches(model):
        trees, before = place(client, part), [future for future in oob_sums if future]
        oob_sums = [
            client.submit(add_oob_predictions, trees, *arguments, **workers.placement(slot))
            for slot, arguments in enumerate(zip(blocks, starts, oob_sums, strict=True))
        ]
        with client.as_current():
            wait(before)
    sums, counts = map(np.concatenate, zip(*dataset.gather(oob_sums), strict=True))
    return averaged(sums, counts)
