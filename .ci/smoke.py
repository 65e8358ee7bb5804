"""Each kind of input once, through the installed command. It needs only the core dependencies, on any system."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path


def engine(*arguments: str) -> str:
    done = subprocess.run(
        [sys.executable, "-P", "-m", "engine", *arguments], cwd=folder, capture_output=True, text=True
    )
    noise = [line for line in done.stderr.splitlines() if not line.startswith(("Compiling kernels", "Fetching the"))]
    assert not (done.returncode or noise), f"engine {' '.join(arguments)} gave {done.returncode}:\n{done.stderr}"
    return done.stdout


def assert_meshed(name: str, frames: int) -> None:
    run = json.loads((folder / name / "run.json").read_text())
    assert (run["ended"], run["frames"], run["frames_empty"]) == ("completed", frames, 0), run


with tempfile.TemporaryDirectory(prefix="smöke é ") as scratch:
    folder = Path(scratch)
    assert "--device" in engine("run", "--help")
    assert "report" in engine("--help")
    engine("demo", "--frames", "12", "--out", "démo", "--overlay", "--export", "glb", "--export", "obj")
    assert_meshed("démo", 12)
    engine("run", "démo/overlay.mp4", "--out", "video")
    assert json.loads((folder / "video/run.json").read_text())["frames"] == 12
    engine("run", "démo/meshes/000011.ply", "--out", "cloud")
    assert_meshed("cloud", 1)
    assert "left_hand" in engine("report", "démo")
    assert (folder / "démo/report/movements.eaf").stat().st_size
print(f"The smoke run passed on Python {sys.version.split()[0]}.")
