"""`read_table` beside `pandas.read_csv` on clean CSV files."""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from measuring import fastest, in_fresh_process, seconds_and_peak
from tables import print_header, print_row, summarise

from clearwood.table import read_table

N_ROWS = 1_000_000
WARM_UP_ROWS = 2000
WORDS = ["late", "parcel", "refund", "thanks", "broken", "quick", "again", "never", "well,", "box"]


def floats(random: np.random.Generator, n_rows: int) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(n_rows, 10)).round(6)).add_prefix("x")


def integers(random: np.random.Generator, n_rows: int) -> pd.DataFrame:
    return pd.DataFrame(random.integers(100, size=(n_rows, 10))).add_prefix("n")


def mixed(random: np.random.Generator, n_rows: int) -> pd.DataFrame:
    table = floats(random, n_rows).iloc[:, :4].join(integers(random, n_rows).iloc[:, :2])
    return table.assign(
        x3=table["x3"].mask(random.random(n_rows) < 0.1),
        region=random.choice(["north", "south", "east", "west"], n_rows),
        shop=random.choice([f"shop {n}" for n in range(1000)], n_rows),
        day=np.datetime64("2020-01-01") + random.integers(1000, size=n_rows),
        id=[f"row-{n}" for n in range(n_rows)],
    )


def text(random: np.random.Generator, n_rows: int) -> pd.DataFrame:
    """Identifiers, quoted free text, and labels with few and with many levels."""
    sentences = np.array(WORDS, object)[random.integers(len(WORDS), size=(n_rows, 8))]
    return pd.DataFrame(
        {
            "id": [f"ticket-{n:07}" for n in range(n_rows)],
            "customer": [f"customer {n}" for n in random.integers(n_rows // 10, size=n_rows)],
            "town": random.choice([f"Town {n}" for n in range(5000)], n_rows),
            "status": random.choice(["open", "closed", "waiting"], n_rows),
            "comment": list(map(" ".join, sentences)),
            "minutes": random.integers(600, size=n_rows),
        }
    )


TABLES = {"floats": floats, "integers": integers, "mixed": mixed, "text": text}


def measure(
    read: Callable[[Path], pd.DataFrame], small: Path, large: Path, settings: Namespace
) -> tuple[float, int]:
    """Return the best time and the peak memory of reading, once the imports are done."""
    pa.set_cpu_count(settings.threads)
    read(small)
    first, peak = seconds_and_peak(partial(read, large))
    return fastest(partial(read, large), settings.repeats, first), peak


def run(settings: Namespace) -> None:
    """Write each table as CSV, and read it with both, each in a process of its own."""
    title = f"Reading {N_ROWS:,} rows of CSV on {settings.threads} threads"
    columns = ("file MB", "our seconds", "pandas's", "our speed ratio", "our peak MB", "pandas's")
    print_header(title, "table", *columns)
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        for name, make in TABLES.items():
            if settings.only and name not in settings.only:
                continue
            for path, n_rows in ((small, WARM_UP_ROWS), (large, N_ROWS)):
                make(np.random.default_rng(0), n_rows).to_csv(path, index=False)
            (ours, our_peak), (theirs, their_peak) = (
                in_fresh_process(measure, read, small, large, settings)
                for read in (read_table, pd.read_csv)
            )
            ratios[name] = theirs / ours
            size, *peaks = (f"{n / 1e6:.0f}" for n in (large.stat().st_size, our_peak, their_peak))
            print_row(name, size, f"{ours:.2f}", f"{theirs:.2f}", f"{ratios[name]:.1f}x", *peaks)
    if ratios:
        print(f"\nOur speed ratio: {summarise(ratios)}")
