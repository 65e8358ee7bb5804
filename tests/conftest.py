import os
import re
import shutil
import subprocess
import sys
from copy import deepcopy
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from cuda_harness.compiler import HostCompiler
from cuda_harness.gpu import HostGpu
from engine import DeviceError, SyntheticScene, WeightsError
from engine.backends import select_backend
from engine.people.networks import Networks
from support import need

pytest_plugins = ["sharing_cores"]
os.environ["ENGINE_WEIGHTS_FROM"] = "none" if os.environ.get("ENGINE_WEIGHTS_FROM") == "none" else "index"
if find_spec("hypothesis"):  # no test for a GPU needs it
    from hypothesis import settings

    settings.register_profile("repeatable", derandomize=True, deadline=None, database=None, max_examples=60)
    settings.load_profile("repeatable")

FOR_A_GPU = re.compile(r'def test_\w+\([^)]*\b(backend|cupy|real_gpu)\b|usefixtures\([^)]*"(cupy|real_gpu)"')


def pytest_ignore_collect(collection_path, config):
    """`-m gpu` imports only the files with such tests, since the others need packages that GPU work does not."""
    if config.option.markexpr == "gpu" and collection_path.match("test_*.py"):
        return None if FOR_A_GPU.search(collection_path.read_text(encoding="utf-8")) else True
    return None


@pytest.fixture(scope="session", autouse=True)
def no_card_listed(tmp_path_factory):
    """So that `auto` does the same on every machine, in commands too."""
    lister = tmp_path_factory.mktemp("bin") / "nvidia-smi"
    lister.write_text("#!/bin/sh\nexit 9\n")
    lister.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(lister.parent), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def data():
    """The public data cannot be installed, so only a folder that was named must be there."""
    named = os.environ.get("ENGINE_TEST_DATA")
    folder = Path(named or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        (pytest.fail if named else pytest.skip)("needs the public recordings; set ENGINE_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def networks():
    try:
        return Networks()
    except WeightsError as error:
        need(False, f"needs the landmark models. {error}")


@pytest.fixture(scope="session")
def remembered_run(networks):
    compute = Networks.run

    @lru_cache(512)
    def outputs(name, shape, dtype, content):
        return compute(networks, name, np.frombuffer(content, dtype).reshape(shape))

    return lambda _, name, picture: deepcopy(outputs(name, picture.shape, picture.dtype, picture.tobytes()))


@pytest.fixture
def remembering_networks(request, remembered_run, monkeypatch):
    """For files whose tests show the same pictures again and again. Each network answers a picture once."""
    if not request.node.get_closest_marker("afresh"):
        monkeypatch.setattr(Networks, "run", remembered_run)


@pytest.fixture(scope="session")
def truth():
    return SyntheticScene().truth(0)


@pytest.fixture(scope="session")
def display():
    """The name of a virtual screen."""
    need(shutil.which("Xvfb") and shutil.which("xdotool"), "needs a virtual screen: apt install xvfb xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x800x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture(scope="session")
def host_compiler():
    need(shutil.which("g++"), "needs g++ to run the CUDA kernels on the host")
    return HostCompiler()


@pytest.fixture
def harness(host_compiler, monkeypatch):
    """A stand-in GPU, which CuPy's name now leads to."""
    gpu = HostGpu(host_compiler)
    for name, module in gpu.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    return gpu


@pytest.fixture
def real_gpu():
    try:
        select_backend("cuda")
    except DeviceError as error:
        pytest.skip(f"needs a GPU. {error}")


def _set_up(request):
    if request.param == "gpu":
        request.getfixturevalue("real_gpu")
    elif request.param != "cpu":
        request.getfixturevalue("harness").backward = request.param == "host-backward"
    return "cpu" if request.param == "cpu" else "cuda"


CUDA = ["host-forward", "host-backward", pytest.param("gpu", marks=pytest.mark.gpu)]


@pytest.fixture(params=["cpu", *CUDA])
def backend(request):
    """The name of each backend in turn: CUDA on the host with threads in both orders, and on a GPU."""
    return _set_up(request)


@pytest.fixture(params=CUDA)
def cupy(request):
    """CuPy or its stand-in, with the CUDA backend ready to use."""
    _set_up(request)
    return sys.modules["cupy"]
