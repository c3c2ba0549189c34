"""Showing users' text in a terminal as text, never as markup or control codes."""

import sys
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from clearwood.runtime.text import printable

# Output to a file or a pipe has no edge to fold at.
UNLIMITED_WIDTH = 10_000


def show_remarks(remarks: Iterable[str]) -> None:
    """Print each on a line of standard error."""
    for remark in remarks:
        print(printable(remark), file=sys.stderr)


def write_out(content: bytes) -> None:
    """Show UTF-8 text in a terminal; give a pipe or a file the bytes as they are."""
    if sys.stdout.isatty():
        print(*map(printable, content.decode().split("\n")), sep="\n", end="")
    else:
        # The locale's encoding could change a label, and so a prediction.
        sys.stdout.buffer.write(content)
    sys.stdout.flush()


def plain(text: str, style: str = "") -> Text:
    """Wrap text so that Rich shows it as it was typed."""
    return Text(printable(text), style)


def open_console() -> Console:
    """Return a console on standard output that interprets nothing in strings."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = UNLIMITED_WIDTH
    return console
