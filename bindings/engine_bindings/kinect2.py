"""A Kinect v2 on Windows, through pykinect2024. Everything here is mirrored, as the SDK gives it."""

import ctypes
import sys
import time
from typing import Any, NamedTuple

import numpy as np

from engine_bindings.errors import DriverError, MissingDriverError, NoCameraError, import_driver

DEPTH_SHAPE, COLOR_SHAPE = (424, 512), (1080, 1920, 4)
REMEDY = "A Kinect v2 needs Windows, the Kinect for Windows SDK 2.0, and: pip install '.[kinect2]'."
USB_IDS = "VID_045E&PID_02C4", "VID_045E&PID_02D8"
PRESENT_ON_BUS = 0x101  # CM_GETIDLIST_FILTER_ENUMERATOR and CM_GETIDLIST_FILTER_PRESENT
GLANCE, COLD_START = 1.0, 8.0  # seconds to wait for a sensor that Windows does not list, and for one that it does
NAP = 0.002  # seconds; the package offers no way to wait
LENS_FIELDS = (
    *(f"{name}{axis}" for name in ("FocalLength", "PrincipalPoint") for axis in "XY"),
    *(f"RadialDistortion{order}Order" for order in ("Second", "Fourth", "Sixth")),
)


class Shot(NamedTuple):
    bgra: np.ndarray  # (1080, 1920, 4) uint8
    depth: np.ndarray  # (424, 512) uint16 millimetres
    places: np.ndarray  # (424, 512, 2) float32 colour column and row of each depth pixel; -inf where there is none
    lens: tuple[float, ...]  # the depth camera's fx, fy, cx, cy, k1, k2, k3


class Kinect2:
    def __init__(self) -> None:
        self._sdk = import_driver("pykinect2024.PyKinect2024", REMEDY)
        runtime = import_driver("pykinect2024.PyKinectRuntime", REMEDY).PyKinectRuntime
        try:
            self._runtime: Any = runtime(self._sdk.FrameSourceTypes_Color | self._sdk.FrameSourceTypes_Depth)
        except Exception as error:  # COM's errors have no common base
            raise MissingDriverError(f"The Kinect v2 runtime does not start ({error}). {REMEDY}") from error
        deadline = time.monotonic() + (COLD_START if _is_plugged_in() else GLANCE)
        while not (self._runtime.has_new_depth_frame() or self._runtime._sensor.IsAvailable):
            if time.monotonic() > deadline:
                self.close()
                raise NoCameraError("No Kinect v2 was found. Check its power supply, and that it is on a USB 3 port.")
            time.sleep(10 * NAP)

    def poll(self) -> Shot | None:
        runtime = self._runtime
        if not (runtime.has_new_color_frame() and runtime.has_new_depth_frame()):
            time.sleep(NAP)
            return None
        bgra, depth = runtime.get_last_color_frame(), runtime.get_last_depth_frame()
        if bgra is None or depth is None:
            return None
        lens = runtime._mapper.GetDepthCameraIntrinsics()  # the package has no public name for its mapper
        if not lens.FocalLengthX > 0:  # they are zero until the sensor has sent its calibration
            return None
        if (bgra.size, depth.size) != (np.prod(COLOR_SHAPE), np.prod(DEPTH_SHAPE)):
            raise DriverError("its pictures have an unknown size")
        depth, places = np.ascontiguousarray(depth, np.uint16), np.empty((*DEPTH_SHAPE, 2), np.float32)
        runtime._mapper.MapDepthFrameToColorSpace(
            depth.size,
            depth.ctypes.data_as(ctypes.POINTER(ctypes.c_ushort)),
            depth.size,
            places.ctypes.data_as(ctypes.POINTER(self._sdk._ColorSpacePoint)),
        )
        values = tuple(getattr(lens, name) for name in LENS_FIELDS)
        return Shot(bgra.reshape(COLOR_SHAPE), depth.reshape(DEPTH_SHAPE), places, values)

    def close(self) -> None:
        self._runtime.close()


def _is_plugged_in() -> bool:
    """The SDK cannot tell a missing sensor from one that is still starting, but Windows can."""
    names = ctypes.create_unicode_buffer(1 << 16)
    if sys.platform == "win32":
        ctypes.windll.cfgmgr32.CM_Get_Device_ID_ListW("USB", names, len(names), PRESENT_ON_BUS)
    return any(usb_id in "".join(names).upper() for usb_id in USB_IDS)
