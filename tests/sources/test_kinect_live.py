"""The live Kinect: through libfreenect's simulator in a subprocess, the real library, and a stand-in."""

import ctypes
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
from plyfile import PlyData

from engine import DeviceError, Frame, KinectCalibration, open_source
from engine.sources.cameras import live
from engine.sources.factory import factory_calibration
from engine_bindings import freenect
from engine_bindings.errors import MissingDriverError
from support import assert_refused, need, run_engine, write_dump

BLACK = np.zeros((480, 640, 3), np.uint8)


@pytest.fixture
def simulator():
    found = next(Path("/usr/lib").glob("*/fakenect/libfreenect.so.0.5"), None)
    need(found, "needs libfreenect's simulator: apt install libfreenect0.5")
    return lambda dump: {"LD_LIBRARY_PATH": str(found.parent), "FAKENECT_PATH": str(dump), "FAKENECT_LOOP": "0"}


@pytest.fixture
def library(monkeypatch):
    """A stand-in for libfreenect that sends one pair of pictures and then falls silent."""
    library, pictures = MagicMock(), (np.full((480, 640), 700, np.uint16), BLACK)
    for name in ("init", "open_device", "set_depth_mode", "set_video_mode", "start_depth", "start_video"):
        getattr(library, f"freenect_{name}").return_value = 0
    library.freenect_num_devices.return_value = 1
    del library.freenect_copy_registration

    def poll(*_):
        if library.freenect_process_events_timeout.call_count == 1:
            for stream, picture in zip(("depth", "video"), pictures, strict=True):
                getattr(library, f"freenect_set_{stream}_callback").call_args.args[1](None, picture.ctypes.data, 5)
        time.sleep(0.01)
        return library.status

    library.status, library.freenect_process_events_timeout.side_effect = 0, poll
    monkeypatch.setattr(freenect, "load_library", lambda: library)
    monkeypatch.setattr(live, "PATIENCE", 0.5)
    return library


def test_the_main_job_runs_from_the_simulator(simulator, tmp_path):
    out = tmp_path / "out"
    done = run_engine(
        "run", "--device", "kinect", "--out", out, "--no-adapt", env=simulator(write_dump(tmp_path / "dump", 8, 0.1))
    )
    assert done.returncode == 0, done.stderr
    run = json.loads((out / "run.json").read_text())
    assert run["frames"] + run["frames_dropped"] == 8
    assert run["frames"] == len(list(out.glob("meshes/*.ply"))) > 0
    vertices = PlyData.read(max(out.glob("meshes/*.ply")))["vertex"]
    np.testing.assert_allclose(vertices["z"], 348 / (1090 - 707), atol=1e-3)
    assert vertices["x"].mean() == pytest.approx((200 - 319.5) / 525 * 348 / 383, abs=0.005)
    assert vertices["red"].min() > vertices["blue"].max()


def test_a_slow_consumer_gets_the_newest_frames_and_the_rest_are_counted(simulator, tmp_path):
    program = """
import time, engine
with engine.open_source(device="kinect") as source:
    seen = [round(1090 - 348 / frame.depth[240, 320]) for frame in source if not time.sleep(0.15)]
print(source.dropped, *seen, file=open("seen", "w"))
"""
    env = os.environ | simulator(write_dump(tmp_path / "dump", 20))
    subprocess.run([sys.executable, "-c", program], env=env, cwd=tmp_path, check=True, timeout=120)
    dropped, *seen = map(int, (tmp_path / "seen").read_text().split())
    assert seen == sorted(set(seen))
    assert seen[-1] == 719
    assert 0 < dropped == 20 - len(seen)


def test_a_camera_that_hangs_ends_the_run_and_keeps_its_frames(simulator, tmp_path):
    dump = write_dump(tmp_path / "dump", 2, interval=1000)
    done = run_engine("run", "--device", "kinect", "--out", tmp_path / "out", env=simulator(dump))
    assert_refused(done, "stopped sending frames")
    run = json.loads((tmp_path / "out/run.json").read_text())
    assert (run["ended"], run["frames"]) == ("failed", 1)
    assert (tmp_path / "out/meshes/000000.ply").exists()


def test_a_dump_that_would_kill_the_simulator_is_refused(simulator, tmp_path):
    index = write_dump(tmp_path / "dump") / "INDEX.txt"
    index.write_text(index.read_text(), newline="\r\n")
    assert_refused(run_engine("run", "--device", "kinect", env=simulator(index.parent)), "line endings")


def test_only_the_camera_is_claimed_and_all_is_released(library):
    with open_source(device="kinect") as source:
        assert next(iter(source)).depth[240, 320] == pytest.approx(348 / 390, abs=1e-4)
    assert library.freenect_select_subdevices.call_args.args[1] == 2
    closing = [call[0].removeprefix("freenect_") for call in library.method_calls[-4:]]
    assert closing == ["stop_video", "stop_depth", "close_device", "shutdown"]


def test_an_unplugged_camera_is_an_error_after_its_last_frame(library):
    library.status = -4
    with open_source(device="kinect") as source:
        frames = iter(source)
        assert next(frames).time == 0
        with pytest.raises(DeviceError, match="stopped"):
            next(frames)


@pytest.mark.parametrize(
    ("call", "status", "cause"),
    [("num_devices", 0, "No Kinect"), ("open_device", -1, "udev"), ("start_video", -1, "start")],
)
def test_a_camera_that_does_not_open_says_why(library, call, status, cause):
    getattr(library, f"freenect_{call}").return_value = status
    with pytest.raises(DeviceError, match=cause):
        open_source(device="kinect")
    library.freenect_shutdown.assert_called_once()


@pytest.fixture
def loader(monkeypatch, tmp_path):
    """Loads as Windows does: only by full path, and only with libusb beside the library or in an added folder."""
    added = []

    @contextmanager
    def add_dll_directory(folder):
        added.append(Path(folder))
        yield
        added.pop()

    def load(name):
        if not Path(name).is_absolute():
            raise OSError("no such module")
        if name.endswith(".dll") and not any((at / "libusb-1.0.dll").exists() for at in (Path(name).parent, *added)):
            raise OSError("a dependency is missing")
        return MagicMock(path=name)

    def load_on(system, *files):
        for file in files:
            (tmp_path / file).parent.mkdir(exist_ok=True)
            (tmp_path / file).touch()
        with monkeypatch.context() as patch:
            patch.setenv("PATH", os.pathsep.join(str(tmp_path / folder) for folder in ("absent", "a", "b")))
            patch.setattr(freenect, "HOMEBREW", [str(tmp_path / "brew")])
            patch.setattr(os, "add_dll_directory", add_dll_directory, raising=False)
            patch.setattr(ctypes, "CDLL", load)
            patch.setattr(sys, "platform", system)
            return freenect.load_library()

    return load_on


@pytest.mark.parametrize(
    ("system", "files"),
    [
        ("win32", ["a/freenect.dll", "a/libusb-1.0.dll"]),
        ("win32", ["a/freenect.dll", "b/libusb-1.0.dll"]),
        ("darwin", ["brew/libfreenect.0.dylib"]),
    ],
)
def test_the_library_is_found_where_the_loader_does_not_look(loader, tmp_path, system, files):
    assert loader(system, *files).path == str(tmp_path / files[0])


@pytest.mark.parametrize(
    ("system", "files", "words"),
    [
        ("linux", [], "no such module.*apt install"),
        ("darwin", [], "no such module.*brew install"),
        ("win32", [], "no such module.*freenect.dll.*PATH"),
        ("win32", ["a/freenect.dll"], "a dependency is missing.*libusb-1.0.dll"),
    ],
)
def test_a_missing_library_says_how_to_get_it(loader, system, files, words):
    with pytest.raises(MissingDriverError, match=f"{words}.*ENGINE_FREENECT"):
        loader(system, *files)


def test_the_override_names_the_library(simulator, tmp_path):
    env = simulator(write_dump(tmp_path / "dump"))
    env["ENGINE_FREENECT"] = f"{env.pop('LD_LIBRARY_PATH')}/libfreenect.so.0.5"
    done = run_engine("record", "--device", "kinect", "--out", tmp_path / "take", env=env)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("wrong", ["absent.so", __file__, np._core._multiarray_umath.__file__], ids=range(3))
def test_a_wrong_override_is_an_error_even_with_the_library_installed(monkeypatch, wrong):
    monkeypatch.setenv("ENGINE_FREENECT", wrong)
    with pytest.raises(DeviceError, match=r"ENGINE_FREENECT names .* does not load as libfreenect"):
        open_source(device="kinect")


def test_a_given_calibration_wins_over_the_factory_s(library, monkeypatch):
    monkeypatch.setattr(freenect.Kinect, "factory_data", lambda _: freenect.FactoryData(7.5, 2.3, 120, 0.1042, 200))
    for given, metres in ((None, 0.887), (KinectCalibration(d_off=1048), 1)):
        library.freenect_process_events_timeout.reset_mock()
        with open_source(device="kinect", calibration=given) as source:
            assert next(iter(source)).depth[240, 320] == pytest.approx(metres, abs=0.001)


@pytest.mark.usefixtures("simulator")
@pytest.mark.parametrize("raw", [500, 700, 950])
def test_factory_calibration_agrees_with_the_real_library_s_tables(raw):
    """freenect_copy_registration only reads a device's memory, so plain memory can stand in for one."""
    camera = object.__new__(freenect.Kinect)
    memory = np.arange(1 << 16, dtype=np.int32)
    camera._library, camera._device = freenect.load_library(), memory.ctypes.data
    stored = freenect._Registration.from_buffer(
        memory, 4 * camera._call("copy_registration", camera._device).warp_coefficients[0]
    )
    ctypes.memset(ctypes.byref(stored), 0, ctypes.sizeof(stored))
    stored.warp_coefficients[5], stored.warp_coefficients[10] = 6161, 10062  # the warp's start in x and y
    stored.emitter_distance, stored.color_distance, stored.reference_distance = 7.5, 2.3, 120
    stored.pixel_size, stored.const_shift = 0.1042, 200

    tables = camera._call("copy_registration", camera._device)
    millimetres = ctypes.cast(tables.raw_to_mm, ctypes.POINTER(ctypes.c_uint16))[raw]
    shift = ctypes.cast(tables.depth_to_rgb_shift, ctypes.POINTER(ctypes.c_int32))[millimetres]
    at = 2 * (200 * 640 + 300)
    picture = np.full((480, 640), 2047)
    picture[200, 300] = raw
    depth = Frame.from_disparity(BLACK, picture, factory_calibration(camera.factory_data(), "factory")).depth
    assert np.argwhere(depth).tolist() == [[tables.table[at + 1], (tables.table[at] + shift) // 256]]
    assert depth.max() == pytest.approx(millimetres / 1000, abs=0.0011)


def test_an_index_or_serial_picks_the_camera(library):
    library.freenect_num_devices.return_value, library.freenect_open_device_by_camera_serial.return_value = 2, 0
    open_source(device="kinect:1").close()
    assert library.freenect_open_device.call_args.args[2] == 1
    open_source(device="kinect:A00362A07684107A").close()
    assert library.freenect_open_device_by_camera_serial.call_args.args[2] == b"A00362A07684107A"
    with pytest.raises(DeviceError, match="No Kinect v1 2"):
        open_source(device="kinect:2")


def test_a_recording_of_the_simulator_replays_its_frames(simulator, tmp_path):
    dump, take = write_dump(tmp_path / "dump", 5, 0.1), tmp_path / "take"
    assert run_engine("record", "--device", "kinect", "--out", take, env=simulator(dump)).returncode == 0
    *_, replayed = open_source(take)
    *_, original = open_source(dump)
    np.testing.assert_array_equal(replayed.depth, original.depth)
    np.testing.assert_array_equal(replayed.color, original.color)
