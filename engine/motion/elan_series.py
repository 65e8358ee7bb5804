"""The hands' speeds and the faces' measures, as time series that ELAN shows beside its tiers."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from engine.motion.measures import Motion, is_sample
from engine.motion.timeline import Timeline
from engine.output.drawn_tracks import COLORS
from engine.output.faces_file import FaceSeries
from engine.tracks.track import HAND, LEFT_HAND, OTHER, RIGHT_HAND, Expression, Head

SPEEDS, FACES = "speed.csv", "face_measures.csv"
CSV_READER = "mpi.eudico.client.annotator.timeseries.csv.CSVServiceProvider"
_SIDES = [COLORS[LEFT_HAND], COLORS[RIGHT_HAND]]
# For each of a face's measures: its name, units and colour, and the panel that it shares.
MEASURES = list(
    zip(
        (*Head._fields, *Expression._fields),
        ["rad"] * 3 + ["eye spans"] * 6,
        [*_SIDES, COLORS[HAND], *_SIDES, *_SIDES, COLORS[HAND], COLORS[OTHER]],
        ["head"] * 3 + ["brows"] * 2 + ["eyes"] * 2 + ["mouth"] * 2,
        strict=True,
    )
)


class Series(NamedTuple):
    column: str
    name: str
    units: str
    color: tuple[int, int, int]
    panel: str
    values: np.ndarray  # at its table's times; NaN where unknown
    least_top: float = 0.0


class Table(NamedTuple):
    file: str
    times: np.ndarray
    series: list[Series]

    def encoded(self, start: float) -> bytes:
        """ELAN skips lines that start with #, takes a time with a point for seconds, and needs every cell filled."""
        row, values = "%.3f" + ",%.5g" * len(self.series) + "\n", [each.values for each in self.series]
        rows = "".join(row % tuple(own) for own in np.column_stack([self.times - start, *values]).tolist())
        names = ",".join(["#time_s", *(each.column for each in self.series)])
        return (names + "\n" + rows.replace("nan", "NaN")).encode()


def speeds_of(motions: Sequence[Motion]) -> Table:
    times = np.unique(np.concatenate([[], *(motion.track.times[is_sample(motion.track)] for motion in motions)]))
    series = []
    for motion in motions:
        speeds, known, units = np.full(len(times), np.nan), np.isfinite(motion.speeds), motion.units
        speeds[np.searchsorted(times, motion.times[known])] = motion.speeds[known]
        names, color = (motion.name, f"{motion.name} speed", f"{units.length}/s"), COLORS[motion.track.label]
        series.append(Series(*names, color, "speed", speeds, units.hold_speed))
    return Table(SPEEDS, times, series)


def measures_of(faces: Sequence[FaceSeries], take: Timeline) -> Table:
    times, firsts = np.unique(take.times, return_index=True)
    series = []
    for face in faces:
        measures, known = np.full((len(take.frames), len(MEASURES)), np.nan), np.isin(face.frames, take.frames)
        measures[np.searchsorted(take.frames, face.frames[known])] = face.measures[known]
        who = f"person {face.person}"
        series += [
            Series(f"person_{face.person}_{name}", f"{who} {name}", units, color, f"{who} {panel}", values)
            for (name, units, color, panel), values in zip(MEASURES, measures[firsts].T, strict=True)
        ]
    return Table(FACES, times, series)


def configuration(tables: Sequence[Table], urls: Sequence[str]) -> bytes:
    root = Element("timeseries", date="1970-01-01T00:00:00+00:00", version="1.0")
    for table, url in zip(tables, urls, strict=True):
        fields = {"sample-type": "Discontinuous Rate", "source-url": url, "time-column": "0"}
        source, ranges = SubElement(root, "tracksource", fields), dict[str, tuple[float, float]]()
        SubElement(source, "property", key="provider", value=CSV_READER)
        for each in table.series:
            low, top = ranges.get(each.panel, (0.0, each.least_top))
            ranges[each.panel] = np.fmin.reduce(each.values, initial=low), np.fmax.reduce(each.values, initial=top)
        for column, each in enumerate(table.series, 1):
            track, (low, top) = SubElement(source, "track", derivative="0", name=each.name), ranges[each.panel]
            SubElement(track, "property", key="detect-range", value="false")
            SubElement(SubElement(track, "sample-position"), "pos", col=str(column), row="0")
            SubElement(track, "description")
            SubElement(track, "units").text = each.units
            SubElement(track, "range", max=f"{top:.3f}", min=f"{low:.3f}")
            SubElement(track, "color").text = ",".join(map(str, each.color))
    return _encoded(root)


def preferences(tables: Sequence[Table]) -> bytes:
    """ELAN's preferences file, which opens with panels for the speeds and the first face."""
    root, panels = Element("preferences", version="1.1"), dict[str, list[str]]()
    for table in tables:
        for each in table.series if table.file == SPEEDS else table.series[: len(MEASURES)]:
            panels.setdefault(each.panel, []).append(each.name)
    SubElement(SubElement(root, "pref", key="TimeSeriesViewer.NumberOfPanels"), "Int").text = str(len(panels))
    for number, names in enumerate(panels.values(), 1):
        panel = SubElement(root, "prefList", key=f"TimeSeriesViewer.Panel-{number}")
        for name in names:
            SubElement(panel, "String").text = name
    return _encoded(root)


def _encoded(root: Element) -> bytes:
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True))
