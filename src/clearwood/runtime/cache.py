"""The disk cache of compiled kernels.

Numba's own cache watches only the file that a kernel is written in. Ours are
built from many files, and some arrive as arguments, so an entry is stamped with
all the kernel files of its subpackage and with everything that those import.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

PACKAGE = Path(__file__).parents[1]
OWN_IMPORT = re.compile(rb"^from clearwood\.([\w.]+) import", re.MULTILINE)
HAS_KERNELS = re.compile(rb"^@(kernel|long_loop|entry|intrinsic)", re.MULTILINE)


@cache
def read_source(module: str) -> bytes:
    path = PACKAGE.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


@cache
def source_digest(module: str) -> str:
    """Hash a module of the package and, recursively, the modules that it imports."""
    source = read_source(module)
    imported = "".join(source_digest(name.decode()) for name in OWN_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()


@cache
def kernels_digest(subpackage: str) -> str:
    paths = sorted((PACKAGE / subpackage).rglob("*.py"))
    modules = (".".join(path.relative_to(PACKAGE).with_suffix("").parts) for path in paths)
    digests = (source_digest(name) for name in modules if HAS_KERNELS.search(read_source(name)))
    return hashlib.sha256("".join(digests).encode()).hexdigest()


@cache
def announce_compiling() -> None:
    """Explain the wait, once a process."""
    print("clearwood is compiling for this machine. Later runs skip this.", file=sys.stderr)


class KernelCache(FunctionCache):
    """Kept beside the source or, where that is read-only, in the user's cache folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        checked = "-checked" if numba.config.BOUNDSCHECK else ""
        self._cache_file = IndexDataCacheFile(
            cache_path=self.cache_path,
            filename_base=self._impl.filename_base + checked,
            source_stamp=kernels_digest(function.__module__.split(".")[1]),
        )

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            announce_compiling()
        return compiled
