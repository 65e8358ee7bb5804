"""Makers' calibration files that do not say which intrinsics a given picture has."""

import re
from pathlib import Path

from engine.core.files import read_text
from engine.errors import InputError

# What marks each file, what it is, and where the intrinsics of the pictures are.
KINDS = (
    (
        r'"cameraData"\s*:',
        "the factory calibration of an OAK's several cameras, before DepthAI crops and scales their pictures",
        "readCalibration().getCameraIntrinsics(socket, width, height) returns for the colour camera",
    ),
    (
        r"\[(LEFT|RIGHT)_CAM_\w+\]",
        "the factory calibration of a ZED's two cameras, before its SDK rectifies their pictures",
        "get_camera_information().camera_configuration.calibration_parameters.left_cam holds",
    ),
    (
        r'"CalibrationInformation"\s*:',
        "the factory calibration of an Azure Kinect's two cameras, for no one resolution or depth mode",
        "its SDK's calibration holds for the colour camera; or give the .mkv itself",
    ),
)


def check_not_factory_file(path: Path) -> None:
    text = read_text(path)
    for mark, kind, place in KINDS:
        if re.search(mark, text):
            raise InputError(f"{path} is {kind}. Give --intrinsics FX,FY,CX,CY in its place, with what {place}.")
