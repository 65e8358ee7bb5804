"""Examples without masks: whole patches, or a rectangle on one picture."""

from pathlib import Path

from engine.errors import InputError
from engine.skin.classifiers.base import THRESHOLD
from engine.skin.examples import ColorCounts, Examples
from engine.skin.model import SkinModel
from engine.sources.images import list_pictures, read_color


def read_patches(folder: Path) -> ColorCounts:
    colors = ColorCounts()
    for path in list_pictures(folder):
        colors.add(read_color(path).reshape(-1, 3))
    return colors


def read_rectangle(picture: Path, left: int, top: int, width: int, height: int) -> Examples:
    """Skin is inside. There is more skin outside, so only colours unlike those inside are taken as background."""
    rgb = read_color(picture)
    if min(left, top) < 0 or min(width, height) < 1 or left + width > rgb.shape[1] or top + height > rgb.shape[0]:
        raise InputError(
            f"The rectangle {left},{top},{width},{height} is not inside {picture}, which is "
            f"{rgb.shape[1]}x{rgb.shape[0]}. Give it as left,top,width,height in pixels."
        )
    inside = rgb[top : top + height, left : left + width].reshape(-1, 3)
    unlike = SkinModel.fit(inside, kind="one-class").probability(rgb) <= THRESHOLD
    unlike[top : top + height, left : left + width] = False
    return Examples(ColorCounts(inside), ColorCounts(rgb[unlike]))
