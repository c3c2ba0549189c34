"""Parsing text that holds numbers or ISO dates, as a frame has where one cell was blank."""

import re
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from clearwood.data.columns import Column, labels_in_use, seconds
from clearwood.data.placeholders import MISSING_AMONG_VALUES
from clearwood.data.schema import Kind
from clearwood.runtime.arrays import Array

NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)"
# As a number it would lose its leading zeros, or digits that a float64 cannot hold.
CODE = r"[-+]?(?:0\d.*|\d{16,})"
DAY, CLOCK = r"\d{4}-\d\d-\d\d", r"[t ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
ZONED_DATE = rf"{DAY}{CLOCK} ?(?:z|utc|[-+]\d\d(?::?\d\d)?)"
DATE = rf"{DAY}(?:{CLOCK})?|{ZONED_DATE}"
ANY_VALUE = re.compile(f"{NUMBER}|{DATE}|{MISSING_AMONG_VALUES}", re.IGNORECASE)
# The first few labels suffice to recognise most categorical columns, at no cost.
FIRST_LABELS = 8
# Among this few labels, "3.1" and "3.10" are two versions. Among more, they are one number.
MAX_VERSION_LABELS = 32
VERSION = re.compile(r"\d+\.0*[1-9]\d*")


def as_text(label: Any) -> str:
    """A column of objects may have real numbers and dates among its text."""
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    if isinstance(label, Integral | np.bool_):
        return str(int(label))
    return repr(float(label)) if isinstance(label, Real | Decimal) else str(label)


class LabelParser:
    """Parses the labels that occur in a column, except placeholders for a missing value."""

    def __init__(self, column: Column) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        self.column, self.used = column, np.array(labels_in_use(column), np.intp)
        labels = map((column.labels or []).__getitem__, self.used.tolist())
        texts = [label if type(label) is str else as_text(label) for label in labels]
        self.texts = pc.utf8_trim_whitespace(pa.array(texts, pa.large_string()))
        present = ~self.match(MISSING_AMONG_VALUES)
        self.used, self.texts = self.used[present], self.texts.filter(present)

    def match(self, pattern: str) -> Array:
        import pyarrow.compute as pc

        found = pc.match_substring_regex(self.texts, f"^(?:{pattern})$", ignore_case=True)
        return np.asarray(found.to_numpy(zero_copy_only=False))

    def first_mismatch(self, pattern: str) -> Any:
        return (self.column.labels or [])[self.used[self.match(pattern).argmin()]]

    def with_values(self, kind: Kind, values: Array, time_zone: str | None = None) -> Column:
        by_label = np.full(len(self.column.labels or ()) + 1, np.nan)
        by_label[self.used] = values
        return Column(kind, by_label[self.column.values], None, time_zone, is_text=True)

    def numbers(self) -> Column | None:
        if not self.match(NUMBER).all():
            return None
        return self.with_values(Kind.NUMBER, self.texts.cast("float64").to_numpy())

    def first_texts(self) -> list[str]:
        """List enough of the labels for `has_versions`."""
        return list(self.texts[: MAX_VERSION_LABELS + 1].to_pylist())

    def dates(self) -> Column | None:
        import pyarrow as pa
        import pyarrow.compute as pc

        if not self.match(DATE).all():
            return None
        zoned = self.match(ZONED_DATE)
        if zoned.any() != zoned.all():
            raise ValueError("only some of its dates have a time zone. Give one to all or to none")
        zone, texts = "UTC" if zoned.any() else None, pc.ascii_upper(self.texts)
        texts = pc.replace_substring_regex(texts, r"(\.\d{6})\d+", r"\1")
        if zone:
            texts = pc.replace_substring_regex(
                pc.replace_substring(texts, "UTC", "Z"), r" ([-+Z])", r"\1"
            )
        try:
            times = texts.cast(pa.timestamp("us", zone))
        except pa.ArrowInvalid:
            return None
        return self.with_values(Kind.DATE, seconds(times.to_numpy()), zone)


def has_versions(numbers: Iterable[str]) -> bool:
    """Tell whether there are few labels, and two differ only by zeros after a fraction."""
    texts = set(numbers)
    dotted = list(filter(VERSION.fullmatch, texts))
    return len(texts) <= MAX_VERSION_LABELS and len(set(map(float, dotted))) < len(dotted)


def parse_if_values(column: Column) -> Column:
    """Parse text as numbers or dates if all of it is those, and none is a code or a version."""
    if column.labels is None or not column.is_text:
        return column
    first = (as_text(label).strip() for label in column.labels[:FIRST_LABELS])
    if not all(map(ANY_VALUE.fullmatch, first)):
        return column
    parser = LabelParser(column)
    if not len(parser.used):
        return column
    numbers = parser.numbers()
    if numbers is None:
        return parser.dates() or column
    return column if parser.match(CODE).any() or has_versions(parser.first_texts()) else numbers


def as_values(column: Column, message: str) -> Column:
    """Parse labels as numbers or dates, or raise `message`, formatted with one that is neither."""
    if column.labels is None:
        return column
    parser = LabelParser(column)
    if values := parser.numbers() or parser.dates():
        return values
    pattern = DATE if parser.match(DATE).any() else NUMBER
    raise ValueError(message.format(repr(parser.first_mismatch(pattern))))


def is_blank(labels: tuple[Any, ...]) -> bool:
    """Tell whether all labels would be missing values among numbers."""
    return all(
        re.fullmatch(MISSING_AMONG_VALUES, str(one).strip(), re.IGNORECASE) for one in labels
    )


def are_booleans(labels: list[Any]) -> bool:
    """Tell whether the labels are booleans, apart from placeholders for a missing value."""
    fit = (isinstance(one, bool | np.bool_) or is_blank((one,)) for one in labels)
    return all(fit) and not is_blank(tuple(labels))
