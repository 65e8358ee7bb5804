"""A plugin: how the tests share the machine. Without pytest-xdist, as on a GPU server, they run in turn."""

import gc
import os
from contextlib import suppress

import cv2
import pytest

from engine.backends import select_backend
from engine.warmup import GROUPS

MOST_WORKERS = 4  # each takes a gigabyte or two
# These files start first, so that no core is left idle at the end.
LONGEST = "tracks_in_scenes", "batch", "signs", "embedding", "evaluation", "looking_ahead", "walkthroughs", "engine"
FOR_WORKERS = {
    "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin, on the other worker's core
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),  # glibc then reuses a frame's memory, and does not ask for new pages
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """All cores, unless -n says otherwise or the tests of one file are asked for."""
    option, is_worker = config.option, hasattr(config, "workerinput")
    gc.set_threshold(100_000)  # as the command does: imports and Numba make millions of objects that last
    cv2.setNumThreads(1)  # as the command does: idle threads would spin after each small crop
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each new interpreter would compile the engine's source again
    if config.pluginmanager.hasplugin("xdist") and not is_worker:
        is_one_file = len(config.args) == 1 and ".py" in config.args[0]
        if option.numprocesses is None and not (is_one_file or option.usepdb):
            option.numprocesses, option.maxprocesses = "logical", MOST_WORKERS
        if option.numprocesses and option.dist == "no":
            option.dist, option.loadscopereorder = "loadfile", False  # whole files, so their fixtures are made once
            os.environ.update(FOR_WORKERS | dict(os.environ))
    return (yield)


def pytest_collection_modifyitems(items):
    last = {item.path for item in items if item.get_closest_marker("alone")}
    items.sort(key=lambda item: (item.path in last, item.path.stem.removeprefix("test_") not in LONGEST))


@pytest.fixture(scope="session")
def common_folder(request, tmp_path_factory):
    """Of all the workers."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if hasattr(request.config, "workerinput") else own


@pytest.fixture(scope="session", autouse=True)
def kernels(request, common_folder):
    """Workers deal out the groups of kernels. With an empty cache, each would otherwise compile them all."""
    if hasattr(request.config, "workerinput"):
        for name in reversed(GROUPS):
            with suppress(FileExistsError):
                (common_folder / f"compiling-{name}").mkdir()
                GROUPS[name](select_backend("cpu", 1))


@pytest.fixture(autouse=True)
def turn(request, common_folder):
    """A test that is marked `alone` waits until no other runs, and keeps the others waiting."""
    with (common_folder / "turns").open("a+") as file:
        with suppress(ImportError):  # on Windows, where no such test can run
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield
