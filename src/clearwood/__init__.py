"""Exact, fast, explainable decision trees and random forests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is imported when first used, so that the command line starts quickly.
HOMES = {
    "DecisionTreeClassifier": "estimators.trees",
    "DecisionTreeClassifierCV": "estimators.self_pruning",
    "DecisionTreeRegressor": "estimators.trees",
    "DecisionTreeRegressorCV": "estimators.self_pruning",
    "ExtraTreesClassifier": "estimators.forests",
    "ExtraTreesRegressor": "estimators.forests",
    "RandomForestClassifier": "estimators.forests",
    "RandomForestRegressor": "estimators.forests",
    "depth_curve": "explain.depth_curve",
    "export_graphviz": "drawing.dot",
    "export_text": "explain.text",
    "extract_rules": "explain.rules",
    "from_sklearn": "export.from_sklearn",
    "plot_depth_curve": "drawing.curves",
    "plot_pruning": "drawing.curves",
    "plot_tree": "drawing.tree_plot",
    "read_table": "table",
    "split_table": "explain.split_table",
    "stability": "explain.stability",
    "surrogate_importance": "explain.surrogates",
    "to_sklearn": "export.to_sklearn",
    "why": "explain.why",
}

if TYPE_CHECKING:
    from clearwood.drawing.curves import plot_depth_curve, plot_pruning
    from clearwood.drawing.dot import export_graphviz
    from clearwood.drawing.tree_plot import plot_tree
    from clearwood.estimators.forests import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from clearwood.estimators.self_pruning import DecisionTreeClassifierCV, DecisionTreeRegressorCV
    from clearwood.estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
    from clearwood.explain.depth_curve import depth_curve
    from clearwood.explain.rules import extract_rules
    from clearwood.explain.split_table import split_table
    from clearwood.explain.stability import stability
    from clearwood.explain.surrogates import surrogate_importance
    from clearwood.explain.text import export_text
    from clearwood.explain.why import why
    from clearwood.export.from_sklearn import from_sklearn
    from clearwood.export.to_sklearn import to_sklearn
    from clearwood.table import read_table
else:
    __all__ = sorted(HOMES)

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in HOMES:
            raise AttributeError(f"module 'clearwood' has no attribute {name!r}")
        found = globals()[name] = getattr(import_module(f"clearwood.{HOMES[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return __all__
