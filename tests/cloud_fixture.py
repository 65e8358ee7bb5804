"""Points on a sphere, and plain files of them."""

import numpy as np


def sphere(count=20_000, centre=(0, 0, 0)):
    points = np.random.default_rng(0).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True) + centre


def write_ply(path, points):
    header = f"ply\nformat ascii 1.0\nelement vertex {len(points)}\n" + "".join(f"property float {x}\n" for x in "xyz")
    np.savetxt(path, points, "%.6f", header=f"{header}end_header", comments="")
    return path


def write_pcd(path, points):
    header = f"VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {len(points)}\nHEIGHT 1\n"
    np.savetxt(path, points, "%.6f", header=f"{header}POINTS {len(points)}\nDATA ascii", comments="")
    return path
