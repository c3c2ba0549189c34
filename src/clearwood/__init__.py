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
    "QuantileForestRegressor": "estimators.quantiles",
    "RandomForestClassifier": "estimators.forests",
    "RandomForestRegressor": "estimators.forests",
    "build_report": "report.building",
    "depth_curve": "explain.depth_curve",
    "export_graphviz": "drawing.dot",
    "export_text": "explain.text",
    "extract_rules": "explain.rules",
    "from_sklearn": "export.from_sklearn",
    "load": "export.model_file",
    "oob_curve": "explain.oob_curve",
    "oob_importance": "explain.importance",
    "out_of_range": "explain.out_of_range",
    "partial_dependence": "explain.dependence",
    "permutation_importance": "explain.importance",
    "plot_contributions": "drawing.contributions",
    "plot_dependence": "drawing.dependence",
    "plot_depth_curve": "drawing.curves",
    "plot_importance": "drawing.importance",
    "plot_oob_curve": "drawing.curves",
    "plot_pruning": "drawing.curves",
    "plot_tree": "drawing.tree_plot",
    "read_table": "table",
    "save": "export.model_file",
    "shap_values": "explain.contributions",
    "split_table": "explain.split_table",
    "stability": "explain.stability",
    "surrogate_importance": "explain.surrogates",
    "to_onnx": "export.onnx_graph",
    "to_sklearn": "export.to_sklearn",
    "to_sql": "export.sql",
    "why": "explain.why",
}

if TYPE_CHECKING:
    from clearwood.drawing.contributions import plot_contributions
    from clearwood.drawing.curves import plot_depth_curve, plot_oob_curve, plot_pruning
    from clearwood.drawing.dependence import plot_dependence
    from clearwood.drawing.dot import export_graphviz
    from clearwood.drawing.importance import plot_importance
    from clearwood.drawing.tree_plot import plot_tree
    from clearwood.estimators.forests import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from clearwood.estimators.quantiles import QuantileForestRegressor
    from clearwood.estimators.self_pruning import DecisionTreeClassifierCV, DecisionTreeRegressorCV
    from clearwood.estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
    from clearwood.explain.contributions import shap_values
    from clearwood.explain.dependence import partial_dependence
    from clearwood.explain.depth_curve import depth_curve
    from clearwood.explain.importance import oob_importance, permutation_importance
    from clearwood.explain.oob_curve import oob_curve
    from clearwood.explain.out_of_range import out_of_range
    from clearwood.explain.rules import extract_rules
    from clearwood.explain.split_table import split_table
    from clearwood.explain.stability import stability
    from clearwood.explain.surrogates import surrogate_importance
    from clearwood.explain.text import export_text
    from clearwood.explain.why import why
    from clearwood.export.from_sklearn import from_sklearn
    from clearwood.export.model_file import load, save
    from clearwood.export.onnx_graph import to_onnx
    from clearwood.export.sql import to_sql
    from clearwood.export.to_sklearn import to_sklearn
    from clearwood.report.building import build_report
    from clearwood.table import read_table
else:
    __all__ = sorted(HOMES)

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name == "dask":
            return import_module("clearwood.dask")
        if name not in HOMES:
            raise AttributeError(f"module 'clearwood' has no attribute {name!r}")
        found = globals()[name] = getattr(import_module(f"clearwood.{HOMES[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return __all__
