"""Movements and holds as tiers for the ELAN annotation tool, with the video and the hands' speeds beside them."""

import math
import mimetypes
import os
import re
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import av
import numpy as np
from pympi import Elan

from engine.errors import InputError
from engine.motion.measures import HOLD, MOVEMENT, Motion, is_sample
from engine.output.drawn_tracks import COLORS
from engine.output.report_folder import ReportFolder
from engine.sources.containers import main_stream, opened_container

# ELAN finds the last two by these endings. Without the preferences its panel of time series starts empty.
DOCUMENT, SPEEDS, SERIES, PREFERENCES = "movements.eaf", "speed.csv", "movements_tsconf.xml", "movements.pfsx"
OTHER_VIDEOS = ".mkv", ".mts", ".m2ts", ".ts", ".m4v", ".mxf", ".wmv", ".flv"  # which not every system knows
NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")  # not even as an escape
CSV_READER = "mpi.eudico.client.annotator.timeseries.csv.CSVServiceProvider"


def add_elan_files(folder: ReportFolder, inside: str, motions: list[Motion], videos: list[Path], start: float) -> None:
    """The first of `videos` that is one is linked. Its first frame has the time `start` in the motions."""
    home, document = (folder.path / inside).resolve(), Elan.Eaf(author="gng-engine")
    document.remove_tier("default")
    if video := next((video for video in videos if _kind_of(video).startswith("video/")), None):
        document.add_linked_file(*_links(video, home), _kind_of(video))
        start -= _lead_of(video)
    document.add_secondary_linked_file(*_links(home / SPEEDS, home), "text/plain")
    document.add_secondary_linked_file(*_links(home / SERIES, home), "text/xml")
    for motion in motions:
        _add_tiers(document, motion, start)
    folder.add(
        inside + DOCUMENT,
        b'<?xml version="1.0" encoding="UTF-8"?>\n' + str(Elan.to_string(document)).encode(errors="replace"),
    )
    folder.add(inside + SPEEDS, _speeds(motions, start))
    folder.add(inside + SERIES, _encoded(_series(motions, _links(home / SPEEDS, home)[0])))
    if folder.is_free(inside + PREFERENCES):  # ELAN may have saved its own
        folder.add(inside + PREFERENCES, _encoded(_preferences(motions)))


def _kind_of(file: Path) -> str:
    return "video/*" if file.suffix.lower() in OTHER_VIDEOS else mimetypes.guess_type(file.name)[0] or ""


def _links(file: Path, home: Path) -> tuple[str, str | None]:
    """Absolute and relative. ELAN takes them letter for letter, so nothing is percent-encoded.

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
    for kind in (MOVEMENT, HOLD):
        document.add_tier(f"{motion.name} {kind}s")
    frames = np.unique(motion.track.times)
    for phase in motion.phases:
        shown = frames[np.searchsorted(frames, (phase.start, phase.end)).clip(max=len(frames) - 1)]
        begin, end = (max(math.ceil(round(1000 * (time - start), 2)), 0) for time in shown)
        if begin < end:
            document.add_annotation(f"{motion.name} {phase.kind}s", begin, end, phase.kind)


def _speeds(motions: list[Motion], start: float) -> bytes:
    """ELAN skips lines that start with #, takes a time with a point for seconds, and needs every cell filled."""
    times = np.unique(np.concatenate([motion.track.times[is_sample(motion.track)] for motion in motions]))
    speeds = np.full((len(times), len(motions)), np.nan)
    for column, motion in enumerate(motions):
        known = np.isfinite(motion.speeds)
        speeds[np.searchsorted(times, motion.times[known]), column] = motion.speeds[known]
    row = "%.3f" + ",%.5g" * len(motions) + "\n"
    rows = "".join(row % tuple(values) for values in np.column_stack([times - start, speeds]).tolist())
    return (",".join(["#time_s", *(motion.name for motion in motions)]) + "\n" + rows.replace("nan", "NaN")).encode()


def _series(motions: list[Motion], url: str) -> Element:
    root = Element("timeseries", date="1970-01-01T00:00:00+00:00", version="1.0")
    source = SubElement(
        root, "tracksource", {"sample-type": "Discontinuous Rate", "source-url": url, "time-column": "0"}
    )
    SubElement(source, "property", key="provider", value=CSV_READER)
    top = max(float(np.nanmax(motion.speeds, initial=motion.units.hold_speed)) for motion in motions)
    for column, motion in enumerate(motions, 1):
        track = SubElement(source, "track", derivative="0", name=f"{motion.name} speed")
        SubElement(track, "property", key="detect-range", value="false")
        SubElement(SubElement(track, "sample-position"), "pos", col=str(column), row="0")
        SubElement(track, "description")
        SubElement(track, "units").text = f"{motion.units.length}/s"
        SubElement(track, "range", max=f"{top:.3f}", min="0.0")
        SubElement(track, "color").text = ",".join(map(str, COLORS[motion.track.label]))
    return root


def _preferences(motions: list[Motion]) -> Element:
    root = Element("preferences", version="1.1")
    SubElement(SubElement(root, "pref", key="TimeSeriesViewer.NumberOfPanels"), "Int").text = "1"
    panel = SubElement(root, "prefList", key="TimeSeriesViewer.Panel-1")
    for motion in motions:
        SubElement(panel, "String").text = f"{motion.name} speed"
    return root


def _encoded(root: Element) -> bytes:
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True))
