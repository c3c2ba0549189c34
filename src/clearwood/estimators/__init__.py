"""The scikit-learn estimators: they validate parameters and data, and hold a fitted `Model`."""
