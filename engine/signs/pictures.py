"""Finding pictures of signs in a folder."""

from pathlib import Path

from engine.sources.fakenect import INDEX
from engine.sources.images import SUFFIXES, list_pictures, natural_order
from engine.sources.layouts import COLOR_FOLDERS, DEPTH_FOLDERS
from engine.sources.recording import INTRINSICS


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
