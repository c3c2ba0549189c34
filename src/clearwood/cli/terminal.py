"""Showing users' text in a terminal as text, never as markup or control codes."""

import re

from rich.console import Console
from rich.text import Text

# Control codes, line separators, and the codes that reorder text.
CONTROL_CODE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Output to a file or a pipe has no edge to fold at.
UNLIMITED_WIDTH = 10_000


def printable(text: str) -> str:
    """Spell out control codes, as in ``\\x1b``."""
    return CONTROL_CODE.sub(lambda code: code[0].encode("unicode_escape").decode(), text)


def plain(text: str, style: str = "") -> Text:
    """Wrap text so that Rich shows it as it was typed."""
    return Text(printable(text), style)


def open_console() -> Console:
    """Return a console on standard output that interprets nothing in strings."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = UNLIMITED_WIDTH
    return console
