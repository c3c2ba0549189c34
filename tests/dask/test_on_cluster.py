import numpy as np
import pandas as pd
import pytest

from clearwood import RandomForestClassifier
from clearwood.workflow.fit import folder as on_cluster
from clearwood.workflow.fit.folder import fit_on_cluster
from clearwood.workflow.problem import ProblemOptions

SMALL = {"n_estimators": 8, "min_samples_leaf": 1}


@pytest.fixture
def address(cluster):
    return cluster.scheduler_address


def write(frame, folder, n_files=4):
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), n_files)):
        frame.iloc[rows].to_parquet(folder / f"{number}.parquet", index=False)


def test_a_folder_gives_the_local_forest_of_its_usable_rows_and_columns(
    address, awkward, assert_same_forest, tmp_path, monkeypatch
):
    monkeypatch.setattr(on_cluster, "SAMPLE_ROWS", 300)
    rows = awkward.X.index
    X = awkward.X.assign(seldom=(rows == 1234) * 1.5)
    y = awkward.y.mask(rows % 100 == 0)
    write(X.assign(line=rows, code=rows.map("c{}".format), fixed=1, y=y), tmp_path)
    (tmp_path / "_SUCCESS").touch()
    found = fit_on_cluster(tmp_path, ProblemOptions("y"), SMALL, address)
    assert found.problem.left_out == {
        "line": "a row number",
        "code": "an identifier",
        "fixed": "the same in every row",
    }
    assert (found.n_rows, found.problem.rows_without_target) == (2970, 30)
    assert 0.5 < found.scores["accuracy"].value < 0.99
    local = RandomForestClassifier(random_state=0, **SMALL)
    assert_same_forest(found.forest, local.fit(X[y.notna()], y.dropna()))


@pytest.mark.parametrize("group", [None, "who"])
def test_copies_and_groups_in_other_files_do_not_flatter_the_score(address, tmp_path, group):
    random = np.random.default_rng(0)
    once = pd.DataFrame({"x": random.random(400), "y": random.random(400), "who": range(400)})
    frame = pd.concat([once] * 3)
    write(frame.assign(x=frame.x + random.random(1200) * 1e-6) if group else frame, tmp_path, 3)
    options = ProblemOptions("y", above=0.5, group=group, ignore=() if group else ["who"])
    found = fit_on_cluster(tmp_path, options, SMALL, address)
    assert found.forest.classes_.tolist() == ["above 0.5", "at most 0.5"]
    assert found.scores["accuracy"].value < 0.65


def test_folders_named_for_a_value_add_a_column(address, awkward, tmp_path):
    awkward.X[["signal", "count"]].assign(y=awkward.y).to_parquet(tmp_path, partition_cols=["y"])
    options = ProblemOptions("y", positive="high", categorical=["count"])
    forest = fit_on_cluster(tmp_path, options, SMALL, address).forest
    assert forest.classes_.tolist() == ["high", "not high"]
    assert forest.is_categorical_.tolist() == [False, True]


def test_errors_are_refused_in_the_commands_words(address, awkward, tmp_path):
    with pytest.raises(ValueError, match=r"holds no \*.parquet file"):
        fit_on_cluster(tmp_path, ProblemOptions("y"), SMALL, address)
    write(awkward.X.assign(y=awkward.y), tmp_path, 1)
    with pytest.raises(ValueError, match="--time cannot be used with a folder"):
        fit_on_cluster(tmp_path, ProblemOptions("y", time="day"), SMALL, address)
    awkward.X.drop(columns="flag").assign(y=awkward.y).to_parquet(tmp_path / "other.parquet")
    with pytest.raises(ValueError, match=r'other\.parquet lacks "flag"'):
        fit_on_cluster(tmp_path, ProblemOptions("y"), SMALL, address)
