"""The outlines of faces and hands on a thumbnail's grid, and the depth under them."""

import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.people.parts import Face, Hand, People

_TURN = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_OVAL = np.column_stack([0.5 * np.cos(_TURN), 0.62 * np.sin(_TURN)])  # in face widths, across and upward
PALM_OUTLINE = [0, 1, 2, 5, 9, 13, 17]
FINGERS = np.arange(1, 21).reshape(5, 4)


def draw_face(thumbnail: Thumbnail, cells: np.ndarray, face: Face, scale: float, value: int, lift: float = 0) -> None:
    """Fill the face's oval, `scale` times as large and moved up by `lift` face widths."""
    axes = face.width * np.array([face.leftward, face.upward])
    thumbnail.draw_hull(cells, face.centre + (scale * _OVAL + (0, lift)) @ axes, value)


def draw_hand(thumbnail: Thumbnail, cells: np.ndarray, hand: Hand, width: float, value: int) -> None:
    """Fill the palm, and draw the fingers as lines `width` hand sizes thick."""
    thumbnail.draw_hull(cells, hand.joints[PALM_OUTLINE], value)
    thumbnail.draw_line(cells, hand.joints[FINGERS], width * hand.size, value)
    if width > 0.2:
        thumbnail.draw_line(cells, hand.joints[[*PALM_OUTLINE, 0]], width * hand.size, value)


def surface_depth(thumbnail: Thumbnail, centre: np.ndarray, radius: float, within: np.ndarray | None = None) -> float:
    """The depth in metres of the surface that fills most of a circle, or 0. It varies smoothly with the centre."""
    if thumbnail.frame.depth is None:
        return 0.0
    radius = max(radius, 1.5 * thumbnail.step)
    window, distances = thumbnail.around(centre, radius)
    depths, weights = thumbnail.depth[window], 1 - np.square(distances * thumbnail.step / radius)
    counted = (weights > 0) & (depths > 0) & (True if within is None else within[window])
    depths, weights = depths[counted], weights[counted]
    if not len(depths):
        return 0.0
    median = np.sort(depths)[(len(depths) - 1) // 2]
    weights *= np.abs(depths - median) < 2 * thumbnail.depth_step(median)
    return float(weights @ depths / weights.sum())


def within_range(people: People, thumbnail: Thumbnail, depth_range: tuple[float, float]) -> People:
    """Drop the people and hands whose measured depth is outside `depth_range`."""

    def is_in(centre: np.ndarray, size: float) -> bool:
        depth = surface_depth(thumbnail, centre, 0.3 * size)
        return not depth or depth_range[0] <= depth <= depth_range[1]

    persons = [person for person in people.persons if is_in(person.face.centre, person.face.width)]
    return people._replace(persons=persons, hands=[hand for hand in people.hands if is_in(hand.palm, hand.size)])
