"""The topics and messages of a bag of either version."""

import re
from abc import ABC, abstractmethod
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
ORBBEC_TOPIC = re.compile(r"/cam/sensor_\d+/frameType_\d+")
UNSUPPORTED = re.compile(
    r"not supported|Unsupported|Profile is not ros2|Use an indexed file"
)  # rosbags' errors for a file that is intact but unsupported
AS_PICTURES = "save its colour and depth as pictures in a folder"


@cache
def standard_types(is_ros1: bool) -> Any:
    if not is_ros1:
        return get_typestore(Stores.ROS2_HUMBLE)
    store = get_typestore(Stores.ROS1_NOETIC)  # which leaves tf out
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    return store


type Message = tuple[str, int, Any]  # topic, nanosecond of receipt, and the message


class Topics(ABC):
    """What a bag and a live graph have in common."""

    name: str
    types: dict[str, str]  # by topic
    alignment = "Give"  # how the advice on depth that is not aligned begins

    @abstractmethod
    def count(self, topic: str) -> int: ...

    @abstractmethod
    def messages(self, topics: Collection[str], until: float | None = None) -> Iterator[Message]:
        """`until` is in seconds from the start."""

    def topics(self, *types: str) -> list[str]:
        return sorted(topic for topic, kind in self.types.items() if kind in types)

    def first(self, topic: str) -> Any:
        return next((message for _, _, message in self.messages([topic])), None)


class Bag(Topics):
    """Only standard messages are read, so their standard definitions serve, whatever others the bag holds."""

    def __init__(self, path: Path, reader: Any) -> None:
        self.path, self.name, self._reader = path, str(path), reader
        self._connections = [connection for connection in reader.connections if connection.msgcount]
        self.types = {link.topic: RENAMED.get(link.msgtype, link.msgtype) for link in self._connections}
        self.start, self.seconds = reader.start_time / 1e9, reader.duration / 1e9

    @property
    def is_realsense(self) -> bool:
        """Recorded by the RealSense SDK, and not by a ROS driver."""
        topics = [link.topic.lower() for link in self._reader.connections]
        return "/file_version" in topics and any(topic.startswith(("/device_0/", "/camera/rs_")) for topic in topics)

    def check_not_orbbec(self) -> None:
        if any(map(ORBBEC_TOPIC.fullmatch, self.types)):
            raise InputError(
                f"{self.path} is a recording of Orbbec's SDK, whose messages are its own and not ROS's. Play it with "
                f"that SDK and {AS_PICTURES}, or record through Orbbec's ROS driver."
            )

    def count(self, topic: str) -> int:
        return sum(link.msgcount for link in self._connections if link.topic == topic)

    def messages(self, topics: Collection[str], until: float | None = None) -> Iterator[Message]:
        if not (links := [link for link in self._connections if link.topic in topics]):
            return  # the reader would take an empty list for all topics
        is_ros1 = isinstance(self._reader, rosbag1.Reader)
        store = standard_types(is_ros1)
        unpack = store.deserialize_ros1 if is_ros1 else store.deserialize_cdr
        stop = None if until is None else int((self.start + until) * 1e9)
        with _explained(self.path), closing(self._reader.messages(links, stop=stop)) as stored:
            for link, recorded, content in stored:
                try:
                    message = unpack(content, self.types[link.topic])
                except Exception as error:
                    raise InputError(
                        f"{link.topic} in {self.path} has a message that is no standard {self.types[link.topic]}. "
                        f"If the program that wrote it has a definition of its own, have it {AS_PICTURES}. "
                        "If not, copy the bag again."
                    ) from error
                yield link.topic, recorded, message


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
        if UNSUPPORTED.search(cause):
            raise InputError(
                f"{path} is a kind of bag that the engine does not read ({cause}). Convert it to a plain ROS 1 or "
                f"ROS 2 bag, or {AS_PICTURES}."
            ) from error
        raise InputError(f"{path} is not a whole ROS bag or RealSense recording ({cause}). {remedy}") from error
