"""ROS bags, with messages as the usual drivers and image_transport fill them."""

import struct

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from scipy.spatial.transform import Rotation

from engine.sources.ros.bag import standard_types

EPOCH = 1_700_000_000  # seconds


class BagWriter:
    """A name that ends in .bag gives ROS 1. Any other is a ROS 2 folder, of MCAP if it says so."""

    def __init__(self, path):
        self.is_ros1, self.links, self.recorded = path.suffix == ".bag", {}, EPOCH * 10**9
        storage = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3
        self.writer = rosbag1.Writer(path) if self.is_ros1 else rosbag2.Writer(path, version=8, storage_plugin=storage)
        self.store = standard_types(self.is_ros1)

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    def new(self, kind, *values, **fields):
        return self.store.types[kind.replace("/", "/msg/")](*values, **fields)

    def header(self, time, frame):
        stamp = self.new(
            "builtin_interfaces/Time", *(0, 0) if time is None else divmod(round((EPOCH + time) * 1e9), 10**9)
        )
        return self.new("std_msgs/Header", *[0] * self.is_ros1, stamp, frame)

    def add(self, topic, message):
        """In the order of the calls, a sixtieth of a second apart."""
        kind = message.__msgtype__
        if topic not in self.links:
            self.links[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        self.recorded += 10**9 // 60
        pack = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr
        self.writer.write(self.links[topic], self.recorded, pack(message, kind))

    def image(self, topic, pixels, encoding, time=0, frame="color", padding=0):
        rows = np.pad(np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
        layout = encoding, int(pixels.dtype.byteorder == ">"), rows.shape[1], rows.ravel()
        self.add(topic, self.new("sensor_msgs/Image", self.header(time, frame), *pixels.shape[:2], *layout))

    def compressed(self, topic, content, kind, time=0, frame="color"):
        content = np.frombuffer(content, np.uint8)
        self.add(topic, self.new("sensor_msgs/CompressedImage", self.header(time, frame), kind, content))

    def info(self, topic, camera, shape, frame="color", distortion=(0,) * 5, rectified=None):
        projection = np.column_stack([(rectified or camera).matrix, np.zeros(3)])
        arrays = (np.ravel(array).astype(float) for array in (distortion, camera.matrix, np.eye(3), projection))
        whole = self.new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        self.add(
            topic, self.new("sensor_msgs/CameraInfo", self.header(0, frame), *shape, "plumb_bob", *arrays, 0, 0, whole)
        )

    def transform(self, topic, parent, child, rotation, translation):
        turn = self.new("geometry_msgs/Quaternion", *Rotation.from_matrix(rotation).as_quat())
        pose = self.new("geometry_msgs/Transform", self.new("geometry_msgs/Vector3", *translation), turn)
        link = self.new("geometry_msgs/TransformStamped", self.header(0, parent), child, pose)
        self.add(topic, self.new("tf2_msgs/TFMessage", [link]))


def encoded(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def compressed_depth(depth, pack=lambda values: encoded(".png", values)):
    """Float metres are stored as inverse depth, with the plugin's default settings."""
    scale, offset = 100 * 101, 1 - 100 * 101 / 10
    if depth.dtype.kind == "f":
        depth = np.nan_to_num(scale / depth + offset).astype(np.uint16)
    return struct.pack("<i2f", 0, scale, offset) + pack(depth)


def rvl(depth):
    values, numbers, previous = depth.ravel().tolist(), [], 0
    edges = [0, *np.flatnonzero(np.diff(depth.ravel() > 0, prepend=False)).tolist(), len(values), len(values)]
    for start, middle, end in zip(edges[::2], edges[1::2], edges[2::2], strict=False):
        numbers += [middle - start, end - middle]
        for value in values[middle:end]:
            numbers.append((value - previous) << 1 ^ (value - previous) >> 31)
            previous = value
    digits = ""
    for number in numbers:
        while number > 7:
            digits, number = digits + f"{number & 7 | 8:x}", number >> 3
        digits += str(number)
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return np.array([*depth.shape[::-1], *words], "<u4").tobytes()
