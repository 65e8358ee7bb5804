"""What a result says of one face, hand or other piece of skin."""

from typing import Any, NamedTuple

import numpy as np

FACE, LEFT_HAND, RIGHT_HAND, HAND, OTHER = "face", "left_hand", "right_hand", "hand", "other"
HANDS = LEFT_HAND, RIGHT_HAND, HAND
SEEN, TOUCHING, HIDDEN, OUT_OF_VIEW = "seen", "touching", "hidden", "out_of_view"
LABELS, STATES = (FACE, *HANDS, OTHER), (SEEN, TOUCHING, HIDDEN, OUT_OF_VIEW)


class Head(NamedTuple):
    """Head pose in radians. All are 0 for a level head that faces along the camera's -z."""

    yaw: float  # toward the person's left
    pitch: float  # upward
    roll: float  # toward their left shoulder


class Expression(NamedTuple):
    """Facial measures in eye spans, the distance between the eyes' outer corners."""

    left_brow: float  # its height above the eye's corners
    right_brow: float
    left_eye: float  # the gap between its lids
    right_eye: float
    mouth_open: float  # the gap between the lips
    mouth_wide: float  # from corner to corner


class Track(NamedTuple):
    """A part in one frame, located at the middle of its palm's or face's visible surface. Unknowns are None."""

    id: int
    label: str
    state: str
    pixel: tuple[float, float] | None  # column and row
    position: tuple[float, float, float] | None  # metres; None without depth
    person: int | None = None  # the same for one person's face and hands; None where no body is known
    confidence: float = 0.0  # from 0 to 1, that the label's part is at this place
    # Set only on a face's track; they describe its person.
    shoulder_width_px: float | None = None
    shoulder_width: float | None = None  # metres
    arms_px: np.ndarray | None = None  # (6, 2) left and right shoulder, elbow and wrist; NaN rows are not known
    arms: np.ndarray | None = None  # (6, 3) metres
    # Set only on a hand's track.
    joints_px: np.ndarray | None = None  # (21, 2)
    joints: np.ndarray | None = None  # (21, 3) metres
    relief_px: np.ndarray | None = None  # (21,) how far each joint is behind the wrist, on the picture's scale
    normal: tuple[float, float, float] | None = None  # unit vector out of the palm
    joints_z_px: np.ndarray | None = None  # (21,) MediaPipe's z, which is flatter than the hand
    measured: np.ndarray | None = None  # (21,) bool: depth was read at that joint; else it is an estimate
    angles: np.ndarray | None = None  # (5, 4) radians from the thumb on: three flexions from the base, and the spread
    rotation: np.ndarray | None = None  # (3, 3) columns: toward the middle knuckle, across, and out of the palm
    # Set only on a face's track.
    landmarks_px: np.ndarray | None = None  # (468, 2)
    landmarks_z_px: np.ndarray | None = None  # (468,) how far the network puts each behind the head's middle
    landmarks: np.ndarray | None = None  # (468, 3) metres
    head: Head | None = None
    expression: Expression | None = None
    body_px: np.ndarray | None = None  # (33, 2); also those that are not visible
    body_z_px: np.ndarray | None = None  # (33,) how far the network puts each behind the hips
    body: np.ndarray | None = None  # (33, 3) metres; NaN rows are not measured
    body_world: np.ndarray | None = None  # (33, 3) the network's estimate, in metres from the middle of the hips
    visibility: np.ndarray | None = None  # (33,) from 0 to 1

    def __eq__(self, other: object) -> bool:
        """Arrays are compared whole, and NaN equals NaN."""
        if not isinstance(other, tuple):
            return NotImplemented
        return len(self) == len(other) and all(map(_is_same, self, other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(tuple(None if isinstance(value, np.ndarray) else value for value in self))

    def copy(self) -> "Track":
        return Track._make(value.copy() if isinstance(value, np.ndarray) else value for value in self)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON can hold them: arrays are lists, measures are dicts, and NaN is None."""
        return {name: _plain(value) for name, value in self._asdict().items()}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.where(np.isnan(value), np.array(None), value).tolist()
    return value._asdict() if isinstance(value, Head | Expression) else value


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return np.array_equal(one, other, equal_nan=True)
    return not (isinstance(one, np.ndarray) or isinstance(other, np.ndarray)) and bool(one == other)
