"""Frames in, hands out; and a lesson run on them."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from engine.frame import Frame
from engine.people.networks import Networks
from engine.result import Result
from engine.signs.finding import hand_engine, signing_hand
from engine.signs.hand import Hand
from engine.signs.lessons import Lesson
from engine.sources.fakenect import INDEX
from engine.sources.images import SUFFIXES, list_pictures, natural_order
from engine.sources.layouts import COLOR_FOLDERS, DEPTH_FOLDERS
from engine.sources.recording import INTRINSICS
from engine.tracks.smoothing import NOMINAL_RATE


class Moment(NamedTuple):
    time: float
    result: Result
    hand: Hand | None


def watch(frames: Iterable[Frame], weights: Path | None = None) -> Iterator[Moment]:
    engine, networks = hand_engine(weights), Networks(weights)
    for number, frame in enumerate(frames):
        result = engine.process(frame)
        yield Moment(
            number / NOMINAL_RATE if frame.time is None else frame.time, result, signing_hand(result, networks)
        )


def sit(lesson: Lesson, moments: Iterator[Moment], show: Callable[[Lesson, Moment], bool]) -> None:
    """Until the lesson or the moments are over, or `show` says False."""
    for moment in moments:
        lesson.see(moment.hand, moment.time)
        if not show(lesson, moment) or lesson.is_over:
            return


def labelled_pictures(folder: Path) -> dict[str, list[Path]]:
    """The pictures of each subfolder, whose name is their label. Empty for a recording."""
    folders = [path for path in sorted(folder.glob("[!.]*/"), key=natural_order) if path.name != "__MACOSX"]
    if any(path.name.lower() in COLOR_FOLDERS | DEPTH_FOLDERS for path in folders):
        return {}
    found = {path.name: sorted(list_pictures(path, may_be_empty=True), key=natural_order) for path in folders}
    return {label: pictures for label, pictures in found.items() if pictures}


def loose_pictures(path: Path) -> list[Path]:
    """One picture, or a folder's. Empty for a video or a recording."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in SUFFIXES else []
    pictures = sorted(list_pictures(path, may_be_empty=True), key=natural_order)
    is_recording = (path / INDEX).exists() or (path / INTRINSICS).exists()
    return [] if is_recording else pictures
