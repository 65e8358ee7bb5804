"""A bag's lenses, from camera_info, and the pose between its cameras, from tf."""

from dataclasses import replace
from typing import Any

import numpy as np

from engine.core.files import understood_as
from engine.errors import InputError
from engine.sources.calibration_files import USABLE, intrinsics_in
from engine.sources.intrinsics import BOTH_CAMERAS, DepthCamera, Intrinsics
from engine.sources.overrides import NO_DEPTH, Overrides
from engine.sources.ros.bag import TRANSFORMS, Topics
from engine.sources.ros.topics import ALIGNED, Topic, frame_of

INFO = "sensor_msgs/msg/CameraInfo"
TF_WAIT = 5  # seconds within which a driver that repeats its transforms has sent them


def bag_geometry(bag: Topics, color: Topic, depth: Topic | None, given: Overrides) -> Intrinsics | None:
    name = bag.name
    if depth is None:
        return given.color_lens(name) or _lens_of(bag, color)
    is_aligned = depth.is_aligned_to(color) or (ALIGNED.search(depth.name) and not depth.is_named_unaligned)
    lens = given.lens(name) or _lens_of(bag, color)
    if lens is None and is_aligned and (found := _info_of(bag, depth)):
        lens = _lens_in(bag, *found, color.is_rectified)
    if lens is None:
        raise InputError(
            f"{name} has no calibrated camera_info for {color.name}, and geometry needs the camera's intrinsics. "
            "Give --intrinsics FX,FY,CX,CY or --calibration FILE."
        )
    if not lens.depth_camera:
        beside = None if is_aligned else _depth_camera(bag, color, depth)
        lens = replace(lens, depth_camera=beside or _other_grid(bag, color, depth, lens, given))
    return given.applied_to(lens)


def _other_grid(bag: Topics, color: Topic, depth: Topic, lens: Intrinsics, given: Overrides) -> DepthCamera | None:
    """Aligned depth may be rectified where colour is raw, or the reverse. Those are two grids of one camera."""
    is_raw = "raw" in depth.base.rpartition("/")[2] and not depth.is_rectified
    if not (is_raw if color.is_rectified else depth.is_rectified) or (given.calibration and not lens.is_distorted):
        return None
    found = _info_of(bag, depth, by_frame=False) or _info_of(bag, color)
    own = found and _lens_in(bag, *found, depth.is_rectified)
    if not (found and own):  # with only the user's lens, P is taken to be K
        straight = replace(lens, distortion=(), fisheye=False)
        return DepthCamera(straight, np.eye(3), np.zeros(3)) if lens.is_distorted and depth.is_rectified else None
    turn = found[1]["r"].reshape(3, 3) if found[1]["r"].any() else np.eye(3)  # from raw to rectified
    if not (own.is_distorted or lens.is_distorted) and own.camera == lens.camera and np.allclose(turn, np.eye(3)):
        return None
    with understood_as(f"{found[0]} in {bag.name}", USABLE):
        return DepthCamera(own, turn.T if depth.is_rectified else turn, np.zeros(3))


def _depth_camera(bag: Topics, color: Topic, depth: Topic) -> DepthCamera | None:
    lens, color_lens = _lens_of(bag, depth), _lens_of(bag, color)
    pose = _pose_between(bag, depth.frame, color.frame)
    # A driver that aligns depth gives it the colour camera's intrinsics, and a converted folder has no second camera.
    is_shared = lens and color_lens and np.allclose(lens.camera.matrix, color_lens.camera.matrix)
    is_in_place = pose is None or np.allclose(pose, np.eye(4))
    if depth.is_named_unaligned:  # the driver's info for aligned depth does not apply to this topic
        lens, pose = None if is_shared else lens, None if is_in_place else pose
    elif (is_shared and is_in_place) or (lens is None and not (depth.frame or color.frame)):
        return None
    if lens is None or pose is None:
        lack = "its camera_info" if lens is None else f"a transform from {depth.frame!r} to {color.frame!r}"
        raise InputError(
            f"{depth.name} in {bag.name} is not aligned to {color.name}, and it lacks {lack}. {bag.alignment} "
            f"{BOTH_CAMERAS}, or --depth-topic {NO_DEPTH} to read colour alone."
        )
    with understood_as(f"The transform from {depth.frame} to {color.frame} in {bag.name}", "a camera's pose"):
        return DepthCamera(lens, pose[:3, :3], pose[:3, 3])


def _lens_of(bag: Topics, topic: Topic) -> Intrinsics | None:
    found = _info_of(bag, topic)
    return found and _lens_in(bag, *found, topic.is_rectified)


def _info_of(bag: Topics, topic: Topic, by_frame: bool = True) -> tuple[str, dict[str, Any]] | None:
    """A topic's camera_info: the one beside it, by ROS's convention, or else one with the same frame_id."""
    names = bag.topics(INFO)
    usual = [f"{place}/camera_info" for place in (topic.base, topic.base.rpartition("/")[0])]
    beside = [name for name in usual if name in names]
    for name in beside[:1] or names * by_frame:
        if (info := bag.first(name)) and (beside or frame_of(info) == topic.frame):
            return name, {field.lower(): value for field, value in vars(info).items()}
    return None


def _lens_in(bag: Topics, origin: str, info: dict[str, Any], is_rectified: bool) -> Intrinsics | None:
    fields = {name: info[name] for name in ("width", "height", "binning_x", "binning_y")} | {"roi": vars(info["roi"])}
    if is_rectified and info["p"].any():
        fields["k"] = info["p"].tolist()
    elif info["k"].any():
        fields |= {"k": info["k"].tolist(), "d": info["d"].tolist(), "distortion_model": info["distortion_model"]}
    else:
        return None
    with understood_as(f"{origin} in {bag.name}", USABLE):
        return intrinsics_in(fields, origin)


def _pose_between(bag: Topics, source: str, target: str) -> np.ndarray | None:
    """The (4, 4) matrix that takes points from one frame to the other."""
    parents: dict[str, tuple[str, np.ndarray]] = {}
    for is_static in (True, False):
        topics = [topic for topic in bag.topics(TRANSFORMS) if topic.endswith("static") == is_static]
        for _, _, message in bag.messages(topics, None if is_static else TF_WAIT):
            for link in message.transforms:
                parents.setdefault(link.child_frame_id.lstrip("/"), (frame_of(link), _matrix(link.transform)))
            from_source, from_target = _ancestors(parents, source), _ancestors(parents, target)
            if source and (shared := next((frame for frame in from_source if frame in from_target), None)):
                return np.linalg.inv(from_target[shared]) @ from_source[shared]
    return None


def _ancestors(parents: dict[str, tuple[str, np.ndarray]], frame: str) -> dict[str, np.ndarray]:
    """The pose of a tf frame in itself and in each of its ancestors."""
    poses = {frame: np.eye(4)}
    while frame in parents and parents[frame][0] not in poses:
        parent, step = parents[frame]
        poses[parent], frame = step @ poses[frame], parent
    return poses


def _matrix(transform: Any) -> np.ndarray:
    turn, shift, pose = transform.rotation, transform.translation, np.eye(4)
    cross = np.cross(np.eye(3), [turn.x, turn.y, turn.z])
    square = turn.x**2 + turn.y**2 + turn.z**2 + turn.w**2 or 1
    pose[:3, :3] += 2 / square * (turn.w * cross + cross @ cross)
    pose[:3, 3] = shift.x, shift.y, shift.z
    return pose
