"""A teacher's examples of each sign."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from engine.core.archives import opened_archive, save_archive
from engine.core.arrays import on_host
from engine.core.files import StrPath
from engine.core.frame import Frame
from engine.core.locks import locked_file
from engine.errors import InputError
from engine.signs import joints
from engine.signs.finding import hand_in_mask, hand_in_picture
from engine.signs.hand import SIDE, HandPatch
from engine.signs.matcher import Matcher, distances_among

KIND, VERSION = "sign book", 2
KNOWN = 0.5  # the least score of a sign that is recognised
NO_HAND = "Show one bare hand, well lit"

Label = str | int
Pictures = Iterable[np.ndarray]


class Match(NamedTuple):
    best: Label
    scores: dict[Label, float]  # from 0 to 1

    @property
    def score(self) -> float:
        return self.scores[self.best]

    @property
    def label(self) -> Label | None:
        """None for no known sign."""
        return self.best if self.score >= KNOWN else None


class SignBook:
    """Pictures are (H, W, 3) uint8 RGB, of any sizes. Without (H, W) masks, the landmark models find the hand."""

    def __init__(self) -> None:
        self._examples: dict[Label, list[HandPatch]] = {}
        self._matcher: Matcher | None = None

    @property
    def labels(self) -> list[Label]:
        return list(self._examples)

    def counts(self) -> Counter[Label]:
        return Counter({label: len(hands) for label, hands in self._examples.items()})

    def fit(self, images: Pictures, labels: Iterable[Label], masks: Pictures | None = None) -> Self:
        """Start again with these examples."""
        self._examples, self._matcher = SignBook().add(images, labels, masks)._examples, None
        self.prepare()
        return self

    def add(
        self, images: Pictures, labels: Iterable[Label], masks: Pictures | None = None, replace: bool = False
    ) -> Self:
        """Add examples, or with `replace` put them in place of those with the same labels. The rest stay."""
        return self.add_hands(list(_hands(images, masks)), labels, replace)

    def add_hands(self, hands: Sequence[HandPatch], labels: Iterable[Label], replace: bool = False) -> Self:
        labels = [as_label(label) for label in labels]
        if len(labels) != len(hands):
            raise InputError(f"There are {len(hands)} pictures but {len(labels)} labels. Give one label for each.")
        self._examples |= {label: [] for label in labels if replace or label not in self._examples}
        own = {label: {hand.grey.tobytes(): hand for hand in self._examples[label]} for label in set(labels)}
        for hand, label in zip(hands, labels, strict=True):
            if own[label].setdefault(key := hand.grey.tobytes(), hand).joints is None:  # the same picture may gain them
                own[label][key] = hand
        self._examples |= {label: list(hands.values()) for label, hands in own.items()}
        self._matcher = None
        return self

    def remove(self, label: Label) -> None:
        del self._examples[self.known(label)]
        self._matcher = None

    def known(self, label: Label) -> Label:
        """The book's own form of a label, which may be a number where this one is text."""
        for own in self._examples:
            if str(own) == str(as_label(label)):
                return own
        raise InputError(f"The book has no sign {label!r}. It has: {', '.join(map(str, self._examples)) or 'none'}.")

    def predict(self, images: Pictures, masks: Pictures | None = None) -> list[Label]:
        """The best label of each picture, however poor."""
        return [match.best for match in self.match(images, masks)]

    def match(self, images: Pictures, masks: Pictures | None = None) -> list[Match]:
        self.prepare()
        return [self.match_hand(hand) for hand in _hands(images, masks)]

    def match_hand(self, hand: HandPatch) -> Match:
        scores = self.prepare().scores(hand)
        return Match(self.labels[scores.argmax()], dict(zip(self._examples, scores.tolist(), strict=True)))

    def prepare(self) -> Matcher:
        """Learn from the examples now, rather than at the next match."""
        if not self._examples:
            raise InputError("The sign book is empty. Enrol some signs first.")
        self._matcher = self._matcher or Matcher(*self._in_order())
        return self._matcher

    def typical(self, label: Label) -> HandPatch:
        """The example that is most like the others of its sign."""
        hands = self._examples[label][-50:]
        return hands[distances_among(hands).sum(axis=0).argmin()]

    def _in_order(self) -> tuple[list[HandPatch], np.ndarray]:
        signs = np.repeat(np.arange(len(self._examples)), list(self.counts().values()))
        return [hand for hands in self._examples.values() for hand in hands], signs

    def save(self, path: StrPath) -> None:
        """If this fails, an earlier file stays as it was."""
        hands, signs = self._in_order()
        patches = np.array([hand.grey for hand in hands], np.uint8).reshape(-1, SIDE, SIDE)
        readings = np.full((len(hands), *joints.SHAPE), np.nan, np.float32)
        for at, hand in enumerate(hands):
            readings[at] = hand.joints  # None becomes NaN
        arrays = {"patches": patches, "signs": signs, "joints": readings}
        save_archive(path, KIND, VERSION, {"labels": self.labels}, arrays)

    @classmethod
    @contextmanager
    def editing(cls, path: StrPath) -> Iterator[SignBook]:
        """The file's book, or a new one, which is saved when the block ends. Other editors wait meanwhile."""
        with locked_file(path):
            yield (book := cls.load(path) if Path(path).exists() else cls())
            book.save(path)

    @classmethod
    def load(cls, path: StrPath) -> SignBook:
        book = cls()
        with opened_archive(path, KIND, VERSION) as (about, arrays):
            patches, signs, labels = arrays["patches"], arrays["signs"], about["labels"]
            shape = len(signs), *joints.SHAPE
            readings = arrays["joints"].astype(np.float32) if about["version"] > 1 else np.full(shape, np.nan)
            is_sound = (
                patches.shape == (len(signs), SIDE, SIDE) and patches.dtype == np.uint8 and readings.shape == shape
            )
            if not (is_sound and patches.any(axis=(1, 2)).all() and set(signs) == set(range(len(set(labels))))):
                raise ValueError
            hands = [
                HandPatch(patch, joints=reading if np.isfinite(reading).all() else None)
                for patch, reading in zip(patches, readings, strict=True)
            ]
            book._examples = {
                label: [hands[at] for at in np.flatnonzero(signs == sign)] for sign, label in enumerate(labels)
            }
        return book


def as_label(label: Label) -> Label:
    """Text is composed, since macOS gives folder names with their accents apart."""
    if isinstance(label, Integral):
        return int(label)
    if not isinstance(label, str) or not label.strip():
        raise InputError(f"A label must be some text or a whole number, not {label!r}.")
    return unicodedata.normalize("NFC", str(label))


def _hands(images: Pictures, masks: Pictures | None) -> Iterator[HandPatch]:
    if getattr(images, "ndim", None) == 3:
        raise InputError("images must be a list of RGB pictures. For one picture, pass [picture].")
    images = list(images)
    given: list[np.ndarray | None] = [None] * len(images) if masks is None else list(masks)
    if len(given) != len(images):
        raise InputError(f"There are {len(images)} pictures but {len(given)} masks. Give one mask for each.")
    for number, (image, mask) in enumerate(zip(images, given, strict=True)):
        frame = Frame(image, mask=mask)
        color = on_host(frame.color)
        hand = hand_in_picture(color) if frame.mask is None else hand_in_mask(color, on_host(frame.mask))
        if hand is None:
            raise InputError(f"No hand was found in picture {number}. {NO_HAND}, or give its mask.")
        yield hand
