"""Users' text, made safe to print or draw."""

import re

# Control codes, line separators, the codes that reorder text, and what else XML forbids.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out control codes, as in ``\\x1b``."""
    return UNPRINTABLE.sub(lambda code: code[0].encode("unicode_escape").decode(), text)
