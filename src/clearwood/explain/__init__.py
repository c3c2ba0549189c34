"""What a model does and why, in numbers and words."""
