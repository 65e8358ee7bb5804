"""Finding the frames in a folder, however its pictures are arranged."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from engine.core.ownership import without_results
from engine.errors import InputError
from engine.sources.images import DEPTH_ONLY_SUFFIXES, SUFFIXES, holds_depth, list_pictures, natural_order
from engine.sources.overrides import NO_DEPTH
from engine.sources.pairing import STEM, Label, Shot, Timed, pair_by_number, pair_by_time, timed
from engine.sources.patterns import matching
from engine.sources.time_lists import COLOR_LIST, DEPTH_LIST, read_time_list

COLOR_FOLDERS = {"color", "colour", "rgb", "image", "images"}
DEPTH_FOLDERS = {"depth", "depths"}
DEPTH_NAME = re.compile(r"depth|(^|[-_.])d($|[-_.\d])", re.IGNORECASE)
CALIBRATION_NAME = re.compile(r"intrinsic|calib|^cam(era)?[-_]?(info|matrix|params|k)?$|^k$", re.IGNORECASE)
CALIBRATION_SUFFIXES = {".json", ".yaml", ".yml", ".xml", ".txt", ".csv", ".npy", ".npz"}
DEPTH_WORD = re.compile(r"depth|disparity", re.IGNORECASE)
DEPTH_FORMATS = {".depth", ".dpt", ".pfm", ".dmb"}
NOT_DATA = {".json", ".yaml", ".yml", ".xml", ".md", ".pdf", ".py", ".sh", ".m", ".ipynb"}
PATTERNS = "--color 'PATTERN' and --depth 'PATTERN'"


def find_shots(
    folder: Path, color: str | None, depth: str | None, warn: Callable[[str], None]
) -> tuple[list[Shot], int]:
    """The frames in order, and how many pictures have no partner. `color` and `depth` are patterns of names."""
    colors, depths, label = _named_pictures(folder, color, depth)
    listed = (folder / COLOR_LIST).is_file() and ((folder / DEPTH_LIST).is_file() or not depths)
    if listed and not (color or depth):
        color_times, depth_times = (_listed(folder / name, warn) for name in (COLOR_LIST, DEPTH_LIST))
        colors, depths = ([path for _, path in times] for times in (color_times, depth_times))
    else:
        color_times, depth_times = timed(colors, label) or [], timed(depths, label) or []
    if not colors:
        raise InputError(
            f"{folder} has no colour pictures, in itself or in a folder named color. Name them with {PATTERNS}, "
            "or give one of its files."
        )
    if not depths:
        untimed = [
            Shot(path, None) for path in sorted(colors, key=lambda path: [*map(natural_order, (path.parent, path))])
        ]
        return [Shot(path, None, time) for time, path in sorted(color_times)] or untimed, 0
    if depth and len(colors) == len(depths) == 1:
        return [Shot(colors[0], depths[0])], 0
    is_timed = color_times and depth_times
    shots = pair_by_time(color_times, depth_times) if is_timed else pair_by_number(colors, depths, label)
    if not shots:
        raise InputError(
            f"In {folder} no colour and depth picture share a number or a time, as {colors[0].name} and "
            f"{depths[0].name} show. Give the two pictures of a frame the same number, or name them with {PATTERNS}."
        )
    lone = sorted({*colors, *depths}.difference(*((shot.color, shot.depth) for shot in shots)))
    if lone:
        warn(f"Skipping {len(lone)} picture(s) with no partner, such as {lone[0]}.")
    return shots, len(lone)


def _listed(path: Path, warn: Callable[[str], None]) -> list[Timed]:
    entries = read_time_list(path) if path.is_file() else []
    if not entries and path.name == COLOR_LIST:
        raise InputError(f"{path} lists no pictures. Fill it in, or remove it.")
    present = [entry for entry in entries if entry[1].is_file()]
    if missing := sorted(set(entries) - set(present)):
        if not present:
            raise InputError(f"None of the pictures in {path} exists, such as {missing[0][1]}. Mend its paths.")
        warn(f"Skipping {len(missing)} picture(s) of {path} that are missing, such as {missing[0][1]}.")
    return present


def _named_pictures(folder: Path, color: str | None, depth: str | None) -> tuple[list[Path], list[Path], Label]:
    """Colour files, depth files, and their pairing label. A stream without a pattern is found by the usual names."""
    if depth == NO_DEPTH:
        return [*matching(folder, color, "--color")] if color else _find_pictures(folder)[0], [], STEM
    colors, depths = _find_pictures(folder) if not (color and depth) else ([], [])
    color_labels = matching(folder, color, "--color") if color else {}
    depth_labels = matching(folder, depth, "--depth") if depth else {}
    if color and color_labels.keys() <= depth_labels.keys():  # the narrower pattern keeps what both match
        depth_labels = {path: label for path, label in depth_labels.items() if path not in color_labels}
        if not depth_labels:
            raise InputError("--color and --depth match the same pictures. Give each its own.")
    depths = [*depth_labels] or depths
    colors = sorted({*(color_labels or colors)}.difference(depths))
    return colors, depths, (color_labels | depth_labels).__getitem__ if color and depth else STEM


def _find_pictures(folder: Path) -> tuple[list[Path], list[Path]]:
    known = COLOR_FOLDERS | DEPTH_FOLDERS
    subfolders = [path for path in sorted(folder.iterdir()) if path.name.lower() in known and path.is_dir()]
    has_color_folder = any(path.name.lower() in COLOR_FOLDERS for path in subfolders)
    colors: list[Path] = []
    depths: list[Path] = []
    arrays: list[Path] = []
    for place in subfolders if has_color_folder and len(subfolders) > 1 else [folder, *subfolders]:
        for path in list_pictures(place, may_be_empty=True):
            is_depth = DEPTH_NAME.search(path.stem) if place == folder else place.name.lower() in DEPTH_FOLDERS
            (depths if is_depth else colors).append(path)
        arrays += list_pictures(place, True, DEPTH_ONLY_SUFFIXES)
    arrays = [path for path in arrays if DEPTH_NAME.search(str(path.relative_to(folder)))] or arrays
    arrays = [path for path in arrays if not CALIBRATION_NAME.search(path.stem)]
    if arrays and holds_depth(arrays[0]) and not (depths and holds_depth(depths[0])):
        return colors, arrays  # depth pictures beside arrays are only visualisations
    if not depths and len(samples := {path.suffix.lower(): path for path in colors}) > 1:
        deep = {suffix for suffix, path in samples.items() if holds_depth(path)}
        depths = [path for path in colors if path.suffix.lower() in deep]
        colors = [path for path in colors if path.suffix.lower() not in deep]
    return colors, depths


def unread_depth(folder: Path, colors: set[Path]) -> Path | None:
    """A file that looks like depth by its name, its folder's name or its pixels. One of each format is opened."""
    for name, subfolders, files in os.walk(folder):
        place = Path(name)
        subfolders[:] = sorted(own for own in subfolders if own[0] != "." and len(place.parts) < len(folder.parts) + 2)
        paths = [place / file for file in sorted(files) if file[0] != "." and Path(file).suffix.lower() not in NOT_DATA]
        paths = [path for path in paths if path not in colors and not CALIBRATION_NAME.search(path.stem)]
        opened: set[str] = set()
        for path in without_results(paths, levels=2):
            suffix = path.suffix.lower()
            if suffix in DEPTH_FORMATS or DEPTH_WORD.search(str(path.relative_to(folder))):
                return path
            if suffix in (SUFFIXES | DEPTH_ONLY_SUFFIXES) - opened and holds_depth(path):
                return path
            opened.add(suffix)
    return None


def calibrations_in(folder: Path) -> list[Path]:
    """The files whose names say that they hold intrinsics."""
    files = list_pictures(folder, True, CALIBRATION_SUFFIXES)
    return [path for path in files if CALIBRATION_NAME.search(path.stem)]
