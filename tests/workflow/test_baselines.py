import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.sparse import issparse

from clearwood.workflow.baselines import LinearModel
from clearwood.workflow.problem import ProblemOptions, make_problem


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_levels", [3, 60])
def test_the_linear_model_takes_missing_values_and_unseen_categories(n_levels):
    rows, x = np.arange(400), np.random.default_rng(0).normal(size=400)
    is_late = rows >= 300
    table = pd.DataFrame(
        {
            "x": x,
            "town": np.where(rows % 7 == 0, None, [f"t{row % n_levels}" for row in rows]),
            "late_number": np.where(is_late, x**2, np.nan),
            "late_label": np.where(is_late, "new", None),
            "y": 3 * x,
        }
    )
    problem = make_problem(table, ProblemOptions("y"))
    training = problem.take(rows[~is_late])
    labels = training.X["late_label"].cat.remove_unused_categories()
    with sklearn.config_context(transform_output="pandas"):
        model = LinearModel(training.with_column("late_label", labels)).fit(0.01)
        new = problem.X[is_late].assign(town="elsewhere", late_number=np.nan)
        assert model.predict(new) == pytest.approx(3 * x[is_late], abs=0.01)
    assert issparse(model.training) == (n_levels > 50)
