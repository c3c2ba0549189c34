"""Findings are plain data: all that they hold can be written as JSON."""

import math
from typing import Any

Data = dict[str, Any]


def plain(value: Any) -> Any:
    """Turn NumPy's types into Python's, and a number that is not finite into None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [plain(one) for one in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
