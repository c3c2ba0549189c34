"""The key under which compiled kernels are cached on disk.

Numba's own cache watches only the file that a function is defined in. An entry is built
from kernels in many files, some of which arrive as arguments, so its key is a hash of
all the kernel files of its subpackage and of everything that those import.
"""

import hashlib
import re
from functools import cache
from pathlib import Path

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
