"""Refusing an output that would destroy an input, or could not be written, before any work."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path


def refuse_one_name(model: Path, scores: Path) -> None:
    """Neither file need exist yet, so case is ignored as many file systems ignore it."""
    if len({str(path.expanduser().resolve()).casefold() for path in (model, scores)}) == 1:
        raise ValueError(f"--output and --scores both name {model}. Give each its own file.")


def refuse_appending(descriptor: int, inputs: Iterable[Path]) -> None:
    """With ``>> FILE``, a command would read its own output without end."""
    opened = os.fstat(descriptor)
    for source in inputs if stat.S_ISREG(opened.st_mode) else ():
        if os.path.samestat(opened, source.expanduser().stat()):
            raise ValueError(f"Standard output goes to {source} itself. Send it to another file.")
