"""The commands for a machine with a GPU, which has few packages and has not installed the project."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ABSENT = """ai_edge_litert av distributed filelock hypothesis matplotlib open3d PIL pillow_heif platformdirs plyfile
    pose_format psutil pygame pympi pypcd4 rosbags trimesh yaml"""


def python(*arguments, **variables):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def collected(marks, absent=""):
    code = f"import sys, pytest; sys.modules.update(dict.fromkeys({absent.split()})); sys.exit(pytest.main())"
    listing = python("-c", code, "--collect-only", "-q", "-m", marks, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    return [line for line in listing.splitlines() if "::" in line]


def test_every_test_for_a_gpu_is_collected_without_the_other_packages():
    from_every_file = collected("(gpu)")
    assert len(from_every_file) > 100
    assert collected("gpu", ABSENT) == from_every_file


@pytest.mark.usefixtures("host_compiler")
def test_the_one_command_saves_every_measure(tmp_path):
    steps = ["color", "winners", "one_stream", "auto", "stages", "many_streams"]
    options = "--small", "--out", tmp_path / "gpu.json", *(f"--only={step}" for step in steps)
    python("bench/gpu.py", *options, PYTHONPATH=str(ROOT / "tests/cuda_harness/as_cupy"))
    report = json.loads((tmp_path / "gpu.json").read_text())
    assert (report["card"], list(report["steps"])) == ("host stand-in", steps)
    for step in report["steps"].values():
        assert step["status"] == "passed"
        assert min(row["ms"] for row in step["rows"]) > 0
    assert all(row["parity"] for name in steps[:4] for row in report["steps"][name]["rows"])
