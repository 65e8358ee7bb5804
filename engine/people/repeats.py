"""Noticing a frame that only shows the last picture again, as screen recorders and converters write them.

Compression makes a repeat differ from its picture by as much as a slow movement would, so the size of a change does not
tell. Its rhythm does: no movement shrinks to a fifth within a frame, and a file that repeats keeps its beat.
"""

import math

import cv2
import numpy as np

from engine.core.arrays import on_host
from engine.core.lookahead import UNTIMED_STEP
from engine.people.flow import FlowFrame

PATCH = 16, 16  # pixels of the small picture; a change is the mean difference in the patch that differs most
MOST_NOISE = 10.0  # grey levels of change that compression can cause
COLOR_NOISE = 1.5  # times as much in a single channel
ABRUPT = 0.2  # a repeat's largest change, as a share of the change that brought its picture
CLEAR = 0.4  # share of the next picture's change above which repeats may have been slow movement
LONGEST_SHOWN = 0.205  # seconds; so down to five pictures a second


class Repeats:
    def __init__(self) -> None:
        self._picture: FlowFrame | None = None
        self._arrival = math.inf  # the change with which the current picture arrived
        self._time: float | None = None  # of the last frame
        self._age = self._noise = 0.0  # seconds the picture has been repeated, and its last repeat's change
        self._beat = 0.0  # the age of the last picture that was clearly replaced
        self._has_repeated = False  # whether any clearly replaced picture had repeats

    def is_repeat(self, picture: FlowFrame) -> bool:
        """Call it for every frame, in order. Untimed frames may be stills, so none counts until a beat has shown."""
        then, self._time = self._time, picture.thumbnail.frame.time
        step = UNTIMED_STEP if then is None or self._time is None else self._time - then
        earlier, age = self._picture, self._age + step
        change = _change(earlier, picture) if earlier else math.inf
        noise = MOST_NOISE if age < self._beat + step / 2 else min(ABRUPT * self._arrival, MOST_NOISE)
        if earlier and step > 0 and change < noise and _has_same_rest(earlier, picture):
            if age + step < LONGEST_SHOWN:
                self._age, self._noise = age, change
                return self._time is not None or self._has_repeated
            self._beat = 0.0  # a still scene, not repeats: process every frame again
        elif change > MOST_NOISE and self._noise <= CLEAR * change:
            self._beat, self._has_repeated = self._age, self._has_repeated or self._age > 0
        self._picture, self._arrival, self._age, self._noise = picture, change, 0.0, 0.0
        return False


def _change(earlier: FlowFrame, picture: FlowFrame) -> float:
    """The largest mean difference in any patch. For speed, colour is compared only if grey is inconclusive."""
    if earlier.color.shape != picture.color.shape:
        return math.inf
    in_grey = _difference(earlier.grey, picture.grey)
    return in_grey if in_grey > MOST_NOISE else max(in_grey, _difference(earlier.small, picture.small) / COLOR_NOISE)


def _difference(one: np.ndarray, other: np.ndarray) -> float:
    return int(cv2.boxFilter(cv2.absdiff(one, other), cv2.CV_16U, PATCH, normalize=False).max()) / math.prod(PATCH)


def _has_same_rest(earlier: FlowFrame, picture: FlowFrame) -> bool:
    """Whether camera, depth and mask are equal. They are stored without loss, so a repeat matches exactly."""
    one, other = earlier.thumbnail, picture.thumbnail
    return (
        one.frame.camera == other.frame.camera
        and np.array_equal(one.depth, other.depth)
        and np.array_equal(on_host(one.frame.mask), on_host(other.frame.mask))
    )
