import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bag_fixture import BagWriter, compressed_depth, encoded, rvl
from engine import Camera, EngineError, open_source
from engine.sources.pairing import Arrival, StreamPairing
from support import BY_COLOR, CAMERA, SHAPE, assert_refused, cut_short, disc, run_engine, run_json
from two_cameras import (
    DEPTH_CAMERA,
    DEPTH_SHAPE,
    ROTATION,
    TRANSLATION,
    aligned_depth,
    assert_registered,
    color_seen,
    depth_seen,
    millimetres,
)

RGB, HOLE = color_seen(), disc(300, 230, 30)
BGR, METRES = RGB[..., ::-1], np.where(HOLE, np.nan, aligned_depth()).astype(np.float32)
UNITS = millimetres(np.nan_to_num(METRES))
COLOR, DEPTH, INFO = "/camera/color/image_raw", "/camera/depth/image_raw", "/camera/color/camera_info"


def write_bag(path, colors=(0,), depths=(0,), more=lambda bag: None):
    """The depth at time t is 1 + t metres, and is recorded after all colour."""
    with BagWriter(path) as bag:
        for time in colors:
            bag.image(COLOR, RGB, "rgb8", time)
        for time in depths:
            bag.image(DEPTH, millimetres(np.full(SHAPE, 1 + (time or 0))), "16UC1", time)
        bag.info(INFO, CAMERA, SHAPE)
        more(bag)
    return path


@pytest.mark.parametrize("name", ["a.bag", "a", "a/a.db3", "mcap", "mcap/mcap.mcap", "a/metadata.yaml"])
def test_each_kind_of_bag_pairs_by_header_stamps(tmp_path, name):
    write_bag(tmp_path / name.split("/")[0], np.array([0, 1, 2, 4]) / 30, np.array([-1, 0, 2, 3, 4]) / 30 + 0.012)
    with open_source(tmp_path / name) as source:
        frames = list(source)
    assert [frame.time for frame in frames] == pytest.approx([0, 2 / 30, 4 / 30], abs=1e-6)
    assert [frame.depth[0, 0] - frame.time for frame in frames] == pytest.approx([1.012] * 3, abs=0.001)
    assert (source.dropped, frames[0].camera, source.calibration) == (3, CAMERA, INFO)


def mosaic(order):
    rows, columns = np.indices(SHAPE)
    return RGB[rows, columns, np.array(["rgb".index(letter) for letter in order])[rows % 2 * 2 + columns % 2]]


RAW = {
    "bgr8": BGR,
    "8UC3": BGR,
    "rgba8": cv2.cvtColor(RGB, cv2.COLOR_RGB2RGBA),
    "bgra8": cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA),
    "rgb16": (RGB * np.uint16(256)).astype(">u2"),
    "yuv422": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_UYVY),
    "yuv422_yuy2": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_YUY2),
    **{f"bayer_{order}8": mosaic(order) for order in ("rggb", "bggr", "gbrg", "grbg")},
}
COMPRESSED = {
    "jpeg": encoded(".jpg", BGR),
    "rgb8; jpeg compressed bgr8": encoded(".jpg", BGR),
    "bgr8; png compressed rgb8": encoded(".png", RGB),
    "bayer_grbg8; png compressed ": encoded(".png", mosaic("grbg")),
}


@pytest.mark.parametrize("encoding", RAW | COMPRESSED)
def test_each_colour_encoding_gives_the_same_picture(tmp_path, encoding):
    with BagWriter(tmp_path / "a.bag") as bag:
        if encoding in RAW:
            bag.image(COLOR, RAW[encoding], encoding, padding=8)
        else:
            bag.compressed(f"{COLOR}/compressed", COMPRESSED[encoding], encoding)
    (frame,) = open_source(tmp_path / "a.bag")
    assert frame.depth is None
    assert cv2.absdiff(frame.color, RGB).mean() < 1.5


DEPTHS = {
    "16UC1": lambda: UNITS.astype(">u2"),
    "mono16": lambda: UNITS,
    "32FC1": lambda: METRES,
    "16UC1; compressedDepth": lambda: compressed_depth(UNITS),
    "32FC1; compressedDepth png": lambda: compressed_depth(METRES),
    "16UC1; compressedDepth rvl": lambda: compressed_depth(UNITS, rvl),
    "16UC1; png compressed ": lambda: encoded(".png", UNITS),
}


@pytest.mark.parametrize("encoding", DEPTHS)
def test_each_depth_encoding_gives_the_same_metres(tmp_path, encoding):
    write = BagWriter.compressed if ";" in encoding else BagWriter.image
    (frame,) = open_source(
        write_bag(tmp_path / "a", depths=(), more=lambda bag: write(bag, DEPTH, DEPTHS[encoding](), encoding))
    )
    np.testing.assert_allclose(np.nan_to_num(frame.depth), np.nan_to_num(METRES), atol=0.001)


def write_unaligned(path, tf, name="image_rect_raw"):
    with BagWriter(path) as bag:
        bag.image(COLOR, RGB, "rgb8")
        bag.info(INFO, CAMERA, SHAPE)
        bag.image(f"/camera/depth/{name}", millimetres(depth_seen()), "16UC1", frame="/depth")
        bag.info("/camera/depth/camera_info", Camera(9, 9, 9, 9), DEPTH_SHAPE, "depth", (1,) * 5, DEPTH_CAMERA)
        bag.image("/camera/ir/image_raw", UNITS, "16UC1", frame="depth")
        if tf:
            turn, shift = cv2.Rodrigues(np.array([1.0, -2, 0.5]))[0], np.array([0.3, 0, 1])
            bag.transform(tf, "link", "color", turn, shift)
            bag.transform(tf, "link", "depth", turn @ ROTATION, turn @ TRANSLATION + shift)
    return path


@pytest.mark.parametrize(("name", "tf"), [("a.bag", "/tf"), ("a", "/tf_static")])
def test_unaligned_depth_is_registered_through_tf(tmp_path, name, tf):
    assert_registered(*open_source(write_unaligned(tmp_path / name, tf)))


def test_unaligned_depth_with_no_pose_is_refused_and_the_remedy_works(tmp_path):
    with pytest.raises(EngineError, match=r"not aligned.*transform from 'depth' to 'color'.*--depth-topic none"):
        open_source(write_unaligned(tmp_path / "a", None))
    assert [frame.depth for frame in open_source(tmp_path / "a", depth_topic="none")] == [None]


def test_several_topics_need_a_choice_unless_they_are_one_stream(tmp_path):
    def more(bag):
        bag.compressed(f"{COLOR}/compressed", COMPRESSED["jpeg"], "jpeg")
        bag.image("/other/image", BGR, "rgb8")
        bag.image("/other/depth", UNITS, "16UC1")
        bag.image("/unaligned/depth", UNITS, "16UC1", frame="elsewhere")

    path = write_bag(tmp_path / "a.bag", more=more)
    assert_refused(run_engine("run", path), "/other/image", "--color-topic")
    with pytest.raises(EngineError, match=f"topics: {DEPTH}, /other/depth. Choose one with --depth-topic"):
        open_source(path, color_topic=COLOR)
    with pytest.raises(EngineError, match=r"no topic /nope.*/other/image"):
        open_source(path, color_topic="/nope")
    choice = "--color-topic", COLOR[1:], "--depth-topic", "/other/depth"
    assert run_engine("run", path, *choice, "--out", tmp_path / "out", *BY_COLOR).returncode == 0
    assert run_json(tmp_path / "out")["frames_empty"] == 0
    assert_registered(*open_source(**run_json(tmp_path / "out")["source_arguments"]))


def test_a_bag_without_camera_info_asks_for_intrinsics(tmp_path):
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.image(COLOR, RGB, "rgb8")
        bag.image(DEPTH, UNITS * 4, "16UC1")
    with pytest.raises(EngineError, match="--intrinsics"):
        open_source(tmp_path / "a.bag")
    assert_registered(*open_source(tmp_path / "a.bag", intrinsics=CAMERA, depth_scale=4000))


def test_empty_stamps_give_way_to_the_recorder_s_and_other_clocks_are_named(tmp_path):
    assert len(list(open_source(write_bag(tmp_path / "a.bag", [None], [None])))) == 1
    with pytest.raises(EngineError, match=r"5\.000 s apart"):
        list(open_source(write_bag(tmp_path / "b.bag", [0], [5])))


@pytest.mark.parametrize("name", ["a.bag", "a/a.db3", "mcap/mcap.mcap"])
def test_a_bag_that_is_cut_short_is_refused(tmp_path, name):
    write_bag(tmp_path / name.split("/")[0])
    cut_short(tmp_path / name)
    with pytest.raises(EngineError, match="not a whole ROS bag"):
        list(open_source(tmp_path / name))


@pytest.mark.parametrize("content", [b"", compressed_depth(UNITS)[:400], compressed_depth(UNITS[:9], rvl)[:400]])
@pytest.mark.parametrize("kind", ["png", "rvl"])
def test_a_broken_picture_is_refused(tmp_path, content, kind):
    path = write_bag(
        tmp_path / "a.bag", depths=(), more=lambda bag: bag.compressed(DEPTH, content, f"16UC1; compressedDepth {kind}")
    )
    with pytest.raises(EngineError, match=r"a\.bag, at 0\.00 s"):
        list(open_source(path))


numbers = st.sets(st.integers(0, 60))


@given(numbers, numbers, st.floats(-0.015, 0.015), st.floats(-1, 1))
def test_streams_pair_whichever_pictures_are_missing_or_late(in_color, in_depth, lag, lateness):
    arrivals = [Arrival(False, n / 30, n) for n in in_color] + [Arrival(True, n / 30 + lag, n) for n in in_depth]
    arrivals.sort(key=lambda arrival: arrival.stamp + lateness * arrival.is_depth)
    pairing = StreamPairing(1 / 60)
    assert [pair[1:] for pair in pairing.pairs(arrivals)] == [(n, n) for n in sorted(in_color & in_depth)]
    assert pairing.unpaired == len(in_color ^ in_depth)


def test_streams_pair_again_after_their_clock_restarts():
    arrivals = [Arrival(is_depth, n % 40 / 30, n) for n in range(80) for is_depth in (False, True)]
    assert [pair[1:] for pair in StreamPairing(0.02).pairs(arrivals)] == [(n, n) for n in range(80)]


def test_depth_that_is_named_unaligned_is_never_taken_as_aligned(tmp_path):
    assert_registered(*open_source(write_unaligned(tmp_path / "a.bag", "/tf", "image_rect_unaligned")))

    def in_the_colour_s_frame(bag):
        bag.image("/camera/depth/image_unaligned", UNITS, "16UC1")
        bag.info("/camera/depth/camera_info", CAMERA, SHAPE)

    with pytest.raises(EngineError, match="not aligned"):
        open_source(write_bag(tmp_path / "b.bag", depths=(), more=in_the_colour_s_frame))


@pytest.mark.parametrize("color_name", ["image_raw", "image_rect_color"])
@pytest.mark.parametrize("depth_name", ["image_raw", "image_rect_raw"])
def test_raw_and_rectified_pictures_of_one_camera_meet(tmp_path, color_name, depth_name):
    point, distortion = np.array([0.4, -0.25, 1]), np.array([-0.2, 0.05, 0, 0, 0])
    rectified = Camera(270, 270, 163, 118)
    raw = cv2.projectPoints(point[None], np.zeros(3), np.zeros(3), CAMERA.matrix, distortion)[0].ravel()
    in_color, in_depth = (
        disc(*(rectified.project(point) if "rect" in name else raw), 6) for name in (color_name, depth_name)
    )
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.image(f"/camera/rgb/{color_name}", np.uint8(in_color[..., None] * (255, 0, 0)), "rgb8")
        bag.image(f"/camera/depth_registered/{depth_name}", np.uint16(2000 - 1000 * in_depth), "16UC1")
        bag.info("/camera/rgb/camera_info", CAMERA, SHAPE, distortion=distortion, rectified=rectified)
    (frame,) = open_source(tmp_path / "a.bag")
    for spot in (frame.color[..., 0] > 128, np.isclose(frame.depth, 1)):
        assert np.argwhere(spot).mean(axis=0)[::-1] == pytest.approx(frame.camera.project(point), abs=1)


def test_bayer_that_was_made_grey_is_no_colour(tmp_path):
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.compressed(f"{COLOR}/compressed", encoded(".jpg", RGB[..., 1]), "bayer_rggb8; jpeg compressed mono8")
    with pytest.raises(EngineError, match=r"made grey.*Record the raw Bayer topic"):
        open_source(tmp_path / "a.bag")


@pytest.mark.parametrize(
    ("topic", "cause"), [("/cam/sensor_2/frameType_2", "Orbbec's SDK"), (COLOR, "no standard sensor_msgs/msg/Image")]
)
def test_a_whole_bag_with_messages_of_its_own_is_not_called_damaged(tmp_path, topic, cause):
    kind = "sensor_msgs/msg/Image"
    with BagWriter(tmp_path / "a.bag") as bag:
        image = bag.new("sensor_msgs/Image", bag.header(0, ""), *SHAPE, "rgb8", 0, RGB[0].nbytes, RGB.ravel())
        longer = bytes(bag.store.serialize_ros1(image, kind)) + bytes(45)
        bag.writer.write(bag.writer.add_connection(topic, kind, typestore=bag.store), 10**9, longer)
    with pytest.raises(EngineError, match=f"{cause}.*as pictures in a folder"):
        open_source(tmp_path / "a.bag")
