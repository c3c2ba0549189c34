"""Estimates of the workers' memory use, which decide the backend."""

import math
from dataclasses import dataclass
from typing import Any

from dask.utils import format_bytes, parse_bytes
from distributed import Client

from clearwood.dask.dataset import Dataset
from clearwood.data.containers import MAX_ROWS

# Dask pauses a worker at 0.8 of its limit, and Python with its libraries takes a fixed part.
USABLE_FRACTION = 0.75
RESIDENT_BYTES = 400 << 20
# A worker that runs at all has memory for a small dataset.
MIN_FRACTION = 0.02

# For each thread that grows a tree: per training sample, and per bootstrap draw.
BYTES_PER_SAMPLE, BYTES_PER_DRAW = 40, 240
# A sample's target and weight, its entry in the sampler, and a buffer to rank one feature.
SHARED_BYTES_PER_SAMPLE = 60
# A compressed tree, and the positions of its draws among the transferred samples.
RESULT_BYTES_PER_DRAW = 24
# A drawn sample is held where it was read, in transit or as received, and after concatenation.
COPIES_PER_DRAW = 3
# Reading a partition holds it, its numeric conversion, and perhaps the next one.
COPIES_PER_PARTITION = 3


class TooLargeError(ValueError):
    """Neither the encoded data nor one bootstrap sample fits a worker's memory.

    Attributes
    ----------
    max_samples : int or None
        A bootstrap sample size that does fit, if there is one.
    """

    def __init__(self, message: str, max_samples: int | None = None) -> None:
        super().__init__(message)
        self.max_samples = max_samples


@dataclass(frozen=True)
class Workers:
    slots: list[str]
    """One address per worker thread, in round-robin order."""
    threads: int
    """The largest thread count of any worker."""
    budget: float
    """The bytes that a fit may use in the smallest worker."""

    def placement(self, number: int) -> dict[str, Any]:
        """Return `submit` options for round-robin placement. Idle workers may still steal."""
        address = self.slots[number % len(self.slots)]
        return {"workers": [address], "allow_other_workers": True, "pure": False}


def workers_of(client: Client, memory: int | str | None) -> Workers:
    known = client.scheduler_info(n_workers=-1)["workers"]
    if not known:
        raise ValueError(
            "The cluster has no workers, so their memory is unknown. Start some, and wait for "
            "them with client.wait_for_workers(n)."
        )
    threads = max(worker["nthreads"] for worker in known.values())
    slots = [one for turn in range(threads) for one in known if turn < known[one]["nthreads"]]
    limit = min(worker["memory_limit"] or math.inf for worker in known.values())
    budget = (
        max(USABLE_FRACTION * limit - RESIDENT_BYTES, MIN_FRACTION * limit)
        if memory is None
        else parse_bytes(memory)
    )
    if memory is not None and budget <= 0:
        raise ValueError(
            f'memory must be a number of bytes or a size such as "4GB", not {memory!r}.'
        )
    return Workers(slots, threads, budget)


def target_bytes(dataset: Dataset) -> int:
    return 8 * dataset.outputs.count


def broadcast_bytes(dataset: Dataset, workers: Workers, n_draws: float) -> float:
    """Estimate a worker's peak, during encoding or while all its threads grow trees."""
    compact, encoded = dataset.row_bytes
    held = encoded + SHARED_BYTES_PER_SAMPLE + target_bytes(dataset)
    growing = (
        BYTES_PER_SAMPLE
        + target_bytes(dataset)
        + BYTES_PER_DRAW * min(n_draws / dataset.n_samples, 1)
    )
    return dataset.n_samples * (held + max(2 * compact + encoded / 2, workers.threads * growing))


def can_broadcast(dataset: Dataset, workers: Workers, n_draws: float) -> bool:
    return (
        dataset.n_samples < MAX_ROWS
        and broadcast_bytes(dataset, workers, n_draws) <= workers.budget
    )


def bytes_per_draw(dataset: Dataset) -> tuple[float, float]:
    """Return the bytes of a drawn sample during its round, and the extra while its tree grows."""
    compact, encoded = dataset.row_bytes
    row = compact + target_bytes(dataset)
    growing = row + 1.5 * encoded + SHARED_BYTES_PER_SAMPLE + BYTES_PER_SAMPLE + BYTES_PER_DRAW
    return COPIES_PER_DRAW * row + RESULT_BYTES_PER_DRAW, growing


def reading_bytes(dataset: Dataset, budget: float) -> float:
    """Estimate the memory for reading: at most half the budget, since inspection succeeded."""
    return min(COPIES_PER_PARTITION * dataset.partition_bytes, budget / 2)


def trees_per_slot(dataset: Dataset, workers: Workers, n_draws: int) -> float:
    """Compute how many bootstrap samples a worker slot can receive in one round."""
    waiting, growing = bytes_per_draw(dataset)
    budget = workers.budget / workers.threads
    spare = budget - max(reading_bytes(dataset, budget), n_draws * growing)
    return spare / (n_draws * waiting) if n_draws < MAX_ROWS else 0


def max_samples_that_fit(dataset: Dataset, workers: Workers) -> int | None:
    """Find a round `max_samples` that fits."""
    waiting, growing = bytes_per_draw(dataset)
    budget = workers.budget / workers.threads
    beside_reading = (budget - reading_bytes(dataset, budget)) / waiting
    largest = int(
        min(budget / (waiting + growing), beside_reading, dataset.n_samples, MAX_ROWS - 1)
    )
    unit = 10 ** max(len(str(largest)) - 2, 0)
    return largest // unit * unit or None


def too_large_error(
    dataset: Dataset, workers: Workers, max_samples: Any, bootstrap: bool
) -> TooLargeError:
    """Build the error, with the `max_samples` that would fit."""
    needed = format_bytes(int(broadcast_bytes(dataset, workers, dataset.n_samples)))
    message = f"Growing trees on all {dataset.n_samples:,} rows takes about {needed} in each worker"
    if math.isfinite(workers.budget):
        message += f", and there is room for {format_bytes(int(workers.budget))}"
    if max_samples is not None:
        message += f". Draws of max_samples={max_samples} do not fit either"
    largest = max_samples_that_fit(dataset, workers)
    if largest is None:
        return TooLargeError(f"{message}. Give the workers a higher memory limit.")
    setting = f"max_samples={largest}" + ("" if bootstrap else " and bootstrap=True")
    return TooLargeError(
        f"{message}. Set {setting}, so that each tree draws only that many rows from all "
        "partitions, or give the workers more memory or fewer threads.",
        largest,
    )
