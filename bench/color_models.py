"""The colour models' goals: python bench/color_models.py SKIN_DATA, a folder with hgr, pratheepan and sfa."""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import typer
from sklearn.mixture import GaussianMixture

from engine import Recipe, SkinModel
from engine.core.lab import rgb_to_lab
from engine.skin.classifiers.gaussians import fit_colors
from engine.skin.examples import ColorCounts, colors_of
from engine.skin.mixture import fit_mixture
from engine.skin.spaces import ColorSpace
from engine.training.compare import all_recipes
from engine.training.evaluate import evaluate
from engine.training.patches import read_patches
from engine.training.pictures import MaskedPictures
from report import show, timed, verdict


def fairness(data, hgr):
    (skin, skin_counts), (other, other_counts) = (
        read_patches(data / "sfa" / name).distinct() for name in ("skin", "non_skin")
    )
    bands = np.digitize(rgb_to_lab(colors_of(skin))[:, 0], [40, 60])
    models, own = {"default": SkinModel.default()}, hgr.examples()
    # No function of colour does much better on a set than that set's own histogram.
    for name, lightness in (("hgr's own (a*, b*) histogram", False), ("the same with lightness", True)):
        models[name] = SkinModel.from_examples(own, Recipe("histogram", lightness=lightness, bins=96, prior=0.3))
    rows = []
    for name, model in models.items():
        found, false = (model.probability_of(colors_of(keys)) > 0.55 for keys in (skin, other))
        recalls = [np.average(found[bands == band], weights=skin_counts[bands == band]) for band in range(3)]
        false_share, f1 = np.average(false, weights=other_counts), evaluate(model, hgr).means()["f1"]
        rows.append(
            (name, *recalls, false_share, verdict(min(recalls) >= 0.9 and false_share <= 0.2), f1, verdict(f1 >= 0.93))
        )
    header = "model", "sfa L* < 40", "40-60", "> 60", "false positives", "0.90, 0.20", "hgr mean F1", "0.93"
    show("Fairness across skin tones", header, rows)


def fitting(pictures):
    rows = []
    for name in ("skin", "background"):
        pixels = np.concatenate([rgb[skin == (name == "skin")] for _, rgb, skin in pictures])
        pixels = np.random.default_rng(0).choice(pixels, 500_000, replace=False)
        chroma = rgb_to_lab(pixels)[:, 1:].astype(float)
        runs = [timed(lambda p: fit_colors(ColorCounts(p), ColorSpace("lab"), 8), pixels) for _ in range(5)]
        ours, likelihood = np.median([ms for _, ms in runs]), runs[0][0].log_density(chroma.T).mean()
        raw, raw_ms = timed(fit_mixture, chroma.T, np.ones(len(chroma)), 8, np.full(2, 1e-6))
        peers = [timed(GaussianMixture(8, random_state=seed).fit, chroma) for seed in range(3)]
        theirs, reference = np.median([ms for _, ms in peers]), np.mean([peer.score(chroma) for peer, _ in peers])
        rows.append(
            (
                f"{name}, the same rows",
                raw_ms,
                f"{raw.log_density(chroma.T).mean():.3f}",
                theirs,
                f"{reference:.3f}",
                theirs / raw_ms,
            )
        )
        rows.append((f"{name}, binned first", ours, f"{likelihood:.3f}", "", "", ""))
    header = "pixels", "ms", "log-likelihood", "scikit-learn ms", "log-likelihood", "ratio"
    show("8 components on 500,000 pixels of pratheepan", header, rows)


def classifying(pictures):
    model, examples, rows = SkinModel.default(), pictures.examples(), []
    _, counts = examples.skin.distinct()
    lab = cv2.cvtColor(np.ascontiguousarray(colors_of(examples.skin.distinct()[0])[None]), cv2.COLOR_RGB2Lab)
    histogram = np.histogram2d(*lab[0, :, 1:].T, 64, [(0, 256)] * 2, weights=counts)[0].astype(np.float32)
    histogram *= 255 / histogram.max()
    methods = (
        model.classify,
        lambda rgb: cv2.calcBackProject([cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)], [1, 2], histogram, [0, 256] * 2, 1) > 8,
        lambda rgb: cv2.inRange(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb), (0, 133, 77), (255, 173, 127)),
    )
    for size in ((640, 480), (1920, 1080)):
        frames = [cv2.resize(rgb, size) for _, rgb, _ in pictures]
        ours, projected, boxed = (np.median([timed(method, rgb)[1] for rgb in frames * 5]) for method in methods)
        rows.append(
            (f"{size[0]}x{size[1]}", ours, projected, verdict(projected >= 5 * ours), boxed, verdict(boxed >= ours))
        )
    show("Colour to mask, ms", ("frame", "classify", "Lab + calcBackProject", "5x", "YCrCb inRange", "no slower"), rows)

    (keys, counts), rows = examples.table(), []
    colors = np.ascontiguousarray(colors_of(keys))[None]
    for recipe in all_recipes():
        model = SkinModel.from_examples(examples, recipe)
        baked, ms = timed(model.classify, colors)
        changed = np.average(baked[0] != (model.probability(colors)[0] > 0.55), weights=counts.sum(axis=0))
        rows.append((changed, ms, str(model)))
    changed, _, worst = max(rows)
    row = len(rows), f"{changed:.4%}", worst, verdict(changed < 0.002), np.median([ms for _, ms, _ in rows])
    show("Baking", ("models", "most decisions changed", "by", "under 0.2%", "median ms to bake"), [row])


def comparing(folder):
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "engine", "compare", folder / "images", folder / "masks", "--out", out]
        seconds = timed(subprocess.check_output, command)[1] / 1000
    show("engine compare", ("pictures", "seconds", "under a minute"), [(folder.name, seconds, verdict(seconds < 60))])


def main(data: Path):
    pratheepan = MaskedPictures(data / "pratheepan/images", data / "pratheepan/masks")
    fairness(data, MaskedPictures(data / "hgr/images", data / "hgr/masks", "black"))
    fitting(pratheepan)
    classifying(pratheepan)
    comparing(data / "pratheepan")


if __name__ == "__main__":
    typer.run(main)
