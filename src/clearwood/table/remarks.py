"""The wording of lists inside remarks and errors."""

from collections.abc import Iterable, Sequence

import numpy as np

MAX_EXAMPLES = 5
MAX_EXAMPLE_LENGTH = 60


def quoted(texts: Iterable[str]) -> str:
    """List a few texts in quotes, each cut to a readable length."""
    cut = (t if len(t) <= MAX_EXAMPLE_LENGTH else t[:MAX_EXAMPLE_LENGTH] + "..." for t in texts)
    items = [f'"{text}"' for text in cut]
    return _listed(items, len(items))


class Lines:
    """Line numbers, of which only the first few and the count are kept."""

    def __init__(self) -> None:
        self.first: list[int] = []
        self.count = 0

    def add(self, lines: Sequence[int] | np.ndarray) -> "Lines":
        """Take in later lines."""
        self.first.extend(lines[: MAX_EXAMPLES - len(self.first)])
        self.count += len(lines)
        return self

    def __str__(self) -> str:
        return f"line{'s' * (self.count > 1)} {_listed(list(map(str, self.first)), self.count)}"


def on_lines(lines: Sequence[int] | np.ndarray) -> str:
    """Word line numbers as ``line 3`` or ``lines 3, 8``."""
    return str(Lines().add(lines))


def _listed(items: list[str], count: int) -> str:
    more = count - MAX_EXAMPLES
    return ", ".join(items[:MAX_EXAMPLES]) + (f" and {more:,} more" if more > 0 else "")
