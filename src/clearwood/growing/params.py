"""The hyperparameters of one tree."""

from dataclasses import dataclass

from clearwood.growing.split.context import SplitParams
from clearwood.model.model import Impurity


@dataclass(frozen=True)
class TreeParams:
    impurity: Impurity
    split_params: SplitParams
    """With `min_gain_per_weight` in the units of the reported impurity."""
    random_cuts: bool = False
    max_leaves: int | None = None
    penalty: float = 0.0
    """`ccp_alpha`."""
