import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import clearwood

ONE_KERNEL = """
import numpy as np
from clearwood.data.encoding.ranks import renumber
numbers = np.array([1], np.uint32)
renumber(numbers, np.array([5, 2], np.uint32))
print(*numbers)
"""


def test_importing_the_package_or_its_command_loads_no_heavy_library():
    program = "import sys, clearwood, clearwood.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numba", "sklearn", "pandas"} & set(loaded)


@pytest.fixture
def package(tmp_path):
    """A copy of the package that has never run."""
    source, skipped = Path(clearwood.__file__).parent, shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, tmp_path / "site" / "clearwood", ignore=skipped)


def compiles(package, home):
    """Run a kernel in a new process, and tell whether that said it was compiling."""
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    command = [sys.executable, "-c", ONE_KERNEL]
    run = subprocess.run(
        command, cwd=package.parent, env=environment, capture_output=True, text=True
    )
    assert run.stdout == "2\n", run.stderr
    return "is compiling" in run.stderr


def test_only_the_first_run_compiles_until_a_file_that_kernels_import_changes(package, tmp_path):
    assert [compiles(package, tmp_path) for _ in range(2)] == [True, False]
    with (package / "runtime" / "arrays.py").open("a") as source:
        source.write("# changed\n")
    assert compiles(package, tmp_path)


@pytest.mark.skipif(os.name == "nt", reason="the user's cache folder does not follow HOME")
def test_a_package_that_cannot_be_written_to_keeps_compiled_code_at_home(package, tmp_path):
    # Permissions do not stop root, but a file in the folder's place does.
    (package / "data" / "encoding" / "__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir()
    assert [compiles(package, home) for _ in range(2)] == [True, False]
    assert list(home.rglob("*.nbi"))
