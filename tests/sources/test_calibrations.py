import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Camera, EngineError, KinectCalibration, open_source
from engine.sources.calibration_files import load_calibration
from support import CAMERA, SHAPE, write_dump, write_image, write_recording

MATRIX = np.array([[300, 0, 159.5], [0, 300, 119.5], [0, 0, 1]])
BARREL = [-0.3, 0.1, 1e-05, -0.002, 0.0]
NAMES, NUMBERS = ["fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3"], [300, 300, 159.5, 119.5, *BARREL]
ROS_FILE = """image_width: 320
image_height: 240
camera_name: narrow
camera_matrix:
  rows: 3
  cols: 3
  data: {matrix}
distortion_model: {model}
distortion_coefficients:
  rows: 1
  cols: 5
  data: {distortion}
"""
ROS_MESSAGE = """header:
  frame_id: "camera"
height: 240
width: 320
distortion_model: "{model}"
D: {distortion}
K: {matrix}
---
"""


def ros_text(template=ROS_FILE, matrix=MATRIX, distortion=BARREL, model="plumb_bob"):
    return template.format(matrix=matrix.ravel().tolist(), distortion=distortion, model=model)


def write_opencv(path, names=("camera_matrix", "distortion_coefficients"), matrix=MATRIX):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write(names[0], matrix)
    storage.write(names[1], np.array(BARREL))
    storage.release()


def write_old_opencv(path):
    write_opencv(path, ("cameraMatrix", "distCoeffs"))
    path.write_text("%YAML:1.0\n" + path.read_text().partition("---\n")[2])


WRITERS = {
    "ros.yaml": lambda path: path.write_text(ros_text()),
    "windows.yaml": lambda path: path.write_text(ros_text(), "utf-16", newline="\r\n"),
    "echo.txt": lambda path: path.write_text(ros_text(ROS_MESSAGE)),
    "ros2.txt": lambda path: path.write_text(ros_text(ROS_MESSAGE).lower()),
    "opencv.yml": write_opencv,
    "opencv.json": write_opencv,
    "old.yml": write_old_opencv,
    "opencv.xml": write_opencv,
    "columns.yaml": lambda path: path.write_text(ros_text(matrix=MATRIX.T)),
    "remarks.json": lambda path: path.write_text(f'{{ // see http://a\n"K": {MATRIX.tolist()}, /* */ "D": {BARREL}}}'),
    "pupil.json": lambda path: path.write_text(json.dumps({"camera_matrix": MATRIX.tolist(), "dist_coefs": [BARREL]})),
    "realsense.json": lambda path: path.write_text(
        json.dumps({"fx": 300, "fy": 300, "ppx": 159.5, "ppy": 119.5, "model": "brown_conrady", "coeffs": BARREL})
    ),
    "kalibr.yaml": lambda path: path.write_text(
        f"cam0:\n  camera_model: pinhole\n  intrinsics: [300, 300, 159.5, 119.5]\n  distortion_model: radtan\n"
        f"  distortion_coeffs: {BARREL}\n  resolution: [320, 240]\n"
    ),
    "slam.yaml": lambda path: path.write_text(
        "".join(f"Camera.{name}: {value}\n" for name, value in zip(NAMES, NUMBERS, strict=True)) + "Camera.RGB: 1"
    ),
    "typed.txt": lambda path: path.write_text("".join(f"{n} = {x}\n" for n, x in zip(NAMES, NUMBERS, strict=True))),
    "sheet.csv": lambda path: path.write_text(f"{','.join(NAMES)}\n{','.join(map(str, NUMBERS))}\n"),
    "saved.npz": lambda path: np.savez(path, mtx=MATRIX, dist=[BARREL], rvecs=np.ones((4, 3)), ret=0.2),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_lens(tmp_path, name):
    WRITERS[name](tmp_path / name)
    lens = load_calibration(tmp_path / name)
    assert (lens.camera, lens.distortion[:5], any(lens.distortion[5:])) == (CAMERA, pytest.approx(BARREL), False)


@pytest.mark.parametrize(
    "text",
    [
        "300 0 159.5\n0 300 119.5\n0 0 1\n",
        "# K\r\n3e2,0,159.5\r\n\r\n0,3e2,119.5\r\n0,0,1",
        str(MATRIX),
        "300\t0\t159.5\t0\n0 300 119.5 0\n0 0 1 0\n0 0 0 1",
        "300; 300; 159.5; 119.5",
        "sep=;\rCamera 1\r300;0;159,5\r0;300;119,5\r0;0;1",
        "K:\n- 300\n- 300\n- 159.5\n- 119.5",
        "cx fx cy fy\n159.5 300 119.5 300",
        "K: [600, 600, 339.5, 259.5]\nbinning_x: 2\nbinning_y: 2\nroi: {x_offset: 20, y_offset: 20}",
    ],
)
def test_plain_numbers_are_a_camera(tmp_path, text):
    (tmp_path / "K.txt").write_text(text)
    assert load_calibration(tmp_path / "K.txt").camera == CAMERA


def test_what_a_calibration_says_of_its_own_making_is_passed_over(tmp_path):
    extras = "board_width: 9\nboard: {width: 9}\nfix_k3: 1\nflags: 6\nrotation: [1, 2]\nstd_dev_dist: [0.1]\nkc2: 0\n"
    (tmp_path / "lens.yml").write_text(ros_text(distortion=[0.1, 0, 0, 0, 0], model="equidistant") + extras)
    lens = load_calibration(tmp_path / "lens.yml")
    assert (lens.size, lens.fisheye, lens.distortion) == ((320, 240), True, (0.1, 0, 0, 0))


@pytest.mark.parametrize("fisheye", [False, True])
def test_a_distorted_point_comes_back_where_it_is(tmp_path, fisheye):
    point, distortion = np.array([[[0.4, -0.28, 1.0]]]), [0.05, 0.01, 0, 0] if fisheye else BARREL
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    u, v = np.rint(project(point, np.zeros(3), np.zeros(3), MATRIX, np.array(distortion, float))[0].ravel()).astype(int)
    color, depth = np.full((*SHAPE, 3), (0, 0, 9), np.uint8), np.full(SHAPE, 2000, np.uint16)
    color[v - 2 : v + 3, u - 2 : u + 3], depth[v - 2 : v + 3, u - 2 : u + 3] = 255, 1000
    write_image(tmp_path / "take/0.png", color)
    write_image(tmp_path / "take/0_depth.png", depth)
    (lens := tmp_path / "lens.yaml").write_text(
        ros_text(distortion=distortion, model="equidistant" if fisheye else "plumb_bob")
    )
    (frame,) = open_source(tmp_path / "take", calibration=lens)
    (picture,) = open_source(tmp_path / "take/0.png", calibration=lens)
    assert set(np.unique(frame.depth)) <= {0, 1, 2}
    for spot in (frame.depth == 1, frame.color[..., 0] > 127, picture.color[..., 0] > 127):
        assert np.argwhere(spot).mean(axis=0)[::-1] == pytest.approx(CAMERA.project(point).ravel(), abs=0.8)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("words", "named fields"),
        ("a: [1,\nb: }", "line 2"),
        ("focal: 300", "camera_matrix"),
        (ros_text(matrix=MATRIX + 1), "must be the matrix"),
        (ros_text(matrix=MATRIX + 9 * np.diag([1, 0], 1)), "skew"),
        (ros_text() + "lens_warp_coefs: [0.2, 0.1]", "lens_warp_coefs looks as if it matters"),
        (ros_text() + "depth_unit_in_mm: 0.25", "depth_unit_in_mm looks as if it matters"),
        ("300,300,159,5,119,5", "not a comma"),
        ("left: {K: [300, 300, 160, 120]}\nright: {K: [310, 310, 160, 120]}", "left.K and right.K differ"),
        ("rgb_K: [300, 300, 160, 120]\ndepth_K: [200, 200, 160, 120]", "no pose"),
        (ros_text(matrix=0 * MATRIX), "fx"),
        (ros_text(distortion=[0.1, 0.2, 0.3]), "3 distortion coefficients"),
        (ros_text(model="double_sphere"), "double_sphere"),
        (ros_text().replace("320", "640"), "is for 640x240"),
        ("K: [600, 0, 320, 0, 600, 240, 0, 0, 1]", "centre is near"),
    ],
)
def test_a_wrong_calibration_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "lens.yaml").write_text(text)
    with pytest.raises(EngineError, match=cause):
        list(open_source(write_recording(tmp_path / "take", 1), calibration=tmp_path / "lens.yaml"))


def test_calibrations_of_the_wrong_kind_are_refused(tmp_path):
    write_opencv(tmp_path / "lens.yml")
    with pytest.raises(EngineError, match="not a Kinect v1 calibration"):
        open_source(write_dump(tmp_path / "dump", 1), calibration=tmp_path / "lens.yml")
    with pytest.raises(EngineError, match="raw disparity"):
        open_source(write_recording(tmp_path / "take", 1), calibration=KinectCalibration())


@given(st.lists(st.floats(1e-7, 1e7), min_size=4, max_size=4))
def test_any_matrix_that_opencv_writes_is_read(tmp_path_factory, values):
    fx, fy, cx, cy = values
    write_opencv(
        path := tmp_path_factory.getbasetemp() / "any.yml", matrix=np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    )
    assert vars(load_calibration(path).camera) == pytest.approx(vars(Camera(*values)))


@given(st.integers(0, len(ros_text())), st.integers(0, 40), st.text("{}[]:,-!&*'\"\n 019e.ab", max_size=6))
def test_any_damaged_calibration_is_read_or_refused(tmp_path_factory, start, lost, inserted):
    path, text = tmp_path_factory.getbasetemp() / "damaged.yaml", ros_text()
    path.write_text(text[:start] + inserted + text[start + lost :])
    try:
        assert load_calibration(path).camera.fx > 0
    except EngineError as error:
        assert "damaged.yaml" in str(error)


@pytest.mark.parametrize(
    ("maker", "text"),
    [
        ("OAK", json.dumps({"cameraData": [[at, {"intrinsicMatrix": MATRIX.tolist()}] for at in range(3)]})),
        ("ZED", "[LEFT_CAM_HD]\nfx=637\nfy=637\ncx=640\ncy=360\n\n[RIGHT_CAM_HD]\nfx=640\n"),
        ("Azure Kinect", json.dumps({"CalibrationInformation": {"Cameras": []}})),
    ],
)
def test_a_maker_s_own_file_is_named_and_the_remedy_works(tmp_path, maker, text):
    (write_recording(tmp_path, 1) / "intrinsic.json").unlink()
    (tmp_path / "calibration.json").write_text(text)
    with pytest.raises(EngineError, match=f"{maker}.*--intrinsics") as refusal:
        open_source(tmp_path)
    assert "not a calibration" not in str(refusal.value)
    assert [frame.camera for frame in open_source(tmp_path, intrinsics=CAMERA)] == [CAMERA]
