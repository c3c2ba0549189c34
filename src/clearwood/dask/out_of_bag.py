"""Out-of-bag predictions of every row, with the rows staying put and the trees passing by."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from distributed import Future, wait

from clearwood.dask.memory import Workers
from clearwood.dask.pieces import Piece, join
from clearwood.dask.table import Table
from clearwood.dask.transport import Payload, place
from clearwood.model.model import Model
from clearwood.model.prediction.predict import BAGS_AT_ONCE, add_out_of_bag
from clearwood.model.trees import Trees
from clearwood.runtime.arrays import Array

# A worker holds about this many nodes at a time, and never the whole forest.
NODES_AT_ONCE = 1 << 21

Votes = tuple[Array, Array]
"""For each row: the sum of the leaves of the trees that left it out, and their number."""


def averaged(sums: Array, votes: Array) -> Array:
    return np.asarray(sums / np.where(votes, votes, np.nan)[:, None])


def join_payloads(*pieces: Payload[Piece]) -> Payload[Piece]:
    return Payload(join([piece.content for piece in pieces]))


def add_votes(
    trees: Payload[Model], rows: Payload[Piece], start: int, so_far: Payload[Votes] | None
) -> Payload[Votes]:
    """Add leaves in the trees' order, which gives a local forest's sums to the last bit."""
    model, features = trees.content, rows.content.features
    stop = start + features.shape[0]
    in_bag = np.array([bag.draw()[start:stop] > 0 for bag in model.bags or ()])
    votes: Any = 0
    if so_far is None:
        sums = np.zeros((stop - start, model.outputs.value_width))
    else:
        sums, votes = so_far.content[0].copy(), so_far.content[1]
    votes = votes + add_out_of_bag(model, 0, in_bag, features, 1, sums)
    return Payload((sums, votes))


def in_parts(model: Model) -> Iterator[Model]:
    n_trees = len(model.trees)
    step = min(max(NODES_AT_ONCE * n_trees // len(model.trees.joined.nodes), 1), BAGS_AT_ONCE)
    for first in range(0, n_trees, step):
        trees = Trees.of(*(model.trees[k] for k in range(first, min(first + step, n_trees))))
        yield replace(model, trees=trees, bags=model.bags and model.bags[first : first + step])


def predict_oob(model: Model, table: Table, workers: Workers, pieces: list[Future]) -> Array:
    """Give what `predict_out_of_bag` would."""
    client = table.client
    groups = np.array_split(np.arange(len(pieces)), min(len(pieces), len(workers.lanes)))
    starts = [int(table.starts[group[0]]) for group in groups]
    shares = [
        client.submit(join_payloads, *(pieces[k] for k in group), **workers.near(lane))
        for lane, group in enumerate(groups)
    ]
    pieces.clear()
    tallies: list[Any] = [None] * len(shares)
    for part in in_parts(model):
        trees, before = place(client, part), [tally for tally in tallies if tally]
        tallies = [
            client.submit(add_votes, trees, *arguments, **workers.near(lane))
            for lane, arguments in enumerate(zip(shares, starts, tallies, strict=True))
        ]
        with client.as_current():
            wait(before)
    sums, votes = map(np.concatenate, zip(*table.gather(tallies), strict=True))
    return averaged(sums, votes)
