"""Digest what seeded models answer, to show that a refactoring changes nothing.

    python benchmarks/same_answers.py > before.txt
    python benchmarks/same_answers.py | diff before.txt -

Each line is one model: its predictions, SHAP values and, for a tree, its rules. Between them
the models use every criterion and splitter. A word as the argument selects lines by name.
"""

import hashlib
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import clearwood as cw

N_ROWS = 1500


def tables(random: np.random.Generator) -> dict[str, Any]:
    numbers = np.column_stack([random.normal(size=(N_ROWS, 4)), random.integers(5, size=N_ROWS)])
    mixed = pd.DataFrame(numbers.round(2), columns=list("abcde"))
    mixed["b"] = mixed["b"].mask(random.random(N_ROWS) < 0.2)
    mixed["few"] = pd.Categorical(random.integers(6, size=N_ROWS))
    mixed["many"] = pd.Categorical(random.integers(70, size=N_ROWS))
    sparse = np.tile(numbers, 4) * (random.random((N_ROWS, 20)) < 0.08)
    return {"numbers": numbers, "mixed": mixed, "sparse": csr_array(sparse)}


def cases() -> Iterator[tuple[str, Any, tuple[Any, ...]]]:
    random = np.random.default_rng(0)
    X = tables(random)
    number = np.exp(X["numbers"][:, :2].sum(axis=1) / 2 + random.normal(size=N_ROWS) / 3)
    labels, weights = np.digitize(number, [0.7, 1.4]), random.random(N_ROWS) + 0.1
    targets = {
        "gini": labels,
        "gini of two classes": labels > 0,
        "gini of two outputs": np.column_stack([labels, number > 1]),
        "entropy": labels,
        "gain_ratio": labels,
        "squared_error": number,
        "squared_error of two outputs": np.column_stack([number, labels]),
        "absolute_error": number,
        "poisson": number,
    }
    for name, y in targets.items():
        criterion = name.split()[0]
        task = "Classifier" if criterion in ("gini", "entropy", "gain_ratio") else "Regressor"
        options = {"criterion": criterion, "random_state": 0}
        is_usual = name in ("gini", "squared_error")
        for table in X if is_usual else ["mixed"]:
            yield (
                f"tree, {name}, {table}",
                getattr(cw, f"DecisionTree{task}")(**options),
                (X[table], y),
            )
            for kind in ("RandomForest", "ExtraTrees") if is_usual else ("RandomForest",):
                forest = getattr(cw, kind + task)(5, min_samples_leaf=2, **options)
                yield f"{kind}, {name}, {table}", forest, (X[table], y)
    training = X["mixed"], labels
    yield "weighted tree", cw.DecisionTreeClassifier(), (*training, weights)
    yield "weighted extra trees", cw.ExtraTreesClassifier(5, random_state=0), (*training, weights)
    balanced = cw.RandomForestClassifier(5, class_weight="balanced", random_state=0)
    yield "balanced forest", balanced, training
    yield "best first", cw.DecisionTreeClassifier(max_leaf_nodes=20), training
    yield "lookahead", cw.DecisionTreeClassifier(max_depth=3, lookahead=True), training
    yield "pruned", cw.DecisionTreeClassifierCV(), training
    rising = cw.DecisionTreeRegressor(monotonic_cst=[1, 0, 0, 0, 0], ccp_alpha=1e-4, max_bins=32)
    yield "monotonic", rising, (X["numbers"], number)
    yield "quantiles", cw.QuantileForestRegressor(20, random_state=0), (X["mixed"], number)


def digest(model: Any, X: Any) -> str:
    answers = [
        getattr(model, "predict_proba", model.predict)(X),
        cw.shap_values(model, X[:40]).values,
    ]
    if hasattr(model, "predict_interval"):
        answers.append(model.predict_interval(X))
    arrays = (one for answer in answers for one in (answer if type(answer) is list else [answer]))
    words = str(cw.extract_rules(model)) if hasattr(model, "tree_") else ""
    return hashlib.sha256(
        b"".join([*(one.tobytes() for one in arrays), words.encode()])
    ).hexdigest()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, model, training in cases():
        if "".join(sys.argv[1:]) in name:
            print(digest(model.fit(*training), training[0])[:16], name, flush=True)
