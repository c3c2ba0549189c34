"""What stands between the cells of delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from clearwood.table.grid import SAMPLE_ROWS
from clearwood.table.text import lines_of

# In order of precedence: a comma or a space also occurs inside numbers and names.
SEPARATORS = ("\t", ";", "|", ",", " ")
# The share of lines that a separator must split alike to win on precedence alone.
EVEN_SHARE = 0.8


def split_lines(
    lines: Iterable[str], separator: str, *, strict: bool = False
) -> Iterator[list[str]]:
    """Split lines into the cells of rows. A space stands for any run of blanks."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(block: bytes) -> str:
    """Choose the separator that gives most lines the same number of cells."""
    sample = [line for line in islice(lines_of(block), SAMPLE_ROWS) if line.strip()]
    sample = [line for line in sample if not line.startswith("#")] or sample
    evenness = {separator: _evenness(sample, separator) for separator in SEPARATORS}
    # Words in one column are also split by spaces, but seldom evenly or beside numbers.
    if evenness[" "] <= 1 / 2 or not re.search(r"(?<!\S)[-+]?[\d.,]+(?!\S)", sample[-1]):
        evenness[" "] = 0
    if _is_one_column_with_commas(sample):
        return ";"
    return max(SEPARATORS, key=lambda separator: min(evenness[separator], EVEN_SHARE))


def _evenness(sample: list[str], separator: str) -> float:
    """Return the share of rows with the commonest number of cells above one."""
    try:
        widths = [len(cells) for cells in split_lines(sample, separator)]
    except csv.Error:
        return 0
    counts = Counter(width for width in widths if width > 1)
    # A separator on a single line of several is more likely punctuation.
    if not counts or (counts.total() == 1 and len(widths) > 2):
        return 0
    return max(counts.values()) / len(widths)


def _is_one_column_with_commas(sample: list[str]) -> bool:
    """Recognise a single name above numbers such as ``3,5``."""
    return bool(sample) and (
        not any(separator in sample[0] for separator in SEPARATORS[:-1])
        and all(re.fullmatch(r"\s*[-+]?\d+(,\d+)?\s*", line) for line in sample[1:])
    )
