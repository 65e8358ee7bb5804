"""Whether the published findings hold: python bench/findings.py SKIN_DATA prints the table of docs/findings.md."""

from pathlib import Path

import numpy as np
import typer

from engine import Recipe, SyntheticScene
from engine.training.compare import NETWORKS, compare, split
from engine.training.pictures import Labelled, MaskedPictures

SPACES = {"lab": "Lab", "xyz": "XYZ", "hsv": "HSV", "nrgb": "nRGB"}
NETWORK_SPACES = ("rgb", "hsv", "yiq", "ycbcr")
RECIPES = [
    *(Recipe(kind, space) for space in SPACES for kind in ("gaussian", "mixture", "ellipse")),
    *(Recipe("network", space, True, layers=layers) for space in NETWORK_SPACES for layers in NETWORKS),
]
TIE = 0.001  # rates nearer than this cannot be told apart
AS_GOOD = 1.1  # times the best large network's errors


def judged(*margins):
    """Every margin must be positive for the finding to hold."""
    return "fails" if min(margins) < -TIE else "holds" if min(margins) > TIE else "tied"


def findings(pictures):
    trials = compare(pictures, RECIPES, split(len(pictures), 3, seed=0))
    fpr = {(t.recipe.kind, t.recipe.space): t.values()["fpr_at_tpr90"] for t in trials}
    for space, name in SPACES.items():
        mixture, single = fpr["mixture", space], fpr["gaussian", space]
        yield f"mixture over single Gaussian, {name}", judged(single - mixture), (mixture, single)
    lab, xyz, *others = (fpr["mixture", space] for space in SPACES)
    yield "Lab first (Lab, XYZ, HSV, nRGB)", judged(min(xyz, *others) - lab), (lab, xyz, *others)
    yield "XYZ second", judged(xyz - lab, min(others) - xyz), ()
    for space, name in SPACES.items():
        rates = [fpr[kind, space] for kind in ("ellipse", "mixture", "gaussian")]
        yield f"ellipse over mixture and single Gaussian, {name}", judged(min(rates[1:]) - rates[0]), rates
    small, *larger = (
        np.mean([t.values()["error_rate"] for t in trials if t.recipe.layers == layers]) for layers in NETWORKS
    )
    as_good = small <= AS_GOOD * min(larger) + TIE
    yield "small networks as good as large (3, 3-4, 3-4-8, 3-4-8-4)", "holds" if as_good else "fails", (small, *larger)


def main(data: Path):
    scenes = [SyntheticScene(tone=tone, seed=seed).truth(0) for seed, tone in enumerate(np.linspace(0, 1, 24))]
    sets = {
        "HGR": MaskedPictures(data / "hgr/images", data / "hgr/masks", "black"),
        "Pratheepan": MaskedPictures(data / "pratheepan/images", data / "pratheepan/masks"),
        "Synthetic": [Labelled(str(at), truth.frame.color, truth.mask) for at, truth in enumerate(scenes)],
    }
    print(f"| Finding | {' | '.join(sets)} |\n{'|---' * (len(sets) + 1)}|")
    for row in zip(*map(findings, sets.values()), strict=True):
        cells = (f"**{word}** {', '.join(f'{100 * rate:.1f}' for rate in rates)}".strip() for _, word, rates in row)
        print(f"| {row[0][0]} | {' | '.join(cells)} |")


if __name__ == "__main__":
    typer.run(main)
