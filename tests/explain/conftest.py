import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def mixed():
    """Numbers with missing values, few and many levels, and targets of each kind."""
    random = np.random.default_rng(0)
    n = 400
    X = pd.DataFrame(
        {
            "size": np.where(random.random(n) < 0.1, np.nan, random.normal(size=n)),
            "count": random.integers(0, 6, n),
            "colour": random.choice(np.array(["red", "green", "blue", None]), n),
            "town": np.char.add("k", random.integers(0, 70, n).astype(str)),
            "owner": random.random(n) < 0.4,
        }
    )
    signal = (
        X["size"].fillna(2) * (1 + X.owner) + (X.colour == "red") + X.town.str[1:].astype(int) % 2
    )
    number = (signal + random.normal(size=n) / 2).to_numpy(float)
    targets = {
        "number": number,
        "numbers": np.column_stack([number, X["count"] * X.owner]),
        "two classes": np.where(number > 1.5, "yes", "no"),
        "four classes": np.digitize(number, [0, 1, 3]),
        "two outputs": np.column_stack([number > 1, np.digitize(X["count"], [2, 4])]),
    }
    return X, targets


@pytest.fixture(scope="session")
def forest_for(mixed):
    from clearwood import RandomForestClassifier, RandomForestRegressor

    def fit(target, **parameters):
        kind = RandomForestRegressor if target.startswith("number") else RandomForestClassifier
        parameters = {"n_estimators": 8, "random_state": 0} | parameters
        return kind(**parameters).fit(mixed[0], mixed[1][target])

    return fit


@pytest.fixture(scope="session")
def table():
    """Few enough rows for a naive search."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.random(90).round(2), "b": random.choice(list("uvwx"), 90)})
    X["c"] = np.where(random.random(90) < 0.2, np.nan, random.integers(0, 5, 90))
    return X, ((X.a > 0.5) * 1 + (X.b == "u") + (random.random(90) < 0.3)).to_numpy()
