"""Recordings made by the real SDK from a software device."""

import time

import numpy as np

from support import CAMERA, SHAPE, disc, painted

BASELINE = 0.05  # metres from the depth camera to the colour camera


def record(rs, path, frames=10, units=0.00025, rate_metadata=True, bgr=False, distortion=None):
    """A skin disc that moves right. Frame n is 1 + n / 100 m away, and its first pixel is n in all channels."""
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
    time.sleep(0.3)
    for number in range(frames):
        color = painted(disc(100 + 2 * number, 120, 50))
        color[0, 0] = number
        depth = np.full(SHAPE, round((1 + number / 100) / units), np.uint16)
        for sensor, profile, picture in zip(sensors, profiles, (depth, color[..., :: -1 if bgr else 1]), strict=True):
            frame = rs.software_video_frame()
            frame.pixels, frame.stride = np.ascontiguousarray(picture), picture[0].nbytes
            frame.bpp, frame.profile = picture[0].nbytes // SHAPE[1], profile.as_video_stream_profile()
            frame.timestamp, frame.frame_number = 5000 + number * 1000 / 30, number + 1
            frame.domain = rs.timestamp_domain.hardware_clock
            sensor.on_video_frame(frame)
        time.sleep(0.01)
    time.sleep(0.1)
    for sensor in sensors:
        sensor.stop()
        sensor.close()
    del recorder
    return path


def intrinsics(rs, distortion=None):
    lens = rs.intrinsics()
    lens.height, lens.width = SHAPE
    lens.fx, lens.fy, lens.ppx, lens.ppy = CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy
    lens.model, lens.coeffs = distortion or (rs.distortion.none, [0] * 5)
    return lens
