"""The networks' files: which they are, and where they are kept. They are Google's, under the Apache License 2.0."""

import hashlib
import logging
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from engine.core.files import StrPath, cache_folders, hash_of, write_whole, writing
from engine.core.locks import locked_file
from engine.errors import OutputError, WeightsError
from engine.people.fetching import ROUTES, Release, chosen_routes

log = logging.getLogger(__name__)

FOLDER_VARIABLE = "ENGINE_WEIGHTS"
PATIENCE = 900  # seconds for which a worker waits for another's download
REMEDY = (
    "Run `engine weights --out DIR` on a machine with a network, and name that folder here with --weights or "
    f"{FOLDER_VARIABLE}. Or go by colour alone, with --no-adapt --no-tracks."
)
BODY_DETECTOR, BODY, FACE_DETECTOR = "pose_detection", "pose_landmark_full", "face_detection_full_range_sparse"
PALM_DETECTOR, HAND, HAND_CROP = "palm_detection_lite", "hand_landmark_full", "hand_recrop"
FIGURES, FACE, LITE_HAND = "selfie_segmentation", "face_landmark", "hand_landmark_lite"
RELEASES = {
    BODY_DETECTOR: Release(
        "tasks/testdata/vision/pose_detection.tflite?generation=1782185215901406",
        "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    ),
    BODY: Release(
        "modules/pose_landmark/pose_landmark_full.tflite?generation=1782183658450386",
        "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
    ),
    FACE_DETECTOR: Release(
        "tasks/testdata/vision/face_detection_full_range_sparse.tflite?generation=1782184637874534",
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    ),
    PALM_DETECTOR: Release(
        "modules/palm_detection/palm_detection_lite.tflite?generation=1782183643309056",
        "e9a4aaddf90dda56a87235303cf00e4c2d3fb28725f68fd88772997dac905c18",
    ),
    FACE: Release(
        "tasks/testdata/vision/face_landmark.tflite?generation=1782184659286057",
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    ),
    HAND: Release(
        "tasks/testdata/vision/hand_landmark_full.tflite?generation=1782184776133771",
        "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
    ),
    LITE_HAND: Release(
        "tasks/testdata/vision/hand_landmark_lite.tflite?generation=1782184783517240",
        "048edd3645c9bf7397d19a9f6e3a42957d6e414c9bea6598030a2e9b624156e6",
    ),
    HAND_CROP: Release(
        "modules/holistic_landmark/hand_recrop.tflite?generation=1782183545269780",
        "67d996ce96f9d36fe17d2693022c6da93168026ab2f028f9e2365398d8ac7d5d",
    ),
    FIGURES: Release(
        "selfie_segmentation.tflite?generation=1683332563830600",
        "9ee168ec7c8f2a16c56fe8e1cfbc514974cbbb7e434051b455635f1bd1462f5c",
    ),
}


class Weights(NamedTuple):
    folder: Path
    contents: dict[str, bytes]


def hashes() -> dict[str, str]:
    return {name: release.sha256 for name, release in RELEASES.items()}


def named_folder(folder: StrPath | None) -> Path | None:
    """The weights folder that the user named, by argument or environment variable, if any."""
    folder = folder or os.environ.get(FOLDER_VARIABLE)
    return Path(folder).expanduser().absolute() if folder else None


def find_weights(folder: StrPath | None = None) -> Weights | None:
    """The weights already on disk, or None. Raises if a folder that the user named lacks any."""
    if named := named_folder(folder):
        contents = _sound_files(named)
        if missing := [name for name in RELEASES if name not in contents]:
            cause = "is damaged, or is another version" if _file(named, missing[0]).exists() else "is missing"
            raise WeightsError(f"{_file(named, missing[0])} {cause}. Fill that folder: engine weights --out {named}")
        return Weights(named, contents)
    found = (Weights(place, _sound_files(place)) for place in cache_folders("weights"))
    return next((weights for weights in found if len(weights.contents) == len(RELEASES)), None)


def load_weights(folder: StrPath | None = None) -> Weights:
    """The weights from the named folder, or else from the cache, which is filled on first use."""
    return _load(named_folder(folder), tuple(cache_folders("weights")))


@cache
def _load(named: Path | None, _caches: tuple[Path, ...]) -> Weights:
    return find_weights(named) or fetch_weights()


def fetch_weights(folder: Path | None = None, route: str | None = None) -> Weights:
    """Download missing weights into `folder`, or the first writable cache. One worker fetches; the rest wait."""
    failure = None
    for place in [folder] if folder else cache_folders("weights"):
        try:
            with writing(place):
                place.mkdir(parents=True, exist_ok=True)
            with locked_file(place / "fetching", PATIENCE):
                contents = _sound_files(place)
                if missing := {name: release for name, release in RELEASES.items() if name not in contents}:
                    for name, content in _fetched(missing, route, place).items():
                        if folder:
                            _set_aside(_file(place, name))
                        write_whole(_file(place, name), [contents.setdefault(name, content)], durably=True)
            return Weights(place, contents)
        except OutputError as error:
            failure = failure or error
    raise WeightsError(f"The landmark models cannot be stored. {failure}") from failure


def _set_aside(file: Path) -> None:
    """Rename a file instead of overwriting it: one with another hash may be the user's own model."""
    if file.is_file():
        with writing(file):
            file.replace(f"{file}.{hash_of(file)[:8]}.old")


def _fetched(missing: dict[str, Release], route: str | None, place: Path) -> dict[str, bytes]:
    causes = []
    for name in chosen_routes(route):
        log.warning("Fetching the landmark models from %s into %s. This happens once.", ROUTES[name].title, place)
        try:
            contents = ROUTES[name].fetch(missing)
            if wrong := [model for model in missing if not _is_sound(model, contents.get(model, b""))]:
                raise OSError(f"{wrong[0]} has the wrong hash")
            return contents
        except OSError as error:
            causes.append(f"{ROUTES[name].title}: {error}")
    cause = "; ".join(causes) or "fetching is switched off"
    raise WeightsError(f"The landmark models, which find people, are missing and cannot be fetched ({cause}). {REMEDY}")


def _file(folder: Path, name: str) -> Path:
    return folder / f"{name}.tflite"


def _sound_files(folder: Path) -> dict[str, bytes]:
    contents = {}
    for name in RELEASES:
        with suppress(OSError):
            if _is_sound(name, content := _file(folder, name).read_bytes()):
                contents[name] = content
    return contents


def _is_sound(name: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == RELEASES[name].sha256
