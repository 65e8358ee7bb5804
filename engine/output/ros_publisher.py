"""Results as standard ROS 2 messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from time import time_ns
from typing import Any

import numpy as np

from engine.core.rotations import quaternion_of
from engine.output.drawn_tracks import lines_in_space
from engine.result import Result
from engine.sources.cameras.live import driving
from engine.tracks.skeleton import ANGLES
from engine.tracks.track import LEFT_HAND, RIGHT_HAND, Track
from engine_bindings.ros import import_ros, ros_node

NAMESPACE, QUEUED = "/gng_engine", 5
UNNAMED = "camera"  # the frame of a source that names none
KEPT = 30  # frames for which a hand that is lost keeps its topics
LINE_WIDTH = 0.003  # metres


class Publisher:
    def __init__(self, node: Any) -> None:
        self._node = node
        self._geometry, self._sensor, self._standard, self._visual = (
            import_ros(f"{package}_msgs.msg") for package in ("geometry", "sensor", "std", "visualization")
        )
        self._markers = node.create_publisher(self._visual.MarkerArray, f"{NAMESPACE}/markers", 1)
        self._hands = {name: self._topics_of(name) for name in (LEFT_HAND, RIGHT_HAND)}
        self._names: dict[tuple[int, str], tuple[str, int]] = {}  # (id, label): topic name, and the last frame seen
        self._frames = 0

    def publish(self, result: Result, frame_id: str) -> None:
        header = self._standard.Header(frame_id=frame_id or UNNAMED)
        header.stamp.sec, header.stamp.nanosec = divmod(
            time_ns() if result.stamp_ns is None else result.stamp_ns, 10**9
        )
        self._frames += 1
        self._names = {key: entry for key, entry in self._names.items() if self._frames - entry[1] <= KEPT}
        for track in result.tracks:
            if track.angles is not None:
                self._publish_hand(track, header)
        if self._markers.get_subscription_count():  # they take a while to build
            lines, colors = lines_in_space(result.tracks)
            mesh, is_flat = result.mesh, result.graph is None and result.frame.depth is None
            markers = [
                self._marker(
                    header, "skeletons", lines.reshape(-1, 3), colors.repeat(2, axis=0), np.arange(2 * len(lines))
                ),
                self._marker(header, "mesh", mesh.vertices, mesh.colors, mesh.faces[: 0 if is_flat else None].ravel()),
            ]
            self._markers.publish(self._visual.MarkerArray(markers=markers))

    def _publish_hand(self, track: Track, header: Any) -> None:
        assert track.angles is not None and track.rotation is not None
        wrist, joints, angles = self._hands[self._name_of(track)]
        angles.publish(self._sensor.JointState(header=header, name=ANGLES, position=track.angles.ravel().tolist()))
        if track.joints is not None:
            turn = self._geometry.Quaternion(**dict(zip("xyzw", quaternion_of(track.rotation), strict=True)))
            poses = [self._geometry.Pose(position=point, orientation=turn) for point in self._points(track.joints)]
            wrist.publish(self._geometry.PoseStamped(header=header, pose=poses[0]))
            joints.publish(self._geometry.PoseArray(header=header, poses=poses))

    def _name_of(self, track: Track) -> str:
        """A hand keeps its topic name while tracked, so that a robot never switches to a bystander's hand."""
        key, taken = (track.id, track.label), {name for name, _ in self._names.values()}
        free = (name for at in count(1) if (name := track.label + f"_{at}" * (at > 1)) not in taken)
        name = self._names[key][0] if key in self._names else next(free)
        self._names[key] = name, self._frames
        if name not in self._hands:
            self._hands[name] = self._topics_of(name)
        return name

    def _topics_of(self, name: str) -> list[Any]:
        kinds = {
            "wrist": self._geometry.PoseStamped,
            "joints": self._geometry.PoseArray,
            "angles": self._sensor.JointState,
        }
        return [self._node.create_publisher(kind, f"{NAMESPACE}/{name}/{own}", QUEUED) for own, kind in kinds.items()]

    def _points(self, points: np.ndarray) -> list[Any]:
        return [self._geometry.Point(x=x, y=y, z=z) for x, y, z in points.tolist()]

    def _marker(self, header: Any, name: str, points: np.ndarray, colors: np.ndarray, order: np.ndarray) -> Any:
        marker = self._visual.Marker(header=header, ns=name)
        marker.type, size = (marker.TRIANGLE_LIST, 1.0) if name == "mesh" else (marker.LINE_LIST, LINE_WIDTH)
        marker.action, marker.color.a = marker.ADD if len(order) else marker.DELETE, 1.0
        marker.scale.x = marker.scale.y = marker.scale.z = size
        shades = [self._standard.ColorRGBA(r=r, g=g, b=b, a=1.0) for r, g, b in (colors / 255).tolist()]
        marker.points, marker.colors = ([own[at] for at in order.tolist()] for own in (self._points(points), shades))
        return marker


@contextmanager
def ros_publisher() -> Iterator[Publisher]:
    with driving(), ros_node("gng_engine") as node:
        yield Publisher(node)
