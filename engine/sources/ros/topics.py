"""Which of a bag's topics hold its colour and its depth."""

import re
from typing import Any, NamedTuple

from engine.errors import InputError
from engine.sources.overrides import NO_DEPTH
from engine.sources.ros.bag import Topics
from engine.sources.ros.pictures import COLOR, COMPRESSED, DEPTH, GREYED_BAYER, IMAGE, encoding_of

TRANSPORT = re.compile(r"/compressed(Depth)?$")
NOT_DEPTH = re.compile(r"(^|[/_])(ir|infra(red)?|confidence|amplitude|intensity|disparity|thermal)\d?($|[/_])")
ALIGNED = re.compile(r"aligned|registered|depth_to_(rgb|color)")
UNALIGNED = re.compile(r"(un|non|not)_?(aligned|registered)")


class Topic(NamedTuple):
    name: str
    encoding: str
    frame: str  # of the camera, in tf

    @property
    def base(self) -> str:
        return TRANSPORT.sub("", self.name)

    @property
    def is_rectified(self) -> bool:
        return "rect" in self.base.rpartition("/")[2]

    @property
    def is_named_unaligned(self) -> bool:
        return bool(UNALIGNED.search(self.name))

    def is_aligned_to(self, color: "Topic") -> bool:
        return bool(self.frame and self.frame == color.frame) and not self.is_named_unaligned


def frame_of(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")


def choose_topics(bag: Topics, color_name: str | None, depth_name: str | None) -> tuple[Topic, Topic | None]:
    firsts = {name: bag.first(name) for name in bag.topics(IMAGE, COMPRESSED)}
    topics = [Topic(name, encoding_of(first), frame_of(first)) for name, first in firsts.items() if first]
    colors, depths = ([topic for topic in topics if topic.encoding in known] for known in (COLOR, DEPTH))
    if not colors:
        held = [f"{topic.name} ({topic.encoding})" for topic in topics] or sorted(bag.types)[:12] or ["nothing"]
        is_greyed = any(topic.encoding == GREYED_BAYER for topic in topics)
        remedy = "the raw Bayer topic" if is_greyed else "the colour camera's Image or CompressedImage topic"
        raise InputError(
            f"{bag.name} has no topic of colour pictures that can be read; it holds {', '.join(held)}. Record {remedy}."
        )
    color = _named(bag, colors, color_name, "--color-topic") if color_name else _only(bag, colors, "--color-topic")
    if depth_name:
        return color, None if depth_name.lower() == NO_DEPTH else _named(bag, depths, depth_name, "--depth-topic")
    depths = [topic for topic in depths if _looks_like_depth(topic)]
    if not depths and (unread := [t for t in topics if "depth" in t.name and t.encoding not in COLOR | DEPTH]):
        raise InputError(
            f"{unread[0].name} in {bag.name} is {unread[0].encoding}, which holds no distances. Record depth raw or as "
            f"compressedDepth, or add --depth-topic {NO_DEPTH} to read colour alone."
        )
    aligned = [topic for topic in depths if topic.is_aligned_to(color)]
    return color, _only(bag, aligned or depths, "--depth-topic") if depths else None


def _looks_like_depth(topic: Topic) -> bool:
    """Infrared and confidence pictures have the same encodings."""
    name = topic.name.lower()
    return not NOT_DEPTH.search(name) and (topic.encoding != "mono16" or "depth" in name)


def _only(bag: Topics, topics: list[Topic], option: str) -> Topic:
    """The only stream's topic. Among its transports, the raw one wins unless another has clearly more pictures."""
    if len({topic.base for topic in topics}) > 1:
        stream, names = "depth" if "depth" in option else "colour", ", ".join(topic.name for topic in topics)
        raise InputError(f"{bag.name} has several {stream} topics: {names}. Choose one with {option}.")
    return max(topics, key=lambda topic: bag.count(topic.name) * (1.1 if topic.name == topic.base else 1))


def _named(bag: Topics, topics: list[Topic], name: str, option: str) -> Topic:
    wanted = name.strip("/")
    named = [topic for topic in topics if topic.name.strip("/") == wanted]
    if not (named := named or [topic for topic in topics if topic.base.strip("/") == wanted]):
        raise InputError(
            f"{bag.name} has no topic {name} with pictures for {option}. "
            f"Give one of: {', '.join(topic.name for topic in topics) or NO_DEPTH}."
        )
    return named[0]
