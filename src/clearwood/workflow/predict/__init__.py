"""From a model file and a table to predictions."""
