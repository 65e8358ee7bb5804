"""Telling skin from background by colour."""
