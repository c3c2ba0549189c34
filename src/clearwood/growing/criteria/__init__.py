"""The measures of impurity that a split lowers."""
