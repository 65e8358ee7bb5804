"""Rotations as files and messages state them."""

import numpy as np


def quaternion_of(rotation: np.ndarray) -> list[float]:
    """The quaternion (x, y, z, w), with w never negative. Avoids SciPy, which takes a third of a second to load."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    rows = np.array(
        [
            (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
        ]
    )
    row = rows[rows.diagonal().argmax()]  # every row is a multiple of the quaternion; the largest is most exact
    return list((row / np.copysign(np.linalg.norm(row), row[3])).tolist())
