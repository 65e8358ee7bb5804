"""People have a known size and outline, so they show when depth, its unit or the intrinsics are wrong."""

import logging
from collections import Counter
from collections.abc import Callable

import cv2
import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.people.depth_offset import depth_offset
from engine.people.outlines import surface_depth
from engine.people.parts import People

log = logging.getLogger(__name__)

EVERY = 15  # frames between looks
OUTLINE_LOOKS = 8  # after which the cameras' alignment is known
# Metres: the usual size, and the sizes beyond which it is neither a child's nor a large adult's.
FACE, HAND = (0.145, 0.07, 0.28), (0.087, 0.035, 0.2)
SURE = 0.75  # confidence
NEARLY_ALL, SOME_SKIN = 0.98, 0.003  # shares of the depth readings, and of the picture
UNIT = "correct the depth's unit with --depth-scale"


class DataCheck:
    """Each kind of fault is logged once, when it has shown in most of the looks that could show it."""

    def __init__(self, depth_range: tuple[float, float]) -> None:
        self._range, self._frames = depth_range, 0
        self._looks: Counter[str] = Counter()
        self._faults: Counter[str] = Counter()
        self._messages: dict[str, str] = {}

    @property
    def warnings(self) -> list[str]:
        return [message for kind, message in self._messages.items() if self._stands(kind)]

    def look(
        self, thumbnail: Thumbnail, people: People | None, is_skin: Callable[[np.ndarray], np.ndarray] | None
    ) -> None:
        """`people` are all that were found, at any depth. `is_skin` is given where colour alone decides the mask."""
        self._frames += 1
        if thumbnail.frame.depth is None or self._frames % EVERY != 1:
            return
        if people is None and thumbnail.frame.is_on_device:  # nothing else would bring it to the host
            return
        faces, hands = _parts(thumbnail, people) if people else ([], [])
        is_missized = False
        if sizes := [size for _, size in faces if size] or [size for _, size in hands if size]:
            is_face = any(size for _, size in faces)
            is_missized = self._note("size", _wrong_size(sizes, is_face))
        if not is_missized:  # else the range is not to blame
            self._note("range", self._out_of_range(thumbnail, [depth for depth, _ in faces + hands], is_skin))
        if people and (faces or hands) and self._looks["offset"] < OUTLINE_LOOKS:
            self._look_at_outline(thumbnail, people)

    def _stands(self, kind: str) -> bool:
        return 2 * self._faults[kind] > self._looks[kind]

    def _note(self, kind: str, message: str | None) -> bool:
        self._looks[kind] += 1
        if message:
            self._faults[kind] += 1
            if self._stands(kind) and kind not in self._messages:
                self._messages[kind] = message
                log.warning(message)
        return bool(message)

    def _out_of_range(
        self, thumbnail: Thumbnail, parts: list[float], is_skin: Callable[[np.ndarray], np.ndarray] | None
    ) -> str | None:
        what, depths = "The skin in view", np.array(parts)
        if not parts and is_skin and (skin := is_skin(thumbnail.rgb)).mean() > SOME_SKIN:
            depths = thumbnail.depth[skin]
        elif not parts:
            what, depths = "Everything in view", thumbnail.depth.ravel()
        (near, far), depths = self._range, depths[depths > 0]
        if not len(depths):
            return None
        is_far, is_near = (depths > far).mean() > NEARLY_ALL, (depths < near).mean() > NEARLY_ALL
        distance = np.median(depths) if is_far or is_near else 0
        if is_far:
            return f"{what} is {distance:.1f} m away, past --far {far:g}, and left out. Raise --far, or {UNIT}."
        if is_near:
            return f"{what} is {distance:.2g} m away, short of --near {near:g}, and left out. Lower --near, or {UNIT}."
        return None

    def _look_at_outline(self, thumbnail: Thumbnail, people: People) -> None:
        size = thumbnail.shape[::-1]
        figure = np.zeros(thumbnail.shape, bool) if people.figures is None else cv2.resize(people.figures, size) > 0.5
        for person in people.persons:
            if person.body:
                figure |= person.body.silhouette_in(thumbnail.from_pixels, size) > 0
        if offset := depth_offset(figure, thumbnail.depth):
            right, down = (offset.cells * thumbnail.step).tolist()
            way = ("right", "left")[right < 0] if abs(right) >= abs(down) else ("below", "above")[down < 0]
            message = (
                f"The person's depth lies about {max(abs(right), abs(down))} pixels "
                f"{f'to the {way} of' if way in ('right', 'left') else way} their colour, so depth is not registered "
                "to colour, or not of the same moment. Give a --calibration with both cameras and the pose between "
                "them, or record aligned depth."
            )
            self._note("offset", message if offset.is_clear else None)


def _parts(thumbnail: Thumbnail, people: People) -> list[list[tuple[float, float]]]:
    """The depth and size, in metres, of each sure face and of each sure hand; 0 where there are no readings."""
    faces = [(person.face.centre, person.face.width) for person in people.persons if person.confidence > SURE]
    hands = [(hand.palm, hand.size) for hand in people.hands if hand.confidence > SURE and not hand.is_guess]
    pixel = thumbnail.cell_side / thumbnail.step
    return [
        [(depth := surface_depth(thumbnail, centre, 0.3 * size), depth * size * pixel) for centre, size in parts]
        for parts in (faces, hands)
    ]


def _wrong_size(sizes: list[float], is_face: bool) -> str | None:
    """One part of the right size clears the data: another may be on a poster."""
    usual, least, most = FACE if is_face else HAND
    if any(least < size < most for size in sizes):
        return None
    size, (part, way) = float(np.median(sizes)), ("face", "wide") if is_face else ("palm", "long")
    return (
        f"A {part} measures {100 * size:.1f} cm {way}, where about {100 * usual:.0f} cm is usual. "
        "Unless it is a picture or a toy, the depth's unit or the intrinsics are wrong. "
        f"If it is the unit, --depth-scale is about {size / usual:.2f} times "
        "its present value (1000 for 16-bit depth, unless stated). Else check --intrinsics or --calibration."
    )
