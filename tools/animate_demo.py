"""Draw the README's animation of the synthetic demo: python tools/animate_demo.py docs/demo.webp"""

from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from engine import Config, Engine, Mesh, Result, SyntheticScene
from engine.output.drawn_tracks import COLORS
from engine.output.preview import BACKDROP, lit
from engine.tracks.skeleton import HAND_BONES

FRAMES, STEP, FRAME_MS = 60, 2, 70  # of the scene; every STEP-th is drawn, forward and then backward
HEIGHT, PICTURE_WIDTH, MESH_WIDTH = 360, 480, 560
ZOOM, FRACTION_BITS = 3, 4  # panels are drawn this many times too large, and reduced
PIVOT, DISTANCE, FOCAL = np.array([0, -0.035, 0.82]), 1.3, 860  # the turning view: metres, metres and pixels
TURN = 24  # degrees to each side


def fixed(places: np.ndarray) -> np.ndarray:
    return np.rint(ZOOM * places * 2**FRACTION_BITS).astype(np.int32)


def write(panel: np.ndarray, text: str, place: tuple[float, float], color: tuple, anchor: str) -> None:
    picture, font = Image.fromarray(panel), ImageFont.load_default(15 * ZOOM)
    pen, at = ImageDraw.Draw(picture), (ZOOM * place[0], ZOOM * place[1])
    box = np.add(pen.textbbox(at, text, font, anchor), ZOOM * np.array([-6, -4, 6, 4]))
    pen.rounded_rectangle(box.tolist(), 4 * ZOOM, BACKDROP)
    pen.text(at, text, color, font, anchor)
    panel[:] = picture


def draw_hand(panel: np.ndarray, joints: np.ndarray, color: tuple) -> None:
    for shade, width, radius in ((BACKDROP, 3, 3.2), (color, 1.5, 2.4)):
        cv2.polylines(panel, list(fixed(joints[HAND_BONES])), False, shade, round(ZOOM * width), shift=FRACTION_BITS)
        for joint in fixed(joints).tolist():
            cv2.circle(panel, joint, int(fixed(np.array(radius))), shade, cv2.FILLED, shift=FRACTION_BITS)


def draw_face(panel: np.ndarray, landmarks: np.ndarray, color: tuple) -> None:
    for point in fixed(landmarks[np.isfinite(landmarks).all(axis=1)]).tolist():
        cv2.circle(panel, point, int(fixed(np.array(0.55))), color, cv2.FILLED, shift=FRACTION_BITS)


def draw_mesh(panel: np.ndarray, mesh: Mesh, pixels: np.ndarray, depths: np.ndarray) -> None:
    faces = mesh.faces[np.argsort(-depths[mesh.faces].sum(axis=1))]
    colors = lit(mesh.colors, mesh.normals)[faces].mean(axis=1)
    for corners, color in zip(fixed(pixels)[faces], colors, strict=True):
        cv2.fillConvexPoly(panel, corners, color.tolist(), shift=FRACTION_BITS)
        cv2.polylines(panel, [corners], True, (0.55 * color).tolist(), 2, shift=FRACTION_BITS)


def picture_panel(result: Result) -> np.ndarray:
    scale = HEIGHT / len(result.mask)
    panel = cv2.resize(result.frame.color, (ZOOM * PICTURE_WIDTH, ZOOM * HEIGHT), interpolation=cv2.INTER_CUBIC)
    for track in result.tracks:
        if track.landmarks_px is not None:
            draw_face(panel, scale * track.landmarks_px, COLORS[track.label])
        if track.joints_px is not None:
            draw_hand(panel, scale * track.joints_px, COLORS[track.label])
        if track.pixel and track.label != "other":
            place = scale * np.array(track.pixel) + (0, 62)
            write(panel, track.label, place, COLORS[track.label], "mm")
    write(panel, "landmarks, in a synthetic scene", (14, 20), (235, 235, 235), "lm")
    return panel


def mesh_panel(result: Result, degrees: float) -> np.ndarray:
    turn = Rotation.from_euler("y", degrees, degrees=True)

    def seen(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turned = turn.apply(points - PIVOT) + np.array([0, 0, DISTANCE])
        return FOCAL * turned[:, :2] / turned[:, 2:] + (MESH_WIDTH / 2, HEIGHT / 2), turned[:, 2]

    panel = np.full((ZOOM * HEIGHT, ZOOM * MESH_WIDTH, 3), BACKDROP, np.uint8)
    draw_mesh(panel, result.mesh, *seen(result.mesh.vertices))
    for track in result.tracks:
        if track.joints is not None:
            draw_hand(panel, seen(track.joints)[0], COLORS[track.label])
        if track.position and track.label != "other":
            place = seen(np.array([track.position]))[0][0] + (0, -92 if track.label == "face" else 72)
            turned = f", yaw {np.degrees(track.head.yaw):+.0f}°" if track.head else ""
            write(panel, f"{track.label}, z = {track.position[2]:.2f} m{turned}", place, COLORS[track.label], "mm")
    write(panel, "mesh and joints, in metres", (14, 20), (235, 235, 235), "lm")
    return panel


def main(out: Path, quality: int = 66) -> None:
    results = list(Engine(Config(joints=True)).results(SyntheticScene(FRAMES)))[::STEP]
    turns = -TURN * np.cos(np.linspace(0, np.pi, len(results)))
    pictures = [
        Image.fromarray(np.hstack([picture_panel(result), mesh_panel(result, degrees)])).reduce(ZOOM)
        for result, degrees in zip(results, turns, strict=True)
    ]
    rest = pictures[1:] + pictures[-2:0:-1]
    pictures[0].save(out, save_all=True, append_images=rest, duration=FRAME_MS, loop=0, quality=quality)


if __name__ == "__main__":
    typer.run(main)
