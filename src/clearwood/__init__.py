"""Exact, fast, explainable decision trees and random forests."""
