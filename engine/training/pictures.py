"""Pictures with masks of their skin."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.core.concurrency import read_ahead, thread_count
from engine.core.files import StrPath
from engine.errors import InputError
from engine.skin.examples import Examples
from engine.skin.model import SkinModel
from engine.sources.images import list_pictures, read_color
from engine.sources.masks import read_mask

log = logging.getLogger(__name__)

# A word that marks a mask: any at the end, or a usual one at the start. Digits belong to the picture's name.
MARKS = re.compile(r"[-_. ]?(gt|mask)$"), re.compile(r"[-_. ][^\W\d_]+$"), re.compile(r"^(gt|mask|label|seg)[-_. ]?")
CHECKED_PICTURES = 12
INVERTED = 0.15  # how much likelier to be skin the background must look


class Labelled(NamedTuple):
    name: str
    rgb: np.ndarray  # (H, W, 3) uint8
    skin: np.ndarray  # (H, W) bool


class MaskedPictures:
    """Two folders, or two files. Pictures are read a few at a time, each time that they are gone through.

    `skin` is "white" or "black". Left out, it is white, and masks that look inverted are refused.
    """

    def __init__(self, images: StrPath, masks: StrPath, skin: str | None = None) -> None:
        if skin not in (None, "white", "black"):
            raise InputError(f"skin must be white or black, not {skin!r}.")
        images, masks = Path(images), Path(masks)
        self._pairs = [(images, masks)] if images.is_file() and masks.is_file() else _pair(images, masks)
        self.names = [image.name for image, _ in self._pairs]
        self.files = [file for pair in self._pairs for file in pair]
        self._black = skin == "black"
        if self._looks_inverted():
            said, other = ("black", "white") if self._black else ("white", "black")
            message = f"The masks in {masks} look inverted: their {other} parts are more skin-coloured than the {said}."
            if skin is None:
                raise InputError(f"{message} Add --skin black, or --skin white if they are right.")
            log.warning("%s Check --skin.", message)

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, index: int) -> Labelled:
        image, mask = self._pairs[index]
        rgb, white = read_color(image), read_mask(mask)
        if white.shape != rgb.shape[:2]:
            sizes = [f"{array.shape[1]}x{array.shape[0]}" for array in (white, rgb)]
            raise InputError(f"{mask} is {sizes[0]}, but {image} is {sizes[1]}. Save both at one size.")
        return Labelled(image.name, rgb, white ^ self._black)

    def __iter__(self) -> Iterator[Labelled]:
        return read_ahead((partial(self.__getitem__, index) for index in range(len(self))), thread_count(None))

    def examples(self) -> Examples:
        examples = Examples()
        for _, rgb, skin in self:
            examples.add(rgb, skin)
        return examples

    def _looks_inverted(self) -> bool:
        leads = []
        for index in range(0, len(self), len(self) // CHECKED_PICTURES + 1):
            _, rgb, skin = self[index]
            step = max(skin.shape) // 100 + 1
            probability, skin = SkinModel.default().probability(rgb[::step, ::step]), skin[::step, ::step]
            if skin.any() and not skin.all():
                leads.append(probability[~skin].mean() - probability[skin].mean())
        return bool(leads and np.mean(leads) > INVERTED)


def _pair(images: Path, masks: Path) -> list[tuple[Path, Path]]:
    pictures, candidates = list_pictures(images), list_pictures(masks)
    stems = {path.stem.casefold() for path in pictures}
    together = images.samefile(masks)
    found = defaultdict(list)
    for path in candidates:
        name = path.stem.casefold()
        unmarked = [bare for mark in MARKS if (bare := mark.sub("", name)) != name]
        if owner := next((stem for stem in ([] if together else [name]) + unmarked if stem in stems), None):
            found[owner].append(path)
    if together:
        pictures = sorted(set(pictures).difference(*found.values()))
    if lone := [path.name for path in pictures if path.stem.casefold() not in found]:
        listed = ", ".join(lone[:10]) + (f" and {len(lone) - 10} more" if len(lone) > 10 else "")
        raise InputError(
            f"{masks} has no mask for {listed}. A mask has its picture's name, with any suffix such as _gt."
        )
    pairs: dict[Path, Path] = {}
    for path in pictures:
        mask, *others = found[path.stem.casefold()]
        if others or mask in pairs:
            clash = (
                f"{mask} and {others[0]} both fit {path}" if others else f"{mask} fits both {pairs[mask]} and {path}"
            )
            raise InputError(f"{clash}. Rename or remove one.")
        pairs[mask] = path
    return [(path, mask) for mask, path in pairs.items()]
