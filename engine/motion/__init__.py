"""Measures of how hands move, and the reports that hold them."""
