"""How a file and its columns were read, as plain data."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import pandas as pd

Kind = Literal["number", "date", "duration", "boolean", "category", "text", "empty", "other"]


@dataclass(frozen=True)
class ColumnReading:
    """How the cells of one column become values.

    It is all that `apply_reading` needs to read the same column of another file, and it
    survives JSON: ``ColumnReading(**json.loads(json.dumps(asdict(reading))))``.

    Attributes
    ----------
    name : str
        The column's name in the frame.
    kind : str
        ``"number"``, ``"date"``, ``"boolean"``, ``"category"``, ``"text"`` or ``"empty"``;
        ``"duration"`` or ``"other"`` for a stored type that is none of these.
    missing : list of str
        The spellings that count as missing.
    decimal : str or None
        The decimal mark of numbers. None leaves it to the file.
    unit : str or None
        The currency, percent sign or measure that was taken off numbers.
    date_order : str or None
        ``"dmy"`` or ``"mdy"``, for dates that start with day and month in figures.
    labels : list of str
        The levels of a category, as they are spelled in the frame.
    exact_labels : bool
        Whether labels that differ in case or inner spacing are kept apart.
    remarks : list of str
        Sentences on whatever was changed or assumed.
    from_text : bool
        False for a column that came with its type, from Parquet or from a frame.
    """

    name: str
    kind: Kind
    missing: list[str] = field(default_factory=list)
    decimal: str | None = "."
    unit: str | None = None
    date_order: str | None = None
    labels: list[str] = field(default_factory=list)
    exact_labels: bool = True
    remarks: list[str] = field(default_factory=list)
    from_text: bool = True


@dataclass(frozen=True)
class FileReading:
    """How a file was read.

    Attributes
    ----------
    source : str
        The file's name, without its folder.
    format : str
        ``"delimited"``, ``"workbook"``, ``"parquet"`` or ``"arff"``.
    columns : list of ColumnReading
        One for each column of the frame.
    remarks : list of str
        Sentences on every line or column that was skipped, filled or renamed.
    encoding, separator, sheet : str or None
        What was used, where the format has it.
    header_line : int or None
        The line or sheet row of the column names, or None if there is none.
    """

    source: str
    format: str
    columns: list[ColumnReading]
    remarks: list[str]
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_line: int | None = None

    def all_remarks(self) -> list[str]:
        """Return the remarks on the file, then each other one after the columns that it is on."""
        names: dict[str, list[str]] = {}
        for column in self.columns:
            for remark in column.remarks:
                names.setdefault(remark, []).append(column.name.strip())
        return self.remarks + [f"{', '.join(names[remark])}: {remark}" for remark in names]


@dataclass(frozen=True)
class Table:
    """A typed frame and the account of how it was read.

    Attributes
    ----------
    frame : pandas.DataFrame
    reading : FileReading
    """

    frame: pd.DataFrame
    reading: FileReading

    def describe(self) -> dict[str, Any]:
        """Return the reading as JSON-ready data, with counts and ranges from the frame.

        Returns
        -------
        dict
            The fields of `FileReading` and ``rows``. Each column also has ``n_missing``,
            ``n_distinct``, and for numbers and dates ``min`` and ``max`` as text.
        """
        description: dict[str, Any] = asdict(self.reading) | {"rows": len(self.frame)}
        for column in description["columns"]:
            values = self.frame[column["name"]].dropna()
            is_ordered = column["kind"] in ("number", "date") and len(values) > 0
            column |= {
                "n_missing": len(self.frame) - len(values),
                "n_distinct": (values.map(str) if column["kind"] == "other" else values).nunique(),
                "min": _shown(values.min()) if is_ordered else None,
                "max": _shown(values.max()) if is_ordered else None,
            }
        return description


def _shown(value: object) -> str:
    return str(value).removesuffix(" 00:00:00").removesuffix(".0")
