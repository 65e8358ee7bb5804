"""BackgroundModel beside OpenCV: python bench/background.py VIDEO, a folder with highway, passing_clouds and canoe."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import typer

from engine import BackgroundModel
from report import show, timed, verdict

CLIPS = "highway", "passing_clouds", "canoe"
MOVING, SHADOW = 255, 50  # in a truth; what is darker is still, and what lies between is not scored
SHAKE, ROLL = 3, 0.3  # pixels and degrees, at most, in each frame
SIZES = (320, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160)
TIMED, WARM_UP = slice(740, 860), 20  # frames of highway, in its densest traffic
LEAD, SPEED_UP = 0.03, 2


def ours():
    return BackgroundModel(backend="cpu").apply


def opencv(create, detects_shadows):
    """What it takes for shadow is not foreground."""
    cv2.setRNGSeed(0)
    subtractor = create(detectShadows=detects_shadows)
    return lambda rgb: cv2.medianBlur(subtractor.apply(rgb), 5) == MOVING


MOG2, KNN = cv2.createBackgroundSubtractorMOG2, cv2.createBackgroundSubtractorKNN
PEERS = {
    "MOG2": partial(opencv, MOG2, True),
    "KNN": partial(opencv, KNN, True),
    "MOG2, no shadow test": partial(opencv, MOG2, False),
    "KNN, no shadow test": partial(opencv, KNN, False),
}


def load(clip):
    """The frames, and the truths by frame index."""
    if (clip / "input").is_dir():
        frames = [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted((clip / "input").iterdir())]
        return frames, {int(path.stem[2:]) - 1: cv2.imread(str(path), 0) for path in (clip / "groundtruth").iterdir()}
    video, truth, frames = cv2.VideoCapture(str(clip / "input.mp4")), np.load(clip / "truth.npz"), []
    while (bgr := video.read()[1]) is not None:
        frames.append(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    return frames, dict(zip(truth["frames"].tolist(), truth["masks"] * np.uint8(MOVING), strict=True))


def warped(frames, truths, matrices, size):
    return (
        [cv2.warpAffine(rgb, matrices[at], size, borderMode=cv2.BORDER_REPLICATE) for at, rgb in enumerate(frames)],
        {at: cv2.warpAffine(truth, matrices[at], size, flags=cv2.INTER_NEAREST) for at, truth in truths.items()},
    )


def shaken(frames, truths):
    """Cropped, so that no made-up border comes into view."""
    rng, (height, width), margin = np.random.default_rng(0), frames[0].shape[:2], 2 * SHAKE
    matrices = np.array([cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-ROLL, ROLL), 1) for _ in frames])
    matrices[..., 2] += rng.uniform(-SHAKE, SHAKE, (len(frames), 2)) - margin
    return warped(frames, truths, matrices, (width - 2 * margin, height - 2 * margin))


def enlarged(frames, truths):
    """Mirrored, at twice the size."""
    height, width = frames[0].shape[:2]
    matrix = np.array([[-2, 0, 2 * width - 1.5], [0, 2, 0.5]])
    return warped(frames, truths, [matrix] * len(frames), (2 * width, 2 * height))


def started_late(frames, truths):
    start = min(truths) - 25
    return frames[start:], {at - start: truth for at, truth in truths.items()}


def relit(gain, frames, truths):
    """From the middle of the scored frames on."""
    step = (min(truths) + max(truths)) // 2
    return frames[:step] + [cv2.convertScaleAbs(rgb, alpha=gain) for rgb in frames[step:]], truths


VARIANTS = {
    "as recorded": lambda *clip: clip,
    "shaken": shaken,
    "mirrored, 640x480": enlarged,
    "25 frames to learn": started_late,
    "40% brighter": partial(relit, 1.4),
    "40% darker": partial(relit, 0.6),
}


def f1(apply, frames, truths):
    """Pooled over the scored frames."""
    hits = errors = 0
    for index, rgb in enumerate(frames):
        found = apply(rgb)
        if (truth := truths.get(index)) is not None:
            hits += np.count_nonzero(found & (truth == MOVING))
            errors += np.count_nonzero(np.where(found, truth <= SHADOW, truth == MOVING))
    return 2 * hits / (2 * hits + errors)


def accuracy(video):
    rows = []
    for name in CLIPS:
        recorded = load(video / name)
        for variant, change in VARIANTS.items():
            clip = change(*recorded)
            own, *theirs = (f1(make(), *clip) for make in (ours, *PEERS.values()))
            leads = own - max(theirs[:2]), own - max(theirs)
            scores = (f"{score:.3f}" for score in (own, *theirs))
            rows.append((name, variant, *scores, *(f"{lead:+.3f} {verdict(lead >= LEAD)}" for lead in leads)))
    show("F1", ("clip", "variant", "ours", *PEERS, "lead over MOG2 and KNN", "over all four"), rows)


def speed(video):
    """MOG2 is timed in its faster setup, without the shadow test."""
    frames, rows = load(video / "highway")[0][TIMED], []
    for size in SIZES:
        methods = ours(), opencv(MOG2, False)
        times = [[timed(apply, cv2.resize(rgb, size))[1] for rgb in frames][WARM_UP:] for apply in methods]
        own, mog2 = np.mean(times, axis=1).tolist()
        rows.append((f"{size[0]}x{size[1]}", own, mog2, mog2 / own, verdict(mog2 >= SPEED_UP * own)))
    show("Mean ms a frame", ("size", "ours", "MOG2 and a median", "ratio", "goal"), rows)


def main(video: Path, scores: bool = True, times: bool = True):
    if scores:
        accuracy(video)
    if times:
        speed(video)


if __name__ == "__main__":
    typer.run(main)
