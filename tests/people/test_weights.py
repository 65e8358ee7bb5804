"""Getting the landmark models. The store is played by a server on loopback."""

import json
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest

from engine import Config, Engine, GrowingNeuralGas, InputError, PointCloud, WeightsError
from engine.people import fetching, weights
from support import BY_COLOR, assert_refused, contents, run_engine, run_json, write_recording


@pytest.fixture
def models(networks):
    return weights.load_weights()


@pytest.fixture
def caches(models, tmp_path, monkeypatch):
    """Two empty ones, in the place of the user's."""
    folders = [tmp_path / "cache", tmp_path / "temporary"]
    monkeypatch.setattr(weights, "cache_folders", lambda _: iter(folders))
    monkeypatch.delenv(weights.FOLDER_VARIABLE, raising=False)
    return folders


@pytest.fixture
def store(models, monkeypatch):
    class Store(BaseHTTPRequestHandler):
        files = {f"/{release.address}": models.contents[name] for name, release in weights.RELEASES.items()}  # noqa: RUF012
        asked = []  # noqa: RUF012

        def do_GET(self):
            self.asked.append(self.path)
            self.send_response(200 if self.path in self.files else 404)
            self.end_headers()
            self.wfile.write(self.files.get(self.path, b""))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(fetching, "STORE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv(fetching.ROUTE_VARIABLE, "store")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield Store
        server.shutdown()


@pytest.fixture
def index(models, tmp_path, monkeypatch):
    """A folder that pip takes for the index, with a wheel of the models alone."""
    (folder := tmp_path / "index").mkdir()
    with zipfile.ZipFile(folder / "mediapipe-0.10.14-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            "mediapipe-0.10.14.dist-info/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.14\n"
        )
        wheel.writestr(
            "mediapipe-0.10.14.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        for name, content in models.contents.items():
            wheel.writestr(f"mediapipe/modules/any/{name}.tflite", content)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", folder.as_uri())
    return folder


@pytest.fixture
def offline(tmp_path):
    """The environment of a command on a machine that has no models and may fetch none."""
    if sys.platform == "win32":
        pytest.skip("needs a cache folder that an environment variable can move")
    places = dict.fromkeys(("XDG_CACHE_HOME", "HOME", "TMPDIR"), str(tmp_path))
    return places | {"ENGINE_WEIGHTS_FROM": "none", "ENGINE_WEIGHTS": ""}


def test_many_workers_fetch_once_and_a_damaged_file_is_fetched_again(caches, store, models, caplog):
    with ThreadPoolExecutor(4) as pool:
        assert [found.contents for found in pool.map(weights.fetch_weights, [None] * 4)] == [models.contents] * 4
    assert (sorted(store.asked), caplog.text.count("Fetching")) == (sorted(store.files), 1)
    (caches[0] / f"{weights.HAND}.tflite").write_bytes(b"")
    assert weights.load_weights() == (caches[0], models.contents)
    assert len(store.asked) == len(store.files) + 1


def test_another_file_in_the_user_s_folder_is_set_aside(store, models, tmp_path):
    (own := tmp_path / f"{weights.HAND}.tflite").write_bytes(b"fine-tuned")
    assert weights.fetch_weights(tmp_path).contents == models.contents
    assert [file.read_bytes() for file in tmp_path.glob(f"{own.name}.*.old")] == [b"fine-tuned"]
    assert own.read_bytes() == models.contents[weights.HAND]


def test_a_wrong_file_is_never_kept(caches, store):
    store.files[next(iter(store.files))] = b"<html>Please log in</html>"
    with pytest.raises(WeightsError, match=r"wrong hash.*engine weights.*--no-adapt --no-tracks"):
        weights.load_weights()
    assert contents(caches[0]) == {}


def test_without_the_store_the_index_serves_and_without_a_cache_a_temporary_folder(
    caches, store, index, models, monkeypatch
):
    store.files.clear()
    caches[0].touch()
    monkeypatch.delenv(fetching.ROUTE_VARIABLE)
    assert (weights.load_weights(), len(store.asked)) == ((caches[1], models.contents), 1)
    shutil.rmtree(index)
    with pytest.raises(WeightsError, match=r"store: HTTP Error 404.*index: No matching"):
        weights.fetch_weights(index)


def test_what_needs_no_networks_loads_none(caches, truth, monkeypatch):
    monkeypatch.setenv(fetching.ROUTE_VARIABLE, "none")
    engine, points = Engine(), np.random.default_rng(0).random((300, 3))
    assert len(engine.process(PointCloud(points)).graph.nodes) == len(GrowingNeuralGas().fit(points).nodes_)
    assert engine.segment(truth.frame.color[None]).any()
    assert Engine(Config(adapt=False, tracks=False)).process(truth.frame).mask.any()
    with pytest.raises(WeightsError, match="switched off"):
        engine.process(truth.frame)
    monkeypatch.setenv(fetching.ROUTE_VARIABLE, "stroe")
    with pytest.raises(InputError, match="store, index or none"):
        engine.process(truth.frame)


def test_without_them_commands_stop_but_demo_and_bench_go_on(offline, tmp_path):
    take = write_recording(tmp_path / "take", 1)
    for command in ("run", "batch"):
        assert_refused(
            run_engine(command, take, "--out", tmp_path / "out", env=offline), "engine weights", "--no-tracks"
        )
    assert "no  weights" in run_engine("doctor", env=offline).stdout
    assert "0 with no skin" in run_engine("run", take, *BY_COLOR, env=offline).stdout
    for command in (["demo"], ["bench", "--size", "64x48"]):
        done = run_engine(*command, "--frames", 1, env=offline)
        assert (done.returncode, "by colour alone" in done.stderr) == (0, True)


@pytest.mark.usefixtures("index")
def test_a_folder_filled_elsewhere_serves_an_offline_machine(offline, tmp_path):
    folder = tmp_path / "modèles"
    assert_refused(run_engine("demo", "--weights", folder, env=offline), "is missing", "engine weights --out")
    assert run_engine("weights", "--from", "index", "--out", folder, env=offline).returncode == 0
    assert (
        run_engine("demo", "--frames", 1, "--weights", folder, "--out", tmp_path / "out", env=offline).returncode == 0
    )
    assert run_json(tmp_path / "out")["weights"] == weights.hashes()
    assert "ok  weights" in run_engine("doctor", env=offline | {"ENGINE_WEIGHTS": str(folder)}).stdout
    assert json.loads(
        run_engine("bench", "--size", "64x48", "--frames", 1, "--json", "--weights", folder, env=offline).stdout
    )["tracks"]


@pytest.mark.usefixtures("networks")
def test_starting_the_networks_prints_nothing_and_swallows_nothing():
    program = """
import os
from engine.people.networks import Networks
start = Networks._start
Networks._start = lambda *arguments: (os.write(2, b"mine\\n"), start(*arguments))[1]
Networks()
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr.split() == [b"mine"]
