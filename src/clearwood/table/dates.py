"""Dates as people write them: year first, year last, or with the month's name."""

import datetime as dt
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil.parser import parse

from clearwood.table.grid import as_mask, matches

MONTHS_IN_YEAR = 12
DATE_DTYPE = "datetime64[us]"
JANUARY = dt.datetime(2000, 1, 1)

ZONE = r" ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)"
CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
TIME = rf"(?:(?:t|,? +){CLOCK}(?:{ZONE})?)?"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"

YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{TIME}|(?:19|20)\d\d-(?:0[1-9]|1[0-2])"
# A short year needs slashes or padding, or the version 1.2.10 would be a date.
SHORT_YEAR = rf"(?:\d\d?/\d\d?/|\d\d[-.]\d\d[-.]|{DAY}[- ]{MONTH}[- ])\d\d{TIME}"
YEAR_LAST = rf"(?:\d\d?[-/.]\d\d?[-/.]\d{{4}}{TIME}|{SHORT_YEAR})"
NAMED_MONTH = rf"{WEEKDAY}(?:{DAY}[- ]?{MONTH}|{MONTH}(?: {DAY})?),?[- ]?\d{{4}}{TIME}"
DATE = f"{YEAR_FIRST}|{YEAR_LAST}|{NAMED_MONTH}"


def is_date(cells: pa.Array) -> np.ndarray:
    """Flag the cells that have the form of a date, with or without a time."""
    return matches(cells, DATE)


def _leading_figures(cells: pa.Array) -> list[np.ndarray]:
    pairs = pc.extract_regex(cells, r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]").drop_null()
    return [part.cast(pa.int64()).to_numpy() for part in pairs.flatten()]


def possible_orders(cells: pa.Array) -> list[str]:
    """Return the orders of day and month that fit all these dates."""
    first, second = _leading_figures(cells)
    months = {"dmy": second, "mdy": first}
    return [order for order, month in months.items() if (month <= MONTHS_IN_YEAR).all()]


def depend_on_order(cells: pa.Array) -> bool:
    """Tell whether swapping day and month changes any of these dates."""
    first, second = _leading_figures(cells)
    return not np.array_equal(first, second)


def needs_order(cells: pa.Array) -> np.ndarray:
    """Flag the dates that start with a day and a month in figures."""
    return matches(cells, r"\d\d?[-/.]\d\d?[-/.].*")


def parse_iso(parts: Sequence[pa.Array | pa.ChunkedArray]) -> pd.Series | None:
    """Convert and join cells such as ``2020-03-04 12:30``, or return None if some cell differs."""
    try:
        moments = [part.cast(pa.timestamp("us")) for part in parts]
    except pa.ArrowInvalid:
        return None
    joined = np.concatenate([part.to_numpy(zero_copy_only=False) for part in moments])
    return pd.Series(joined, copy=False)


def parse_dates(cells: pa.Array, order: str | None) -> pd.Series:
    """Convert cells to dates, in UTC where they name a zone. What is no date becomes NaT."""
    dates = np.full(len(cells), "NaT", dtype=DATE_DTYPE)
    readable = is_date(cells)
    in_figures = needs_order(cells)
    # pandas treats dayfirst as a preference, so a month above 12 is ruled out here.
    month = r"(?:0?[1-9]|1[0-2])[-/.].*"
    fits = matches(cells, rf"\d+[-/.]{month}" if order == "dmy" else month) & (order is not None)
    for chosen, day_first in ((~in_figures, False), (in_figures & fits, order == "dmy")):
        chosen = chosen & readable
        parsed = pd.to_datetime(
            cells.filter(chosen).to_pandas(),
            format="mixed",
            dayfirst=day_first,
            utc=True,
            errors="coerce",
        )
        dates[chosen] = parsed.dt.tz_localize(None).to_numpy(DATE_DTYPE)
        if parsed.dt.unit == "ns":
            # Before pandas 3, dates end in the year 2262. Its own parser has no such limit.
            for row in np.flatnonzero(chosen & np.isnat(dates)).tolist():
                with suppress(OverflowError, ValueError):
                    moment = parse(cells[row].as_py(), dayfirst=day_first, default=JANUARY)
                    dates[row] = moment.replace(tzinfo=None) - (
                        moment.utcoffset() or dt.timedelta()
                    )
    return pd.Series(dates)


def assumptions(cells: pa.Array) -> list[str]:
    """Say what reading these dates takes for granted."""
    remarks = []
    if as_mask(pc.match_substring_regex(cells, f"(?i){CLOCK}{ZONE}$")).any():
        remarks.append("Times with a zone were converted to UTC.")
    if matches(cells, SHORT_YEAR).any():
        remarks.append("Two-digit years were read as the nearest year with those digits.")
    return remarks
