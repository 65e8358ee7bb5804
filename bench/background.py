"""BackgroundModel beside OpenCV: python bench/background.py CLIP, a changedetection.net folder such as highway."""

from pathlib import Path

import cv2
import numpy as np
import typer

from engine import BackgroundModel
from report import show, timed, verdict

MOVING, UNSCORED = 255, (85, 170)
STEP_AT = 600
RECOVERED = 0.1  # F1 below that of the same frame in steady light


def with_median(subtractor):
    return lambda rgb: cv2.medianBlur(subtractor.apply(rgb), 5) > 0


METHODS = {
    "BackgroundModel": lambda: BackgroundModel(backend="cpu").apply,
    "MOG2 + median": lambda: with_median(cv2.createBackgroundSubtractorMOG2(detectShadows=False)),
    "KNN + median": lambda: with_median(cv2.createBackgroundSubtractorKNN(detectShadows=False)),
    "running median": lambda: BackgroundModel("median", backend="cpu").apply,
    "frame difference": lambda: BackgroundModel("difference", backend="cpu").apply,
}


def lightings(width):
    across = np.linspace(-1, 1, width, dtype=np.float32)[None, :, None]
    return {
        "steady": lambda _: 1.0,
        "40% brighter": lambda index: 1.4 if index >= STEP_AT else 1.0,
        "40% darker": lambda index: 0.6 if index >= STEP_AT else 1.0,
        "uneven ramp": lambda index: 1 + 0.4 * across * np.clip((index - 400) / 400, 0, 1),
    }


def f1(counts):
    return 2 * counts[..., 0] / np.maximum(2 * counts[..., 0] + counts[..., 1], 1)


def score(apply, frames, truths):
    """True positives and errors of each frame, and the median ms."""
    counts, times = np.zeros((len(frames), 2)), []
    for index, rgb in enumerate(frames):
        found, ms = timed(apply, rgb)
        times.append(ms)
        if (truth := truths.get(index)) is not None:
            counts[index] = (
                (found & (truth == MOVING)).sum(),
                ((found != (truth == MOVING)) & ~np.isin(truth, UNSCORED)).sum(),
            )
    return counts, np.median(times)


def load(clip):
    frames = [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted((clip / "input").iterdir())]
    return frames, {int(path.stem[2:]) - 1: cv2.imread(str(path), 0) for path in (clip / "groundtruth").iterdir()}


def main(clip: Path):
    (frames, truths), rows, steady = load(clip), [], {}
    for lighting, gain in lightings(frames[0].shape[1]).items():
        lit = [np.clip(np.rint(rgb * gain(index)), 0, 255).astype(np.uint8) for index, rgb in enumerate(frames)]
        results = {name: score(make(), lit, truths) for name, make in METHODS.items()}
        steady = steady or results
        mog2, mog2_ms = f1(results["MOG2 + median"][0].sum(axis=0)), results["MOG2 + median"][1]
        for name, (counts, ms) in results.items():
            pooled, lag, met = f1(counts.sum(axis=0)), "", ""
            if "%" in lighting:
                lag = int(np.argmax(np.append(f1(counts) >= f1(steady[name][0]) - RECOVERED, True)[STEP_AT:]))
            if name == "BackgroundModel" and lighting == "steady":
                met = f"0.90 {verdict(pooled >= 0.9)}, 2x {verdict(mog2_ms >= 2 * ms)}"
            elif name == "BackgroundModel":
                met = verdict(pooled >= max(0.8, mog2 + 0.1) and (lag or 0) <= 5)
            rows.append((lighting, name, f"{pooled:.3f}", ms, lag, met))
    show(clip.name, ("light", "method", "F1", "ms", "frames to recover", "goal"), rows)


if __name__ == "__main__":
    typer.run(main)
