"""The whole ``clearwood report`` command: its time, its peak memory and the size of its page."""

import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import pyarrow.parquet
from data_sets import PENGUINS
from measuring import LONG_SECONDS, USUAL_REPEATS
from tables import print_header, print_row

USUAL_SETS = ["penguins", "adult", "covertype"]
# The system reports peak memory in kilobytes, except on macOS.
BYTES_A_UNIT = 1 if sys.platform == "darwin" else 1024


def run_command(table: Path, target: str, page: Path, threads: int) -> tuple[float, int]:
    """Return the seconds and the peak bytes of one fresh process."""
    command = [sys.executable, "-m", "clearwood", "report", table, "--target", target]
    limits = dict.fromkeys(("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS"), str(threads))
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            [*command, "--output", page], stdout=log, stderr=log, env=os.environ | limits
        )
        _, status, usage = os.wait4(child.pid, 0)
        elapsed, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if child.returncode:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return elapsed, usage.ru_maxrss * BYTES_A_UNIT


def run(settings: Namespace) -> None:
    """Report on penguins, and on adult and covertype or the chosen files."""
    files = sorted(settings.data.glob("*.parquet")) if settings.data else []
    tables = {path.stem: (path, pyarrow.parquet.read_schema(path).names[-1]) for path in files}
    tables["penguins"] = PENGUINS, "species"
    title = f"The report command on {settings.threads} threads, once compiled"
    print_header(title, "set", "seconds", "peak memory, MB", "page, kB")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        # Compiles for many classes, and for two.
        for target in ("species", "sex"):
            run_command(PENGUINS, target, page, settings.threads)
        for name in [name for name in settings.only or USUAL_SETS if name in tables]:
            runs = [run_command(*tables[name], page, settings.threads)]
            repeats = settings.repeats or (1 if runs[0][0] > LONG_SECONDS else USUAL_REPEATS)
            runs += [run_command(*tables[name], page, settings.threads) for _ in range(repeats - 1)]
            seconds, peak = min(runs)
            print_row(
                name, f"{seconds:.1f}", f"{peak / 1e6:,.0f}", f"{page.stat().st_size / 1e3:.0f}"
            )
