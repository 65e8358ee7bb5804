"""Commands without the seconds that a start takes: each is forked from a server that has loaded the engine.

A command is still a process of its own, which goes the way of `python -m engine`, exit handlers included.
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import signal
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

PATIENCE = 240  # seconds for a command
FIRST_ENVIRONMENT = dict(os.environ)  # before any test has changed it
READ_AT_START = "PYTHON", "LD_", "NUMBA_"
HANDLED = {"PYTHONUTF8", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"}

_status = []  # of a fork's command, once it has ended


def can_fork(env):
    """macOS's own libraries do not survive a fork, and some variables count only when a process starts."""
    changed = {name for name, _ in env.items() ^ FIRST_ENVIRONMENT.items()} - HANDLED
    return sys.platform == "linux" and not any(name.startswith(READ_AT_START) for name in changed)


def run_forked(arguments, env, cwd, errors):
    with tempfile.TemporaryDirectory() as folder:
        outputs, server = [Path(folder, name) for name in ("stdout", "stderr")], _server()
        print(json.dumps([arguments, env, cwd or Path.cwd(), outputs], default=str), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(arguments, status, *(path.read_text("utf-8", errors) for path in outputs))


@cache
def _server():
    # OpenCV reads its variable when it is imported, which a command does only after it has set it.
    env = FIRST_ENVIRONMENT | {"PYTHONUTF8": "1", "OPENCV_LOG_LEVEL": "SILENT", "ENGINE_WEIGHTS_FROM": "none"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, __file__], env=env, text=True, **pipes)
    atexit.register(server.communicate)
    return server


def _load():
    import engine

    for module in pkgutil.walk_packages(engine.__path__, "engine."):
        if module.name not in ("engine.__main__", "engine.viewer.stage"):  # only a window's process loads Open3D
            with suppress(ImportError):  # of an extra, or of LiteRT; a command that needs it says so
                import_module(module.name)
    engine.Engine(engine.Config(backend="cpu", joints=True)).compile()
    with suppress(engine.WeightsError):
        engine.Engine(engine.Config(backend="cpu")).warm_up()
    tempfile.tempdir = None  # a command may be given another


def _serve():
    """Returns only in a fork, with its request."""
    while request := sys.stdin.readline():
        if not (child := os.fork()):
            return json.loads(request)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    os._exit(0)


def _become(arguments, env, cwd, outputs):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))  # for stand-ins of optional packages
    sys.argv[1:] = arguments
    signal.alarm(PATIENCE)
    try:
        runpy.run_module("engine", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        _status.append(ending.code or 0)


def _leave_early():
    """After the threads have ended and the other exit handlers have run. Taking the modules apart is slow."""
    if _status:
        sys.stdout.flush()
        os._exit(*_status)


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])  # the checkout, in place of the tests' own modules
    atexit.register(_leave_early)
    for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):  # as in pyproject.toml
        warnings.filterwarnings("error", category=category, module="(.*/)?engine")
    gc.disable()
    _load()
    gc.freeze()  # or each fork would copy every page, to look for garbage
    gc.enable()
    _become(*_serve())
