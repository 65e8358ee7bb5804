"""With this folder on PYTHONPATH, every process takes the stand-in for CuPy."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))

from cuda_harness.compiler import HostCompiler
from cuda_harness.gpu import HostGpu

gpu = HostGpu(HostCompiler())
_modules = gpu.modules()
globals().update(vars(_modules["cupy"]))
sys.modules["cupyx"] = _modules["cupyx"]
