"""Time `read_table` against `pandas.read_csv` on clean CSV files.

python benchmarks/reading.py [--rows 1000000] [--repeats 3]
"""

import argparse
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from clearwood.table import read_table


def make_tables(n_rows: int) -> dict[str, pd.DataFrame]:
    """Return tables of floats, of small integers, and of every kind of column."""
    random = np.random.default_rng(0)
    floats = pd.DataFrame(random.normal(size=(n_rows, 10)).round(6)).add_prefix("x")
    integers = pd.DataFrame(random.integers(100, size=(n_rows, 10))).add_prefix("n")
    mixed = floats.iloc[:, :3].join(integers.iloc[:, :2])
    mixed["gaps"] = floats["x9"].mask(random.random(n_rows) < 0.1)
    mixed["region"] = random.choice(["north", "south", "east", "west"], n_rows)
    mixed["shop"] = random.choice([f"shop {n}" for n in range(1000)], n_rows)
    mixed["day"] = np.datetime64("2020-01-01") + random.integers(1000, size=n_rows)
    mixed["id"] = [f"row-{n}" for n in range(n_rows)]
    return {"floats": floats, "integers": integers, "mixed": mixed}


def main() -> None:
    """Print the best time of each reader on each table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, table in make_tables(arguments.rows).items():
            path = Path(folder) / f"{name}.csv"
            table.to_csv(path, index=False)
            ours, theirs = (
                min(timeit.repeat(partial(read, path), number=1, repeat=arguments.repeats))
                for read in (read_table, pd.read_csv)
            )
            print(f"{name:9} read_table {ours:.2f} s, pandas {theirs:.2f} s, {theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
