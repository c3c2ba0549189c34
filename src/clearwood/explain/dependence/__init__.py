"""Partial dependence and individual conditional expectation."""
