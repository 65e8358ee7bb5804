"""Cleaning up a skin mask."""

from engine.backends.protocol import DILATE, ERODE, MAJORITY, CleanUp, Masking
from engine.core.camera import Camera

SMALLEST_REGION = 0.0005  # of the frame; a Kinect's view of a hand at 3 m is over twice that
LARGEST_HOLE = 0.001  # of the frame, where there is no depth to give its real size
LARGEST_HOLE_AREA = 0.0015  # square metres: an open mouth
DEEPEST_HOLE = 0.025  # metres; what is farther is seen through a gap, as between thumb and finger


def clean_mask(pixels: Masking, area: int, camera: Camera | None) -> None:
    """Clean up the mask of each picture, which has `area` pixels."""
    # No closing: it would join fingers.
    pixels.rank_filter(MAJORITY, ERODE, DILATE)
    per_square_metre = camera.fx * camera.fy if camera else 0.0
    pixels.clean(
        CleanUp(
            smallest_region=round(SMALLEST_REGION * area),
            largest_hole=round(LARGEST_HOLE * area),
            largest_hole_at_1m=LARGEST_HOLE_AREA * per_square_metre,
            deepest_hole=DEEPEST_HOLE,
        )
    )
