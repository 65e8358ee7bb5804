"""Against a stand-in with the interface and habits of pykinect2024 0.1.2024."""

import ctypes
import sys
import time
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from engine import DeviceError, open_source
from engine.sources.cameras import live
from engine_bindings import freenect, kinect2
from support import assert_sound, by_color, disc, painted

FOCAL, CX, CY = 365.0, 280.0, 205.0  # of the mirrored picture
TARGET = disc(400, 200, 40, (424, 512))  # on the mirrored picture's right, so on the camera's left
PARALLAX = 55_000  # colour pixels at 1 mm


class ColorSpacePoint(ctypes.Structure):
    _fields_ = (("x", ctypes.c_float), ("y", ctypes.c_float))


class Runtime:
    frames, available, closed = 3, True, False
    depth = np.where(TARGET, 1000, 2000).astype(np.uint16)

    def __init__(self, sources):
        assert sources == 1 | 8
        self._sensor, self._mapper, self._calls = SimpleNamespace(IsAvailable=self.available), self, 0
        self._left = self.frames * self.available

    def has_new_depth_frame(self):
        return self._left > 0

    has_new_color_frame = has_new_depth_frame

    def get_last_color_frame(self):
        rgb = painted(disc(3 * 400 + 100 + PARALLAX / 1000, 3 * 200 - 90, 121, (1080, 1920)))
        return np.dstack([rgb[..., ::-1], np.full((1080, 1920), 255, np.uint8)]).ravel()

    def get_last_depth_frame(self):
        self._left -= 1
        return self.depth.flatten()

    def GetDepthCameraIntrinsics(self):
        self._calls += 1
        values = np.array([FOCAL, FOCAL, CX, CY, 0, 0, 0]) * (self._calls > 1)
        return SimpleNamespace(**dict(zip(kinect2.LENS_FIELDS, values.tolist(), strict=True)))

    def MapDepthFrameToColorSpace(self, count, depth, room, places):
        assert count == room == 217_088
        assert (depth._type_, places._type_) == (ctypes.c_ushort, ColorSpacePoint)
        depth = np.ctypeslib.as_array(depth, (424, 512))
        places = np.ctypeslib.as_array(ctypes.cast(places, ctypes.POINTER(ctypes.c_float)), (424, 512, 2))
        rows, columns = np.indices(depth.shape)
        places[:] = np.dstack([3 * columns + 100 + PARALLAX / depth.clip(1), 3 * rows - 90])
        places[depth == 0] = -np.inf
        places[100, :4, 0] = -np.inf, -1, 1920, np.nan

    def close(self):
        type(self).closed = True


@pytest.fixture
def runtime(monkeypatch):
    runtime = type("PyKinectRuntime", (Runtime,), {})
    sdk = SimpleNamespace(FrameSourceTypes_Color=1, FrameSourceTypes_Depth=8, _ColorSpacePoint=ColorSpacePoint)
    monkeypatch.setitem(sys.modules, "pykinect2024.PyKinect2024", sdk)
    monkeypatch.setitem(sys.modules, "pykinect2024.PyKinectRuntime", SimpleNamespace(PyKinectRuntime=runtime))
    monkeypatch.setitem(freenect.SONAMES, sys.platform, ["libfreenect-absent.so"])
    return runtime


def first_frame(device="kinect2"):
    with open_source(device=device) as camera:
        return next(iter(camera))


@pytest.mark.parametrize("device", ["kinect2", "kinect"])
def test_a_mirrored_target_is_meshed_on_its_true_side(runtime, device):
    mesh = by_color(depth_range=(0.1, 1.5)).process(first_frame(device)).mesh
    assert_sound(mesh)
    middle = (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
    assert middle == pytest.approx([-(400 - CX) / FOCAL, (200 - CY) / FOCAL, 1], abs=0.004)
    assert runtime.closed


@pytest.mark.usefixtures("runtime")
def test_unmappable_pixels_are_left_out_and_hidden_ones_get_no_skin():
    frame = first_frame()
    depth, color = frame.depth[:, ::-1], frame.color[:, ::-1]
    assert depth[100, :5].tolist() == [0, 0, 0, 0, 2]
    assert not depth[:30].any()
    assert (color[TARGET, 0] > color[TARGET, 2]).all()
    assert (color[~TARGET, 0] > color[~TARGET, 2]).sum() < 40  # of 730 that the target hides


def test_an_all_zero_depth_frame_gives_an_empty_mesh(runtime):
    runtime.depth = np.zeros_like(runtime.depth)
    assert not len(by_color().process(first_frame()).mesh.vertices)


@pytest.mark.usefixtures("runtime")
def test_a_camera_that_stops_ends_the_run(monkeypatch):
    first_frame()
    monkeypatch.setattr(live, "PATIENCE", 0.5)
    frames = []
    with open_source(device="kinect2") as camera, pytest.raises(DeviceError, match="stopped sending"):
        frames.extend(camera)
    assert len(frames) + camera.dropped == 2  # the first came before the calibration


def test_a_missing_camera_is_reported_for_both_kinds(runtime):
    runtime.available = False
    with pytest.raises(DeviceError, match=r"No Kinect v2 was found.*libfreenect"):
        open_source(device="kinect")
    assert runtime.closed


def test_times_rise_while_the_coarse_clock_stands_still(runtime, monkeypatch):
    runtime.frames = 10**6
    monkeypatch.setattr(time, "monotonic", lambda: 7.0)
    with open_source(device="kinect2") as camera:
        first, second = islice(camera, 2)
    assert first.time < second.time


@pytest.mark.usefixtures("runtime")
def test_a_wrong_libfreenect_override_does_not_lead_to_the_other_kinect(monkeypatch):
    monkeypatch.setenv("ENGINE_FREENECT", "absent.so")
    with pytest.raises(DeviceError, match="ENGINE_FREENECT names absent"):
        open_source(device="kinect")
