"""Split search: the splitters, and the threshold and category searches that they use."""
