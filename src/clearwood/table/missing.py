"""The spellings of a missing value."""

from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from clearwood.data.placeholders import ALWAYS_MISSING, PLACEHOLDER
from clearwood.table.grid import SAMPLE_ROWS, matches
from clearwood.table.remarks import quoted

REGION_CODE = "[A-Z]{2}|EMEA|APAC|APJ|ANZ|LATAM|MEA|EUR|ROW"
# Short capitals that answer a question and name no place.
ANSWERS = {"NO", "SI", "JA", "OK", "KO", "ON"}


def blank_out(cells: pa.ChunkedArray, missing: Sequence[str]) -> pa.ChunkedArray:
    """Replace the spellings of a missing value with nulls."""
    is_missing = pc.is_in(cells, pa.array(missing, pa.string()))
    return pc.if_else(is_missing, None, cells) if pc.any(is_missing).as_py() else cells


def missing_remarks(cells: pa.Array | pa.ChunkedArray, missing: Sequence[str]) -> list[str]:
    """Say which words among these cells are read as missing."""
    words = pa.array([spelling for spelling in missing if spelling], pa.string())
    found = pc.unique(cells.filter(pc.is_in(cells, words))).to_pylist()
    return [f"Read {quoted(found)} as missing."] if found else []


def placeholders(spellings: pa.Array, extra: Collection[str]) -> list[str]:
    """Return the spellings that mean a missing value unless the column holds labels."""
    listed = pc.is_in(spellings, pa.array([*ALWAYS_MISSING, *extra]))
    return spellings.filter(pc.or_(listed, matches(spellings, PLACEHOLDER))).to_pylist()


def missing_labels(labels: pa.Array, extra: Collection[str]) -> list[str]:
    """Return the spellings that mean a missing value among these labels.

    ``NA`` among codes such as ``EU`` and ``AS`` is North America or Namibia.
    """
    labels = labels[: 2 * SAMPLE_ROWS]
    others = labels.filter(pc.invert(pc.is_in(labels, pa.array([*ALWAYS_MISSING, *ANSWERS]))))
    is_code = matches(others[:SAMPLE_ROWS], f"(?-i:{REGION_CODE})")
    among_codes = 2 * is_code.sum() > len(is_code)
    usual = [spelling for spelling in ALWAYS_MISSING if not (among_codes and spelling == "NA")]
    return [*usual, *extra]
