import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clearwood.cli import main

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
ROWS = np.arange(200)


@pytest.fixture
def report(tmp_path, capsys):
    """Run the command on a file or some columns; return its status, output and errors."""

    def run(table, target, *arguments):
        path = table
        if isinstance(table, dict):
            path = tmp_path / "data.csv"
            pd.DataFrame(table).to_csv(path, index=False)
        with pytest.raises(SystemExit) as stop:
            main(["report", str(path), "--target", target, *arguments])
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_report_shows_a_tree_its_rules_scores_and_important_columns(report):
    status, out, err = report(PENGUINS, "species")
    parts = ["(classification)", "|--- flipper", "\nIf flipper", "always Adelie", "Most important"]
    assert status == 0
    assert sorted(parts, key=out.index) == parts
    assert err.count('Read "NA" as missing') == 1


def test_json_is_all_that_is_printed_and_follows_the_seed(report):
    first, again, other = (
        json.loads(report(PENGUINS, "body_mass_g", "--json", "--seed", seed)[1]) for seed in "001"
    )
    assert first == again != other
    assert (first["task"], first["rows_without_target"]) == ("regression", 2)
    assert first["scores"]["forest"]["R²"] > 0.8 > 0.01 > first["scores"]["always the mean"]["R²"]


def test_noise_gets_no_split(report):
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    _, out, _ = report({"x": x, "y": y}, "y")
    assert "No split did better than none." in out
    assert "Always: " in out


def test_rules_name_the_target_where_its_classes_are_codes(report):
    _, out, _ = report({"age": ROWS % 50, "sick": (ROWS % 50 > 39).astype(int)}, "sick")
    assert "are sick=1" in out


def test_a_column_of_many_labels_is_kept_for_the_forest(report):
    towns = [f"town {row % 40}" for row in ROWS]
    _, out, _ = report({"town": towns, "x": ROWS % 7, "y": ROWS % 40}, "y", "--json")
    findings = json.loads(out)
    assert findings["forest_only"] == ["town"]
    assert "town" not in "".join(findings["tree"])
    assert next(iter(findings["importances"])) == "town"


@pytest.mark.parametrize("y", [list("abababab"), list("aaaaaaab"), list("abcdefgh"), range(8)])
def test_the_smallest_table_is_reported_on(report, y):
    status, out, _ = report({"x": [3, 1, 4, 1, 5, 9, 2, 6], "y": y}, "y")
    assert status == 0
    assert "forest" in out


def test_names_are_shown_as_typed_but_without_control_codes(report):
    _, out, _ = report({"[bold]a\x1b[2J": ROWS % 9, "y": ROWS % 9 > 4}, "y")
    assert "[bold]a\\x1b[2J <= 4.5" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("table", "target", "cause"),
    [
        (PENGUINS, "specie", '"species"'),
        (Path("absent.csv"), "y", "absent.csv"),
        ({"y": ROWS % 3}, "y", "no other column"),
    ],
)
def test_a_mistake_gets_one_message_and_no_output(report, table, target, cause):
    status, out, err = report(table, target)
    assert (status, out) == (1, "")
    assert err.splitlines()[-1].startswith("Error: ")
    assert cause in err.splitlines()[-1]
