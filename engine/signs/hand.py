"""A hand without its forearm, at a standard place and size."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from engine.core.radii import radii_of
from engine.signs.palm import find_palm, walk_from_root

SIDE, SPREAD = 112, 18.0  # pixels of a patch; of the hand's RMS distance from its centre
CELLS = 2200  # cells to which a limb is reduced, to find its palm
WRIST = 1.35  # radii from the middle of the palm
FINGER = 0.36  # radii; what is thinner is no wrist
ARM, CLEARLY = 6.0, 1.25  # palm radii from which a limb has two ends; detail ratio for the unlikelier to win
SMOOTHING = 1.0  # patch pixels along the contour


@dataclass(frozen=True, eq=False)
class HandPatch:
    grey: np.ndarray  # (SIDE, SIDE) uint8; 0 outside the hand, and nowhere else
    centre: tuple[float, float] = (0.0, 0.0)  # where the patch's middle was in the picture
    scale: float = 1.0  # picture pixels to one of the patch's
    joints: np.ndarray | None = None  # see `read_joints`; None if they were not found, or not looked for

    def detail(self) -> float:
        """The patch's mean edge strength. Fingers and knuckles make edges, which an elbow lacks."""
        level = self.grey / np.float32(self.grey.sum() / np.count_nonzero(self.grey))
        edges = np.abs(cv2.Laplacian(cv2.blur(level, (3, 3)), cv2.CV_32F))
        return float(np.sqrt(edges[self.grey > 0]).mean())

    def outline(self) -> list[np.ndarray]:
        """Its smooth contours, as (n, 2) offsets from the centre in patch pixels."""
        return [contour - (SIDE - 1) / 2 for contour in smooth_contours((self.grey > 0).view(np.uint8), 1.5)]


def smooth_contours(mask: np.ndarray, sigma: float) -> list[np.ndarray]:
    reach = int(3 * sigma) + 1
    weights = cv2.getGaussianKernel(2 * reach + 1, sigma)
    smooth = []
    for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(contour) > 2 * reach:
            ring = np.concatenate([contour[-reach:], contour, contour[:reach]])[:, 0].astype(np.float32)
            smooth.append(cv2.filter2D(ring, -1, weights)[reach:-reach])
    return smooth


def cut_hand(color: np.ndarray, limb: np.ndarray) -> HandPatch | None:
    """Cut a patch from the (H, W) bool mask of one hand, with or without its arm. None if it is too small."""
    left, top, width, height = cv2.boundingRect(limb.view(np.uint8))
    piece = limb[top : top + height, left : left + width].view(np.uint8)
    area = cv2.countNonZero(piece) if piece.size else 0
    if area < 50 or min(width, height) < 4:
        return None
    step = max((area / CELLS) ** 0.5, 1)
    size = max(round(width / step), 1), max(round(height / step), 1)
    white = piece * np.uint8(255)
    small = np.pad(_shrunk(white, size) > 127, 1)
    if np.count_nonzero(small) < 20:
        return None
    edge = np.zeros_like(small)
    edge[1], edge[:, 1] = top < step, left < step
    edge[-2] |= top + height > limb.shape[0] - step
    edge[:, -2] |= left + width > limb.shape[1] - step
    grey = cv2.cvtColor(color[top : top + height, left : left + width], cv2.COLOR_RGB2GRAY)
    hands = [_standard(grey, white, small, kept, (left, top)) for kept in _either_end(small, edge)]
    hands = [hand for hand in hands if hand.grey.any()]
    if len(hands) == 2 and hands[1].detail() > CLEARLY * hands[0].detail():
        return hands[1]
    return hands[0] if hands else None


def _standard(
    grey: np.ndarray, piece: np.ndarray, small: np.ndarray, kept: np.ndarray, corner: tuple[int, int]
) -> HandPatch:
    moments = cv2.moments((kept & small).view(np.uint8), True)
    if moments["m00"] < 10:
        return HandPatch(np.zeros((SIDE, SIDE), np.uint8))
    stretch = np.divide(piece.shape, np.subtract(small.shape, 2))[::-1]
    in_cells = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    centre = (in_cells - 0.5) * stretch - 0.5
    scale = (stretch**2 @ (moments["mu20"], moments["mu02"]) / moments["m00"]) ** 0.5 / SPREAD
    inside = _patch(piece, centre, scale, (1, 1)) > 127
    inside &= _patch(kept * np.uint8(255), in_cells, scale, stretch, cv2.BORDER_REPLICATE) > 127
    smooth = [np.rint(16 * contour).astype(np.int32) for contour in smooth_contours(inside.view(np.uint8), SMOOTHING)]
    filled = cv2.fillPoly(np.zeros(inside.shape, np.uint8), smooth, 1, shift=4)
    patch = np.maximum(_patch(grey, centre, scale, (1, 1), cv2.BORDER_REPLICATE), 1) * filled
    return HandPatch(patch, (float(centre[0] + corner[0]), float(centre[1] + corner[1])), float(scale))


def _shrunk(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize by repeated halving, which is much faster than area interpolation."""
    while picture.shape[1] >= 4 * size[0] and min(picture.shape) > 3:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    return cv2.resize(picture, size)


def _patch(picture: np.ndarray, centre: np.ndarray, scale: float, stretch: object, border: int = 0) -> np.ndarray:
    steps = scale / np.asarray(stretch, float)
    if steps.min() > 1.5:
        size = max(round(picture.shape[1] / steps[0]), 1), max(round(picture.shape[0] / steps[1]), 1)
        ratio = np.divide(size, picture.shape[::-1])
        picture, centre, steps = _shrunk(picture, size), (centre + 0.5) * ratio - 0.5, steps * ratio
    matrix = np.column_stack([np.diag(steps), centre - steps * (SIDE - 1) / 2])
    return cv2.warpAffine(
        picture, matrix, (SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border
    )


def _either_end(limb: np.ndarray, edge: np.ndarray) -> Iterator[np.ndarray]:
    """The cells to keep if the hand is at the likelier end; and for a whole arm, also if it is at the other."""
    solid = _filled(limb)
    radii = radii_of(solid)
    lengths, cells = walk_from_root(solid, radii, edge)
    palm = find_palm(solid, radii, edge)
    yield _without_forearm(radii, palm[:3], cells[0])
    if (length := float(np.hypot(*palm[3:]))) > ARM * palm[2]:
        far_end = solid & (lengths > length - palm[2]) & (lengths <= length)
        yield _without_forearm(radii, find_palm(solid, radii, far_end)[:3], cells[-1])


def _without_forearm(radii: np.ndarray, palm: tuple[float, ...], root: np.ndarray) -> np.ndarray:
    """The cells to keep: all but the forearm, which runs from a straight cut at the wrist to the limb's root."""
    (x, y, radius), (root_x, root_y), solid = palm, root, radii > 0
    rows, columns = np.ogrid[: len(solid), : solid.shape[1]]
    rows, columns = (rows - y) / radius, (columns - x) / radius
    distances = np.sqrt(rows**2 + columns**2)
    pieces = cv2.connectedComponents((solid & (distances > WRIST)).view(np.uint8), connectivity=4)[1]
    arm = pieces == pieces[root_y, root_x]
    if not pieces[root_y, root_x] or radii[arm].max() < FINGER * radius:
        return np.ones_like(solid)
    near = arm & (distances < WRIST + 1)
    toward = np.array([(near * columns).sum(), (near * rows).sum()])
    toward /= np.linalg.norm(toward) or 1
    arm &= (columns * toward[0] + rows * toward[1] > WRIST) | (distances > WRIST + 1.2)
    return ~(arm | (cv2.dilate(arm.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool) & ~solid))


def _filled(limb: np.ndarray) -> np.ndarray:
    """The limb with its holes filled: the ring of an O or a shadow must not move the palm."""
    outside = limb.astype(np.uint8)
    cv2.floodFill(outside, None, (0, 0), 2)
    return outside != 2
