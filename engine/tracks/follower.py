"""Faces and hands, followed through the masks of one stream."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np

from engine.arrays import thinned
from engine.camera import Camera
from engine.skin.scene.cues import grown
from engine.skin.scene.glimpse import Glimpse
from engine.tracks.blobs import NONE, Blobs, find_blobs, gather
from engine.tracks.body import Body
from engine.tracks.matching import count_votes, lay, search, share_out
from engine.tracks.naming import SURE, name_bodies
from engine.tracks.shapes import measure
from engine.tracks.track import FACE, HANDS, OTHER, SEEN, TOUCHING, Track

CLAIM = 0.12  # of the smaller of a shape and a blob: the matches that give it the blob
SMALLEST, SMALLEST_AREA = 16, 0.003  # cells and square metres of a piece that gets a track
SCRAP = 60  # cells; what is smaller, and neither face nor hand, is only looked for where it was
MOST_BODIES = 24
LEAP, DEPTH_LEAP = 8.0, 0.3  # radii and metres that a hand may be from where it was expected
CONTACT = 0.02  # metres
OTHERS_KEPT = 3  # frames for which what is neither face nor hand is remembered


class Sighting(NamedTuple):
    """One frame's tracks, and where on the picture each is."""

    tracks: list[Track]
    owners: np.ndarray  # (h, w) int8 index into `ids` of each cell, or NONE
    ids: list[int]
    step: int  # pixels to a cell

    def pixels_of(self, track: int, shape: tuple[int, ...]) -> np.ndarray:
        """(H, W) bool: its cells, and the free ones around them, into which thin fingers reach."""
        own = self.owners == self.ids.index(track)
        own |= grown(own, 2) & (self.owners == NONE)
        pixels = own.repeat(self.step, axis=1).repeat(self.step, axis=0)
        return np.pad(pixels, [(0, side - filled) for side, filled in zip(shape, pixels.shape, strict=True)], "edge")


class Follower:
    def __init__(self, mirrored: bool) -> None:
        self._mirrored, self._ids = mirrored, count()
        self._bodies: list[Body] = []
        self._kind: object = None
        self._time: float | None = None
        self._interval = 0.0

    def follow(self, glimpse: Glimpse, mask: np.ndarray, faces: list[np.ndarray]) -> Sighting:
        """`faces` are cells in which a detector has just found one."""
        frame, step = glimpse.frame, glimpse.step
        camera = None if frame.depth is None else frame.camera
        if (kind := (mask.shape, camera)) != self._kind:
            self._kind, self._bodies = kind, []
        cell = step / math.sqrt(camera.fx * camera.fy) if camera else 0.0
        blobs = find_blobs(thinned(mask, step), glimpse.readings, cell)
        votes, seeds = self._locate(blobs, self._frames_since(frame.time))
        claims = self._claim(blobs, votes, cell)
        owners = share_out(blobs.cells, blobs.labels, seeds, _as_table(claims, len(blobs.sizes), len(self._bodies)))
        self._observe(blobs, owners, claims, cell, faces)
        bodies = self._bodies
        replaced = name_bodies(bodies, cell, self._mirrored)
        kept = (body for body in bodies if body not in replaced and (body.label != OTHER or body.missed <= OTHERS_KEPT))
        self._bodies = sorted(
            kept, key=lambda body: (body.label == OTHER, body.label != FACE, body.missed > 0, body.id)
        )
        del self._bodies[MOST_BODIES:]
        tracks = [_track(body, step, camera) for body in self._bodies if body.shape or body.label != OTHER]
        return Sighting(sorted(tracks), owners, [body.id for body in bodies], step)

    def _frames_since(self, time: float | None) -> float:
        """The usual intervals since the last frame; more than one where a camera has dropped some."""
        interval = 0.0 if time is None or self._time is None else time - self._time
        self._time = time
        if interval <= 0:
            return 1.0
        self._interval = min(1.02 * self._interval or interval, interval)
        return min(interval / self._interval, 4.0)

    def _locate(self, blobs: Blobs, frames: float) -> tuple[np.ndarray, np.ndarray]:
        votes = np.zeros((len(self._bodies), len(blobs.sizes)))
        fits, seeds = np.zeros(blobs.labels.shape, np.float32), np.full(blobs.labels.shape, NONE, np.int8)
        seen = blobs.labels, blobs.depth
        for number, body in enumerate(self._bodies):
            if body.is_sought:
                shift, rivals = body.expected_shift(frames), fits
                if body.state != SEEN and body.label in HANDS:  # the hands that come later must not be taken for it
                    rivals, unused = fits.copy(), seeds.copy()
                    for other in self._bodies[number + 1 :]:
                        if other.label in HANDS and other.is_sought:
                            lay(other.template, other.expected_shift(frames), 1.0, *seen, rivals, unused, 0)
                if body.label != OTHER or len(body.template) > SCRAP:
                    shift = search(body.template, shift, body.radius, body.stiffness, *seen, rivals)
                body.move(lay(body.template, shift, body.stiffness, *seen, fits, seeds, number), frames)
                if body.label == FACE and not body.place[2]:  # without depth, it is still there when a hand covers it
                    count_votes(blobs.cells, blobs.labels, blobs.depth, fits, seeds, votes)
        count_votes(blobs.cells, blobs.labels, blobs.depth, fits, seeds, votes)
        return votes, seeds

    def _claim(self, blobs: Blobs, votes: np.ndarray, cell: float) -> dict[int, list[int]]:
        """The bodies of each blob, by number. Faces and hands choose first, and can share one."""
        sizes, bodies = blobs.sizes.tolist(), self._bodies
        claims: dict[int, list[int]] = {}
        fitting: dict[int, list[tuple[float, int]]] = {}
        for number, blob in zip(*(side.tolist() for side in votes.nonzero()), strict=True):
            if (got := votes.item(number, blob)) > CLAIM * min(len(bodies[number].template), sizes[blob]):
                fitting.setdefault(number, []).append((got * blobs.readings.item(blob) / sizes[blob], blob))
        wishes = {number: max(found)[1] for number, found in fitting.items()}
        for number, found in fitting.items():
            if bodies[number].label != OTHER:  # what hides a body may also cut it in pieces
                for _, blob in found if bodies[number].is_partial else [max(found)]:
                    claims.setdefault(blob, []).append(number)
        self._recover(blobs, claims)
        roots = np.array([blob if blob in claims else NONE for blob in range(len(sizes))], np.int64)
        gather(blobs.readings, blobs.gaps, roots)
        root_of = roots.tolist()
        heirs = {root_of[blob]: number for number, blob in reversed(wishes.items()) if bodies[number].label == OTHER}
        for blob, root in enumerate(root_of):
            if blob == root and blob not in claims and _is_worth_a_track(blobs, roots, blob, cell):
                if blob not in heirs:
                    bodies.append(Body(next(self._ids)))
                claims[blob] = [heirs.get(blob, len(bodies) - 1)]
        for blob, root in enumerate(root_of):
            if blob != root and root in claims:
                claims[blob] = [max(claims[root], key=lambda number: votes[number, blob] if number < len(votes) else 0)]
        return claims

    def _recover(self, blobs: Blobs, claims: dict[int, list[int]]) -> None:
        """Give free blobs to the faces and hands that have none, or only share one, if they could have come there."""
        placed = {
            number
            for numbers in claims.values()
            for number in numbers
            if len(numbers) == 1 or self._bodies[number].label == FACE
        }
        offers = []
        for number, body in enumerate(self._bodies):
            if body.label != OTHER and body.is_sought and number not in placed:
                for blob, (x, y, z) in enumerate(blobs.centres.tolist()):
                    distance = math.dist((x, y), body.place[:2]) / body.radius * (4 if body.label == FACE else 1)
                    is_near = distance < LEAP and not (z * body.place[2] and abs(z - body.place[2]) > DEPTH_LEAP)
                    if is_near and 0.4 < blobs.sizes[blob] / len(body.template) < 2.5:
                        offers.append((distance, number, blob))
        for _, number, blob in sorted(offers):
            if blob not in claims and number not in placed:
                for numbers in claims.values():
                    if len(numbers) > 1 and number in numbers:
                        numbers.remove(number)
                claims[blob] = [number]
                placed.add(number)
                self._bodies[number].restart()

    def _observe(
        self, blobs: Blobs, owners: np.ndarray, claims: dict[int, list[int]], cell: float, faces: list[np.ndarray]
    ) -> None:
        bodies, grid = self._bodies, owners.shape
        count_named = sum(body.label != OTHER for body in bodies)
        sharing = {number for numbers in claims.values() if len(numbers) > 1 for number in numbers}
        claiming = {number for numbers in claims.values() for number in numbers}
        named = {blob: numbers[0] for blob, numbers in claims.items() if bodies[numbers[0]].label != OTHER}
        meeting = zip(*(side.tolist() for side in np.nonzero(np.abs(blobs.gaps) < CONTACT)), strict=True)
        touching = {named[a] for a, b in meeting if a in named and b in named and named[a] != named[b]}
        for number, body in enumerate(bodies):
            shape = (
                measure(blobs, owners, number, count_named, body.label != FACE, body.expected_palm)
                if number in claiming
                else None
            )
            if shape:
                body.see(shape, number in sharing, number in touching, grid, cell)
            else:
                body.lose(grid)
        for cells in faces:
            found = np.bincount(owners[cells] + 1, minlength=len(bodies) + 1)[1:]
            is_known = any(hits and body.label == FACE for hits, body in zip(found, bodies, strict=True))
            if not is_known and found.max(initial=0) > 0.3 * np.count_nonzero(cells):  # a hand may cover a known one
                bodies[found.argmax()].faceness = SURE


def _is_worth_a_track(blobs: Blobs, roots: np.ndarray, root: int, cell: float) -> bool:
    if 3 * blobs.sizes.item(root) < SMALLEST:
        return False
    cells = int(blobs.sizes @ (roots == root))
    return cells >= SMALLEST and (not cell or cells * (cell * blobs.centres.item(root, 2)) ** 2 > SMALLEST_AREA)


def _as_table(claims: dict[int, list[int]], blobs: int, bodies: int) -> np.ndarray:
    table = np.zeros((blobs, bodies), bool)
    for blob, numbers in claims.items():
        for number in numbers:
            table[blob, number] = True
    return table


def _track(body: Body, step: int, camera: Camera | None) -> Track:
    if body.shape is None or body.state not in (SEEN, TOUCHING):
        return Track(body.id, body.label, body.state, None, None)
    u, v, z = body.place[0] * step + step // 2, body.place[1] * step + step // 2, body.place[2]
    known = camera and z and body.shape.is_measured
    position = ((u - camera.cx) / camera.fx * z, (v - camera.cy) / camera.fy * z, z) if camera and known else None
    return Track(body.id, body.label, body.state, (u, v), position)
