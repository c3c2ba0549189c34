"""Weka's ARFF, whose header declares each column's type."""

import re
from collections.abc import Iterable
from dataclasses import replace

from clearwood.table.grid import Grid
from clearwood.table.limits import check_shape
from clearwood.table.reading import ColumnReading

# Possessive, so that a long run of comments that leads elsewhere is passed only once.
ARFF_OPENING = re.compile(rb"(?:\s|%[^\n]*+)*+@relation\b", re.IGNORECASE)
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
VALUE = re.compile(rf"""{QUOTED}|%.*|[^\s,{{}}%]+""")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
MISSING = "?"


def split_arff(text: Iterable[str]) -> tuple[list[ColumnReading], Grid]:
    """Return the declared columns and the cells of the data section."""
    numbered = enumerate((line.strip() for line in text), 1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    columns = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if not line.lower().startswith("@relation"):
            columns.append(_declared(number, line))
    # Sparse rows are short, so the table's size is checked before they are written out.
    data = dict(lines)
    check_shape(len(data), len(columns))
    rows = {number: _cells(number, line, columns) for number, line in data.items()}
    if not rows:
        raise ValueError("It has no rows after @data. Check that the export finished.")
    return columns, Grid.from_rows(list(rows.values()), list(rows))


def _declared(number: int, line: str) -> ColumnReading:
    if attribute := ATTRIBUTE.fullmatch(line):
        reading = ColumnReading(_unquoted(attribute[1]), "text", ["", MISSING])
        declaration = attribute[2]
        if declaration.startswith("{"):
            labels = list(dict.fromkeys(label.strip() for label in _values(declaration)))
            return replace(reading, kind="category", labels=labels)
        if re.match("numeric|real|integer", declaration, re.IGNORECASE):
            return replace(reading, kind="number")
        if re.match("date", declaration, re.IGNORECASE):
            return replace(reading, kind="date", date_order=_date_order(declaration))
        if re.match("string", declaration, re.IGNORECASE):
            return reading
    raise ValueError(
        f"Line {number} is not an @attribute of type numeric, nominal, string or date. "
        "Correct it, or save the table as CSV."
    )


def _date_order(declaration: str) -> str | None:
    first = re.match(r"""\w+\s+['"]?([dM])""", declaration)
    return {"d": "dmy", "M": "mdy"}[first[1]] if first else None


def _cells(number: int, line: str, columns: list[ColumnReading]) -> list[str]:
    values = _values(line)
    if not line.startswith("{"):
        if len(values) != len(columns):
            raise ValueError(
                f"Line {number} has {len(values)} values for {len(columns)} attributes. "
                f"Quote values that hold spaces or commas, and write missing ones as {MISSING}."
            )
        return values
    # A sparse row lists positions and values. The rest are zero, or the first label.
    cells = [column.labels[0] if column.labels else "0" for column in columns]
    try:
        for position, value in zip(values[::2], values[1::2], strict=True):
            # Unlike a subscript, `index` refuses a negative position too.
            cells[range(len(cells)).index(int(position))] = value
    except ValueError as error:
        raise ValueError(
            f"Line {number} is not pairs of an attribute's position and its value. Correct it."
        ) from error
    return cells


def _values(line: str) -> list[str]:
    return [_unquoted(value) for value in VALUE.findall(line) if not value.startswith("%")]


def _unquoted(value: str) -> str:
    if not re.fullmatch(QUOTED, value):
        return value
    return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), value[1:-1])
