"""From a file to a fitted model, and from a model and a file to predictions."""
