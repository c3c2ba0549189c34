import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clearwood import (
    DecisionTreeClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    read_table,
    shap_values,
    why,
)
from clearwood.explain.shap.reasons import top_reasons

LINE = re.compile(r"^ +([-+]?[\d,.]+)%? +(.*)$", re.MULTILINE)
BILL = {"bill": ["bill_length_mm", "bill_depth_mm"]}


@pytest.fixture(scope="module")
def penguins():
    table = read_table(Path(__file__).parents[2] / "examples" / "penguins.csv")
    X, y = table.drop(columns="species"), table["species"]
    return X, RandomForestClassifier(30, random_state=0).fit(X, y)


def figures(text):
    return [(float(number.replace(",", "")), words) for number, words in LINE.findall(text)]


@pytest.mark.parametrize("max_reasons", [1, 3, 9])
def test_the_written_parts_add_up_to_the_probability(penguins, max_reasons):
    X, forest = penguins
    for row in range(0, len(X), 23):
        text = why(forest, X.iloc[row], towards="Chinstrap", max_reasons=max_reasons)
        *parts, total = (number for number, _ in figures(text))
        assert sum(parts) == pytest.approx(total, abs=1e-9)
        assert total == pytest.approx(100 * forest.predict_proba(X.iloc[[row]])[0, 1], abs=0.051)
        assert len(parts) <= max_reasons + 3
        assert text.startswith(f"Predicted: {forest.predict(X.iloc[[row]])[0]}")


def test_each_reason_is_a_shap_value_with_the_rows_value_under_the_right_heading(penguins):
    X, forest = penguins
    row = X.iloc[[160]]
    expected = dict(zip(X, 100 * shap_values(forest, row).values[0, :, 0], strict=True))
    towards, away = why(forest, row, towards="Adelie", max_reasons=9).split("Away from Adelie")
    for sign, reasons in ((1, figures(towards)[1:]), (-1, figures(away)[:-1])):
        assert reasons == sorted(reasons, key=lambda reason: -abs(reason[0]))
        for amount, words in reasons:
            name, value = words.split(" is ")
            assert amount == pytest.approx(expected[name], abs=0.1)
            assert np.sign(amount) == sign
            assert value == str(row[name].iloc[0]).removesuffix(".0")
    assert len(figures(away)) > 3


def test_grouped_columns_are_one_reason(penguins):
    X, forest = penguins
    amounts = {words: amount for amount, words in figures(why(forest, X.iloc[0], BILL))}
    expected = 100 * shap_values(forest, X[:1]).values[0, X.columns.isin(BILL["bill"]), 0].sum()
    found = amounts["bill: bill_length_mm is 39.1, bill_depth_mm is 18.7"]
    assert found == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e5, 0), (1, 1e9), (0, 3)])
def test_a_number_of_any_size_is_explained(scale, shift):
    X = np.random.default_rng(0).random((80, 3))
    forest = RandomForestRegressor(10, random_state=0).fit(X, scale * (X @ [3, -2, 1]) + shift)
    *parts, total = (number for number, _ in figures(why(forest, X[0])))
    assert sum(parts) == pytest.approx(total, rel=1e-12)
    assert abs(total - forest.predict(X[:1])[0]) <= 0.01 * scale
    assert len(parts) == (4 if scale else 1)


def test_several_outputs_are_explained_in_turn():
    X = np.arange(8.0)[:, None]
    forest = RandomForestRegressor(3, bootstrap=False).fit(X, X * [1, -10])
    assert [number for number, _ in figures(why(forest, [7]))] == [3.5, 3.5, 7, -35, -35, -70]


def test_a_row_beyond_training_gets_a_caution(penguins):
    X, forest = penguins
    row = X.iloc[0].to_dict()
    assert "Caution" not in why(forest, row)
    text = why(forest, row | {"island": "Wight", "body_mass_g": 9000})
    assert text.endswith("no value like this row's in island, body_mass_g.")


def test_a_tree_joins_the_conditions_of_a_group_and_gives_the_named_class():
    X = pd.DataFrame({"tall": [0, 0, 1, 1], "wide": [0, 1, 0, 1]})
    tree = DecisionTreeClassifier().fit(X, ["small", "small", "small", "big"])
    _, reason, _, chance = why(tree, [1, 1], {"size": [0, 1]}, towards="small").splitlines()
    assert re.fullmatch(r"- size: tall is .* and wide is .*", reason)
    assert chance == "The probability of small is 0%."


def test_a_row_may_use_the_names_that_are_given_for_the_columns():
    tree = DecisionTreeClassifier().fit([[0, 5], [1, 5]], ["no", "yes"])
    rows = [1, 5], {"size": 5, "age": 1}, {"feature_0": 1, "feature_1": 5}
    (text,) = {why(tree, row, feature_names=["age", "size"]) for row in rows}
    assert text.startswith("yes, because:\n- age is 1")


def test_mistaken_options_are_named(penguins):
    X, forest = penguins
    for options, message in [
        ({"towards": "Emperor"}, "one of .*Adelie"),
        ({"max_reasons": 0}, "max_reasons"),
        ({"feature_groups": {"bill": ["beak"]}}, "no column 'beak'"),
        ({"feature_names": ["x"] * X.shape[1]}, "repeats"),
    ]:
        with pytest.raises(ValueError, match=message):
            why(forest, X.iloc[0], **options)
    with pytest.raises(ValueError, match="predicts a number"):
        why(RandomForestRegressor(2).fit([[0], [1]], [0, 1]), [0], towards=1)


def test_top_reasons_are_the_largest_values_for_the_predicted_class(penguins):
    X, forest = penguins
    found = shap_values(forest, X[::9])
    classes = forest.predict_proba(X[::9]).argmax(axis=1)
    for texts, values, index in zip(top_reasons(forest, found), found.values, classes, strict=True):
        for text, column in zip(texts, np.argsort(-abs(values[:, index])), strict=False):
            name, points = re.fullmatch(r"(\w+) is .+ \((.+) points\)", text).groups()
            assert name == X.columns[column]
            assert float(points) == pytest.approx(100 * values[column, index], rel=0.05)


def test_top_reasons_do_not_depend_on_the_other_rows_and_pad_with_empty_texts(penguins):
    X, forest = penguins
    found, options = shap_values(forest, X[:6]), {"towards": "Gentoo", "feature_groups": BILL}
    whole = top_reasons(forest, found, 9, **options)
    parts = [top_reasons(forest, found[row], 9, **options)[0] for row in range(6)]
    assert np.array_equal(whole, parts)
    assert (whole[:, X.shape[1] - 1 :] == "").all()
    assert any("bill: bill_length_mm is missing" in text for text in whole[3])
    found.values[0] = np.nan
    assert set(top_reasons(forest, found)[0]) == {""}
