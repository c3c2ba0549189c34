import json
import subprocess
import sys

import pytest

from clearwood.cli import main


@pytest.fixture
def inspect(tmp_path, capsys):
    """Run the command on a file with this text; return its status, output and errors."""

    def run(text, *arguments):
        path = tmp_path / "data.csv"
        if text is not None:
            path.write_text(text, encoding="utf-8")
        with pytest.raises(SystemExit) as stop:
            main(["inspect", str(path), *arguments])
        return stop.value.code, *capsys.readouterr()

    return run


def test_inspect_shows_the_shape_the_kinds_and_the_remarks(inspect):
    status, out, err = inspect("Prices\n\ncity,price\nOslo,$1.5\nBergen,$2\n")
    assert (status, err) == (0, "")
    assert "data.csv: 2 rows, 2 columns" in out
    assert "price number 0 2 1.5 to 2 $" in " ".join(out.split())
    assert 'Skipped line 1 ("Prices")' in out


def test_every_reading_option_reaches_the_json(inspect):
    _, out, _ = inspect(
        "1,234:03/04/2020:a\n-9:05/04/2020:A\n",
        *("--json", "--separator", ":", "--header-line", "0", "--names", '"x,1", day, label'),
        *("--decimal", ",", "--date-order", "dmy", "--missing", "-9", "--exact-labels"),
        *("--encoding", "cp1252"),
    )
    described = json.loads(out)
    x, day, label = described["columns"]
    assert (described["rows"], described["encoding"]) == (2, "cp1252")
    assert (x["name"], x["min"], x["n_missing"]) == ("x,1", "1.234", 1)
    assert (day["min"], label["labels"]) == ("2020-04-03", ["A", "a"])


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "Cannot open"), ("", "is empty"), ("day,n\n03/04/2020,1\n", "--date-order dmy")],
)
def test_a_mistake_is_one_line_on_standard_error(inspect, text, message):
    status, out, err = inspect(text)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_markup_and_control_codes_stay_text(inspect):
    _, out, _ = inspect("[/bold]:smile:,n\n\x1b[31mrød,1\n")
    assert "[/bold]:smile:" in out
    assert r"\x1b[31mrød" in out
    _, _, err = inspect("\x1b[2Jdåg,n\n03/04/2020,1\n")
    assert r"\x1b[2Jdåg" in err
    assert "\x1b" not in out + err


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "clearwood", "inspect", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--date-order" in done.stdout
    assert not {"pandas", "pyarrow", "numba"} & set(done.stderr.split())
