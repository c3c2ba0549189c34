"""Metrics, cross-validation folds and confidence intervals, on plain arrays."""
