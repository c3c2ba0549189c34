"""A model as versioned plain data, and the validation of that data on loading."""
