"""A tree, or one prediction, in words."""

from clearwood.explain.rules.extraction import Rule, Rules

__all__ = ["Rule", "Rules"]
