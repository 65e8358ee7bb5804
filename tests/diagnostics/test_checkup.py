"""engine doctor."""

from support import assert_refused, run_engine


def test_a_driver_that_fails_to_import_spoils_only_its_own_camera(tmp_path):
    (tmp_path / "pykinect2024").mkdir()
    (tmp_path / "pykinect2024/__init__.py").write_text("assert 72 == 80, 80")
    env = {"PYTHONPATH": str(tmp_path), "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    assert_refused(run_engine("run", "--device", "kinect2", env=env), "AssertionError: 80", "[kinect2]")
    done = run_engine("doctor", env=env, fresh=True)
    lines = {line.split()[1]: line for line in done.stdout.splitlines()}
    assert done.returncode == 0
    assert lines["cpu"].startswith("ok")
    assert "AssertionError" in lines["kinect2"]
    assert lines.keys() > {"gpu", "kinect1", "realsense", "webcam", "open3d", "display"}
