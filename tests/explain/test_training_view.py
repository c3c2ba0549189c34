import pytest

from clearwood import (
    DecisionTreeClassifier,
    RandomForestClassifier,
    depth_curve,
    split_table,
    stability,
    surrogate_importance,
)


@pytest.mark.parametrize("explain", [split_table, stability, surrogate_importance, depth_curve])
def test_a_forest_or_other_columns_are_refused(table, explain):
    X, y = table
    with pytest.raises(TypeError, match="single"):
        explain(RandomForestClassifier(2).fit(X, y), X, y)
    with pytest.raises(ValueError, match="feature names should match"):
        explain(DecisionTreeClassifier().fit(X, y), X.rename(columns={"a": "z"}), y)
