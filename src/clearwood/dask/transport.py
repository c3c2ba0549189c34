"""Sending objects to the workers, and receiving compressed trees from them."""

import pickle
import sys
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import dask
import numpy as np
import pyarrow as pa
from distributed import Client, Future

from clearwood.model.trees import DTYPES, Tree, Trees

Content = TypeVar("Content")

CODEC = "zstd"

PackedTree = list[tuple[int, bytes]]
"""For each of a tree's arrays: its length, and its compressed bytes."""


class Payload(Generic[Content]):
    """Hides its content from Dask's search for keys, and tells Dask how much memory it takes."""

    def __init__(self, content: Content) -> None:
        self.content = content

    def __sizeof__(self) -> int:
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(self.content, 5, buffer_callback=buffers.append)
        return len(rest) + sum(buffer.raw().nbytes for buffer in buffers)


def placed(payload: Payload[Content]) -> Payload[Content]:
    return payload


def place(client: Client, content: Any) -> Future:
    """Send a payload to the cluster. The scheduler keeps a copy, so it outlives any worker."""
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        return client.submit(placed, Payload(content), pure=False)


def pack(tree: Tree) -> PackedTree:
    """Compress a tree, byte-shuffled: bytes of the same significance are most alike."""
    planes = (
        np.ascontiguousarray(array).view(np.uint8).reshape(-1, array.itemsize).T for array in tree
    )
    return [(one.shape[1], pa.compress(one.ravel(), CODEC, asbytes=True)) for one in planes]


def unpack(packed: PackedTree) -> Tree:
    arrays = []
    for (length, compressed), kind in zip(packed, DTYPES, strict=True):
        dtype: np.dtype[Any] = np.dtype(kind)  # type: ignore[call-overload]
        planes = np.frombuffer(pa.decompress(compressed, length * dtype.itemsize, CODEC), np.uint8)
        arrays.append(planes.reshape(dtype.itemsize, length).T.ravel().view(dtype))
    return Tree(*arrays)


def receive(batches: list[Future], collect: Callable[[Trees], object]) -> None:
    """Pass the trees to `collect` in order, releasing each batch once it has arrived."""
    batches.reverse()
    while batches:
        for tree in batches.pop().result().content:
            collect(Trees.single(unpack(tree)))
