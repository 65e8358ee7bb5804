"""A Kinect v1's factory data, put in the terms of the disparity model."""

import numpy as np

from engine.core.camera import Camera
from engine.core.kinect_calibration import KinectCalibration, as_calibration
from engine_bindings.freenect import FactoryData

SHIFT_OFFSET = 0.375  # pixels; a constant of the sensor's own conversion


def factory_calibration(data: FactoryData, origin: str) -> KinectCalibration:
    """The data holds no colour intrinsics, so those stay typical."""
    typical = as_calibration(None)
    focal = data.reference_distance / (2 * data.pixel_size)
    parallax = focal * data.color_distance  # pixels at 1 cm
    # The table holds for the reference plane. It floors to whole pixels, where we round.
    to_infinity = np.array([parallax / data.reference_distance + SHIFT_OFFSET - 0.5, 0])
    return KinectCalibration(
        depth=Camera(focal, focal, typical.depth.cx, typical.depth.cy),
        d_off=4 * (data.emitter_distance / data.pixel_size + data.const_shift + SHIFT_OFFSET),
        baseline=data.emitter_distance / 100,
        translation=np.array([-parallax / 100 / typical.color.fx, 0, 0]),
        origin=origin,
        warp=None if data.table is None else data.table + to_infinity,
    )
