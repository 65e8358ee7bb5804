"""Finding the frames in a folder, however its pictures are arranged."""

import logging
import re
from pathlib import Path

from engine.errors import InputError
from engine.sources.images import list_pictures, natural_order
from engine.sources.pairing import Shot, Timed, pair_by_number, pair_by_time, timed
from engine.sources.time_lists import COLOR_LIST, DEPTH_LIST, read_time_list

log = logging.getLogger(__name__)

COLOR_FOLDERS = {"color", "colour", "rgb", "image", "images"}
DEPTH_FOLDERS = {"depth", "depths"}
DEPTH_NAME = re.compile(r"depth|(^|[-_.])d($|[-_.\d])", re.IGNORECASE)


def find_shots(folder: Path) -> tuple[list[Shot], int]:
    """The frames in order, and how many pictures have no partner."""
    colors, depths = _find_pictures(folder)
    listed = (folder / COLOR_LIST).is_file() and ((folder / DEPTH_LIST).is_file() or not depths)
    if listed:
        color_times, depth_times = (_listed(folder / name) for name in (COLOR_LIST, DEPTH_LIST))
        colors, depths = ([path for _, path in times] for times in (color_times, depth_times))
    else:
        color_times, depth_times = timed(colors) or [], timed(depths) or []
    if not colors:
        raise InputError(
            f"{folder} has no colour pictures. A recording has the folders color and depth, or pictures side by "
            "side with 'depth' or '_d' in the depth names."
        )
    if not depths:
        untimed = [Shot(path, None) for path in sorted(colors, key=natural_order)]
        return [Shot(path, None, time) for time, path in sorted(color_times)] or untimed, 0
    shots = pair_by_time(color_times, depth_times) if color_times and depth_times else pair_by_number(colors, depths)
    if not shots:
        raise InputError(
            f"In {folder} no colour and depth picture share a number or a time, as {colors[0].name} and "
            f"{depths[0].name} show. Give the two pictures of a frame the same number."
        )
    lone = sorted({*colors, *depths}.difference(*((shot.color, shot.depth) for shot in shots)))
    if lone:
        log.warning("Skipping %d picture(s) with no partner, such as %s.", len(lone), lone[0])
    return shots, len(lone)


def _listed(path: Path) -> list[Timed]:
    entries = read_time_list(path) if path.is_file() else []
    if not entries and path.name == COLOR_LIST:
        raise InputError(f"{path} lists no pictures. Fill it in, or remove it.")
    present = [entry for entry in entries if entry[1].is_file()]
    if missing := sorted(set(entries) - set(present)):
        if not present:
            raise InputError(f"None of the pictures in {path} exists, such as {missing[0][1]}. Mend its paths.")
        log.warning("Skipping %d picture(s) of %s that are missing, such as %s.", len(missing), path, missing[0][1])
    return present


def _find_pictures(folder: Path) -> tuple[list[Path], list[Path]]:
    known = COLOR_FOLDERS | DEPTH_FOLDERS
    subfolders = [path for path in sorted(folder.iterdir()) if path.name.lower() in known and path.is_dir()]
    has_color_folder = any(path.name.lower() in COLOR_FOLDERS for path in subfolders)
    colors: list[Path] = []
    depths: list[Path] = []
    for place in subfolders if has_color_folder and len(subfolders) > 1 else [folder, *subfolders]:
        for path in list_pictures(place, may_be_empty=True):
            is_depth = DEPTH_NAME.search(path.stem) if place == folder else place.name.lower() in DEPTH_FOLDERS
            (depths if is_depth else colors).append(path)
    return colors, depths
