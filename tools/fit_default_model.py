"""Fit the skin model that ships with the engine. docs/skin.md describes the two input files.

python tools/fit_default_model.py Skin_NonSkin.txt gmm.csv engine/skin/default_model.json
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from engine import SkinModel
from engine.core.lab import LINEAR

CREDIT = (
    "Fitted to the Skin Segmentation data of R. Bhatt and A. Dhall (UCI Machine Learning Repository, "
    "doi 10.24432/C5T30C, CC BY 4.0) and to samples of the mixtures of M. Jones and J. Rehg (1999)."
)
SAMPLES = 200_000  # from each source, for each class
DARKEST = 0.08  # share of the light left to the darkest copy of a skin colour


def sample_published(table: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows = rng.choice(table, SAMPLES, p=table["weight"] / table["weight"].sum())
    channels = [rng.normal(rows[f"mean_{name}"], np.sqrt(rows[f"var_{name}"])) for name in "rgb"]
    return np.clip(np.rint(np.stack(channels, axis=1)), 0, 255).astype(np.uint8)


def darken(colors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Both sources hold mostly light, well-lit skin; a* and b* shrink as skin gets darker."""
    dimmed = LINEAR[colors] * DARKEST ** rng.random((len(colors), 1))
    return np.rint(np.interp(dimmed, LINEAR, np.arange(256))).astype(np.uint8)


def main(uci: Path, jones_rehg: Path, out: Path) -> None:
    rng = np.random.default_rng(0)
    pixels = np.loadtxt(uci, np.uint8)
    published = np.genfromtxt(jones_rehg, delimiter=",", names=True, dtype=None, encoding="utf-8-sig")
    skin, background = (
        np.concatenate(
            [
                rng.choice(pixels[pixels[:, 3] == label, 2::-1], SAMPLES),
                sample_published(published[published["class"] == name], rng),
            ]
        )
        for label, name in ((1, "skin"), (2, "nonskin"))
    )
    replace(SkinModel.fit(darken(skin, rng), background, components=8), credit=CREDIT).save(out)


if __name__ == "__main__":
    typer.run(main)
