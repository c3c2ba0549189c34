"""One pool of threads for all kernels. Results never depend on how many take part."""

import itertools
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

import joblib

from clearwood.runtime.arrays import Array

Result = TypeVar("Result")

# Threads start only when needed, so the cap just has to exceed any real demand.
MAX_THREADS = 1024

# Windows delivers Ctrl-C only between waits.
WAIT_SECONDS = 0.2


@cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="clearwood")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)


@cache
def usable_cores() -> int:
    return int(joblib.cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`: None is this process's share of the cores, -1 all of them."""
    if n_jobs is not None:
        return min(int(n_jobs), MAX_THREADS) if n_jobs > 0 else max(1, usable_cores() + 1 + n_jobs)
    # joblib tells each worker process its share through this variable.
    share = os.environ.get("NUMBA_NUM_THREADS", "")
    if share.isdigit():
        return max(1, min(int(share), usable_cores()))
    in_joblib_worker = joblib.parallel.get_active_backend()[0].nesting_level
    return 1 if in_joblib_worker else usable_cores()


def start_workers(work: Callable[[int], None], workers: range) -> list[Future[None]]:
    """Once the main thread has ended, pools take no more work, and fewer workers start."""
    futures = []
    try:
        for worker in workers:
            futures.append(pool().submit(work, worker))
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
    return futures


def run_tasks(
    task: Callable[[int, int], Result],
    count: int,
    threads: int,
    collect: Callable[[Result], Any] | None = None,
    stop: Array | None = None,
) -> None:
    """Run ``task(number, worker)`` for each number below `count`.

    Parameters
    ----------
    task
        Its second argument is below `threads`, and no two running tasks share it.
    count, threads
        How many tasks there are, and how many may run at once.
    collect
        Receives the results one at a time, in the order of their numbers.
    stop
        For tasks that may run long: a one-element flag that they watch. The calling
        thread then only waits, and raises the flag on Ctrl-C.
    """
    numbers = itertools.count()
    pending: dict[int, Result] = {}
    collected = 0
    failed = False
    lock = threading.Lock()

    def cancel() -> None:
        nonlocal failed
        failed = True
        if stop is not None:
            stop[0] = True

    def collect_in_order(number: int, result: Result) -> None:
        nonlocal collected
        with lock:
            pending[number] = result
            while collect and collected in pending and not failed:
                collect(pending.pop(collected))
                collected += 1

    def work(worker: int) -> None:
        try:
            while not failed and (number := next(numbers)) < count:
                collect_in_order(number, task(number, worker))
        except BaseException:
            cancel()
            raise

    workers = range(1 if stop is None else 0, min(threads, count))
    try:
        futures = start_workers(work, workers)
        if stop is None or not futures:
            work(0)
        while futures and wait(futures, WAIT_SECONDS).not_done:
            pass
    except BaseException:
        cancel()
        raise
    for future in futures:
        future.result()
