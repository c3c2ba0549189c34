"""Atomic file writes: a file is replaced completely or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex


def checked_destination(path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> Path:
    """Refuse a path that cannot be written, or that is an input under any name or link."""
    given = Path(path).expanduser()
    target = given.resolve()
    for source in inputs if target.exists() else ():
        if source.expanduser().exists() and target.samefile(source.expanduser()):
            raise ValueError(f"Writing {path} would overwrite {source}. Give it another name.")
    if not target.parent.is_dir():
        raise ValueError(f"There is no folder {target.parent}. Make it, or write elsewhere.")
    if given.exists() and not target.is_file():
        what = "a folder" if target.is_dir() else "not an ordinary file"
        raise ValueError(f"{path} is {what}. Give the name of a file to write.")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block raises no exception."""
    target = checked_destination(path)
    temporary = target.with_name(f".{token_hex(8)}.partial")
    try:
        temporary.touch()
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
