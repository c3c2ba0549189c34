"""A lesson on predicting a class: which penguins are Chinstraps, the rarest of three species?

Run ``python examples/classification.py FOLDER``. It prints its findings and saves its pictures
in FOLDER. Bill length nearly gives the answer away, so the lesson does without it.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import clearwood as cw

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="where to save the pictures")
folder = parser.parse_args().folder
folder.mkdir(parents=True, exist_ok=True)


def save_picture(name):
    plt.savefig(folder / f"{name}.png", dpi=110)
    plt.close()


# Text columns and missing values need no preparation. Hold rows out before anything is learned.
penguins = cw.read_table(Path(__file__).with_name("penguins.csv"))
X = penguins.drop(columns=["species", "bill_length_mm"])
y = (penguins["species"] == "Chinstrap").map({True: "Chinstrap", False: "Adelie or Gentoo"})
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

print("1. Read a tree's rules")
shallow = cw.DecisionTreeClassifier(max_depth=2).fit(X_train, y_train)
print(cw.extract_rules(shallow))

print("\n2. See overfitting on a depth curve")
# The training score can only rise with depth. Believe the score on rows that were left out.
depths = cw.depth_curve(cw.DecisionTreeClassifier(), X_train, y_train)
print(depths.round(3).to_string(index=False))
cw.plot_depth_curve(depths)
save_picture("depth-curve")

print("\n3. Prune by cross-validation")
tree = cw.DecisionTreeClassifierCV(min_samples_leaf=5).fit(X_train, y_train)
print(f"{tree.get_n_leaves()} leaves do about as well as any larger tree.")
cw.plot_pruning(tree)
save_picture("pruning")
cw.plot_tree(tree, filled=True, rounded=True)
save_picture("tree")

print("\n4. Add trees until the out-of-bag score levels off")
# Each row is scored by the trees that did not draw it. With a rare class, accuracy hides much:
# the Brier score judges the probabilities, and lower is better.
forest = cw.RandomForestClassifier(300, min_samples_leaf=5, random_state=0).fit(X_train, y_train)
growth = cw.oob_curve(forest, X_train, y_train, scoring="neg_brier_score")
for trees in (10, 100, 300):
    print(f"{trees:>3} trees: Brier score {-growth['score'].iloc[trees - 1]:.3f}")
cw.plot_oob_curve(growth)
save_picture("oob-curve")

print("\n5. Check impurity importance against permutation importance")
# Impurity importance flatters a column with many values, even one of pure noise.
# Shuffling a column of held-out rows shows whether the predictions really need it.
shuffled = cw.permutation_importance(
    forest, X_test, y_test, scoring="neg_brier_score", n_repeats=20, random_state=0
)
importances = pd.DataFrame(
    {"impurity": forest.feature_importances_, "permutation": shuffled.importances_mean}, X.columns
).sort_values("permutation", ascending=False)
print(importances.round(3))
cw.plot_importance(shuffled)
save_picture("importance")

print("\n6. Weight the rare class, and compare with a linear baseline")
# Weights find more of the Chinstraps (recall) at the risk of more false alarms (precision).
weighted = cw.RandomForestClassifier(
    300, min_samples_leaf=5, class_weight="balanced", random_state=0
).fit(X_train, y_train)
# Unlike a tree, a linear model needs gaps filled, numbers scaled and text encoded.
preparation = make_column_transformer(
    (
        make_pipeline(SimpleImputer(), StandardScaler()),
        make_column_selector(dtype_include="number"),
    ),
    remainder=OneHotEncoder(handle_unknown="ignore"),
)
linear = make_pipeline(preparation, LogisticRegression()).fit(X_train, y_train)
models = {"linear": linear, "pruned tree": tree, "forest": forest, "weighted forest": weighted}
is_chinstrap = y_test == "Chinstrap"
for name, model in models.items():
    flagged, chances = model.predict(X_test) == "Chinstrap", model.predict_proba(X_test)[:, 1]
    print(
        f"{name:<16} AUC {roc_auc_score(is_chinstrap, chances):.2f}"
        f"  recall {recall_score(is_chinstrap, flagged):.2f}"
        f"  precision {precision_score(is_chinstrap, flagged):.2f}"
    )
print(f"Only {is_chinstrap.sum()} held-out penguins are Chinstraps, so small gaps may be luck.")

print("\n7. Explain with the small tree, predict with the forest, and check that they agree")
print(cw.extract_rules(tree))
print("The tree asks about:", ", ".join(X.columns[tree.feature_importances_ > 0]))
print("The forest relies most on:", ", ".join(importances.index[:3]))
agreement = (tree.predict(X_test) == forest.predict(X_test)).mean()
print(f"They give the same class to {agreement:.0%} of the held-out rows.\n")
penguin = X_test[is_chinstrap].head(1)
print(cw.why(tree, penguin), cw.why(forest, penguin, towards="Chinstrap"), sep="\n\n")
cw.plot_contributions(cw.shap_values(forest, penguin), towards="Chinstrap")
save_picture("contributions")
cw.plot_dependence(cw.partial_dependence(forest, X_train, "flipper_length_mm"))
save_picture("dependence")

print("\n8. Three warnings")
print("A single tree is unstable. How often do resampled rows ask the same questions?")
print(cw.stability(tree, X_train, y_train)[["question", "frequency"]].to_string(index=False))
giant = penguin.assign(body_mass_g=40_000)
unfamiliar = X.columns[cw.out_of_range(forest, giant).iloc[0]]
print("Trees do not extrapolate. A bird of 40 kg is out of range in:", ", ".join(unfamiliar))
print("Importance is not cause. Moving a penguin to another island would not change its species.")
