"""Everything that needs a GPU, from a checkout that is not installed: python bench/gpu.py --out gpu.json"""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Annotated
from xml.etree import ElementTree

import typer

from report import machine, show, verdict

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = [str(ROOT / folder) for folder in (".", "cuda", "bindings")]
ALLOWED, FOR_CHECKS = 460, 220  # seconds for all steps, and for the checks, which run side by side
SANITIZER = ["compute-sanitizer", "--error-exitcode=1", "--report-api-errors=no", "--target-processes=application-only"]
KERNEL_TESTS = ["tests/backends/test_backends.py", "tests/backends/test_cuda_parity.py"]
CHECKS = {  # what runs pytest, and which tests
    "parity": ([], ["-k", "not pytorch"]),
    "memcheck": ([*SANITIZER, "--tool=memcheck"], KERNEL_TESTS),
    "racecheck": ([*SANITIZER, "--tool=racecheck"], [*KERNEL_TESTS, "-k", "not pipeline and not stand_alone"]),
    "side_streams": ([], ["-k", "pytorch"]),
}
MEASURES = {  # and their modules. Each has a process of its own, so that a fault costs only its figures
    "color": "gpu_kernels",
    "winners": "gpu_kernels",
    "one_stream": "gpu_frames",
    "auto": "gpu_frames",
    "stages": "gpu_frames",
    "many_streams": "gpu_frames",
}


def run(command, seconds):
    """How it ended, and the end of its output. Its own children end with it."""
    began = monotonic()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True, **options) as process:
        try:
            output, _ = process.communicate(timeout=max(seconds, 0))
            status = "failed" if process.returncode else "passed"
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as ending:
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            if isinstance(ending, KeyboardInterrupt):
                raise
            output, status = process.communicate()[0], "out of time"
    return {"status": status, "seconds": round(monotonic() - began, 1), "output": output[-20_000:]}


def check(name, scratch):
    (tool, tests), report = CHECKS[name], scratch / f"{name}.xml"
    if tool and not shutil.which(tool[0]):
        return {"status": "skipped", "output": f"{tool[0]} is not on the PATH."}
    pytest = "-m", "pytest", "-q", "-m", "gpu", "-p", "no:cacheprovider", "--tb=short", f"--junitxml={report}"
    step = run([*tool, sys.executable, *pytest, f"--basetemp={scratch / name}", *tests], FOR_CHECKS)
    if report.exists():
        counts = ElementTree.parse(report).find("testsuite").attrib
        step |= {key: int(counts[key]) for key in ("tests", "failures", "errors", "skipped")}
        if step["status"] == "passed" and step["skipped"] == step["tests"]:
            step["status"] = "skipped"
    return step


def measure(name, scratch, small, seconds):
    rows = scratch / f"{name}.jsonl"
    rows.touch()
    step = run([sys.executable, __file__, "--only", name, "--rows", rows, *["--small"] * small], seconds)
    step["rows"] = [json.loads(line) for line in rows.read_text().splitlines()]
    if any(row.get("parity") is False for row in step["rows"]):
        step["status"] = "failed"
    return step


def write_rows(name, small, path):
    with path.open("w", buffering=1) as file:
        for row in getattr(import_module(MEASURES[name]), name)(small):
            print(json.dumps(row, default=float), file=file)


def describe_card():
    from engine import EngineError
    from engine.backends import select_backend

    try:
        device = select_backend("cuda").device
    except EngineError as error:
        sys.exit(f"Error: {error}")
    driver = device.cupy.cuda.runtime.driverGetVersion()
    return {"card": device.name, "driver": driver, "cupy": device.cupy.__version__, "host": machine()}


def show_all(report):
    steps = report["steps"]
    for name, step in steps.items():
        if step["status"] != "passed":
            print(f"{name}: {step['status']}\n{step['output'][-1500:]}")
    rows = [row for step in steps.values() for row in step.get("rows", ())]
    show("Where a frame's time goes", ("stage", "ms", "share"), [row.values() for row in rows if "stage" in row])
    rows = [row | {"met": row["met"] is not None and verdict(row["met"])} for row in rows if "measure" in row]
    if rows:
        cells = [[row["parity"] if key == "parity" else value or "" for key, value in row.items()] for row in rows]
        show(report["card"], rows[0], cells)
    show("Steps", ("step", "status"), [(name, step["status"]) for name, step in steps.items()])


def main(
    out: Annotated[Path, typer.Option(help="The JSON report, which is saved after every step.")] = Path("gpu.json"),
    only: Annotated[list[str] | None, typer.Option(help=f"Steps: {', '.join([*CHECKS, *MEASURES])}.")] = None,
    small: Annotated[bool, typer.Option("--small", help="Tiny inputs, to check that the measures run.")] = False,
    rows: Annotated[Path | None, typer.Option(hidden=True)] = None,
):
    if unknown := set(only or ()) - {*CHECKS, *MEASURES}:
        raise typer.BadParameter(f"There is no step {unknown.pop()}.", param_hint="--only")
    if rows:
        return write_rows(only[0], small, rows)
    deadline, steps = monotonic() + ALLOWED, {}
    sys.path[:0] = PACKAGES
    os.environ["PYTHONPATH"] = os.pathsep.join([*PACKAGES, *filter(None, [os.environ.get("PYTHONPATH")])])
    os.environ["ENGINE_WEIGHTS_FROM"] = "none"  # a fetch could take all the time
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # the machine's plugins may load other GPU libraries
    report = describe_card() | {"small": small, "steps": steps}
    out.parent.mkdir(parents=True, exist_ok=True)

    def save(name, step):
        steps[name] = step
        out.write_text(json.dumps(report, indent=2))
        print(f"{name}: {step['status']}", flush=True)

    checks, measures = ([name for name in names if not only or name in only] for names in (CHECKS, MEASURES))
    with TemporaryDirectory() as folder, ThreadPoolExecutor(len(CHECKS)) as pool:
        for name, step in zip(checks, pool.map(lambda name: check(name, Path(folder)), checks), strict=True):
            save(name, step)
        for left, name in zip(range(len(measures), 0, -1), measures, strict=True):
            share = min(2 / left, 1)  # of the time that is left, so that one that hangs spares the rest
            save(name, measure(name, Path(folder), small, share * (deadline - monotonic())))
    show_all(report)
    if any(step["status"] not in ("passed", "skipped") for step in steps.values()):
        sys.exit(f"Not every step passed. See {out}.")


if __name__ == "__main__":
    typer.run(main)
