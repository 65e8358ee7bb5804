"""A bag's lenses, from camera_info, and the pose between its cameras, from tf."""

from dataclasses import replace
from typing import Any

import numpy as np

from engine.core.files import understood_as
from engine.errors import InputError
from engine.sources.calibration_files import intrinsics_in
from engine.sources.intrinsics import BOTH_CAMERAS, DepthCamera, Intrinsics
from engine.sources.overrides import NO_DEPTH, Overrides
from engine.sources.ros.bag import TRANSFORMS, Bag
from engine.sources.ros.topics import ALIGNED, Topic, frame_of

INFO = "sensor_msgs/msg/CameraInfo"
TF_WAIT = 5  # seconds within which a driver that repeats its transforms has sent them


def bag_geometry(bag: Bag, color: Topic, depth: Topic | None, given: Overrides) -> Intrinsics | None:
    name = str(bag.path)
    if depth is None:
        return given.color_lens(name) or _lens_of(bag, color)
    is_aligned = depth.is_aligned_to(color) or ALIGNED.search(depth.name)
    lens = given.lens(name) or _lens_of(bag, color) or (_lens_of(bag, depth) if is_aligned else None)
    if lens is None:
        raise InputError(
            f"{name} has no calibrated camera_info for {color.name}, and geometry needs the camera's intrinsics. "
            "Give --intrinsics FX,FY,CX,CY or --calibration FILE."
        )
    if not (lens.depth_camera or is_aligned):
        lens = replace(lens, depth_camera=_depth_camera(bag, color, depth))
    return given.applied_to(lens)


def _depth_camera(bag: Bag, color: Topic, depth: Topic) -> DepthCamera | None:
    lens, color_lens = _lens_of(bag, depth), _lens_of(bag, color)
    if lens and color_lens and np.allclose(lens.camera.matrix, color_lens.camera.matrix):
        if (pose := _pose_between(bag, depth.frame, color.frame)) is None or np.allclose(pose, np.eye(4)):
            return None  # a driver that aligns depth gives it the colour camera's intrinsics
    elif lens is None and not (depth.frame or color.frame):
        return None  # a converted folder, which says nothing of a second camera
    else:
        pose = _pose_between(bag, depth.frame, color.frame)
    if lens is None or pose is None:
        lack = "its camera_info" if lens is None else f"a transform from {depth.frame!r} to {color.frame!r}"
        raise InputError(
            f"{depth.name} in {bag.path} is not aligned to {color.name}, and the bag lacks {lack}. Give "
            f"{BOTH_CAMERAS}, or --depth-topic {NO_DEPTH} to read colour alone."
        )
    with understood_as(f"The transform from {depth.frame} to {color.frame} in {bag.path}", "a camera's pose"):
        return DepthCamera(lens, pose[:3, :3], pose[:3, 3])


def _lens_of(bag: Bag, topic: Topic) -> Intrinsics | None:
    """By ROS's convention camera_info lies beside its pictures. Where it does not, it has their frame."""
    names = bag.topics(INFO)
    usual = [f"{place}/camera_info" for place in (topic.base, topic.base.rpartition("/")[0])]
    beside = [name for name in usual if name in names]
    infos = {name: bag.first(name) for name in beside[:1] or names}
    fitting = [name for name, info in infos.items() if info and (beside or frame_of(info) == topic.frame)]
    if not fitting:
        return None
    info = {field.lower(): value for field, value in vars(infos[fitting[0]]).items()}
    fields = {name: info[name] for name in ("width", "height", "binning_x", "binning_y")} | {"roi": vars(info["roi"])}
    if "rect" in topic.base.rpartition("/")[2] and info["p"].any():
        fields["k"] = info["p"].tolist()
    elif info["k"].any():
        fields |= {"k": info["k"].tolist(), "d": info["d"].tolist(), "distortion_model": info["distortion_model"]}
    else:
        return None
    with understood_as(f"{fitting[0]} in {bag.path}", "a calibration"):
        return intrinsics_in(fields, fitting[0])


def _pose_between(bag: Bag, source: str, target: str) -> np.ndarray | None:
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
    """The frame's pose in itself and in each one above it."""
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
