"""With this folder on PYTHONPATH, every process takes the stand-in for CuPy. Its kernels are kept in __pycache__."""

import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1]))

from cuda_harness.compiler import HostCompiler  # noqa: E402
from cuda_harness.gpu import HostGpu  # noqa: E402

(HERE / "__pycache__").mkdir(exist_ok=True)
gpu = HostGpu(HostCompiler(HERE / "__pycache__"))
_modules = gpu.modules()
globals().update(vars(_modules["cupy"]))
sys.modules["cupyx"] = _modules["cupyx"]
