"""Cost-complexity pruning, and its cross-validation."""
