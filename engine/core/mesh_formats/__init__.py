"""Encoders for the mesh files that other programs read."""
