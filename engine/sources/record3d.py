"""The metadata.json of Record3D's export "EXR + JPG sequence"."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.core.checks import check_number
from engine.core.files import json_fields, understood_as
from engine.errors import InputError
from engine.sources.calibration_files import intrinsics_in
from engine.sources.intrinsics import Intrinsics
from engine.sources.pairing import Shot

KIND, NAMES = "Record3D's metadata", "metadata*.json"


class Record3D(NamedTuple):
    file: Path
    fields: dict

    @classmethod
    def find(cls, folder: Path) -> "Record3D | None":
        """The folder's metadata, judged by its fields: browsers rename the file, and other programs use its name."""
        for file in sorted(folder.glob(NAMES)):
            with suppress(InputError), json_fields(file, KIND) as fields:
                if {"K", "w", "h"} <= fields.keys():
                    return cls(file, fields)
        return None

    @staticmethod
    def check_readable(folder: Path) -> None:
        """Where no intrinsics are found, a file that `find` could not read is the likely cause."""
        for file in sorted(folder.glob(NAMES)):
            with json_fields(file, KIND):
                pass

    def lens(self) -> Intrinsics:
        with understood_as(self.file, KIND):
            return intrinsics_in({name: self.fields[name] for name in ("K", "w", "h")}, str(self.file))

    def timed(self, shots: list[Shot]) -> list[Shot]:
        """A picture's name is its frame's number. Pictures that were renamed have no times."""
        stamps, rate = self.fields.get("frameTimestamps"), self.fields.get("fps")
        if not (stamps or rate) or not all(shot.color.stem.isdecimal() for shot in shots):
            return shots
        numbers = [int(shot.color.stem) for shot in shots]
        with understood_as(self.file, KIND):
            if stamps and max(numbers) < len(stamps):
                return [shot._replace(time=float(stamps[at])) for shot, at in zip(shots, numbers, strict=True)]
            check_number("fps", rate, 0)
            return [shot._replace(time=at / self.fields["fps"]) for shot, at in zip(shots, numbers, strict=True)]
