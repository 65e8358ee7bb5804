"""Faces and hands from frame to frame, in pixels and metres."""
