"""A Dask cluster on this machine beside a local fit: time, bytes moved, and memory.

`--only` picks among the sets and `large`, a generated table three times a worker's memory.
"""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from data_sets import DataSet, dense, in_folder, load
from distributed import Client, LocalCluster
from measuring import fastest, seconds, tree_bytes, warm_up_rows
from sklearn.base import clone
from tables import print_header, print_row

import clearwood
import clearwood.dask

FILES = 8
MEMORY_LIMIT = 1_000_000_000
PARTS, PART_ROWS, COLUMNS = 190, 100_000, 20
DRAWS = 50_000


@contextmanager
def cluster_of(n_workers: int, memory_limit: object = "auto") -> Iterator[Client]:
    """Start processes of one thread each, whose logs keep every transfer."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": memory_limit}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.admin.low-level-log-length": None}),
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def bytes_moved(client: Client) -> list[str]:
    """Give the megabytes sent between workers, and to the client, since the last call."""

    def take_log(dask_worker) -> list[tuple[bool, int]]:
        log = dask_worker.transfer_outgoing_log
        return [(log[0]["who"] is None, log.popleft()["total"]) for _ in range(len(log))]

    sent = [entry for log in client.run(take_log).values() for entry in log]
    totals = (sum(size for way, size in sent if way == to_client) for to_client in (False, True))
    return [f"{total / 1e6:.1f}" for total in totals]


def as_files(data: DataSet, folder: Path) -> tuple[dd.DataFrame, dd.Series]:
    frame = data.frame.assign(target=data.target)
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), FILES)):
        frame.iloc[rows].to_parquet(folder / f"{number}.parquet", index=False)
    table = dd.read_parquet(folder)
    return table[list(data.frame)], table["target"]


def compare(client: Client, data: DataSet, settings: Namespace) -> list[object]:
    """The cluster's time includes reading its files; the local table is in memory already."""
    kind = clearwood.RandomForestClassifier if data.has_classes else clearwood.RandomForestRegressor
    local = kind(settings.trees or 100, n_jobs=settings.threads, random_state=0)
    remote, rows = clone(local), warm_up_rows(data.target, data.has_classes)
    clone(local).fit(data.frame.iloc[rows], data.target[rows])
    clearwood.dask.fit(clone(local), data.frame.iloc[rows], data.target[rows])
    with tempfile.TemporaryDirectory() as folder:
        fit = partial(clearwood.dask.fit, remote, *as_files(data, Path(folder)))
        bytes_moved(client)
        first = seconds(fit)
        moved, ours = bytes_moved(client), fastest(fit, settings.repeats, first)
    alone = fastest(partial(local.fit, data.frame, data.target), settings.repeats)
    same = local._model.trees.joined.nodes.tobytes() == remote._model.trees.joined.nodes.tobytes()
    times = f"{alone:.2f}", f"{ours:.2f}", f"{ours / alone:.2f}x"
    return [*times, "yes" if same else "NO", *moved, f"{tree_bytes(remote) / 1e6:.1f}"]


def large_part(block_id: tuple[int, ...]) -> np.ndarray:
    """Generate rows whose first column rises from part to part, as a date would."""
    X = np.random.default_rng(block_id[0]).random((PART_ROWS, COLUMNS))
    X[:, 0] = (X[:, 0] + block_id[0] % PARTS) / PARTS
    return X


def large_classes(X: np.ndarray) -> np.ndarray:
    noise = X[:, -1] * 1e6 % 1
    return (2 * X[:, 0] + np.sin(6 * X[:, 1]) * X[:, 2] + noise > 1.5).astype(np.int64)


def beyond_memory(settings: Namespace) -> None:
    def peak_megabytes() -> int:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6

    chunks = ((PART_ROWS,) * PARTS, (COLUMNS,))
    X = da.map_blocks(large_part, chunks=chunks, meta=np.empty((0, 0)))
    y = X.map_blocks(large_classes, drop_axis=1, dtype=np.int64)
    tested = np.concatenate([large_part((PARTS + k,))[:500].copy() for k in range(PARTS)])
    forest = clearwood.RandomForestClassifier(settings.trees or 30, max_samples=DRAWS)
    forest.set_params(random_state=0, n_jobs=settings.threads)
    clone(forest).set_params(n_estimators=1).fit(tested[::99], large_classes(tested[::99]))
    print_header(
        f"{X.nbytes / 1e9:.1f} GB on workers of {MEMORY_LIMIT / 1e9:g} GB, "
        f"{forest.n_estimators} trees of {DRAWS:,} draws",
        *("fit", "accuracy", "highest worker's peak, MB", "MB between workers", "MB to the client"),
    )
    with cluster_of(settings.threads, MEMORY_LIMIT) as client:
        score = clearwood.dask.fit(forest, X, y).score(tested, large_classes(tested))
        peak = max(client.run(peak_megabytes).values())
        print_row("cluster", f"{score:.4f}", peak, *bytes_moved(client))
    whole = np.empty(X.shape)
    for k in range(PARTS):
        whole[k * PART_ROWS : (k + 1) * PART_ROWS] = large_part((k,))
    score = forest.fit(whole, large_classes(whole)).score(tested, large_classes(tested))
    print_row("local", f"{score:.4f}", "", "", "")


def run(settings: Namespace) -> None:
    """Compare on covertype, or without it on a generated set; or else on the chosen ones."""
    loaders = {"dense": dense} | in_folder(settings.data)
    chosen = settings.only or ["covertype" if "covertype" in loaders else "dense"]
    if sets := [name for name in chosen if name != "large"]:
        print_header(
            f"{settings.threads} one-thread workers beside {settings.threads} local threads",
            *("set", "local seconds", "cluster's", "ratio (at most 1.3x)", "same trees"),
            *("MB between workers", "MB to the client", "MB of forest"),
        )
        with cluster_of(settings.threads) as client:
            for name, data in load(loaders, sets):
                print_row(name, *compare(client, data, settings))
    if "large" in chosen:
        beyond_memory(settings)
