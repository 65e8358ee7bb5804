"""A dump of libfreenect's recorder, read with no library."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.core.checks import check_number
from engine.core.files import StrPath, blaming, json_fields, read_bytes, reading
from engine.core.frame import Frame
from engine.core.kinect_calibration import NO_READING, SHAPE, KinectCalibration, as_calibration
from engine.core.registration import DEPTH_SCALE
from engine.errors import InputError
from engine.sources.clock import as_stamp
from engine.sources.factory import factory_calibration
from engine.sources.source import PictureFiles
from engine_bindings.freenect import TICKS_PER_SECOND, FactoryData

INDEX, DEVICE = "INDEX.txt", "device.json"
ENTRY = re.compile(r"([adr])-(\d+(?:\.\d*)?)-(\d+)\.\w+")
HEADERS = {"d": b"P5 640 480 65535\n", "r": b"P6 640 480 255\n"}
PIXEL_BYTES = {"d": 2, "r": 3}
LONGEST_LAG = 0.04 * TICKS_PER_SECOND  # a little over one frame


class Entry(NamedTuple):
    kind: str  # d for depth, r for colour
    path: Path
    seconds: float
    ticks: int  # counted on past the 32-bit wrap


def ticks_between(earlier: int, later: int) -> int:
    return (later - earlier + 2**31) % 2**32 - 2**31


def read_index(folder: Path) -> list[Entry]:
    """The dump's pictures, in play order."""
    entries: list[Entry] = []
    for number, line in enumerate(read_bytes(folder / INDEX).decode("utf-8-sig", "replace").splitlines(), 1):
        if not (name := line.strip()):
            continue
        if not (match := ENTRY.fullmatch(name)):
            raise InputError(
                f"{folder / INDEX}, line {number}: {name[:60]!r} is not a name such as d-<seconds>-<timestamp>.pgm. "
                "Mend or remove that line."
            )
        if match[1] in HEADERS:
            last = entries[-1].ticks if entries else 0
            entries.append(Entry(match[1], folder / name, float(match[2]), last + ticks_between(last, int(match[3]))))
    if {entry.kind for entry in entries} != HEADERS.keys():
        raise InputError(f"{folder / INDEX} must list both depth (d-) and colour (r-) pictures. Record the dump again.")
    return entries


def check_picture(entry: Entry) -> None:
    """The recorder's one-line header is all that tells its little-endian depth from a standard PGM."""
    header = HEADERS[entry.kind]
    with reading(entry.path), entry.path.open("rb") as file:
        start, size = file.read(len(header)), entry.path.stat().st_size
    if start != header or size != len(header) + SHAPE[0] * SHAPE[1] * PIXEL_BYTES[entry.kind]:
        raise InputError(
            f"{entry.path} is cut short, or was saved again by another program: it must hold the line "
            f"'{header.decode().strip()}' and then exactly its pixels. Copy it again from the original dump."
        )


def _read_pixels(entry: Entry, dtype: str) -> np.ndarray:
    check_picture(entry)
    with reading(entry.path):
        return np.fromfile(entry.path, dtype, offset=len(HEADERS[entry.kind]))


class FakenectDump(PictureFiles):
    """One frame for each colour picture, with the depth picture nearest in time."""

    depth_scale = DEPTH_SCALE

    def __init__(self, folder: Path, calibration: KinectCalibration | StrPath | None = None) -> None:
        self.name = str(folder)
        entries = read_index(folder)
        self._colors = [entry for entry in entries if entry.kind == "r"]
        self._depths = [entry for entry in entries if entry.kind == "d"]
        self.length = len(self._colors)
        if calibration is None and (folder / DEVICE).exists():
            calibration = _device_calibration(folder / DEVICE)
        self._calibration = as_calibration(calibration)
        self.calibration = self._calibration.origin

    def own_files(self) -> list[Path]:
        notes = (Path(self.name, name) for name in (INDEX, DEVICE))
        return list(filter(Path.is_file, (*notes, *(entry.path for entry in (*self._colors, *self._depths)))))

    def _jobs(self) -> Iterator[Callable[[], Frame]]:
        ticks = np.array([entry.ticks for entry in self._depths])
        for rank, color in enumerate(self._colors):
            lags = np.abs(ticks - color.ticks)
            nearest = np.flatnonzero(lags == lags.min())
            best = min((abs(self._depths[at].seconds - color.seconds), abs(at - rank), at) for at in nearest)[-1]
            yield partial(self._read, color, self._depths[best])

    def _read(self, color: Entry, depth: Entry) -> Frame:
        raw = (
            _read_pixels(depth, "<u2") if abs(depth.ticks - color.ticks) <= LONGEST_LAG else np.full(SHAPE, NO_READING)
        )
        rgb = _read_pixels(color, "u1").reshape(*SHAPE, 3)
        time = color.seconds - self._colors[0].seconds
        with blaming(depth.path):
            return Frame.from_disparity(rgb, raw.reshape(SHAPE), self._calibration, time=time).stamped(
                as_stamp(color.seconds)
            )


def _device_calibration(path: Path) -> KinectCalibration:
    with json_fields(path, "a fakenect device file") as fields:
        plane = fields["reg_info"]["zero_plane_info"]
        names = "dcmos_emitter_distance", "dcmos_rcmos_distance", "reference_distance", "reference_pixel_size"
        for name in names:
            check_number(name, plane[name], 0)
        emitter, color, reference, pixel = (plane[name] for name in names)
        return factory_calibration(FactoryData(emitter, color, reference, pixel, fields["const_shift"]), str(path))
