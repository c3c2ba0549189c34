"""The wording of lists inside remarks and errors."""

from collections.abc import Iterable

import numpy as np

MAX_EXAMPLES = 5
MAX_EXAMPLE_LENGTH = 60


def quoted(texts: Iterable[str]) -> str:
    """List a few texts in quotes, each cut to a readable length."""
    cut = (t if len(t) <= MAX_EXAMPLE_LENGTH else t[:MAX_EXAMPLE_LENGTH] + "..." for t in texts)
    return _listed([f'"{text}"' for text in cut])


def on_lines(lines: Iterable[int] | np.ndarray) -> str:
    """Word line numbers as ``line 3`` or ``lines 3, 8``."""
    numbers = [str(line) for line in lines]
    return f"line{'s' if len(numbers) > 1 else ''} {_listed(numbers)}"


def _listed(items: list[str]) -> str:
    more = len(items) - MAX_EXAMPLES
    return ", ".join(items[:MAX_EXAMPLES]) + (f" and {more:,} more" if more > 0 else "")
