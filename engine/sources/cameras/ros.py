"""A camera's topics in a live ROS 2 graph. They are chosen and decoded as a bag's are."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from functools import partial
from time import monotonic, time_ns
from typing import Any

from engine.core.lookahead import UNTIMED_STEP
from engine.errors import DeviceError, InputError
from engine.sources.cameras.live import PATIENCE, LiveCamera
from engine.sources.overrides import Overrides
from engine.sources.ros.bag import TRANSFORMS, Message, Topics, standard_types
from engine.sources.ros.geometry import INFO
from engine.sources.ros.pictures import COMPRESSED, IMAGE
from engine.sources.ros.streams import Streams
from engine.sources.ros.topics import TRANSPORT
from engine_bindings.ros import import_ros, ros_node

DISCOVERY = 1.0  # seconds without a new topic, after which all are taken to be known
NAP = 0.05  # seconds
QUEUED = 5  # messages of a topic
CHECK = "Check `ros2 topic hz`, and that ROS_DOMAIN_ID is the camera's."


class LiveTopics(Topics):
    """A live graph seen as a short bag, which holds the first messages of each topic."""

    name = "the ROS graph"
    alignment = "Have the driver align its depth, as RealSense's does with align_depth.enable:=true. Or give"

    def __init__(self, node: Any) -> None:
        self._node, self._executor = node, import_ros("rclpy.executors").SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._subscriptions: dict[str, Any] = {}
        self._firsts: defaultdict[str, list[Message]] = defaultdict(list)
        self._arrived: deque[tuple[str, int, bytes]] = deque()
        self.types: dict[str, str] = {}

    def survey(self) -> list[str]:
        """Listen until every topic has sent a message. Returns the image topics that stayed silent."""
        started = changed = monotonic()
        while monotonic() < started + PATIENCE:
            for topic, (kind, *_) in self._node.get_topic_names_and_types():
                is_wanted = kind in (IMAGE, COMPRESSED, INFO) or (kind == TRANSFORMS and topic.endswith("static"))
                if is_wanted and topic not in self.types and self._subscribe(topic, kind):
                    changed = monotonic()
            for message in self.spin():
                if len(own := self._firsts[message[0]]) < 2 or self.types[message[0]] == TRANSFORMS:
                    own.append(message)
            silent = [topic for topic in self.types if not self._firsts[topic]]
            if self.topics(IMAGE, COMPRESSED) and not silent and monotonic() > changed + DISCOVERY:
                break
        heard = {TRANSPORT.sub("", topic) for topic in self.types if self._firsts[topic]}
        return [topic for topic in self.topics(IMAGE, COMPRESSED) if TRANSPORT.sub("", topic) not in heard]

    def keep_only(self, topics: Collection[str]) -> None:
        for topic in self._subscriptions.keys() - topics:
            self._node.destroy_subscription(self._subscriptions.pop(topic))

    def spin(self) -> Iterator[Message]:
        """Yield the messages that arrive within one short wait."""
        self._executor.spin_once(NAP)
        while self._arrived:
            topic, received, content = self._arrived.popleft()
            yield topic, received, standard_types(False).deserialize_cdr(content, self.types[topic])

    def count(self, topic: str) -> int:
        return min(len(self._firsts[topic]), 1)

    def messages(self, topics: Collection[str], until: float | None = None) -> Iterator[Message]:
        return (message for topic in topics for message in self._firsts[topic])

    def _subscribe(self, topic: str, kind: str) -> bool:
        """Subscribe as reliably as the publishers allow, since one lost packet loses a whole large picture."""
        if not (offers := [each.qos_profile for each in self._node.get_publishers_info_by_topic(topic)]):
            return False
        qos, (package, _, name) = import_ros("rclpy.qos"), kind.split("/")
        profile = qos.QoSProfile(depth=QUEUED)
        if any(offer.reliability != qos.ReliabilityPolicy.RELIABLE for offer in offers):
            profile.reliability = qos.ReliabilityPolicy.BEST_EFFORT
        is_latched = all(offer.durability == qos.DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        if is_latched and kind in (INFO, TRANSFORMS):
            profile.durability = qos.DurabilityPolicy.TRANSIENT_LOCAL
        message_type, self.types[topic] = getattr(import_ros(f"{package}.msg"), name), kind
        receive = partial(self._receive, topic)
        self._subscriptions[topic] = self._node.create_subscription(message_type, topic, receive, profile, raw=True)
        return True

    def _receive(self, topic: str, content: bytes) -> None:
        self._arrived.append((topic, time_ns(), content))


class RosCamera(LiveCamera):
    def __init__(self, name: str, which: int | str, given: Overrides) -> None:
        super().__init__(name)
        if which != 0:
            raise InputError("ROS has no index or serial. Choose a camera with --color-topic and --depth-topic.")
        with self._held as held:
            self._graph = graph = LiveTopics(held.enter_context(ros_node("gng_engine_camera")))
            _check_heard(graph, graph.survey(), given)
            self._streams = streams = Streams(graph, given)
            graph.keep_only(streams.topics)
            self._held = held.pop_all()
        self.calibration, self.depth_scale, self.frame_id = streams.calibration, streams.depth_scale, streams.frame_id
        self._shots = streams.shots(self._messages(), UNTIMED_STEP)

    def _messages(self) -> Iterator[Message]:
        while not self._stop.is_set():
            yield from self._graph.spin()

    def _poll(self) -> bool:
        if shot := next(self._shots, None):
            self._arrived(shot[1], shot[0])
        return bool(shot)

    def _lost(self) -> int:
        return super()._lost() + self._streams.unpaired

    def _silence(self, cause: str) -> Exception:
        if self._start is None and self._streams.unpaired:
            return self._streams.unmatched()
        return DeviceError(f"{' or '.join(self._streams.topics)} has stopped sending pictures{cause}. {CHECK}")


def _check_heard(graph: LiveTopics, silent: list[str], given: Overrides) -> None:
    """Raise if a needed topic is silent: a silent depth topic must not pass for a camera without depth."""
    heard = [topic for topic in graph.topics(IMAGE, COMPRESSED) if graph.count(topic)]
    if not (heard or silent):
        raise DeviceError(f"Nothing in {graph.name} publishes pictures. Start the camera's driver. {CHECK}")
    named = {f"/{topic.strip('/')}" for topic in (given.color_topic, given.depth_topic) if topic}
    lacks_depth = not given.depth_topic and not any("depth" in topic for topic in heard)
    for topic in silent:
        if not heard or topic in named or (lacks_depth and "depth" in topic):
            raise DeviceError(f"{topic} has sent nothing for {PATIENCE:g} s. {CHECK}")
