"""What an experiment shows, as plain data that can be written as JSON."""

from typing import Any

Data = dict[str, Any]
