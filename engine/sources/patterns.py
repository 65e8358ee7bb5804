"""The pictures that a user's --color or --depth pattern names."""

import glob
import os
import re
from pathlib import Path

from engine.core.ownership import without_results
from engine.errors import InputError
from engine.sources.images import DEPTH_ONLY_SUFFIXES, SUFFIXES

WILDCARD = re.compile(r"[*?]|\[[^]]*\]")


def matching(folder: Path, pattern: str, option: str) -> dict[Path, str]:
    """Map each matching picture to the part of its path that the wildcards stand for."""
    pattern = Path(pattern.replace("\\", "/")).as_posix()
    if (folder / pattern).is_dir():
        pattern = f"{glob.escape(pattern)}/*"
    suffixes = SUFFIXES | DEPTH_ONLY_SUFFIXES if option == "--depth" else SUFFIXES
    found = sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207 - pathlib takes no full path
    names = {folder / name: name.replace(os.sep, "/") for name in found if Path(name).suffix.lower() in suffixes}
    if not (pictures := without_results(names)):
        raise InputError(
            f"{option} '{pattern}' matches no picture in {folder}. Start it in that folder, as in 'frames/*.png'."
        )
    fixed = WILDCARD.split(pattern)
    before, after = fixed[0].rstrip("0123456789."), fixed[-1].lstrip("0123456789")  # digits there belong to the number
    return {path: _between(names[path], before, after) for path in pictures}


def _between(name: str, before: str, after: str) -> str:
    return name.removeprefix(before).removesuffix(after).removesuffix(Path(name).suffix)
