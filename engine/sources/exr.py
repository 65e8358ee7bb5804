"""Depth in OpenEXR files. FFmpeg cannot read Record3D's single channel, and OpenCV's wheels have no EXR."""

from pathlib import Path

import numpy as np

from engine.core.checks import check_image_size
from engine.core.files import reading
from engine.errors import InputError

SUFFIX = ".exr"


def read_exr_depth(path: Path) -> np.ndarray:
    """(H, W) values: of the channel named Z or depth, or else of the only one that says anything."""
    import OpenEXR

    try:
        with reading(path), path.open("rb") as file:
            low, high = OpenEXR.File(file, header_only=True).header()["dataWindow"]
            check_image_size(str(path), *(np.subtract(high, low, dtype=int) + 1).tolist())
            file.seek(0)
            channels = {name: own.pixels for name, own in OpenEXR.File(file, separate_channels=True).channels().items()}
    except InputError:
        raise
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{path} is not a whole EXR picture. Copy or save it again.") from error
    named = [values for name, values in channels.items() if name.lower().rpartition(".")[2] in ("z", "depth")]
    others = [values for name, values in channels.items() if name != "A" or len(channels) == 1]
    first, *rest = [values for values in named or others if values.any()] or others
    if first.dtype.kind not in "fu" or not all(np.array_equal(first, other, equal_nan=True) for other in rest):
        raise InputError(
            f"{path} has the channels {', '.join(channels)}, and none is plainly depth. Save depth alone, or as Z."
        )
    return np.asarray(first)
