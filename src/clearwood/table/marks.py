"""Numbers such as ``1,234`` and ``1.234``, whose mark may be of decimals or of thousands."""

import pyarrow as pa
import pyarrow.compute as pc

from clearwood.table import numbers
from clearwood.table.grid import matches
from clearwood.table.options import how_to_set

# Beside this many whole numbers such as 988, 1.787 is as likely to be above a thousand.
MANY_HUNDREDS = 10


def remarks_on_marks(name: str, values: pa.Array, decimal: str | None) -> list[str]:
    """Say how numbers are read that either mark would fit, or refuse them if that is a guess."""
    marked = values.filter(pc.or_(pc.match_substring(values, "."), pc.match_substring(values, ",")))
    if not len(marked) or len(numbers.possible_marks(values)) < 2:
        return []
    example = marked[0].as_py()
    plain = numbers.to_plain(marked[:1], decimal or ".")[0].as_py()
    if decimal is not None:
        return [] if plain == example else [f'Read "{example}" as {plain}.']
    if matches(marked, ".*,.*").any():
        raise ValueError(
            f'In column "{name}", the comma of "{example}" may mark decimals or thousands. '
            f"Use {how_to_set('decimal', ',')} for decimals, or --decimal . for thousands."
        )
    if matches(pc.unique(values), r"\D*[1-9]\d\d\D*").sum() >= MANY_HUNDREDS:
        raise ValueError(
            f'In column "{name}", the point of "{example}" may mark decimals or thousands. '
            f"Use {how_to_set('decimal', '.')} for decimals, or --decimal , for thousands."
        )
    return [
        f'Read the point of "{example}" as a decimal mark. If it marks thousands, '
        f"use {how_to_set('decimal', ',')}."
    ]
