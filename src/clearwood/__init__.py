"""Exact, fast, explainable decision trees and random forests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is imported when first used, so that the command line starts quickly.
HOMES = {
    "DecisionTreeClassifier": "estimators.trees",
    "DecisionTreeRegressor": "estimators.trees",
    "ExtraTreesClassifier": "estimators.forests",
    "ExtraTreesRegressor": "estimators.forests",
    "RandomForestClassifier": "estimators.forests",
    "RandomForestRegressor": "estimators.forests",
    "export_text": "explain.text",
    "from_sklearn": "export.from_sklearn",
    "read_table": "table",
    "to_sklearn": "export.to_sklearn",
}

if TYPE_CHECKING:
    from clearwood.estimators.forests import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from clearwood.estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
    from clearwood.explain.text import export_text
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
