"""Simple hands with chosen fingers raised."""

import cv2
import numpy as np

from support import SHAPE, painted, write_image

FINGERS = (0,), (1,), (1, 2), (0, 1, 4), (0, 1, 2, 3, 4)  # the thumb is 0
ROOTS = np.array([(-22, 6), (-18, -20), (-6, -24), (7, -22), (19, -16)])
TIPS = np.array([(-62, -14), (-28, -78), (-3, -86), (17, -78), (40, -60)])


def draw(fingers, size=1.0, tilt=0, mirrored=False, light=1.0, arm=1, creases=None):
    """A picture and its mask. `arm` is the bare forearm's length, and `creases` the angle of lines on the palm."""
    turn = cv2.getRotationMatrix2D((0, 0), tilt, size)[:, :2] @ np.diag([-1 if mirrored else 1, 1])

    def line(picture, start, end, width, color=1):
        ends = (np.rint(16 * (turn @ point + (120, 115))).astype(int) for point in (start, end))
        cv2.line(picture, *ends, color, max(round(width * size), 1), shift=4)

    mask = np.zeros(SHAPE, np.uint8)
    line(mask, (0, -3), (0, 6), 54)
    line(mask, (0, 20), (0, 25 + 90 * arm), 34)
    for finger in fingers:
        line(mask, ROOTS[finger], TIPS[finger], 12)
    picture = painted(mask > 0)
    if creases is not None:
        along = np.array([np.cos(np.radians(creases)), np.sin(np.radians(creases))])
        for offset in np.outer([-12, 0, 12], (-along[1], along[0])):
            line(picture, offset - 16 * along, offset + 16 * along, 2, (140, 100, 80))
    return (picture * light).astype(np.uint8), mask > 0


def write_performance(folder, steps, rate=10):
    """A recording of each (fingers or None, seconds) in turn."""
    lines = []
    for number, (fingers, seconds) in enumerate(steps):
        write_image(
            folder / f"color/{number}.png", painted(np.zeros(SHAPE, bool)) if fingers is None else draw(fingers)[0]
        )
        lines += [f"{(len(lines) + at) / rate} color/{number}.png\n" for at in range(round(seconds * rate))]
    (folder / "rgb.txt").write_text("".join(lines))
    return folder
