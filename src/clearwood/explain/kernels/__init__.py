"""The compiled walks behind the explanations of forests."""
