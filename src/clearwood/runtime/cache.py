"""The disk cache of compiled kernels.

Numba's own cache watches only the file that a kernel is written in. Ours are
built from many files, and some arrive as arguments, so an entry is stamped with
all the kernel files of its subpackage and with everything that those import.
"""

import contextlib
import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from clearwood.runtime.progress import announce

PACKAGE = Path(__file__).parents[1]
OWN_IMPORT = re.compile(rb"^from clearwood\.([\w.]+) import", re.MULTILINE)
HAS_KERNELS = re.compile(rb"^@(kernel|allocating_kernel|long_loop|entry|intrinsic)", re.MULTILINE)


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
    announce("clearwood is compiling for this machine. Later runs skip this.")


class KernelCache(FunctionCache):
    """Kept beside the source or, where that is read-only, in the user's cache folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.subpackage = function.__module__.split(".")[1]

    def use_files_of(self, signature: Any) -> None:
        """Give each signature of each version its own files.

        With Numba's shared index, an upgrade would unpickle the names of classes that have
        gone, and processes compiling at once could take the same file for different code.
        """
        digest = kernels_digest(self.subpackage)
        name = hashlib.sha256(f"{digest} {signature} {numba.config.BOUNDSCHECK}".encode())
        base = f"{self._impl.filename_base}-{name.hexdigest()[:16]}"
        self._cache_file = IndexDataCacheFile(self.cache_path, base, digest)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self.use_files_of(sig)
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            announce_compiling()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        self.use_files_of(sig)
        # A full disk should cost the next run's time, not this run's result.
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)
