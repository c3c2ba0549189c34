"""Checks of a fitted model: validation curves, split stability and extrapolation."""
