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
    "depth_curve": "explain.diagnostics.depth_curve",
    "export_graphviz": "drawing.dot",
    "export_text": "explain.rules.export_text",
    "extract_rules": "explain.rules.extraction",
    "from_sklearn": "export.from_sklearn",
    "load": "export.model_file",
    "oob_curve": "explain.diagnostics.oob_curve",
    "oob_importance": "explain.importance.permutation",
    "out_of_range": "explain.diagnostics.out_of_range",
    "partial_dependence": "explain.dependence.partial_dependence",
    "permutation_importance": "explain.importance.permutation",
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
    "split_table": "explain.diagnostics.split_table",
    "stability": "explain.diagnostics.stability",
    "surrogate_importance": "explain.importance.surrogates",
    "to_onnx": "export.onnx.graph",
    "to_sklearn": "export.to_sklearn",
    "to_sql": "export.sql.query",
    "why": "explain.rules.why",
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
    from clearwood.explain.dependence.partial_dependence import partial_dependence
    from clearwood.explain.diagnostics.depth_curve import depth_curve
    from clearwood.explain.diagnostics.oob_curve import oob_curve
    from clearwood.explain.diagnostics.out_of_range import out_of_range
    from clearwood.explain.diagnostics.split_table import split_table
    from clearwood.explain.diagnostics.stability import stability
    from clearwood.explain.importance.permutation import oob_importance, permutation_importance
    from clearwood.explain.importance.surrogates import surrogate_importance
    from clearwood.explain.rules.export_text import export_text
    from clearwood.explain.rules.extraction import extract_rules
    from clearwood.explain.rules.why import why
    from clearwood.export.from_sklearn import from_sklearn
    from clearwood.export.model_file import load, save
    from clearwood.export.onnx.graph import to_onnx
    from clearwood.export.sql.query import to_sql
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
