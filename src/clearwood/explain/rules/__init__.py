"""A tree, or one prediction, in words."""
