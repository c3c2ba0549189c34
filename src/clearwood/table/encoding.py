"""Guess the encoding of a table that is not in UTF-8.

chardet is made for prose. Given a whole table it takes "Genève" for Thai, so it is shown only
the words beyond ASCII.
"""

import codecs
import re
from itertools import compress, islice

import pyarrow as pa

from clearwood.table.numbers import is_number
from clearwood.table.options import how_to_set
from clearwood.table.source import Source

# A table holds too little prose to tell rare code pages from common ones, so chardet
# chooses among those that spreadsheets write.
COMMON_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5"),
)
# None of these bytes is part of a longer character in the encodings above, bar UTF-16 and 32.
CELL_EDGE = re.compile(rb'[\r\n\t,;"]')
# About 4 MB of a file's accented stretches.
TELLING_PARTS = 16
USUAL_CODE_PAGE = "windows-1252"
# With this share of the best score the usual code page wins: "España" ties with "Espańa".
CLOSE_CALL = 0.6
NAME_THE_ENCODING = f"name its encoding, as in {how_to_set('encoding', 'cp1252')}"


def guess_encoding(source: Source) -> str:
    """Name the likeliest encoding of a file that is not sound UTF-8."""
    if b"\0" in source.opening or source.opening.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        return _likeliest(source.opening)
    cells = _accented_cells(source)
    # Any code page would garble UTF-8 that has a few damaged cells, so it is left to fail.
    if 2 * sum(cell.decode("utf-8", "ignore").encode() == cell for cell in cells) >= len(cells):
        return "utf-8"
    # Amounts such as £12 have no letters to go by, and would be taken for Polish or Serbian.
    western = pa.array([cell.decode(USUAL_CODE_PAGE, "replace").strip() for cell in cells])
    words = list(compress(cells, ~is_number(western, ".")))
    return _likeliest(b" ".join(words) + b"\n") if words else USUAL_CODE_PAGE


def _likeliest(evidence: bytes) -> str:
    import chardet

    best, *others = chardet.detect_all(
        evidence, ignore_threshold=True, include_encodings=COMMON_ENCODINGS
    )
    if best["encoding"] is None:
        raise ValueError(
            "It is not Excel, ODS or Parquet, and has bytes that plain text does not. "
            f"Save it as CSV, unpack it if it is an archive, or if it is text {NAME_THE_ENCODING}."
        )
    close = [other for other in others if other["confidence"] >= CLOSE_CALL * best["confidence"]]
    is_close_call = any(str(other["encoding"]).lower() == USUAL_CODE_PAGE for other in close)
    return USUAL_CODE_PAGE if is_close_call and b"\0" not in evidence else best["encoding"]


def _accented_cells(source: Source) -> list[bytes]:
    """Gather the cells beyond ASCII. Among all the digits, their few letters would be lost."""
    cells: dict[bytes, None] = {}
    rest = b""
    for part in islice((part for part in source.scan() if not part.isascii()), TELLING_PARTS):
        *whole, rest = CELL_EDGE.split(rest + part)
        cells |= dict.fromkeys(cell for cell in whole if not cell.isascii())
    return [*cells] if rest.isascii() else [*cells, rest]
