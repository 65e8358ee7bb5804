"""A head and two waving hands before a cluttered wall, as a Kinect would see them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.camera import Camera
from engine.core.checks import check_image_size, check_integer, check_number
from engine.core.frame import Frame
from engine.core.kinect_calibration import as_calibration
from engine.core.lab import LINEAR
from engine.errors import InputError
from engine.sources.source import Source
from engine.sources.synthetic import body
from engine.sources.synthetic.body import SKIN_PARTS, Part
from engine.sources.synthetic.raycast import draw

FRAME_RATE = 30
WALL = 2.0  # metres
TONES = np.array([(74, 48, 36), (124, 82, 60), (178, 126, 96), (216, 166, 136), (244, 204, 182)])  # sRGB
HAIR, SHIRT, PAINT = (24, 24, 28), (40, 84, 140), (186, 196, 202)
CLUTTER = np.array([(52, 120, 84), (60, 90, 170), (225, 228, 232), (70, 74, 84), (96, 170, 190), (130, 96, 180)])
# Linear R, G and B; warm and blue are a tungsten lamp and open shade to a camera set between them.
LIGHTS = {"neutral": (1, 1, 1), "warm": (1, 0.7, 0.38), "blue": (0.4, 0.6, 1), "dim": (0.12, 0.12, 0.12)}
COLOR_NOISE = 1.2  # 8-bit levels
OUTLIER_REACH = 0.15  # metres
_ENCODED = np.interp(np.linspace(0, 1, 1 << 14), LINEAR, np.arange(256)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Truth:
    """A frame, and what it shows."""

    frame: Frame
    depth: np.ndarray  # (H, W) float32 metres, free of noise
    parts: np.ndarray  # (H, W) uint8 values of Part
    palms: dict[Part, np.ndarray]  # the centre of each hand's palm
    capsules: np.ndarray
    knuckles: dict[Part, np.ndarray]  # (5, 3) for each hand, from the thumb on: its joints 2, 5, 9, 13 and 17
    fingertips: dict[Part, np.ndarray]  # the same for joints 4, 8, 12, 16 and 20, in the middle of their flesh
    head: tuple[float, float, float]  # yaw, pitch and roll in radians

    @cached_property
    def mask(self) -> np.ndarray:
        return np.isin(self.parts, SKIN_PARTS)

    @cached_property
    def points(self) -> np.ndarray:
        """(P, 3) points of the true surface, one for each pixel of the mask."""
        assert self.frame.camera is not None
        rows, columns = np.nonzero(self.mask)
        return self.frame.camera.unproject(columns, rows, self.depth[self.mask])

    def distance(self, points: np.ndarray) -> np.ndarray:
        """(P,) metres from (P, 3) points to the true skin surface."""
        return np.abs(body.distance_to(self.capsules[np.isin(self.capsules[:, body.PART], SKIN_PARTS)], points))


@dataclass(eq=False)
class SyntheticScene(Source):
    frames: int = 90
    tone: float = 0.6  # from 0, the darkest skin, to 1, the lightest
    noise: float = 0.35  # standard deviation of raw disparity before it is rounded; 0 gives exact depth
    outliers: float = 0.0  # share of the pixels whose depth is off by up to 15 cm
    size: tuple[int, int] = (640, 480)
    seed: int = 0
    light: str = "neutral"  # one of LIGHTS

    def __post_init__(self) -> None:
        check_integer("frames", self.frames, 1)
        check_integer("seed", self.seed, 0)
        check_number("noise", self.noise)
        for name in ("tone", "outliers"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}.")
        if self.light not in LIGHTS:
            raise InputError(f"light must be one of {', '.join(LIGHTS)}, not {self.light!r}.")
        check_image_size("The scene", *self.size)
        self.name, self.length, self.calibration = "synthetic scene", self.frames, "exact"
        width, height = self.size
        focal = 525 * height / 480
        self.camera = Camera(focal, focal, (width - 1) / 2, (height - 1) / 2)
        rng = np.random.default_rng(self.seed)
        self._phases = rng.uniform(0, 2 * np.pi, (3, 5))
        wall, self._wall_depth = _cluttered_wall(width, height, rng)
        self._wall_color = _encoded(LINEAR[wall.astype(int)] * LIGHTS[self.light])

    def __iter__(self) -> Iterator[Frame]:
        for index in range(self.frames):
            yield self.truth(index).frame

    def truth(
        self,
        index: int,
        palms: dict[Part, np.ndarray] | None = None,
        pose: int | None = None,
        curl: float = 0.2,
        head: tuple[float, float, float] | None = None,
    ) -> Truth:
        """Render a frame. `palms` puts the hands elsewhere; a hand that it omits is absent.

        `pose` is the frame whose head and fingers to show, with this frame's noise. `curl` is the mean bend of each
        finger joint in radians: at 0.8 the fingertips point at the camera. `head` is the yaw, pitch and roll.
        """
        time = index / FRAME_RATE
        sway, *waves = np.sin(
            self._phases + (index if pose is None else pose) / FRAME_RATE * np.array([2.3, 3.1, 1.7, 2.7, 1.9])
        )
        motion = dict(zip((Part.LEFT_HAND, Part.RIGHT_HAND), waves, strict=True))
        if palms is None:
            palms = {
                part: np.array([side * 0.23, 0.03, 0.76]) + motion[part][:3] * (0.06, 0.06, 0.05)
                for part, side in zip(motion, (1, -1), strict=True)
            }
        shapes = {part: (palm, 0.3 * motion[part][3], curl + 0.15 * motion[part][4]) for part, palm in palms.items()}
        hands = [body.hand(part, *shape) for part, shape in shapes.items()]
        knuckles, tips = (
            {part: body.knuckles_and_tips(part, *shape)[at] for part, shape in shapes.items()} for at in (0, 1)
        )
        head, middle = head or (0.3 * sway[4], 0, 0), np.array([0, -0.13, 1.0]) + sway[:3] * (0.015, 0.005, 0.01)
        capsules = np.vstack([body.head_and_torso(middle, *head), *hands])
        depth = self._wall_depth.copy()
        parts, shade = np.zeros(depth.shape, np.uint8), np.ones(depth.shape, np.float32)
        draw(capsules, self.camera, depth, parts, shade)
        rng = np.random.default_rng([self.seed, index])
        frame = Frame(self._photograph(parts, shade, rng), self._measure(depth, rng), self.camera, time=time)
        return Truth(frame, depth, parts, palms, capsules, knuckles, tips, head)

    def _photograph(self, parts: np.ndarray, shade: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        skin = [round(np.interp(self.tone, np.linspace(0, 1, len(TONES)), channel)) for channel in TONES.T]
        albedo = LINEAR[np.array([PAINT, skin, skin, skin, HAIR, SHIRT])] * LIGHTS[self.light]
        color, person = self._wall_color.copy(), parts != Part.BACKGROUND
        color[person] = _encoded(albedo[parts[person]] * shade[person, None])
        color += COLOR_NOISE * rng.standard_normal(color.shape, np.float32) + 0.5
        return color.clip(0, 255).astype(np.uint8)

    def _measure(self, depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        measured = depth.copy()
        if self.noise:
            kinect = as_calibration(None)
            raw = kinect.d_off - 8 * kinect.baseline * kinect.depth.fx / depth
            raw = np.rint(raw + self.noise * rng.standard_normal(depth.shape, np.float32)).astype(np.int32)
            measured = kinect.metres(np.arange(2048)).take(raw, mode="clip")
        if self.outliers:
            wild = rng.random(depth.shape) < self.outliers
            measured[wild] += rng.uniform(-OUTLIER_REACH, OUTLIER_REACH, np.count_nonzero(wild))
        return measured


def _encoded(light: np.ndarray) -> np.ndarray:
    return _ENCODED[(light * (len(_ENCODED) - 1)).astype(int)]


def _cluttered_wall(width: int, height: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    color, depth = np.full((height, width, 3), PAINT, np.float32), np.full((height, width), WALL, np.float32)
    for relief in np.sort(rng.uniform(0.01, 0.4, 26)):
        (left, top), (wide, high) = rng.uniform(-0.05, 0.95, 2), rng.uniform(0.04, 0.22, 2)
        box = np.s_[
            max(int(top * height), 0) : max(int((top + high) * height), 0),
            max(int(left * width), 0) : max(int((left + wide) * width), 0),
        ]
        color[box], depth[box] = rng.choice(CLUTTER) * rng.uniform(0.75, 1), WALL - relief
    return color * np.linspace(1, 0.85, height, dtype=np.float32)[:, None, None], depth
