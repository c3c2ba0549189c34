"""A folder of Parquet files as one table, each file a partition."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from pyarrow.fs import FileSelector, LocalFileSystem

from clearwood.table import read_file
from clearwood.table.remarks import quoted

SUFFIXES = (".parquet", ".parq", ".pq")
ICEBERG_LOG = "metadata/*.metadata.json"
LOGS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", ICEBERG_LOG: "an Iceberg"}
# Spark and Arrow write this in the name of a folder whose key is missing.
NO_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class ParquetFile:
    path: Path
    n_rows: int
    keys: dict[str, object]
    """Hive partition keys, from folder names such as ``year=2020``."""

    def read(self, columns: list[str] | None = None) -> pd.DataFrame:
        """Read the file as `read_table` does. It must have any columns that are named."""
        frame = read_file(self.path).frame
        frame = frame.assign(**{name: key for name, key in self.keys.items() if name not in frame})
        if absent := [name for name in columns or () if name not in frame]:
            raise ValueError(
                f"{self.path.name} lacks {quoted(absent)}, which other files of its folder have. "
                "Move the file away, or leave the column out with --ignore."
            )
        return frame if columns is None else frame[columns]


def count_rows(path: Path) -> int:
    try:
        return int(pyarrow.parquet.read_metadata(path).num_rows)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"Cannot read {path.name} as Parquet ({error}). Move it away.") from None


def keys_of(paths: list[Path]) -> list[dict[str, object]]:
    """Parse Hive partition keys, as numbers where all of a column's values are.

    pyarrow's inference would leave floats and integers beyond int32 as strings.
    """
    pairs = [[part.split("=", 1) for part in path.parent.parts if "=" in part] for path in paths]
    keys = pd.DataFrame(
        [{unquote(name): unquote(key) for name, key in row if key != NO_KEY} for row in pairs]
    )
    for name, text in list(keys.items()):
        numbers = pd.to_numeric(text, errors="coerce")
        keys[name] = numbers if numbers.count() == text.count() else text
    return [{str(name): keys[name].iloc[row] for name in keys} for row in range(len(paths))]


def refuse_logged_tables(folder: Path, paths: list[Path]) -> None:
    """Refuse table formats that keep deleted and replaced rows, which only their log identifies."""
    inside = {folder, *(folder / parent for path in paths for parent in path.parents)}
    resolved = {parent for path in paths for parent in (folder / path).resolve().parents}
    ancestors = {*inside, *folder.parents, *resolved}
    for root in ancestors:
        for log, kind in LOGS.items():
            # An Iceberg table above the folder owns only the files under its data/.
            owns_files = log != ICEBERG_LOG or root in inside or root / "data" in ancestors
            if owns_files and any(root.glob(log)):
                raise ValueError(
                    f"{root.name} is {kind} table, whose files include rows that were deleted "
                    "or replaced. Write its present rows to a folder of plain Parquet files."
                )


def paths_in(folder: Path) -> list[Path]:
    """List the files at any depth, through links too. One with several names counts once."""
    try:
        found = LocalFileSystem().get_file_info(FileSelector(str(folder), recursive=True))
    except OSError as error:
        raise ValueError(
            f"Cannot list the files of {folder.name} ({error.strerror or error}). "
            "Remove any link that leads in a circle, and any folder that you may not read."
        ) from None
    paths = sorted(Path(one.path).relative_to(folder) for one in found if one.is_file)
    data = (
        path
        for path in reversed(paths)
        if path.suffix.lower() in SUFFIXES
        and not any(part[0] in "._" and "=" not in part for part in path.parts)
    )
    # Where a file has a name without a link, that is the one whose folders give its keys.
    by_links = sorted(data, key=lambda path: (folder / path).resolve() == folder / path)
    return sorted({(folder / path).resolve(): path for path in by_links}.values())


def list_files(folder: Path) -> list[ParquetFile]:
    """Find the files that have rows. Names that start with . or _ are not data."""
    folder = folder.expanduser().resolve()
    paths = paths_in(folder)
    refuse_logged_tables(folder, paths)
    files = [
        ParquetFile(folder / path, count_rows(folder / path), keys)
        for path, keys in zip(paths, keys_of(paths), strict=True)
    ]
    if not any(file.n_rows for file in files):
        raise ValueError(
            f"{folder.name} holds no *.parquet file with any rows. "
            "Name a folder of Parquet files, or one file of any format."
        )
    return [file for file in files if file.n_rows]


def as_collection(read: Callable[[Any], pd.DataFrame], parts: list[Any], like: pd.DataFrame) -> Any:
    """Make a Dask DataFrame whose partitions keep the types that `read` gives them."""
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(read, parts, meta=like, enforce_metadata=False)
