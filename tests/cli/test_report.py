import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clearwood import build_report
from clearwood.cli import main
from clearwood.report import building

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
ROWS = np.arange(400)


@pytest.fixture
def report(tmp_path, capsys):
    """Run the command on a file or some columns; return its status, output and errors."""

    def run(table, target, *arguments):
        path = table
        if isinstance(table, dict):
            path = tmp_path / "data.csv"
            pd.DataFrame(table).to_csv(path, index=False)
        with pytest.raises(SystemExit) as stop:
            main(["report", str(path), "--target", target, *map(str, arguments)])
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_terminal_shows_the_pages_findings_in_brief(report, tmp_path):
    status, out, err = report(PENGUINS, "species", "--output", tmp_path / "page.html")
    parts = ["Classification into 3", "Always guess", "\nIf ", "What matters", "The models use"]
    assert status == 0
    assert sorted(parts, key=out.index) == parts
    assert out.splitlines()[3] in (tmp_path / "page.html").read_text("utf-8")
    assert err.count('Read "NA" as missing') == 1


def test_json_is_all_that_is_printed_and_is_what_python_gives(report, monkeypatch):
    monkeypatch.setattr(building, "CELLS_WORTH_PROGRESS", 0)
    arguments = "--json", "--seed", 1, "--ignore", "sex, island", "--above", "median"
    _, out, err = report(PENGUINS, "body_mass_g", *arguments)
    same = build_report(PENGUINS, "body_mass_g", seed=1, ignore=["sex", "island"], above="median")
    assert json.loads(out) == same.to_dict()
    assert "exactly 4050 counts as not above" in same.to_dict()["sentences"]["task"]
    assert "Growing the forest..." in err


def test_rules_name_the_target_where_its_classes_are_codes(report):
    _, out, _ = report({"age": ROWS % 50, "sick": (ROWS % 50 > 39).astype(int)}, "sick")
    assert "If age is over 39: sick = 1" in out


@pytest.mark.parametrize("y", [list("abababab"), list("aaaaaaab"), list("abcdefgh"), range(8)])
def test_the_smallest_table_is_reported_on_with_a_caution(report, tmp_path, y):
    table = {"x": [3, 1, 4, 1, 5, 9, 2, 6], "y": y}
    status, out, _ = report(table, "y", "--output", tmp_path / "page.html")
    assert status == 0
    assert "Only 8 rows could be tested" in out


def test_names_are_shown_as_typed_but_without_control_codes(report):
    _, out, _ = report({"[bold]a\x1b[2J": ROWS % 9, "y": ROWS % 9 > 4}, "y")
    assert "[bold]a\\x1b[2J is at most 4" in out
    assert "\x1b" not in out


def test_the_output_may_not_be_the_input(report, tmp_path):
    status, _, err = report({"x": ROWS % 9, "y": ROWS % 2}, "y", "--output", tmp_path / "data.csv")
    assert (status, "would overwrite" in err) == (1, True)
    assert (tmp_path / "data.csv").read_text().startswith("x,y")


@pytest.mark.parametrize(
    ("table", "arguments", "cause"),
    [
        (PENGUINS, ["specie"], '"species"'),
        (PENGUINS, ["species", "--group", "iland"], '"island"'),
        (PENGUINS, ["species", "--output", "absent/page.html"], "absent"),
        (Path("absent.csv"), ["y"], "absent.csv"),
        ({"y": ROWS % 3}, ["y"], "no other column"),
    ],
)
def test_a_mistake_gets_one_message_and_no_output(report, table, arguments, cause):
    status, out, err = report(table, *arguments)
    assert (status, out) == (1, "")
    assert err.splitlines()[-1].startswith("Error: ")
    assert cause in err.splitlines()[-1]
