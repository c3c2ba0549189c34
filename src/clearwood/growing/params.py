"""The hyperparameters of one tree."""

from dataclasses import dataclass

from clearwood.growing.split.context import SplitParams
from clearwood.model.model import Impurity


@dataclass(frozen=True)
class TreeParams:
    impurity: Impurity
    split_params: SplitParams
    """With `min_impurity_decrease` in the units of the reported impurity."""
    random_thresholds: bool = False
    max_leaves: int | None = None
    ccp_alpha: float = 0.0
