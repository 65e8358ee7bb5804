"""A mesh as Wavefront OBJ, with a colour after each vertex. Python's own formatting would take longer than a frame."""

import numpy as np

from engine.core.jit import kernel
from engine.core.mesh_formats.fields import MeshFields

DECIMALS = 8
LARGEST = 2**63 / 10**DECIMALS  # coordinate whose digits fit a whole number


def encode_obj(mesh: MeshFields) -> bytes:
    if not len(mesh.faces):
        return b"# no skin to mesh\n"
    vertices, corners = np.hstack([mesh.vertices, mesh.colors / 255]), mesh.faces.repeat(2, axis=1) + 1
    return b"".join(
        [
            b"# gng-engine mesh\n",
            _lines(vertices, "v # # # # # #", DECIMALS if np.abs(vertices).max() < LARGEST else 0),
            _lines(mesh.normals, "vn # # #", DECIMALS),
            _lines(corners, "f #//# #//# #//#", 0),
        ]
    )


def _lines(rows: np.ndarray, pattern: str, decimals: int) -> bytes:
    """A line for each row, with a number in the place of each #."""
    whole = np.rint(rows * np.float64(10**decimals)).astype(np.int64, order="C")
    return _print(whole, np.array(bytearray(f"{pattern}\n".encode())), decimals).tobytes()


@kernel
def _print(rows: np.ndarray, pattern: np.ndarray, decimals: int) -> np.ndarray:
    """From the last byte to the first, which is the order that digits come in."""
    text = np.empty(len(rows) * len(pattern) + 21 * rows.size, np.uint8)
    at, ten = len(text), np.uint64(10)
    for row in range(len(rows) - 1, -1, -1):
        column = rows.shape[1]
        for place in range(len(pattern) - 1, -1, -1):
            if pattern[place] != ord("#"):
                text[at - 1], at = pattern[place], at - 1
                continue
            column -= 1
            rest, digits = np.uint64(abs(rows[row, column])), 0
            while rest or digits <= decimals:
                if digits == decimals > 0:
                    text[at - 1], at = ord("."), at - 1
                text[at - 1], at, rest, digits = np.uint8(rest % ten) + ord("0"), at - 1, rest // ten, digits + 1
            if rows[row, column] < 0:
                text[at - 1], at = ord("-"), at - 1
    return text[at:]
