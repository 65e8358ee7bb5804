"""Faces and hands from frame to frame, and measures of how they move."""
