"""The landmark networks for one body, face or hand, and their crops, as in MediaPipe's graphs."""

from typing import NamedTuple

import cv2
import numpy as np

from engine.core.arrays import logistic
from engine.people import weights
from engine.people.crops import Crop, Retouch, length
from engine.people.detectors import Detection
from engine.people.networks import BODY_JOINTS, Networks

BODY_SIZE, FACE_SIZE, HAND_SIZE, HAND_CROP_SIZE, FIGURES_SIZE = 256, 192, 224, 256, 256
PRESENT = 0.5  # presence score that confirms something already expected in a crop
NOBODY = -20.0  # silhouette log-odds outside the crop
HEAT_REACH = np.arange(-3, 4)  # cells of the heatmap around a joint that refine it

# A body's joints. Where there are two, the person's left comes first.
HEAD = list(range(11))
NOSE, EYES, EARS, MOUTH = 0, [2, 5], [7, 8], [9, 10]
SHOULDERS, ELBOWS, WRISTS, LITTLE_KNUCKLES, INDEX_KNUCKLES = [11, 12], [13, 14], [15, 16], [17, 18], [19, 20]
ARMS = [*SHOULDERS, *ELBOWS, *WRISTS]
ON_A_HAND = 0, 2, 4, 6  # index offsets from a wrist to itself, its two knuckles and its thumb
HIPS, KNEES, ANKLES, TOES = [23, 24], [25, 26], [27, 28], [31, 32]
LEGS = np.transpose([HIPS, KNEES, ANKLES, TOES])
MIDDLE, RIM = 33, 34  # of the circle that holds the body

EYE_CORNERS = [33, 263]  # the outer corners among a face's landmarks, image left first

# A hand's joints: the wrist, and then four on each finger from the thumb on.
WRIST, KNUCKLES = 0, [5, 9, 13, 17]
PALM, STEADY = [WRIST, *KNUCKLES], [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]


class BodyPose(NamedTuple):
    presence: float
    joints: np.ndarray  # (35, 2) pixels
    visibility: np.ndarray  # (35,) from 0 to 1
    silhouette: np.ndarray  # (256, 256) log-odds, in the crop
    crop: Crop  # of the silhouette
    relief: np.ndarray  # (35,) how far each joint is behind the hips, in pixels
    world: np.ndarray  # (35, 3) metres from the hips along the camera's axes, as if the body were of a usual size

    def silhouette_in(self, from_pixels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
        """The silhouette warped to a grid of `size` (width, height). `from_pixels` (2, 3) maps the image to it."""
        matrix = from_pixels @ np.vstack([self.crop.matrix(BODY_SIZE), (0, 0, 1)])
        return cv2.warpAffine(self.silhouette, matrix, size, borderValue=NOBODY)


class FacePose(NamedTuple):
    presence: float
    points: np.ndarray  # (468, 2) pixels
    relief: np.ndarray  # (468,) how far each is behind the head's middle, in pixels

    @property
    def middle(self) -> np.ndarray:
        return np.full(len(self.points), 1 / len(self.points)) @ self.points


class HandPose(NamedTuple):
    presence: float
    joints: np.ndarray  # (21, 2) pixels
    leftness: float  # the probability that it is a left hand, in a picture that is not mirrored
    shape: np.ndarray | None = None  # (21, 3) along the camera's axes, as if the hand were of a usual size in metres
    relief: np.ndarray | None = None  # (21,) how far each joint is behind the wrist, in pixels


def body_pose(
    networks: Networks, picture: np.ndarray, crop: Crop, retouch: Retouch = None, outlined: BodyPose | None = None
) -> BodyPose:
    """Given an earlier pose as `outlined`, its silhouette is reused, which saves time."""
    name = BODY_JOINTS if outlined else weights.BODY
    rows, presence, *silhouette, heat, world = networks.run(name, crop.cut(picture, BODY_SIZE, retouch=retouch))
    outline = (outlined.silhouette, outlined.crop) if outlined else (silhouette[0][..., 0], crop)
    rows = rows.reshape(-1, 5)[: RIM + 1]
    joints = crop.place(_refined(rows[:, :2], heat), BODY_SIZE)
    relief, world = rows[:, 2] * (crop.side / BODY_SIZE), crop.turned(world.reshape(-1, 3)[: RIM + 1])
    return BodyPose(float(presence[0]), joints, logistic(rows[:, 3]), *outline, relief, world)


def _refined(joints: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Move each joint to the centroid of its heatmap nearby, if that has a peak."""
    side = len(heat)
    cells = (joints * side / BODY_SIZE).astype(int)
    columns, rows = cells[:, 0, None, None] + HEAT_REACH, cells[:, 1, None, None] + HEAT_REACH[:, None]
    inside = (rows >= 0) & (rows < side) & (columns >= 0) & (columns < side)
    shares = logistic(heat[rows.clip(0, side - 1), columns.clip(0, side - 1), np.arange(len(joints))[:, None, None]])
    shares *= inside
    centres = np.stack([(shares * along).sum(axis=(1, 2)) for along in (columns, rows)], axis=1)
    is_hot = (shares.max(axis=(1, 2)) >= 0.5) & inside[:, 3, 3]
    return np.where(is_hot[:, None], centres / shares.sum(axis=(1, 2)).clip(1e-9)[:, None] * BODY_SIZE / side, joints)


def face_pose(networks: Networks, picture: np.ndarray, crop: Crop, retouch: Retouch = None) -> FacePose:
    rows, presence = networks.run(weights.FACE, crop.cut(picture, FACE_SIZE, retouch=retouch))
    rows = rows.reshape(-1, 3).astype(float)
    return FacePose(logistic(presence).item(), crop.place(rows[:, :2], FACE_SIZE), rows[:, 2] * (crop.side / FACE_SIZE))


def hand_pose(
    networks: Networks,
    picture: np.ndarray,
    crop: Crop,
    mirrored: bool = False,
    retouch: Retouch = None,
    name: str = weights.HAND,
) -> HandPose:
    """With `mirrored`, the network sees the flipped crop, and its output is flipped back."""
    pixels = crop.cut(picture, HAND_SIZE, retouch=retouch)
    rows, presence, side, shape = networks.run(name, cv2.flip(pixels, 1) if mirrored else pixels)
    rows, shape, leftness = rows.reshape(-1, 3), shape.reshape(-1, 3), 1 - float(side[0])
    if mirrored:
        rows[:, 0], shape[:, 0], leftness = HAND_SIZE - 1 - rows[:, 0], -shape[:, 0], 1 - leftness
    joints, relief = crop.place(rows[:, :2], HAND_SIZE), rows[:, 2] * (crop.side / HAND_SIZE)
    return HandPose(float(presence[0]), joints, leftness, crop.turned(shape), relief)


def figures_in(networks: Networks, picture: np.ndarray) -> np.ndarray:
    """(256, 256) probability of showing a person, or a part of one, stretched over the whole picture."""
    return networks.run(weights.FIGURES, cv2.resize(picture, (FIGURES_SIZE, FIGURES_SIZE)))[0][..., 0]


def body_crop(middle: np.ndarray, rim: np.ndarray) -> Crop:
    return Crop.upright(middle, 2.5 * length(rim - middle), rim - middle)


def crop_of_face(points: np.ndarray) -> Crop:
    """The crop around a face's landmarks, rotated so that the eyes are level."""
    (left, top), (right, bottom) = (ends(np.ascontiguousarray(points.T), axis=1) for ends in (np.min, np.max))
    across = points[EYE_CORNERS[1]] - points[EYE_CORNERS[0]]
    middle = np.array([left + right, top + bottom]) / 2
    return Crop.upright(middle, 1.5 * max(right - left, bottom - top), np.array([across[1], -across[0]]))


def crop_of_palm(palm: Detection) -> Crop:
    return Crop.upright(palm.centre, 2.6 * palm.size, palm.points[2] - palm.points[0], 0.5 * palm.size)


def crop_of_hand(joints: np.ndarray) -> Crop:
    """The crop around the palm and lower finger joints, with the fingers pointing up."""
    upward = (joints[5] + joints[13]) / 4 + joints[9] / 2 - joints[WRIST]
    up = upward / (length(upward) or 1)
    axes = np.array([[-up[1], up[0]], up])
    turned = joints[STEADY] @ axes.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    return Crop.upright((low + high) / 2 @ axes, 2 * (high - low).max(), upward, 0.1 * (high - low)[1])


def crop_at_wrist(wrist: np.ndarray, knuckles: np.ndarray) -> Crop:
    """A rough hand crop from a body's wrist and knuckles."""
    reach = 2 * length(knuckles - wrist)
    return Crop.upright(knuckles, 2.7 * reach, knuckles - wrist, 0.1 * reach)


def recropped(networks: Networks, picture: np.ndarray, rough: Crop, retouch: Retouch = None) -> Crop:
    """Refine a rough hand crop with the re-crop network, so that the hand is centred and upright."""
    (points,) = networks.run(weights.HAND_CROP, rough.cut(picture, HAND_CROP_SIZE, retouch=retouch))
    centre, base = rough.place(points.reshape(2, 2), HAND_CROP_SIZE)
    side = 2 * length(base - centre)
    return Crop.upright(centre, side, centre - base, 0.1 * side)
