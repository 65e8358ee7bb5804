"""Telling what moves from what stays, before a fixed camera."""
