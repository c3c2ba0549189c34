"""A lesson on predicting a number: how far will a patient's diabetes progress in a year?

Run ``python examples/regression.py FOLDER``. It prints its findings and saves its pictures
in FOLDER. The 442 patients come with scikit-learn; s1 to s6 are blood measurements.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split

import clearwood as cw

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="where to save the pictures")
folder = parser.parse_args().folder
folder.mkdir(parents=True, exist_ok=True)


def save_picture(name):
    plt.savefig(folder / f"{name}.png", dpi=110)
    plt.close()


# Trees need no scaling, so the rules can be in the doctor's units. The column of noise is a
# control: a measure of importance that credits it is misleading us.
X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X["noise"] = np.random.default_rng(0).random(len(X))
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=42)

print("1. Read a tree's rules")
shallow = cw.DecisionTreeRegressor(max_depth=2).fit(X_train, y_train)
print(cw.extract_rules(shallow))

print("\n2. See overfitting on a depth curve")
# A deep tree learns the training rows by heart, and can do worse on others than their mean does.
depths = cw.depth_curve(cw.DecisionTreeRegressor(), X_train, y_train)
print(depths.head(10).round(3).to_string(index=False))
cw.plot_depth_curve(depths)
save_picture("depth-curve")

print("\n3. Prune by cross-validation")
tree = cw.DecisionTreeRegressorCV(min_samples_leaf=10).fit(X_train, y_train)
print(f"{tree.get_n_leaves()} leaves do about as well as any larger tree.")
cw.plot_pruning(tree)
save_picture("pruning")
cw.plot_tree(tree, filled=True, rounded=True)
save_picture("tree")

print("\n4. Add trees until the out-of-bag score levels off")
# Each row is scored by the trees that did not draw it.
forest = cw.RandomForestRegressor(300, random_state=0).fit(X_train, y_train)
growth = cw.oob_curve(forest, X_train, y_train)
for trees in (10, 100, 300):
    print(f"{trees:>3} trees: R squared {growth['score'].iloc[trees - 1]:.3f}")
cw.plot_oob_curve(growth)
save_picture("oob-curve")

print("\n5. Check impurity importance against permutation importance")
# Impurity importance counts every split, also those that fit noise.
# Shuffling a column of held-out rows shows whether the predictions really need it.
shuffled = cw.permutation_importance(forest, X_test, y_test, n_repeats=20, random_state=0)
importances = pd.DataFrame(
    {"impurity": forest.feature_importances_, "permutation": shuffled.importances_mean}, X.columns
).sort_values("permutation", ascending=False)
print(importances.round(3))
cw.plot_importance(shuffled)
save_picture("importance")

print("\n6. Compare with a linear baseline")
# Where effects are smooth and add up, a straight line is hard to beat.
linear = LinearRegression().fit(X_train, y_train)
for name, model in {"linear": linear, "pruned tree": tree, "forest": forest}.items():
    error = mean_absolute_error(y_test, model.predict(X_test))
    print(f"{name:<12} R squared {model.score(X_test, y_test):.2f}  mean error {error:.0f}")

print("\n7. Explain with the small tree, predict with the forest, and check that they agree")
print(cw.extract_rules(tree))
print("The tree asks about:", ", ".join(X.columns[tree.feature_importances_ > 0]))
print("The forest relies most on:", ", ".join(importances.index[:3]))
agreement = np.corrcoef(tree.predict(X_test), forest.predict(X_test))[0, 1]
print(f"Their held-out predictions have a correlation of {agreement:.2f}.\n")
patient = X_test.head(1)
print(cw.why(tree, patient), cw.why(forest, patient), sep="\n\n")
cw.plot_contributions(cw.shap_values(forest, X_test))
save_picture("contributions")
cw.plot_dependence(cw.partial_dependence(forest, X_train, "bmi", kind="both"))
save_picture("dependence")

print("\n8. Say how far off a prediction may be")
ranges = cw.QuantileForestRegressor(300, random_state=0).fit(X_train, y_train)
low, high = ranges.predict_interval(X_test, coverage=0.9).T
print(f"That patient's 90% interval is {low[0]:.0f} to {high[0]:.0f}.")
print(f"Such intervals hold {y_test.between(low, high).mean():.0%} of the held-out outcomes.")

print("\n9. Three warnings")
print("A single tree is unstable. How often do resampled rows ask the same questions?")
print(cw.stability(tree, X_train, y_train)[["question", "frequency"]].to_string(index=False))
print("Trees do not extrapolate. Beyond the training range the forest stops rising:")
for bmi in (25, 35, 45, 90):
    heavier = patient.assign(bmi=bmi)
    remark = " (out of range)" if cw.out_of_range(forest, heavier)["bmi"].any() else ""
    print(
        f"bmi {bmi}: forest {forest.predict(heavier)[0]:.0f},"
        f" linear {linear.predict(heavier)[0]:.0f}{remark}"
    )
print("Importance is not cause. These rows cannot say what changing a patient's bmi would do.")
