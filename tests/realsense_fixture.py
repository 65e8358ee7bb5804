"""Recordings made by the real SDK from a software device."""

import sqlite3
import time
from contextlib import closing

import numpy as np

from support import CAMERA, SHAPE, disc, painted

BASELINE = 0.05  # metres from the depth camera to the colour camera
WRAP = 2**32 / 1000  # milliseconds
DEPTH, COLOR = 0, 1


def record(
    rs, path, frames=10, units=0.00025, rate_metadata=True, bgr=False, distortion=None, clocks=(5000, 5000), order=None
):
    """A skin disc that moves right. Frame n is 1 + n / 100 m away, and its first pixel is n in all channels.

    `clocks` are the first times of depth and colour. `order` lists the pictures to write, as (stream, n).
    """
    order = order or in_turn(frames)
    device = rs.software_device()
    sensors = device.add_sensor("Depth"), device.add_sensor("Color")
    kinds = (rs.stream.depth, rs.format.z16, 2), (rs.stream.color, rs.format.bgr8 if bgr else rs.format.rgb8, 3)
    profiles = []
    for uid, (sensor, (kind, pixels, size)) in enumerate(zip(sensors, kinds, strict=True)):
        stream = rs.video_stream()
        stream.type, stream.fmt, stream.bpp, stream.uid, stream.index, stream.fps = kind, pixels, size, uid, 0, 30
        stream.height, stream.width = SHAPE
        stream.intrinsics = intrinsics(rs, distortion if uid else None)
        profiles.append(sensor.add_video_stream(stream, True))
    sensors[0].add_read_only_option(rs.option.depth_units, units)
    pose = rs.extrinsics()
    pose.rotation, pose.translation = np.eye(3).ravel().tolist(), [BASELINE, 0, 0]
    profiles[0].register_extrinsics_to(profiles[1], pose)
    device.create_matcher(rs.matchers.default)
    recorder = rs.recorder(str(path), device)
    for sensor, profile in zip(sensors, profiles, strict=True):
        sensor.open(profile)
        sensor.start(lambda _: None)
        if rate_metadata:
            sensor.set_metadata(rs.frame_metadata_value.actual_fps, 30000)
    for stream, number in order:
        if stream == DEPTH:
            picture = np.full(SHAPE, round((1 + number / 100) / units), np.uint16)
        else:
            picture = painted(disc(100 + 2 * number, 120, 50))[..., :: -1 if bgr else 1]
            picture[0, 0] = number
        frame = rs.software_video_frame()
        frame.pixels, frame.stride = np.ascontiguousarray(picture), picture[0].nbytes
        frame.bpp, frame.profile = picture[0].nbytes // SHAPE[1], profiles[stream].as_video_stream_profile()
        frame.timestamp, frame.frame_number = (clocks[stream] + number * 1000 / 30) % WRAP, number + 1
        frame.domain = rs.timestamp_domain.hardware_clock
        sensors[stream].set_metadata(rs.frame_metadata_value.time_of_arrival, number * 100 // 3 + 10 * stream)
        sensors[stream].on_video_frame(frame)
        recorder.resume()  # waits for the writer; pictures are lost once it lags by 16
        time.sleep(0.005)  # the pace at which it plays as a camera
    for sensor in sensors:
        sensor.stop()
        sensor.close()
    del recorder
    with closing(sqlite3.connect(path)) as file:
        query = "SELECT count(*) FROM messages JOIN topics ON topic_id = topics.id WHERE name LIKE '%/image/metadata'"
        assert file.execute(query).fetchone() == (len(order),)
    return path


def in_turn(frames):
    return [(stream, number) for number in range(frames) for stream in (DEPTH, COLOR)]


def intrinsics(rs, distortion=None):
    lens = rs.intrinsics()
    lens.height, lens.width = SHAPE
    lens.fx, lens.fy, lens.ppx, lens.ppy = CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy
    lens.model, lens.coeffs = distortion or (rs.distortion.none, [0] * 5)
    return lens
