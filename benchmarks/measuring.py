"""Measure time, memory and held-out score."""

import ctypes
import gc
import multiprocessing
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

USUAL_REPEATS = 3
# Noise is a small part of a run this long, so by default it is not repeated.
LONG_SECONDS = 5.0
BRIEF_SECONDS = 0.2
SAMPLING_SECONDS = 0.002
WARM_UP_ROWS = 1000
CLEAR_REFS = Path("/proc/self/clear_refs")


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    """Time one run by the wall clock, and give its result too."""
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def seconds(job: Callable[[], Any]) -> float:
    """Time one run by the wall clock."""
    return timed(job)[0]


def fastest(job: Callable[[], Any], repeats: int | None, first: float | None = None) -> float:
    """Return the best time of some runs, of which `first` is one already made."""
    if first is None:
        first = seconds(job)
    if repeats is None:
        repeats = 1 if first > LONG_SECONDS else USUAL_REPEATS
    return min([first, *(seconds(job) for _ in range(repeats - 1))])


def fastest_when_warm(job: Callable[[], Any], repeats: int | None) -> float:
    """Run a job once untimed, and then time it: the briefer it is, the more often."""
    job()
    first = seconds(job)
    if first < BRIEF_SECONDS:
        repeats = repeats or USUAL_REPEATS + int(BRIEF_SECONDS / first)
    return fastest(job, repeats, first)


def seconds_and_peak(job: Callable[[], Any]) -> tuple[float, int]:
    """Time one run, and find how many bytes it raised resident memory by at its highest."""
    gc.collect()
    if sys.platform == "linux":
        try:
            reset_high_water_mark()
        except OSError:
            return seconds_and_sampled_peak(job)
        before = status_bytes("VmRSS")
        return seconds(job), max(status_bytes("VmHWM") - before, 0)
    return seconds_and_sampled_peak(job)


def reset_high_water_mark() -> None:
    """Hand freed memory back, lest the job reuse it unseen, and forget the earlier peak."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "malloc_trim"):
        libc.malloc_trim(0)
    CLEAR_REFS.write_text("5")


def status_bytes(field: str) -> int:
    """Read one of Linux's memory figures for this process."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def seconds_and_sampled_peak(job: Callable[[], Any]) -> tuple[float, int]:
    """Watch memory from a thread, where the system's own mark cannot be reset."""
    import psutil

    process = psutil.Process()
    samples = [process.memory_info().rss]
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(SAMPLING_SECONDS):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        elapsed = seconds(job)
    finally:
        finished.set()
        watcher.join()
    return elapsed, max(*samples, process.memory_info().rss) - samples[0]


def tree_bytes(forest: Any) -> int:
    """Measure the arrays that hold the trees of one of our forests."""
    return sum(array.nbytes for array in forest._model.trees.joined)


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function where no other library has left threads or memory behind."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def warm_up_rows(y: np.ndarray, has_classes: bool) -> np.ndarray:
    """Pick a few rows, with every class among them, to compile on."""
    rows = np.arange(min(len(y), WARM_UP_ROWS))
    if has_classes:
        return np.union1d(rows, np.unique(y, axis=0, return_index=True)[1])
    return rows


def score(truth: np.ndarray, predicted: np.ndarray, has_classes: bool) -> float:
    """Return accuracy or R², averaged over the outputs."""
    return float(np.mean(truth == predicted) if has_classes else r2_score(truth, predicted))
