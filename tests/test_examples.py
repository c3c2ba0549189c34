import re
import runpy
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
PICTURES = {
    "contributions",
    "dependence",
    "depth-curve",
    "importance",
    "oob-curve",
    "pruning",
    "tree",
}


@pytest.fixture
def run_lesson(tmp_path, monkeypatch, capsys):
    """Run a script from another folder, check what all lessons share, and give its variables."""

    def run(name):
        matplotlib.use("Agg")
        plt.close("all")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, "new/pictures"])
        variables = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        pictures = list((tmp_path / "new/pictures").iterdir())
        assert {picture.stem for picture in pictures} == PICTURES
        assert all(plt.imread(picture).std() > 0 for picture in pictures)
        assert re.search(r"^\d\. Three warnings$", capsys.readouterr().out, re.MULTILINE)
        return variables

    return run


def test_the_lesson_on_classes_shows_that_weights_find_more_of_the_rare_class(run_lesson):
    lesson = run_lesson("classification.py")
    chinstraps = lesson["X_test"][lesson["is_chinstrap"]]
    plain, weighted = (lesson[name].predict(chinstraps) for name in ("forest", "weighted"))
    assert (weighted == "Chinstrap").sum() > (plain == "Chinstrap").sum()
    assert list(lesson["unfamiliar"]) == ["body_mass_g"]


def test_the_lesson_on_numbers_shows_overfitting_and_a_flattered_noise_column(run_lesson):
    lesson = run_lesson("regression.py")
    validation, noise = lesson["depths"]["validation"], lesson["importances"].loc["noise"]
    assert validation.iloc[-1] < validation.max() - 0.2
    assert noise["impurity"] > 0.03 > noise["permutation"]
