"""What the workers have room for, and so which way a forest is grown."""

import math
from dataclasses import dataclass
from typing import Any

from dask.utils import format_bytes, parse_bytes
from distributed import Client

from clearwood.dask.table import Table
from clearwood.data.containers import MAX_ROWS

# Dask pauses a worker at 0.8 of its limit, and Python with its libraries takes a fixed part.
USABLE_SHARE = 0.75
RESIDENT_BYTES = 400 << 20
# A worker that runs at all has room for a small table.
MIN_SHARE = 0.02

# For each thread that grows a tree: by row of its table, and by row that the tree draws.
BYTES_PER_ROW, BYTES_PER_DRAW = 40, 240
# A row's target and weight, its place in the lottery, and the room to rank one column.
SHARED_BYTES_PER_ROW = 60
# A compressed tree, and where its draws are among the rows that travel.
RESULT_BYTES_PER_DRAW = 24
# A drawn row is where it was read, in transit or among the parts received, and in their join.
COPIES_OF_PER_DRAW = 3
# Reading a partition holds it, its numbers, and perhaps the next one.
COPIES_OF_PER_PARTITION = 3


class TooLargeError(ValueError):
    """Neither the encoded table nor one tree's rows fit a worker's memory.

    Attributes
    ----------
    max_samples : int or None
        A number of rows for each tree that does fit, if there is one.
    """

    def __init__(self, message: str, max_samples: int | None = None) -> None:
        super().__init__(message)
        self.max_samples = max_samples


@dataclass(frozen=True)
class Workers:
    lanes: list[str]
    """A worker's address for each of its threads, the workers taking turns."""
    threads: int
    """The most that one worker has."""
    room: float
    """The bytes that a fit may use in the smallest worker."""

    def near(self, number: int) -> dict[str, Any]:
        """Give the options that deal out tasks. Dask may still move them to an idle worker."""
        address = self.lanes[number % len(self.lanes)]
        return {"workers": [address], "allow_other_workers": True, "pure": False}


def workers_of(client: Client, memory: int | str | None) -> Workers:
    known = client.scheduler_info(n_workers=-1)["workers"]
    if not known:
        raise ValueError(
            "The cluster has no workers, so their memory is unknown. Start some, and wait for "
            "them with client.wait_for_workers(n)."
        )
    threads = max(worker["nthreads"] for worker in known.values())
    lanes = [one for turn in range(threads) for one in known if turn < known[one]["nthreads"]]
    limit = min(worker["memory_limit"] or math.inf for worker in known.values())
    room = (
        max(USABLE_SHARE * limit - RESIDENT_BYTES, MIN_SHARE * limit)
        if memory is None
        else parse_bytes(memory)
    )
    if memory is not None and room <= 0:
        raise ValueError(
            f'memory must be a number of bytes or a size such as "4GB", not {memory!r}.'
        )
    return Workers(lanes, threads, room)


def target_bytes(table: Table) -> int:
    return 8 * table.outputs.count


def broadcast_bytes(table: Table, workers: Workers, n_draws: float) -> float:
    """Estimate a worker's peak, while it encodes the table or while all its threads grow trees."""
    compact, encoded = table.row_bytes
    held = encoded + SHARED_BYTES_PER_ROW + target_bytes(table)
    growing = BYTES_PER_ROW + target_bytes(table) + BYTES_PER_DRAW * min(n_draws / table.n_rows, 1)
    return table.n_rows * (held + max(2 * compact + encoded / 2, workers.threads * growing))


def can_broadcast(table: Table, workers: Workers, n_draws: float) -> bool:
    return table.n_rows < MAX_ROWS and broadcast_bytes(table, workers, n_draws) <= workers.room


def bytes_of_draw(table: Table) -> tuple[float, float]:
    """Give what a drawn row takes until its round ends, and what more while its tree grows."""
    compact, encoded = table.row_bytes
    row = compact + target_bytes(table)
    growing = row + 1.5 * encoded + SHARED_BYTES_PER_ROW + BYTES_PER_ROW + BYTES_PER_DRAW
    return COPIES_OF_PER_DRAW * row + RESULT_BYTES_PER_DRAW, growing


def reading_bytes(table: Table, room: float) -> float:
    """Estimate what reading takes: half the room at most, since the survey got through."""
    return min(COPIES_OF_PER_PARTITION * table.partition_bytes, room / 2)


def trees_a_thread(table: Table, workers: Workers, n_draws: int) -> float:
    """Find how many trees' rows a thread can be sent in one round."""
    waiting, growing = bytes_of_draw(table)
    room = workers.room / workers.threads
    spare = room - max(reading_bytes(table, room), n_draws * growing)
    return spare / (n_draws * waiting) if n_draws < MAX_ROWS else 0


def most_draws(table: Table, workers: Workers) -> int | None:
    """Find a round `max_samples` that fits."""
    waiting, growing = bytes_of_draw(table)
    room = workers.room / workers.threads
    beside_reading = (room - reading_bytes(table, room)) / waiting
    most = int(min(room / (waiting + growing), beside_reading, table.n_rows, MAX_ROWS - 1))
    unit = 10 ** max(len(str(most)) - 2, 0)
    return most // unit * unit or None


def too_large(table: Table, workers: Workers, max_samples: Any, bootstrap: bool) -> TooLargeError:
    """Word the refusal, with the `max_samples` that would fit."""
    needed = format_bytes(int(broadcast_bytes(table, workers, table.n_rows)))
    message = f"Growing trees on all {table.n_rows:,} rows takes about {needed} in each worker"
    if math.isfinite(workers.room):
        message += f", and there is room for {format_bytes(int(workers.room))}"
    if max_samples is not None:
        message += f". Draws of max_samples={max_samples} do not fit either"
    most = most_draws(table, workers)
    if most is None:
        return TooLargeError(f"{message}. Give the workers a higher memory limit.")
    setting = f"max_samples={most}" + ("" if bootstrap else " and bootstrap=True")
    return TooLargeError(
        f"{message}. Set {setting}, so that each tree draws only that many rows from all "
        "partitions, or give the workers more memory or fewer threads.",
        most,
    )
