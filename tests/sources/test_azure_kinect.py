import json
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from engine import Camera, EngineError, open_source
from support import cut_short
from two_cameras import ROTATION, TRANSLATION, assert_registered, color_seen, depth_seen, millimetres

WIDE = [0.55, -0.02, -0.003, 0.89, 0.086, -0.014, 0, 0, 0.002, -0.004]  # k1 to k6, a centre, p2 and p1
# By the SDK's tables, for the parameters below.
COLOR = Camera(640, 640.32, 639.5, 369.1)
DEPTH = {(576, 640): Camera(512, 512, 329.74, 331.5), (288, 320): Camera(256, 256, 164.62, 165.5)}
DEPTH[512, 512] = Camera(256, 256, 260.62, 255.5)


def camera(place, parameters, sensor, rotation, translation):
    return {
        "Intrinsics": {"ModelParameters": parameters, "ModelType": "CALIBRATION_LensDistortionModelBrownConrady"},
        "Location": f"CALIBRATION_CameraLocation{place}",
        "Rt": {"Rotation": rotation.ravel().tolist(), "Translation": translation.tolist()},
        "SensorWidth": sensor[0],
        "SensorHeight": sensor[1],
    }


CAMERAS = [
    camera("D0", [0.51, 0.5, 0.5, 0.5, *WIDE], (1024, 1024), np.eye(3), np.zeros(3)),
    camera("PV0", [0.5, 0.51, 0.5, 0.667] + [0] * 10, (4096, 3072), ROTATION, TRANSLATION),
]


def write_mkv(path, shape=(288, 320), colors=range(3), depths=range(3), delay=0, attached=True):
    distortion = [*WIDE[:2], WIDE[9], WIDE[8], *WIDE[2:6]]
    depth = millimetres(depth_seen(DEPTH[shape], shape, distortion=distortion))
    jpeg = cv2.imencode(".jpg", color_seen(COLOR, (720, 1280))[..., ::-1])[1].tobytes()
    with av.open(str(path), "w") as file:
        file.metadata["K4A_DEPTH_DELAY_NS"] = str(delay * 10**6)
        tracks = {
            "COLOR": file.add_stream("mjpeg", 30, width=1280, height=720, pix_fmt="yuvj420p"),
            "DEPTH": file.add_stream("ffv1", 30, width=shape[1], height=shape[0], pix_fmt="gray16le"),
        }
        for name, track in tracks.items():
            track.metadata["title"] = name
        if attached:
            content = json.dumps({"CalibrationInformation": {"Cameras": CAMERAS}}).encode()
            file.add_attachment("calibration.json", "application/octet-stream", content)
        # PyAV cannot write the camera's raw big-endian depth, so only the real capture tests that.
        (coded,) = [*tracks["DEPTH"].encode(av.VideoFrame.from_ndarray(depth, "gray16le")), *tracks["DEPTH"].encode()]
        streams = (colors, jpeg, 0), (depths, bytes(coded), delay)
        for number in range(max(*colors, *depths) + 1):
            for track, (numbers, content, lag) in zip(tracks.values(), streams, strict=True):
                if number in numbers:
                    packet = av.Packet(content)
                    packet.stream, packet.time_base, packet.is_keyframe = track, Fraction(1, 1000), True
                    packet.pts = packet.dts = round(number * 1000 / 30) + lag
                    file.mux(packet)
    return path


@pytest.mark.parametrize("shape", DEPTH)
def test_depth_is_registered_in_each_mode(tmp_path, shape):
    *_, frame = open_source(write_mkv(tmp_path / "a.mkv", shape))
    assert vars(frame.camera) == pytest.approx(vars(COLOR))
    assert_registered(frame)


def test_pictures_pair_across_gaps_and_the_stated_delay(tmp_path):
    with open_source(write_mkv(tmp_path / "a.mkv", colors=[1, 2, 3, 5], depths=[0, 1, 3, 4, 5], delay=25)) as source:
        assert [frame.time for frame in source] == pytest.approx([0, 2 / 30, 4 / 30], abs=0.001)
    assert source.dropped == 3


def test_a_file_that_is_cut_short_or_lacks_its_calibration_is_refused(tmp_path):
    with pytest.raises(EngineError, match=r"no calibration\.json.*both cameras"):
        open_source(write_mkv(tmp_path / "a.mkv", attached=False))
    cut_short(write_mkv(tmp_path / "a.mkv", colors=range(24), depths=range(24)))
    seen = []
    with pytest.raises(EngineError, match="stops after"):
        seen.extend(frame.time for frame in open_source(tmp_path / "a.mkv"))
    assert 9 < len(seen) < 13


def test_a_real_capture_has_depth_under_the_handle_of_its_mug(data):
    (frame,) = open_source(data / "rgbd/azure_kinect.mkv")
    handle, through_it = frame.depth[465:485, 570:577], frame.depth[465:485, 525:545]
    assert ((handle > 0.15) & (handle < 0.4)).mean() > 0.9
    assert not ((through_it > 0) & (through_it < 0.4)).any()
