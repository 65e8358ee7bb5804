"""Fitting the mask to the room in front of the camera."""
