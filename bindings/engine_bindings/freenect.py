"""A Kinect v1's raw disparity and colour, through libfreenect's callback API."""

import ctypes
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import (
    POINTER,
    byref,
    c_double,
    c_float,
    c_int,
    c_int8,
    c_int16,
    c_int32,
    c_long,
    c_uint16,
    c_uint32,
    c_void_p,
)
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine_bindings.errors import DriverError, MissingDriverError, NoCameraError

OVERRIDE = "ENGINE_FREENECT"
SONAMES = {
    "linux": ["libfreenect.so.0.5", "libfreenect.so.0.6", "libfreenect.so.0"],
    "darwin": ["libfreenect.0.dylib", "libfreenect.0.5.dylib"],
    "win32": ["freenect.dll"],
}
REMEDIES = {
    "linux": "Install it (on Debian and Ubuntu: apt install libfreenect0.5)",
    "darwin": "Install it with brew install libfreenect",
    "win32": "Build it from its source and put freenect.dll and libusb-1.0.dll in a folder on PATH",
}
HOMEBREW = ["/opt/homebrew/lib", "/usr/local/lib"]
SHAPE = (480, 640)
CAMERA_SUBDEVICE = 2
RESOLUTION_MEDIUM, DEPTH_11BIT, VIDEO_RGB = 1, 0, 0
TICKS_PER_SECOND = 60_000_000
USB_INTERRUPTED = -10  # a signal arrived; the camera is fine
TABLE_X_SCALE = 256

Listener = Callable[[np.ndarray, int], None]  # a copy of the picture, and its 32-bit timestamp in ticks
_Callback = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint32)


class _Mode(ctypes.Structure):
    _fields_ = (
        ("reserved", c_uint32),
        *((name, c_int32) for name in ("resolution", "format", "bytes")),
        *((name, c_int16) for name in ("width", "height")),
        *((name, c_int8) for name in ("data_bits", "padding_bits", "frame_rate", "valid")),
    )


class _Timeval(ctypes.Structure):
    _fields_ = (("seconds", c_long), ("microseconds", c_long))


class _Registration(ctypes.Structure):
    _fields_ = (
        ("warp_coefficients", c_int32 * 29),
        *((name, c_uint16) for name in ("start_lines", "end_lines", "cropping_lines")),
        *((name, c_float) for name in ("emitter_distance", "color_distance", "reference_distance", "pixel_size")),
        ("const_shift", c_double),
        ("raw_to_mm", c_void_p),
        ("depth_to_rgb_shift", c_void_p),
        ("table", POINTER(c_int32)),
    )


@dataclass(frozen=True, eq=False)
class FactoryData:
    """What a Kinect stores about itself, in its own units."""

    emitter_distance: float  # cm from the depth camera to the projector
    color_distance: float  # cm from the depth camera to the colour camera
    reference_distance: float  # cm to the reference plane
    pixel_size: float  # cm that a pixel of the 1280-wide sensor covers on that plane
    const_shift: float
    table: np.ndarray | None = None  # (480, 640, 2) colour column and row of that plane's pixels


_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "init": (c_int, POINTER(c_void_p), c_void_p),
    "select_subdevices": (None, c_void_p, c_int),
    "open_device": (c_int, c_void_p, POINTER(c_void_p), c_int),
    "open_device_by_camera_serial": (c_int, c_void_p, POINTER(c_void_p), ctypes.c_char_p),
    "process_events_timeout": (c_int, c_void_p, POINTER(_Timeval)),
    "copy_registration": (_Registration, c_void_p),
    "destroy_registration": (c_int, POINTER(_Registration)),
    **dict.fromkeys(("find_depth_mode", "find_video_mode"), (_Mode, c_int, c_int)),
    **dict.fromkeys(("set_depth_mode", "set_video_mode"), (c_int, c_void_p, _Mode)),
    **dict.fromkeys(("set_depth_callback", "set_video_callback"), (None, c_void_p, _Callback)),
}
_ON_A_HANDLE = (c_int, c_void_p)


def load_library() -> ctypes.CDLL:
    if named := os.environ.get(OVERRIDE):
        try:
            return _load(str(Path(named).absolute()))
        except OSError as error:  # not a MissingDriverError, after which another camera would be tried
            raise DriverError(
                f"{OVERRIDE} names {named}, which does not load as libfreenect ({error}). "
                "Set it to the library's file, or unset it."
            ) from error
    system = sys.platform if sys.platform in SONAMES else "linux"
    files, failures = _beyond_the_loader(SONAMES[system]), {}
    for name in (*SONAMES[system], *map(str, files)):
        try:
            return _load(name)
        except OSError as error:
            failures[name] = error
    cause = failures[str(files[0]) if files else SONAMES[system][0]]
    raise MissingDriverError(
        f"libfreenect cannot be loaded ({cause}). {REMEDIES[system]}, or set {OVERRIDE} to the library's file."
    )


def _beyond_the_loader(names: list[str]) -> list[Path]:
    """ctypes searches neither PATH on Windows nor Homebrew's folder on Apple Silicon."""
    folders = {"win32": os.get_exec_path(), "darwin": HOMEBREW}.get(sys.platform, [])
    files = (Path(folder.strip('"'), name).absolute() for folder in folders if folder for name in names)
    return [file for file in files if os.access(file, os.R_OK)]


def _load(name: str) -> ctypes.CDLL:
    with ExitStack() as searched:
        if sys.platform == "win32":  # the library's own folder is searched first
            for usb in _beyond_the_loader(["libusb-1.0.dll"])[:1]:
                searched.enter_context(os.add_dll_directory(str(usb.parent)))
        library = ctypes.CDLL(name)
    if not hasattr(library, "freenect_init"):
        raise OSError("it has no freenect_init")
    return library


class Kinect:
    """An open, streaming camera. Listeners are called from within `poll`."""

    def __init__(self, on_depth: Listener, on_color: Listener, which: int | str = 0) -> None:
        """`which` is an index or a serial."""
        self._library = load_library()
        self._context, self._device = c_void_p(), c_void_p()
        # libfreenect keeps only their addresses.
        self._callbacks = _copying(on_depth, c_uint16, SHAPE), _copying(on_color, ctypes.c_uint8, (*SHAPE, 3))
        with ExitStack() as cleanup:
            self._open(which, cleanup)
            self._cleanup = cleanup.pop_all()

    def _open(self, which: int | str, cleanup: ExitStack) -> None:
        self._require("init", byref(self._context), None)
        cleanup.callback(self._call, "shutdown", self._context)
        self._call("select_subdevices", self._context, CAMERA_SUBDEVICE)
        if self._call("num_devices", self._context) <= (which if isinstance(which, int) else 0):
            which_one = f" {which}" if which else ""
            raise NoCameraError(f"No Kinect v1{which_one} was found. Check its USB cable and its power supply.")
        if isinstance(which, str):
            by_serial = "open_device_by_camera_serial"
            known = hasattr(self._library, f"freenect_{by_serial}")
            if not known or self._call(by_serial, self._context, byref(self._device), which.encode()) < 0:
                raise NoCameraError(f"No Kinect v1 with the serial {which} opens. Check it, or pick by index.")
        elif self._call("open_device", self._context, byref(self._device), which) < 0:
            raise DriverError(
                "The Kinect cannot be opened. Close other programs that use it, and check that you "
                "may use it (on Linux: libfreenect's udev rules, and the plugdev group)."
            )
        cleanup.callback(self._call, "close_device", self._device)
        for stream, pixels, callback in zip(("depth", "video"), (DEPTH_11BIT, VIDEO_RGB), self._callbacks, strict=True):
            mode = self._call(f"find_{stream}_mode", RESOLUTION_MEDIUM, pixels)
            self._require(f"set_{stream}_mode", self._device, mode)
            self._call(f"set_{stream}_callback", self._device, callback)
        for stream in ("depth", "video"):
            self._require(f"start_{stream}", self._device)
            cleanup.callback(self._call, f"stop_{stream}", self._device)

    def factory_data(self) -> FactoryData | None:
        """None where the library gives none, as older simulators do not."""
        if not hasattr(self._library, "freenect_copy_registration"):
            return None
        copy = self._call("copy_registration", self._device)
        try:
            distances = copy.emitter_distance, copy.color_distance, copy.reference_distance, copy.pixel_size
            if not copy.table or not min(distances) > 0:
                return None
            table = np.ctypeslib.as_array(copy.table, (*SHAPE, 2)) / (TABLE_X_SCALE, 1) - (0, copy.start_lines)
            return FactoryData(*distances, copy.const_shift, table)
        finally:
            if hasattr(self._library, "freenect_destroy_registration"):
                self._call("destroy_registration", byref(copy))

    def poll(self, seconds: float = 0.1) -> bool:
        """Handle what has arrived. False once the camera is gone."""
        status = self._call("process_events_timeout", self._context, byref(_Timeval(0, int(seconds * 1e6))))
        return bool(status >= 0 or status == USB_INTERRUPTED)

    def close(self) -> None:
        self._cleanup.close()

    def _call(self, name: str, *arguments: Any) -> Any:
        function = getattr(self._library, f"freenect_{name}")
        function.restype, *function.argtypes = _SIGNATURES.get(name, _ON_A_HANDLE)
        return function(*arguments)

    def _require(self, name: str, *arguments: Any) -> None:
        if (status := self._call(name, *arguments)) < 0:
            raise DriverError(f"The Kinect did not start: freenect_{name} gave {status}. Plug it in again.")


def _copying(listener: Listener, element: Any, shape: tuple[int, ...]) -> Any:
    def callback(_device: int, data: int, ticks: int) -> None:
        listener(np.ctypeslib.as_array(ctypes.cast(data, POINTER(element)), shape).copy(), ticks)

    return _Callback(callback)
