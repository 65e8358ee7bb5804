"""Measuring the cells that a track has in one frame."""

from typing import NamedTuple

import numpy as np

from engine.jit import kernel, subroutine
from engine.tracks.blobs import NONE, SIDES, Blobs
from engine.tracks.palm import find_palm

NEARER = 0.04  # metres by which something must be in front to hide skin
CORE = 0.7  # of the radius: the disc whose depth is the palm's
SURFACE = 0.025  # metres from that disc's median depth; other readings are not the palm's
RING = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(24) * np.pi / 12])


class Shape(NamedTuple):
    """Lengths are in cells."""

    cells: np.ndarray  # (n, 3) as in Blobs
    x: float  # of the palm, or the middle of a face
    y: float
    z: float  # metres; 0 if no depth is known anywhere on it
    is_measured: bool  # z was read there, and not taken from elsewhere on the shape
    radius: float
    along_x: float  # from the fingers to the arm
    along_y: float
    on_edge: int  # cells on the picture's edge
    free: int  # outline cells with nothing before them and no other skin at their depth
    covered: int  # outline cells beside something nearer
    is_behind_skin: bool
    crowding: float  # share of the ring just outside the palm that is something nearer


def measure(
    blobs: Blobs, owners: np.ndarray, number: int, named: int, is_limb: bool, expected: tuple[float, float, float]
) -> Shape | None:
    """Owners below `named` are faces and hands."""
    fields = _measure(blobs.cells, blobs.depth, blobs.labels, owners, number, named, is_limb, expected)
    return Shape._make(fields) if len(fields[0]) else None


@subroutine
def _cells_of(cells: np.ndarray, owners: np.ndarray, number: int) -> np.ndarray:
    own, count = np.empty_like(cells), 0
    for at in range(len(cells)):
        if owners[np.uint32(cells[at, 1]), np.uint32(cells[at, 0])] == number:
            own[count, 0], own[count, 1], own[count, 2], count = cells[at, 0], cells[at, 1], cells[at, 2], count + 1
    return own[:count]


@kernel
def _measure(
    skin: np.ndarray,
    depth: np.ndarray,
    labels: np.ndarray,
    owners: np.ndarray,
    number: int,
    named: int,
    is_limb: bool,
    expected: tuple,
) -> tuple:
    (height, width), cells = depth.shape, _cells_of(skin, owners, number)
    if not len(cells):
        return cells, 0.0, 0.0, 0.0, False, 0.0, 0.0, 0.0, 0, 0, 0, False, 0.0
    left, top, right, bottom = width, height, 0, 0
    for at in range(len(cells)):
        x, y = int(cells[at, 0]), int(cells[at, 1])
        left, top, right, bottom = min(left, x - 1), min(top, y - 1), max(right, x + 2), max(bottom, y + 2)
    inside, edge = np.zeros((bottom - top, right - left), np.bool_), np.zeros((bottom - top, right - left), np.bool_)
    on_edge, free, covered, by_skin = 0, 0, 0, 0
    for at in range(len(cells)):
        x, y, z = int(cells[at, 0]), int(cells[at, 1]), cells[at, 2]
        inside[y - top, x - left] = True
        if not (0 < x < width - 1 and 0 < y < height - 1):
            edge[y - top, x - left], on_edge = True, on_edge + 1
            continue
        for dx, dy in SIDES:
            if owners[y + dy, x + dx] != number:
                beside = depth[y + dy, x + dx]
                is_nearer = 0 < beside < z - NEARER
                covered += is_nearer
                by_skin += is_nearer and 0 <= owners[y + dy, x + dx] < named
                free += beside > z + NEARER / 2 or (labels[y + dy, x + dx] == NONE and not is_nearer)
    palm_x, palm_y, radius, along_x, along_y = find_palm(
        inside, edge, is_limb, (expected[0] - left, expected[1] - top, expected[2])
    )
    palm_x, palm_y = palm_x + left, palm_y + top
    z, is_measured = _depth_around(cells, depth, palm_x, palm_y, radius)
    crowding = 0.0
    for step in range(len(RING)):
        x, y = round(palm_x + (radius + 1) * RING[step, 0]), round(palm_y + (radius + 1) * RING[step, 1])
        if 0 <= x < width and 0 <= y < height and owners[y, x] != number:
            crowding += (0 < depth[y, x] < z - NEARER) / len(RING)
    return (
        cells,
        palm_x,
        palm_y,
        z,
        is_measured,
        radius,
        along_x,
        along_y,
        on_edge,
        free,
        covered,
        by_skin > 1,
        crowding,
    )


@subroutine
def _depth_around(cells: np.ndarray, depth: np.ndarray, x: float, y: float, radius: float) -> tuple[float, bool]:
    near, weights, count, closest, guess = np.empty(len(cells)), np.empty(len(cells)), 0, np.inf, 0.0
    for at in range(len(cells)):
        square = (cells[at, 0] - x) ** 2 + (cells[at, 1] - y) ** 2
        weight = 1 - square / (CORE * radius + 1) ** 2
        if weight > 0 and depth[int(cells[at, 1]), int(cells[at, 0])] > 0:
            near[count], weights[count], count = cells[at, 2], weight, count + 1
        if square < closest and cells[at, 2] > 0:
            closest, guess = square, cells[at, 2]
    if not count:
        return guess, False
    most, median = -1, 0.0  # the reading that most others agree with
    for candidate in near[: count : count // 8 + 1]:
        agreeing = 0
        for at in range(count):
            agreeing += abs(near[at] - candidate) < SURFACE
        if agreeing > most:
            most, median = agreeing, candidate
    total, weighted = 0.0, 0.0
    for at in range(count):
        if abs(near[at] - median) < 1.5 * SURFACE:
            total, weighted = total + weights[at], weighted + weights[at] * near[at]
    return weighted / total, True
