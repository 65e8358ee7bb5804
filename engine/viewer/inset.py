"""The camera's picture with its mask and tracks, and the keys, as the window's corner shows them."""

import cv2
import numpy as np

from engine.output.drawn_tracks import draw_tracks
from engine.output.overlay import tinted
from engine.viewer.link import ViewerFrame

WIDTH, PICTURE_HEIGHT, LINE = 400, 300, 20
KEYS = "W wireframe    P points    M mirror", "Space pause    S snapshot    R reset view    Q quit"
HEIGHT = PICTURE_HEIGHT + (len(KEYS) + 1) * LINE + 8


def render_inset(shown: ViewerFrame, mirrored: bool, status: str) -> np.ndarray:
    scale = min(WIDTH / shown.mask.shape[1], PICTURE_HEIGHT / shown.mask.shape[0])
    height, width = (max(int(side * scale), 1) for side in shown.mask.shape)
    color = shown.color
    if color is None:
        color = cv2.cvtColor(shown.mask.view(np.uint8) * np.uint8(200), cv2.COLOR_GRAY2RGB)
    picture, inset = tinted(color, shown.mask, (width, height)), np.full((HEIGHT, WIDTH, 3), 16, np.uint8)
    top, left = (PICTURE_HEIGHT - height) // 2, (WIDTH - width) // 2
    picture = draw_tracks(cv2.flip(picture, 1) if mirrored else picture, shown.tracks, shown.mask.shape, mirrored)
    inset[top : top + height, left : left + width] = picture
    facts = f"frame {shown.number}    {len(shown.mesh.vertices)} vertices    {status}"
    for row, text in enumerate((facts, *KEYS), 1):
        shade = (170 if row > 1 else 255,) * 3
        cv2.putText(
            inset, text, (8, PICTURE_HEIGHT + row * LINE), cv2.FONT_HERSHEY_SIMPLEX, 0.45, shade, 1, cv2.LINE_AA
        )
    return inset
