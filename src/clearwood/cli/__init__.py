"""The command line. Commands import the heavy libraries only when they run."""

from clearwood.cli.app import main

__all__ = ["main"]
