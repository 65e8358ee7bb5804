"""The skin model: a skin and a background mixture on (a*, b*)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from engine.arrays import on_host
from engine.checks import check_integer, check_number
from engine.errors import InputError
from engine.files import StrPath, json_fields, write_json
from engine.frame import as_color
from engine.skin.lab import rgb_to_lab
from engine.skin.mixture import Mixture, fit_mixture

FORMAT, VERSION = "gng-engine skin model", 1
CHUNK = 16_384  # pixels whose intermediate values fit in the cache


@dataclass(frozen=True, eq=False)
class SkinModel:
    skin: Mixture
    background: Mixture
    prior: float = 0.5  # P(skin) before the colour is known
    credit: str = ""

    def __post_init__(self) -> None:
        check_number("prior", self.prior, 0, 1)
        if self.skin.means.shape[1] != 2 or self.background.means.shape[1] != 2:
            raise InputError("its mixtures must have the two dimensions a* and b*")

    @staticmethod
    @cache
    def default() -> SkinModel:
        return SkinModel.load(Path(__file__).with_name("default_model.json"))

    @classmethod
    def fit(cls, skin: np.ndarray, background: np.ndarray, components: int = 5, prior: float = 0.5) -> SkinModel:
        """Fit to two (P, 3) uint8 arrays of RGB examples."""
        check_integer("components", components, 1, 256)
        return cls(_fit_colors(skin, components), _fit_colors(background, components), prior)

    def probability(self, rgb: np.ndarray) -> np.ndarray:
        """(H, W) float32 P(skin | colour) of an (H, W, 3) uint8 RGB picture."""
        rgb = on_host(as_color(rgb))
        colors = rgb.reshape(-1, 3)
        posterior = np.empty(len(colors), np.float32)
        prior_odds = np.float32(np.log(self.prior / (1 - self.prior)))
        for start in range(0, len(colors), CHUNK):
            chroma = np.ascontiguousarray(rgb_to_lab(colors[start : start + CHUNK])[:, 1:].T)
            odds = self.skin.log_density(chroma) - self.background.log_density(chroma) + prior_odds
            posterior[start : start + CHUNK] = 1 / (1 + np.exp(np.clip(-odds, -60, 60)))
        return posterior.reshape(rgb.shape[:2])

    def save(self, path: StrPath) -> None:
        mixtures = {
            name: {field: values.tolist() for field, values in vars(mixture).items()}
            for name, mixture in (("skin", self.skin), ("background", self.background))
        }
        header = {"format": FORMAT, "version": VERSION, "credit": self.credit}
        write_json(path, {**header, "prior": float(self.prior), **mixtures})

    @classmethod
    def load(cls, path: StrPath) -> SkinModel:
        with json_fields(path, "a skin model") as fields:
            if fields["format"] != FORMAT:
                raise ValueError(f"its format is {fields['format']!r}")
            if fields["version"] != VERSION:
                raise ValueError(f"format version {fields['version']!r} is unknown here. Upgrade gng-engine")
            skin, background = Mixture(**fields["skin"]), Mixture(**fields["background"])
            return cls(skin, background, fields["prior"], fields.get("credit", ""))


def _fit_colors(colors: np.ndarray, components: int) -> Mixture:
    colors = np.asarray(colors)
    if colors.ndim != 2 or colors.shape[1] != 3 or colors.dtype != np.uint8 or not len(colors):
        raise InputError(f"Examples must be (P, 3) uint8 RGB with P > 0, not {colors.shape} {colors.dtype}.")
    bins = np.rint(rgb_to_lab(colors)[:, 1:]).astype(np.int64) + 128
    histogram = np.bincount(bins[:, 0] * 256 + bins[:, 1])
    filled = np.flatnonzero(histogram)
    return fit_mixture(np.stack(np.divmod(filled, 256)) - 128, histogram[filled], components)
