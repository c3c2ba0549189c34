"""Column names: making them distinct, and finding the one a user means."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

from clearwood.table.labels import label_key
from clearwood.table.remarks import quoted


def settle_names(
    written: Sequence[str], given: Sequence[str] | None, remarks: list[str]
) -> list[str]:
    """Return a distinct name for each column: the user's, else the file's, else a number."""
    if given is not None and len(given) != len(written):
        raise ValueError(
            f"It has {len(written)} columns, but {len(given)} names were given. "
            "Give one name for each column."
        )
    names = [
        name if name.strip() else f"column_{position}"
        for position, name in enumerate(given or written, 1)
    ]
    # A new name must also avoid the names that later columns have.
    taken, seen, renamed = set(map(bare, names)), dict[str, int](), []
    for position, name in enumerate(map(bare, names)):
        seen[name] = seen.get(name, 0) + 1
        if seen[name] > 1:
            while f"{name}_{seen[name]}" in taken:
                seen[name] += 1
            names[position] = f"{name}_{seen[name]}"
            renamed.append(names[position])
    if renamed:
        remarks.append(f"Numbered the columns whose name is repeated: {quoted(renamed)}.")
    return names


def find_column(frame: pd.DataFrame, name: str, source: str) -> str:
    """Find a column by its name, regardless of the spaces around either.

    Parameters
    ----------
    frame : pandas.DataFrame
    name : str
        The name as the user typed it.
    source : str
        What to call the table in an error, such as its file's name.

    Returns
    -------
    str
        The name as the frame has it.

    Raises
    ------
    ValueError
        If no column has that name. The message suggests the closest.
    """
    if name in frame.columns:
        return name
    for column in frame.columns:
        if bare(str(column)) == bare(name):
            return column
    columns = [bare(str(column)) for column in frame.columns]
    close = _closest(name, columns)
    hint = f'Did you mean "{close}"?' if close else f"Its columns are {quoted(columns)}."
    raise ValueError(f'No column "{name}" in {source}. {hint}')


def find_columns(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Return the position of each wanted name, or name all those that are absent."""
    positions = {bare(name): position for position, name in enumerate(names)}
    # Letter case may differ too, where only one column can be meant.
    keys = [label_key(name) for name in names]
    taken = {positions[name] for name in map(bare, wanted) if name in positions}
    for name in [name for name in map(bare, wanted) if name not in positions]:
        if keys.count(label_key(name)) == 1 and keys.index(label_key(name)) not in taken:
            positions[name] = keys.index(label_key(name))
            taken.add(positions[name])
    absent = [name for name in map(bare, wanted) if name not in positions]
    if not absent:
        return [positions[bare(name)] for name in wanted]
    close = _closest(absent[0], positions.keys() - set(map(bare, wanted)))
    hint = (
        f'If "{close}" is "{absent[0]}", rename it.'
        if close
        else f"Its columns are {quoted(positions)}. Add or rename columns, or use --names."
    )
    raise ValueError(f"It lacks the column{'s' * (len(absent) > 1)} {quoted(absent)}. {hint}")


def _closest(name: str, names: Iterable[str]) -> str | None:
    by_key = {label_key(other): other for other in names}
    close = difflib.get_close_matches(label_key(name), by_key, n=1)
    return by_key[close[0]] if close else None


def bare(name: str) -> str:
    """Drop the differences that cannot be seen: outer spaces, and how accents are stored."""
    return unicodedata.normalize("NFC", name).strip()
