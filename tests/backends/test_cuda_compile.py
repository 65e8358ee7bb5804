"""What needs NVIDIA's own software but no GPU."""

import re
from importlib.util import find_spec

import pytest

from engine.backends.cuda.backend import DEFINES
from engine_cuda.device import OWN_DEFINES
from engine_cuda.sources import FOLDER, options_of, source_of
from support import need

FILES = sorted(path.stem for path in FOLDER.glob("*.cu"))


@pytest.fixture
def compile_log():
    need(find_spec("cuda") and find_spec("cuda.bindings"), "needs NVRTC: pip install cuda-bindings nvidia-cuda-nvrtc")
    from cuda.bindings import nvrtc

    def compile_log(source, *options):
        _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
        log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
        nvrtc.nvrtcGetProgramLog(program, log)
        assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
        assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0
        nvrtc.nvrtcDestroyProgram(program)
        return log.decode()

    return compile_log


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("file", FILES)
def test_kernels_compile_with_no_spills_or_warnings(compile_log, file, architecture):
    source = source_of(file, OWN_DEFINES | DEFINES)
    log = compile_log(
        source, f"-arch={architecture}", "-ftz=true", "--no-cache", "--ptxas-options=-v", *options_of(file)
    )
    usage = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads", log)
    assert len(usage) >= source.count("__global__") > 0
    assert set(usage) == {("0", "0", "0")}, log
    assert "warning" not in log


@pytest.mark.parametrize("file", FILES)
def test_each_file_compiles_alone_and_its_defaults_are_the_engine_s(compile_log, file):
    compile_log((FOLDER / f"{file}.cu").read_text(), "-arch=sm_75", f"-I{FOLDER}")
    defaults = dict(re.findall(r"#define (\w+) ([\d.]+)\b", source_of(file, {})))
    for name, value in (OWN_DEFINES | DEFINES).items():
        assert float(defaults.get(name, value)) == value, name


def test_the_stand_in_offers_only_what_cupy_has(request):
    need(find_spec("cupy"), "needs CuPy, which installs without a GPU: pip install cupy-cuda13x")
    import cupy
    import cupyx

    stand_ins = request.getfixturevalue("harness").modules()
    pairs = [(cupy, stand_ins["cupy"]), (cupyx, stand_ins["cupyx"]), (cupy.cuda, stand_ins["cupy"].cuda)]
    pairs += [(cupy.cuda.runtime, stand_ins["cupy"].cuda.runtime), (cupy.ndarray, stand_ins["cupy"].ndarray)]
    for real, stand_in in pairs:
        assert [name for name in vars(stand_in) if name[0] != "_" and not hasattr(real, name)] == []
