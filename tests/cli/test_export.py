"""The commands that read a saved model and no table: export and rules."""

import sqlite3
import sys
from contextlib import closing

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import clearwood
from clearwood.cli import main

X = pd.DataFrame({"δ18O\x1b": [1.0, 2.0, 3.0, 4.0]})
LABELS = ["nö", "nö", "nö", "yes"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    """Run a command beside a saved tree and forest; return its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    clearwood.save(clearwood.DecisionTreeClassifier().fit(X, LABELS), "tree")
    clearwood.save(clearwood.RandomForestClassifier(3, random_state=0).fit(X, LABELS), "forest")

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsysbinary.readouterr()
        return stop.value.code, out, err.decode()

    return run


def test_exported_sql_runs_on_the_table_that_was_named(run):
    status, out, err = run("export tree --to sql --dialect sqlite --table main.t --keep a,b")
    assert (status, err) == (0, "")
    with closing(sqlite3.connect(":memory:")) as database:
        X.assign(a=7, b=8).to_sql("t", database)
        rows = database.execute(out.decode()).fetchall()
    assert [row[:3] for row in rows] == [(7, 8, label) for label in LABELS]


def test_exported_onnx_runs_from_a_file_and_from_a_pipe(run, tmp_path):
    assert run("export forest --to onnx --output m.onnx") == (0, b"", "")
    assert run("export forest --to onnx")[1] == (tmp_path / "m.onnx").read_bytes()
    shares = onnxruntime.InferenceSession("m.onnx").run(["probabilities"], {"X": X.to_numpy()})[0]
    assert np.array_equal(shares, clearwood.load("forest").predict_proba(X))


def test_dot_draws_the_tree_that_was_picked(run):
    drawn = [run(f"export forest --to dot --tree {n}")[1].decode().strip() for n in (1, 2, 3)]
    trees = clearwood.load("forest").estimators_
    assert drawn == [clearwood.export_graphviz(one, filled=True, rounded=True) for one in trees]
    assert run("export tree --to dot")[1].startswith(b"digraph")


def test_a_terminal_gets_no_onnx_and_no_control_codes(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run("export tree --to onnx")[:2] == (1, b"")
    assert '"δ18O\\x1b"' in run("export tree --to sql")[1].decode()


def test_the_model_is_never_overwritten(run, tmp_path):
    before = (tmp_path / "tree").read_bytes()
    (tmp_path / "link").symlink_to("tree")
    for output in ("tree", "./tree", "link", "nowhere/../tree"):
        status, _, err = run(f"export tree --to sql --output {output}")
        assert (status, "would overwrite" in err) == (1, True)
    assert (tmp_path / "tree").read_bytes() == before


def test_without_onnx_the_command_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "clearwood.export.onnx.graph", raising=False)
    monkeypatch.delitem(vars(clearwood), "to_onnx", raising=False)
    status, _, err = run("export tree --to onnx --output m.onnx")
    assert (status, 'pip install "clearwood[onnx]"' in err) == (1, True)


def test_rules_are_one_to_a_line_with_the_positive_class_first(run):
    assert run("rules tree")[1].decode().splitlines() == [
        "If δ18O\\x1b is over 3: yes (1 row, 100% are yes against 25% overall, 25% of all rows)",
        "If δ18O\\x1b is under 4: nö (3 rows, 0% are yes against 25% overall, 75% of all rows)",
    ]
    assert "100% are nö" in run("rules tree --positive nö")[1].decode().splitlines()[0]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("rules forest", "clearwood fit --model tree"),
        ("rules tree --positive maybe", "but the classes are"),
        ("rules absent", "absent"),
        ("export forest --to dot", "--tree N, from 1 to 3"),
        ("export forest --to dot --tree 4", "--tree N, from 1 to 3"),
        ("export tree --to onnx --table t", "--table goes with --to sql"),
        ("export tree --to sql --dialect oracle", "Choose one of"),
        ("export tree --to sql --output nowhere/m.sql", "There is no folder"),
    ],
)
def test_a_mistake_gets_one_line_with_the_way_out(run, line, advice):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (1, b"", 1)
    assert advice in err
