"""Runs the .cu files on the host, under the real launch code, and is stricter than a GPU."""
