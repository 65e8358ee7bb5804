"""Finding the hand in many pictures, on all cores, behind a progress bar."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from engine.cli.compiling import compile_notice
from engine.cli.terminal import progress_bar
from engine.core.concurrency import read_ahead, thread_count
from engine.signs.finding import hand_in_picture
from engine.signs.hand import HandPatch
from engine.sources.images import read_color


def hands_in(paths: Sequence[Path], weights: Path | None) -> list[HandPatch | None]:
    with compile_notice(), progress_bar("pictures") as progress:
        found = read_ahead((partial(_hand_in, path, weights) for path in paths), thread_count(None))
        return list(progress.track(found, len(paths)))


def _hand_in(path: Path, weights: Path | None) -> HandPatch | None:
    return hand_in_picture(read_color(path), weights)
