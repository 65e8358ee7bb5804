"""Colour spaces. Each turns (P, 3) uint8 RGB into (3, P) float32 channels, of which the first is lightness."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.core.lab import D65, LINEAR, PAPER, TO_XYZ, lab_planes
from engine.errors import InputError

TO_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.595901, -0.274557, -0.321344], [0.211537, -0.522736, 0.311200]])
DEGREES = np.float32(180 / np.pi)


class Channel(NamedTuple):
    name: str
    low: float
    high: float


def _rgb(colors: np.ndarray) -> np.ndarray:
    return colors.T.astype(np.float32, order="C")


def _mixed(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    return np.einsum("ij,jp->ip", matrix.astype(np.float32), planes)


def _shares(planes: np.ndarray, of_black: np.ndarray) -> np.ndarray:
    """The first two planes as shares of all three. Black has white's."""
    planes = planes + np.float32(1e-9) * of_black.astype(np.float32)[:, None]
    return planes[:2] / planes.sum(axis=0)


def _normalised_rgb(colors: np.ndarray) -> np.ndarray:
    planes = _rgb(colors)
    return np.vstack([planes.mean(axis=0), _shares(planes, np.ones(3))])


def _xyy(colors: np.ndarray) -> np.ndarray:
    xyz = _mixed(TO_XYZ, LINEAR.astype(np.float32).take(colors.T))
    return np.vstack([xyz[1], _shares(xyz, D65)])


def _luv(colors: np.ndarray) -> np.ndarray:
    def uv(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.stack([4 * x, 9 * y]) / (12 * y - 2 * x + 3)

    lightness = lab_planes(colors)[0]
    white = uv(*(D65[:2] / D65.sum())).astype(np.float32)
    return np.vstack([lightness, 13 * lightness * (uv(*_xyy(colors)[1:]) - white[:, None])])


def _hsv(colors: np.ndarray) -> np.ndarray:
    """Hue runs from -180 to 180 degrees, so that skin, which straddles red, lies in one piece."""
    red, green, blue = planes = _rgb(colors)
    value = planes.max(axis=0)
    chroma = value - planes.min(axis=0)
    from_green_or_blue = np.where(value == green, blue - red + 2 * chroma, red - green - 2 * chroma)
    sixths = np.where(value == red, green - blue, from_green_or_blue) / np.maximum(chroma, 1)
    return np.stack([value / 255, 60 * sixths, chroma / np.maximum(value, 1)])


def _hsv_cone(colors: np.ndarray) -> np.ndarray:
    """Hue as an angle in a plane, where distances and means have no seam."""
    value, hue, saturation = _hsv(colors)
    return np.stack([value, saturation * np.cos(hue / DEGREES), saturation * np.sin(hue / DEGREES)])


def _ycbcr(colors: np.ndarray) -> np.ndarray:
    return _mixed(TO_YCBCR, _rgb(colors)) + np.array([[0], [128], [128]], np.float32)


def _yiq(colors: np.ndarray) -> np.ndarray:
    return _mixed(TO_YIQ, _rgb(colors))


Definition = tuple[Callable[[np.ndarray], np.ndarray], tuple[tuple[str, float, float], ...]]
_LAB = ("L*", 0, 100), ("a*", -110, 110), ("b*", -110, 110)
_SPACES: dict[str, Definition] = {
    "rgb": (_rgb, (("R", 0, 256), ("G", 0, 256), ("B", 0, 256))),
    "nrgb": (_normalised_rgb, (("I", 0, 256), ("r", 0, 1), ("g", 0, 1))),
    "hsv": (_hsv_cone, (("V", 0, 1), ("S cos H", -1, 1), ("S sin H", -1, 1))),
    "xyz": (_xyy, (("Y", 0, 1), ("x", 0.14, 0.65), ("y", 0.05, 0.61))),
    "lab": (lab_planes, _LAB),
    "lab-paper": (partial(lab_planes, recipe=PAPER), _LAB),
    "luv": (_luv, (("L*", 0, 100), ("u*", -90, 180), ("v*", -140, 110))),
    "ycbcr": (_ycbcr, (("Y", 0, 256), ("Cb", 0, 256), ("Cr", 0, 256))),
    "yiq": (_yiq, (("Y", 0, 256), ("I", -153, 153), ("Q", -134, 134))),
}
_POLAR = _hsv, (("V", 0, 1), ("H", -180, 180), ("S", 0, 1))
NAMES = (*_SPACES, "hue")


@dataclass(frozen=True)
class ColorSpace:
    """The channels that a model sees. RGB always has lightness, and hue never."""

    name: str = "lab"
    lightness: bool = False
    polar: bool = False  # HSV as hue and saturation themselves, for models made of bounds or bins

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise InputError(f"The colour space must be one of {', '.join(NAMES)}, not {self.name!r}.")
        object.__setattr__(self, "lightness", self.name == "rgb" or (bool(self.lightness) and self.name != "hue"))
        object.__setattr__(self, "polar", self.name == "hue" or (self.polar and self.name == "hsv"))

    def __str__(self) -> str:
        return self.name + "+lightness" * (self.lightness and self.name != "rgb")

    @property
    def channels(self) -> list[Channel]:
        return list(map(Channel._make, self._definition[1][self._used]))

    def convert(self, colors: np.ndarray) -> np.ndarray:
        """(D, P) float32 channels of (P, 3) uint8 RGB."""
        return self._definition[0](colors)[self._used]

    def unit(self, features: np.ndarray) -> np.ndarray:
        """(D, P) channels, each scaled to run from 0 to 1."""
        low, high = np.array([channel[1:] for channel in self.channels], features.dtype).T[..., None]
        return (features - low) / (high - low)

    @property
    def widths(self) -> np.ndarray:
        return np.array([channel.high - channel.low for channel in self.channels])

    def bins_of(self, features: np.ndarray, bins: int) -> np.ndarray:
        """(P,) flat index of each colour in a grid with this many bins along each channel."""
        flat = np.zeros(features.shape[1], np.int32)
        for places in np.clip(self.unit(features) * bins, 0, bins - 1).astype(np.int32):
            flat = flat * bins + places
        return flat

    @property
    def _definition(self) -> Definition:
        return _POLAR if self.polar else _SPACES[self.name]

    @property
    def _used(self) -> slice:
        return slice(1, 2) if self.name == "hue" else slice(0 if self.lightness else 1, 3)
