import numpy as np
import pandas as pd
import pytest

from clearwood import DecisionTreeClassifier, DecisionTreeRegressor, stability


def test_a_real_split_is_stable_and_one_on_noise_is_not():
    random = np.random.default_rng(0)
    X = (
        pd.DataFrame(random.random((400, 9)))
        .add_prefix("x")
        .assign(kind=random.choice(list("abcd"), 400))
    )
    y = 4 * (X.kind < "c") + 2 * ((X.kind < "c") & (X.x0 > 0.5)) + random.normal(size=400)
    found = stability(DecisionTreeRegressor(max_depth=2).fit(X, y), X, y, 40).set_index("question")
    assert found.frequency.iloc[0] == 1
    assert found.frequency.iloc[1] < 0.6
    assert found.frequency.iloc[2] > 0.9
    assert (found.feature_frequency >= found.frequency).all()


def test_resampling_whole_groups_exposes_a_split_that_rests_on_one_group():
    groups = np.repeat(np.arange(8), 30)
    X, y = (groups == 0)[:, None] * 1.0, groups == 0
    tree = DecisionTreeClassifier().fit(X, y)
    assert stability(tree, X, y).frequency[0] == 1
    assert stability(tree, X, y, groups=groups).frequency[0] == pytest.approx(
        1 - (7 / 8) ** 8, abs=0.15
    )
