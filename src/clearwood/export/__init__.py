"""The same trees in other forms."""
