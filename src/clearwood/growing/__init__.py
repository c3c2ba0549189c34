"""Tree induction. `builder` grows forests on threads, and `grower` one subtree with a splitter and
a criterion.
"""
