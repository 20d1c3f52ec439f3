"""A test file for each function of a Python project."""
