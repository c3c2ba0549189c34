import numpy as np
import pandas as pd
import pytest

from clearwood import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier


@pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(max_depth=2), RandomForestClassifier(3, random_state=0)]
)
def test_a_noise_column_of_many_levels_does_not_starve_a_useful_one(model):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"noise": np.char.add("k", random.integers(0, 1500, 6000).astype(str))})
    X["useful"], X["other"] = random.random((2, 6000)) < 0.5
    y = random.random(6000) < np.where(X.useful, 0.7, 0.3)
    tree = getattr(model.set_params(max_features=None).fit(X, y), "estimators_", [model])[0]
    assert tree.tree_.feature[0] == 1


def test_a_column_of_many_levels_that_holds_the_answer_is_split_exactly():
    random = np.random.default_rng(0)
    levels, means = random.integers(0, 300, 3000), random.choice([0.0, 10.0], 300)
    X = pd.DataFrame({"noise": random.random(3000), "place": pd.Categorical(levels)})
    tree = DecisionTreeRegressor().fit(X, means[levels])
    assert tree.get_n_leaves() == 2
    assert (tree.predict(X) == means[levels]).all()
