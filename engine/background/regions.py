"""From each cell's distance to whole things. Colours are (3, h, w) float32, and masks (h, w) uint8 of 0 and 1."""

import cv2
import numpy as np

from engine.backends.cpu import masks
from engine.backends.cpu.color_table import NO_DEPTH
from engine.backends.cpu.flags import flag_row, list_flags
from engine.background.alignment import slopes
from engine.background.mixture import MATCH
from engine.core.jit import inlined, kernel

FULL_EVIDENCE = np.float32(2 * MATCH)  # no distance counts for more; a cell and its neighbours need half on average
DISTINCT, DISTINCT_SHARE = 6.0**2, 0.2  # a thing has this distance in this share of its cells
SMALLEST_REGION, LARGEST_HOLE = 0.0003, 0.01  # of the frame
SAME_TEXTURE = 0.6  # concordance of a region's slopes with the background's: 1 if equal, 0 if unrelated
STILL = 0.25  # of a cell's squared contrast to the background
GHOST_EDGE = 0.8  # of the edge that the background has along the same outline
DOUBT = 0.25  # of a vote, against a region for each part of its outline that lies within a moving thing
NOISE = 4.0  # levels
OUTLINE = np.float32(0.15)  # of the greatest squared contrast nearby, which a pixel on an outline must have
SQUARE = np.ones((3, 3), np.uint8)


def find_foreground(
    distances: np.ndarray, shadows: np.ndarray, brightness: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """From (h, w) squared sigmas, and the brightness of the frame and of the background."""
    evidence = cv2.GaussianBlur(_evidence(distances.ravel(), shadows.ravel()).reshape(shadows.shape), (3, 3), 0)
    mask = cv2.morphologyEx((evidence > 127).view(np.uint8), cv2.MORPH_CLOSE, SQUARE)
    masks.clean(mask, NO_DEPTH, round(SMALLEST_REGION * mask.size), round(LARGEST_HOLE * mask.size), 0.0, 0.0)
    _drop_scenery(mask, *cv2.connectedComponents(mask), distances, brightness, background)
    return mask


@kernel
def _evidence(distances: np.ndarray, shadows: np.ndarray) -> np.ndarray:
    evidence = np.empty(len(distances), np.uint8)
    for cell in range(len(distances)):
        level = np.int32(min(distances[cell], FULL_EVIDENCE) * np.float32(255 / FULL_EVIDENCE))
        evidence[cell] = 0 if shadows[cell] else level
    return evidence


@kernel
def _drop_scenery(
    mask: np.ndarray,
    count: int,
    regions: np.ndarray,
    distances: np.ndarray,
    brightness: np.ndarray,
    background: np.ndarray,
) -> None:
    """Drop the regions that are faint, or that show the background's texture in another light."""
    height, width = mask.shape
    distinct, both, now, then = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            region = regions[y, x]
            if region:
                (across, down), (was_across, was_down) = slopes(brightness, y, x), slopes(background, y, x)
                distinct[region] += (distances[y, x] > DISTINCT) - DISTINCT_SHARE
                both[region] += across * was_across + down * was_down
                now[region] += across * across + down * down
                then[region] += was_across * was_across + was_down * was_down
    is_scenery = (2 * both > SAME_TEXTURE * (now + then)) | (distinct < 0)
    for y in range(height if is_scenery.any() else 0):
        for x in range(width):
            mask[y, x] &= not is_scenery[np.uint32(regions[y, x])]


@inlined
def _square(one: np.ndarray, y: int, x: int, other: np.ndarray, other_y: int, other_x: int) -> np.float32:
    total = np.float32(0)
    for channel in range(3):
        offset = one[channel, y, x] - other[channel, other_y, other_x]
        total += offset * offset
    return total


def find_ghosts(changed: np.ndarray, colors: np.ndarray, earlier: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Scenery that has come into view: still regions whose outline is an edge in the background, but not now."""
    count, regions = cv2.connectedComponents(_still(changed, colors, earlier, means))
    now, then = _outline_edges(count, regions, changed, colors, means)
    return (now < GHOST_EDGE * then).take(regions)


@kernel
def _still(changed: np.ndarray, colors: np.ndarray, earlier: np.ndarray, means: np.ndarray) -> np.ndarray:
    still = np.empty_like(changed)
    for y in range(changed.shape[0]):
        for x in range(changed.shape[1]):
            stays = _square(colors, y, x, earlier, y, x) < STILL * _square(colors, y, x, means, y, x)
            still[y, x] = changed[y, x] & stays
    return still


@kernel
def _outline_edges(
    count: int, regions: np.ndarray, changed: np.ndarray, colors: np.ndarray, means: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each region's contrast to the unchanged cells beside it, in the frame and in the background.

    Each pair of cells shares out one vote, so that a few strong edges of the scenery do not decide.
    """
    height, width = changed.shape
    now, then = np.zeros(count), np.zeros(count)
    for y in range(height):
        for x in range(width):
            region = regions[y, x]
            if region:
                for row, column in ((y, x + 2), (y, x - 2), (y + 2, x), (y - 2, x)):  # past the cell that is cut
                    if not (0 <= row < height and 0 <= column < width) or regions[row, column] == region:
                        continue
                    if changed[row, column]:
                        now[region] += DOUBT
                    else:
                        edge = np.sqrt(_square(colors, y, x, colors, row, column)) + NOISE
                        was = np.sqrt(_square(means, y, x, means, row, column)) + NOISE
                        now[region] += edge / (edge + was)
                        then[region] += was / (edge + was)
    return now, then


def pixel_limits(foreground: np.ndarray, colors: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The squared contrast that a cell's pixels must exceed to be foreground: only on an outline does it matter."""
    return _limits(foreground, cv2.erode(foreground, SQUARE), colors, means)


@kernel
def _limits(foreground: np.ndarray, inside: np.ndarray, colors: np.ndarray, means: np.ndarray) -> np.ndarray:
    height, width = foreground.shape
    limits = np.empty((height, width), np.float32)
    on_outline, words, columns = flag_row(width)
    for y in range(height):
        for x in range(width):
            limits[y, x] = -1 if inside[y, x] else np.inf
            on_outline[x] = foreground[y, x] ^ inside[y, x]
        for at in range(list_flags(on_outline, words, width, columns)):
            x, greatest = int(columns[at]), np.float32(0)
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for column in range(max(x - 1, 0), min(x + 2, width)):
                    greatest = max(greatest, _square(colors, row, column, means, row, column))
            limits[y, x] = OUTLINE * greatest
    return limits
