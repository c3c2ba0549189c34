"""The reference is read from the source, but the estimators' parameters are added on import."""

from typing import Any

import griffe


class FilledDocstrings(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **others: Any) -> None:
        if obj.docstring is None:
            return
        text = obj.docstring.value
        if obj.is_class and "{parameters}" in text:
            text = griffe.dynamic_import(obj.path).__doc__
        # With a plain hyphen this type is parsed as Python, and shown as a subtraction.
        obj.docstring.value = text.replace("array-like", "array\N{NON-BREAKING HYPHEN}like")
