"""Small fitted models of every kind, which between them use every field of the model file.

``python -m model.specimens FOLDER``, run in ``tests/``, writes the files of a new format.
Those of an old format are never written again.
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, tree
from sklearn.model_selection import KFold

import clearwood as cw

N_ROWS = 120
FORMAT_1, FORMAT_2 = (Path(__file__).parents[1] / "export" / f"format-{k}" for k in (1, 2))

# The table is arithmetic, not drawn, so that it is the same with every version of NumPy.
ROW = np.arange(N_ROWS)
TABLE = pd.DataFrame(
    {
        "size": np.where(ROW % 11 == 0, np.nan, ROW * 37 % 101 / 7),
        "colour": np.array(["red", "green", "blue", None], object)[ROW * 7 % 13 % 4],
        "town": [f"town {number}" for number in ROW * 17 % 60],
        "grade": pd.Categorical.from_codes(ROW * 5 % 7 % 3, ["low", "mid", "high"], ordered=True),
        "member": ROW * 3 % 5 < 2,
        "joined": pd.Timestamp("2020-01-01", tz="Europe/Paris")
        + pd.to_timedelta(ROW * 29 % 97, unit="D"),
        "waited": pd.to_timedelta(ROW * 13 % 31, unit="min"),
    }
)
MATRIX = np.column_stack([ROW * 37 % 101 / 7, ROW * 29 % 97, ROW * 13 % 31])
NUMBERS = MATRIX @ [1, 0.1, 0.3] + 9 * (ROW * 17 % 60 % 3 == 0) + 3 * (ROW * 7 % 13 % 4)
LABELS = np.array(["ant", "bee", "cat"])[np.digitize(NUMBERS, [19, 27])]
WEIGHTS = 0.5 + ROW % 4 / 3


def fitted_specimens():
    small = {"n_estimators": 3, "max_depth": 4, "random_state": 0}
    costs = [[0, 1, 4], [1, 0, 1], [2, 1, 0]]
    two_labels = np.column_stack([NUMBERS > 22, ROW % 3]).astype(int)
    with warnings.catch_warnings(action="ignore"):
        made = {
            "tree-classifier": cw.DecisionTreeClassifier(class_weight={"ant": 2.5}).fit(
                TABLE, LABELS
            ),
            "tree-regressor": cw.DecisionTreeRegressor(max_depth=4, monotonic_cst=[1, 0, 0]).fit(
                MATRIX, NUMBERS
            ),
            "pruned-classifier": cw.DecisionTreeClassifierCV(cv=3, rule="min", costs=costs).fit(
                TABLE, LABELS
            ),
            "pruned-regressor": cw.DecisionTreeRegressorCV(cv=KFold(3), rule="min").fit(
                TABLE, NUMBERS
            ),
            "forest-classifier": cw.RandomForestClassifier(**small, oob_score=True).fit(
                TABLE, LABELS, WEIGHTS
            ),
            "forest-regressor": cw.RandomForestRegressor(**small, oob_score=True).fit(
                TABLE, NUMBERS
            ),
            "extra-classifier": cw.ExtraTreesClassifier(**small).fit(MATRIX, two_labels),
            "extra-regressor": cw.ExtraTreesRegressor(**small).fit(TABLE, NUMBERS, WEIGHTS),
            "quantile-forest": cw.QuantileForestRegressor(**small).fit(TABLE, NUMBERS),
            "converted-tree": cw.from_sklearn(
                tree.DecisionTreeRegressor(criterion="absolute_error", max_depth=3).fit(
                    MATRIX, np.column_stack([NUMBERS, ROW % 3])
                )
            ),
            "converted-forest": cw.from_sklearn(
                ensemble.RandomForestClassifier(**small, criterion="entropy").fit(MATRIX, LABELS)
            ),
        }
        made["repeated-text"] = cw.QuantileForestRegressor(**small).fit(
            np.tile(MATRIX, (2, 1)).astype(str), np.tile(NUMBERS, 2), np.tile(WEIGHTS, 2)
        )
    made["forest-classifier"].origin_ = {"target": "animal", "left out": ["id"]}
    return made


def rows_for(model):
    return TABLE if model.n_features_in_ == TABLE.shape[1] else MATRIX


def answers_of(model):
    """What a model says of its training table, as JSON."""
    X = rows_for(model)
    answers = {"predict": model.predict(X[:12]), "importances": model.feature_importances_}
    if hasattr(model, "predict_proba"):
        proba = model.predict_proba(X[:12])
        answers["predict_proba"] = np.hstack(proba) if isinstance(proba, list) else proba
    if hasattr(model, "predict_interval"):
        answers["predict_interval"] = model.predict_interval(X[:12], 0.5)
    if hasattr(model, "estimators_samples_"):
        answers["drawn"] = np.array([rows[:12] for rows in model.estimators_samples_])
    return {name: answer.tolist() for name, answer in answers.items()}


def write_specimens(folder):
    specimens = fitted_specimens()
    for name, model in specimens.items():
        cw.save(model, folder / f"{name}.clearwood")
    lines = [f'"{name}": {json.dumps(answers_of(model))}' for name, model in specimens.items()]
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    # A pickle of a pandas table would tie the test to one version of pandas.
    for model in specimens.values():
        vars(model).pop("cp_table_", None)
    specimens["pruned-regressor"].cv = 3
    (folder / "all.pickle").write_bytes(pickle.dumps(specimens, protocol=4))


if __name__ == "__main__":
    write_specimens(Path(sys.argv[1]))
