"""--device ros and --publish against a real rclpy, on this machine's loopback alone."""

import os
import sys
import time
from collections import defaultdict
from importlib.util import find_spec
from threading import Event, Thread

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from engine import EngineError, open_source
from engine.sources.cameras import ros
from engine_bindings.ros import ros_node
from support import assert_refused, need, needed, run_engine, run_json, table_in

EPOCH, STEP = 1_800_000_000_123_456_789, 33_333_333  # nanoseconds
COLOR, ALIGNED, RAW = "/cam/color/image_raw", "/cam/aligned_depth_to_color/image_raw", "/cam/depth/image_rect_raw"
FRAME = "cam_color_optical_frame"


class Graph:
    """A camera's driver, and whoever listens to the engine."""

    def __init__(self, node, frame):
        self.node, self.frame, self.heard, self.stop = node, frame, defaultdict(list), Event()
        self.sensor, self.sending = needed("sensor_msgs.msg", "dev"), []
        self.executor = needed("rclpy.executors", "dev").SingleThreadedExecutor(context=node.context)
        self.executor.add_node(node)
        self.thread = Thread(target=self.serve)

    def offer(self, topic, is_silent=False, lag=0, qos=5):
        is_color, (height, width) = topic == COLOR, self.frame.depth.shape
        pixels = self.frame.color if is_color else np.rint(1000 * self.frame.depth).astype("<u2")
        image = self.sensor.Image(height=height, width=width, encoding="rgb8" if is_color else "16UC1")
        image.data.frombytes(pixels.tobytes())
        messages = {topic: image}
        if is_color:
            info = self.sensor.CameraInfo(height=height, width=width, k=self.frame.camera.matrix.ravel())
            messages["/cam/color/camera_info"] = info
        for name, message in messages.items():
            message.header.frame_id = "cam_depth_optical_frame" if topic == RAW else FRAME
            publisher = self.node.create_publisher(type(message), name, qos)
            self.sending += [] if is_silent else [(publisher, message, lag)]
        return self

    def listen(self, topic, kind):
        self.node.create_subscription(kind, f"/gng_engine/{topic}", self.heard[topic].append, 100)

    def serve(self):
        started, sent = time.monotonic(), 0
        while not self.stop.is_set():
            self.executor.spin_once(0.005)
            if time.monotonic() - started > sent / 30:
                for publisher, message, lag in self.sending:
                    message.header.stamp.sec, message.header.stamp.nanosec = divmod(EPOCH + sent * STEP + lag, 10**9)
                    publisher.publish(message)
                sent += 1


@pytest.fixture
def graph(monkeypatch, truth):
    need(find_spec("rclpy"), "needs ROS 2; docs/development.md says how to get one")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(30 + os.getpid() % 60))
    monkeypatch.delenv("ROS_STATIC_PEERS", raising=False)
    with ros_node("test") as node:
        yield (graph := Graph(node, truth.frame))
        graph.stop.set()
        if graph.thread.ident:
            graph.thread.join()


def stamp_of(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def xyz(point):
    return point.x, point.y, point.z


@pytest.mark.alone  # a starved listener loses messages in ROS's own queue, where none counts them
@pytest.mark.usefixtures("networks")
def test_a_camera_s_topics_come_back_as_hands_with_its_stamps_and_frame(graph, truth, tmp_path):
    geometry, visual = needed("geometry_msgs.msg", "dev"), needed("visualization_msgs.msg", "dev")
    graph.listen("left_hand/wrist", geometry.PoseStamped)
    graph.listen("left_hand/joints", geometry.PoseArray)
    graph.listen("left_hand/angles", graph.sensor.JointState)
    graph.listen("markers", visual.MarkerArray)
    graph.offer(COLOR).offer(RAW).offer(ALIGNED).thread.start()
    done = run_engine("run", "--device", "ros", "--publish", "--frames", 8, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    stamps = [entry["stamp_ns"] for entry in run_json(tmp_path)["frame_times"]]
    assert {(stamp - EPOCH) % STEP for stamp in stamps} == {0}
    assert run_json(tmp_path)["frames_dropped"] == pytest.approx((stamps[-1] - stamps[0]) // STEP - 7, abs=3)
    wrist, joints, angles, markers = (own[len(own) // 2] for own in graph.heard.values())
    assert {(stamp_of(each) in stamps, each.header.frame_id) for each in (wrist, joints, angles)} == {(True, FRAME)}
    rows = [row for row in table_in(tmp_path / "joints.csv") if row["label"] == "left_hand"]
    own = [row for row in rows if int(row["stamp_ns"]) == stamp_of(joints)]
    expected = [[float(row[f"{axis}_m"]) for axis in "xyz"] for row in own]
    np.testing.assert_allclose([xyz(pose.position) for pose in joints.poses], expected, atol=1e-5)
    turn = Rotation.from_quat([*xyz(wrist.pose.orientation), wrist.pose.orientation.w])
    assert turn.apply((1, 0, 0))[1] < -0.9 > turn.apply((0, 0, 1))[2]  # the fingers point up, and the palm at us
    bent = next(row for row in rows if (int(row["stamp_ns"]), row["joint"]) == (stamp_of(angles), "pinky_pip"))
    assert angles.position[angles.name.index("pinky_pip_flexion")] == pytest.approx(
        float(bent["flexion_rad"]), abs=1e-4
    )
    skeletons, mesh = markers.markers
    assert len(skeletons.points) == len(skeletons.colors) > 80
    assert np.median(truth.distance(np.array(list(map(xyz, mesh.points[:300]))))) < 0.003


def test_a_camera_that_makes_no_promises_is_heard_and_a_slow_reader_gets_the_newest_frame(graph, truth):
    graph.offer(COLOR, qos=needed("rclpy.qos", "dev").qos_profile_sensor_data).thread.start()
    with open_source(device="ros", color_topic=COLOR) as source:
        first = next(frames := iter(source))
        time.sleep(0.7)
        second = next(frames)
        assert source.dropped > 0
    np.testing.assert_array_equal(second.color, truth.frame.color)
    assert second.time - first.time == pytest.approx((second.stamp_ns - first.stamp_ns) / 1e9)
    assert second.time - first.time > 0.3


@pytest.mark.parametrize(
    ("offers", "words"),
    [
        ([], "Start the camera's driver"),
        ([(COLOR,), (ALIGNED, True)], f"{ALIGNED} has sent nothing"),
        ([(COLOR,), (RAW,)], "align_depth.enable"),
        ([(COLOR,), (ALIGNED, False, 10**11)], "100.0.. s apart|99.9.. s apart"),
    ],
)
def test_a_graph_that_cannot_give_frames_says_what_to_do(graph, monkeypatch, offers, words):
    monkeypatch.setattr(ros, "PATIENCE", 2.5)
    for offer in offers:
        graph.offer(*offer)
    graph.thread.start()
    with pytest.raises(EngineError, match=words), open_source(device="ros") as source:
        next(iter(source))


def test_without_ros_both_options_say_where_it_comes_from(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(EngineError, match=r"setup\.bash"):
        open_source(device="ros")
    (tmp_path / "rclpy.py").write_text("raise ImportError('none here')")
    assert_refused(run_engine("demo", "--publish", env={"PYTHONPATH": str(tmp_path)}), "setup.bash")
