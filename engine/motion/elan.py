"""Movements and holds as tiers for the ELAN annotation tool, with the video and time series beside them."""

import math
import mimetypes
import os
import re
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from pympi import Elan

from engine.errors import InputError
from engine.motion.elan_series import Table, configuration, preferences
from engine.motion.measures import HOLD, MOVEMENT, Motion
from engine.output.report_folder import ReportFolder
from engine.sources.containers import main_stream, opened_container

# ELAN finds the last two by these endings. Without the preferences its panel of time series starts empty.
DOCUMENT, SERIES, PREFERENCES = "movements.eaf", "movements_tsconf.xml", "movements.pfsx"
OTHER_VIDEOS = ".mkv", ".mts", ".m2ts", ".ts", ".m4v", ".mxf", ".wmv", ".flv"  # which not every system knows
NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")  # not even as an escape


def add_elan_files(
    folder: ReportFolder, inside: str, motions: list[Motion], tables: list[Table], videos: list[Path], start: float
) -> None:
    """Link the first actual video in `videos`. `start` is the time of its first frame on the motions' clock."""
    home, document = (folder.path / inside).resolve(), Elan.Eaf(author="gng-engine")
    document.remove_tier("default")
    if video := next((video for video in videos if _kind_of(video).startswith("video/")), None):
        document.add_linked_file(*_links(video, home), _kind_of(video))
        start -= _lead_of(video)
    links = [_links(home / table.file, home) for table in tables]
    for table, link in zip(tables, links, strict=True):
        document.add_secondary_linked_file(*link, "text/plain")
        folder.add(inside + table.file, table.encoded(start))
    document.add_secondary_linked_file(*_links(home / SERIES, home), "text/xml")
    for motion in motions:
        _add_tiers(document, motion, start)
    folder.add(
        inside + DOCUMENT,
        b'<?xml version="1.0" encoding="UTF-8"?>\n' + str(Elan.to_string(document)).encode(errors="replace"),
    )
    folder.add(inside + SERIES, configuration(tables, [url for url, _ in links]))
    if folder.is_free(inside + PREFERENCES):  # ELAN may have saved its own
        folder.add(inside + PREFERENCES, preferences(tables))


def _kind_of(file: Path) -> str:
    return "video/*" if file.suffix.lower() in OTHER_VIDEOS else mimetypes.guess_type(file.name)[0] or ""


def _links(file: Path, home: Path) -> tuple[str, str | None]:
    """The file's absolute URL and relative path. ELAN takes them literally, so nothing is percent-encoded.

    A name that XML cannot hold loses those characters, and ELAN then asks where the file is.
    """
    path, relative = file.resolve().as_posix(), None
    with suppress(ValueError):  # on another drive
        relative = "./" + Path(os.path.relpath(path, home)).as_posix()
    url = "file:" + path if path.startswith("//") else "file:///" + path.lstrip("/")
    return NOT_IN_XML.sub("\ufffd", url), relative and NOT_IN_XML.sub("\ufffd", relative.replace("./../", "../", 1))


def _lead_of(video: Path) -> float:
    """The seconds that a player counts before the first picture, as when the sound starts sooner."""
    with suppress(InputError, OSError), opened_container(video) as container:
        stream = main_stream(container, video)
        if stream.start_time is not None and stream.time_base and container.start_time is not None:
            return float(stream.start_time * stream.time_base) - container.start_time / av.time_base
    return 0.0


def _add_tiers(document: Elan.Eaf, motion: Motion, start: float) -> None:
    """A frame stays on the screen until the next, so each phase runs from its first frame to the one after its last."""
    participant = "unknown" if motion.person is None else f"person {motion.person}"
    for kind in (MOVEMENT, HOLD):
        document.add_tier(f"{motion.name} {kind}s", part=participant)
    frames = np.unique(motion.track.times)
    for phase in motion.phases:
        shown = frames[np.searchsorted(frames, (phase.start, phase.end)).clip(max=len(frames) - 1)]
        begin, end = (max(math.ceil(round(1000 * (time - start), 2)), 0) for time in shown)
        if begin < end:
            document.add_annotation(f"{motion.name} {phase.kind}s", begin, end, phase.kind)
