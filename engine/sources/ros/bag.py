"""The topics and messages of a bag of either version."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from engine.errors import EngineError, InputError

PART_SUFFIXES = {".db3", ".mcap", ".zstd", ".yaml"}  # of the files in a bag's folder
TRANSFORMS = "tf2_msgs/msg/TFMessage"
RENAMED = {"tf/msg/tfMessage": TRANSFORMS}


@cache
def standard_types(is_ros1: bool) -> Any:
    if not is_ros1:
        return get_typestore(Stores.ROS2_HUMBLE)
    store = get_typestore(Stores.ROS1_NOETIC)  # which leaves tf out
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    return store


class Bag:
    """Only standard messages are read, so their standard definitions serve, whatever others the bag holds."""

    def __init__(self, path: Path, reader: Any) -> None:
        self.path, self._reader = path, reader
        self._connections = [connection for connection in reader.connections if connection.msgcount]
        self.types = {link.topic: RENAMED.get(link.msgtype, link.msgtype) for link in self._connections}
        self.start, self.seconds = reader.start_time / 1e9, reader.duration / 1e9

    @property
    def is_realsense(self) -> bool:
        """Recorded by the RealSense SDK, and not by a ROS driver."""
        topics = [link.topic.lower() for link in self._reader.connections]
        return "/file_version" in topics and any(topic.startswith(("/device_0/", "/camera/rs_")) for topic in topics)

    def topics(self, *types: str) -> list[str]:
        return sorted(topic for topic, kind in self.types.items() if kind in types)

    def count(self, topic: str) -> int:
        return sum(link.msgcount for link in self._connections if link.topic == topic)

    def messages(self, topics: Collection[str], until: float | None = None) -> Iterator[tuple[str, int, Any]]:
        """Each with its topic and the nanosecond at which it was recorded. `until` is in seconds from the start."""
        if not (links := [link for link in self._connections if link.topic in topics]):
            return  # to the reader, none means all
        is_ros1 = isinstance(self._reader, rosbag1.Reader)
        store = standard_types(is_ros1)
        unpack = store.deserialize_ros1 if is_ros1 else store.deserialize_cdr
        stop = None if until is None else int((self.start + until) * 1e9)
        with _explained(self.path), closing(self._reader.messages(links, stop=stop)) as stored:
            for link, recorded, content in stored:
                yield link.topic, recorded, unpack(content, self.types[link.topic])

    def first(self, topic: str) -> Any:
        return next((message for _, _, message in self.messages([topic])), None)


def _is_ros1(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in (".bag", ".active")


@contextmanager
def opened_bag(path: Path) -> Iterator[Bag]:
    with _explained(path):
        reader = rosbag1.Reader(path) if _is_ros1(path) else rosbag2.Reader(path)
        reader.open()
    with closing(reader):
        yield Bag(path, reader)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (EngineError, PermissionError):
        raise
    except Exception as error:  # the readers raise whatever a damaged file happens to cause
        tool = "rosbag" if _is_ros1(path) else "ros2 bag"
        remedy = f"Copy it again or, if the recording was cut off, run `{tool} reindex`."
        if path.is_file() and path.with_name("metadata.yaml").is_file():
            remedy = f"Give its folder, which says how it is compressed. If that fails too: {remedy}"
        cause = " ".join(str(error).split()).rstrip(".")[:200] or type(error).__name__
        raise InputError(f"{path} is not a whole ROS bag or RealSense recording ({cause}). {remedy}") from error
