"""A rendered person with exact ground truth."""
