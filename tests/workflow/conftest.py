import io
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from clearwood.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out))

    @property
    def mistake(self):
        """The one message that ends a failed command."""
        assert self.status == 1
        assert self.err.count("Error: ") == 1
        return self.err.splitlines()[-1]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder. Text is split at spaces, and a path is not."""
    monkeypatch.chdir(tmp_path)

    def run(*parts):
        words = [word for p in parts for word in (p.split() if isinstance(p, str) else [str(p)])]
        with pytest.raises(SystemExit) as stop:
            main(words)
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def customers():
    """Make a table in which new customers on the basic plan tend to leave."""

    def customers(n_rows=400, seed=0):
        random = np.random.default_rng(seed)
        months, plan = random.integers(1, 60, n_rows), random.choice(["basic", "plus"], n_rows)
        risk = 0.05 + 0.5 * (months < 20) + 0.25 * (plan == "basic")
        return pd.DataFrame(
            {
                "id": [f"C{number:05}" for number in random.permutation(n_rows)],
                "months": months,
                "plan": plan,
                "balance": random.normal(0, 100, n_rows).round(2),
                "left": np.where(random.random(n_rows) < risk, "yes", "no"),
            }
        )

    return customers
