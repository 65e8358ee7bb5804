"""CUDA text to callable host kernels, which check how they are launched."""

import ctypes
import hashlib
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

KERNEL = re.compile(r'extern "C" __global__ void (\w+)\(([^)]*)\)')
PARAMETER = re.compile(r"(const )?([\w ]+?)(\*)? (\w+)")
DTYPES = {
    "unsigned char": np.uint8,
    "short": np.int16,
    "unsigned short": np.uint16,
    "int": np.int32,
    "long long": np.int64,
    "float": np.float32,
    "double": np.float64,
}
FAULTS = {1: "the lanes of a warp wait in different places", 2: "the warps of a block wait in different places"}
BUILT = Path(__file__).with_name("__pycache__")  # shared by all processes, and by later runs
GUARD, POISON = 4096, 0xA5
FLAGS = "-std=c++17 -O1 -shared -fPIC -U_FORTIFY_SOURCE -fcf-protection=none -fno-strict-aliasing -ffp-contract=off"


class HarnessError(AssertionError):
    """What would be undefined on a GPU."""


class Parameter(NamedTuple):
    const: str
    kind: str
    pointer: str
    name: str


class HostCompiler:
    def __init__(self):
        self._modules = {}

    def kernel(self, source, name):
        if source not in self._modules:
            self._modules[source] = self._build(source)
        return self._modules[source][name]

    def _build(self, source):
        signatures = {
            name: [Parameter(*PARAMETER.fullmatch(" ".join(text.split())).groups("")) for text in listed.split(",")]
            for name, listed in KERNEL.findall(source)
        }
        for name, parameters in signatures.items():
            values = ", ".join(f"{'*' * (not p.pointer)}({p.kind}*)v[{at}]" for at, p in enumerate(parameters))
            source += f"""
                extern "C" int launch_{name}(void** values, unsigned blocks, unsigned threads, int backward) {{
                    return run_grid([](void** v) {{ {name}({values}); }}, values, blocks, threads, backward);
                }}"""
        source = Path(__file__).with_name("host.h").read_text() + source
        library = BUILT / f"{hashlib.sha256((FLAGS + source).encode()).hexdigest()}.so"
        if not library.exists():
            BUILT.mkdir(exist_ok=True)
            draft = library.with_suffix(f".{os.getpid()}")
            subprocess.run(["g++", *FLAGS.split(), "-xc++", "-", "-o", draft], input=source, text=True, check=True)
            draft.replace(library)
        loaded = ctypes.PyDLL(str(library))  # holds the GIL, since a module has one set of fibers
        return {name: HostKernel(name, loaded, listed) for name, listed in signatures.items()}


class HostKernel:
    def __init__(self, name, library, parameters):
        self.name, self._library, self._parameters = name, library, parameters
        self._entry = getattr(library, f"launch_{name}")

    def check(self, grid, block, arguments):
        """`arguments` are NumPy scalars, and the arrays behind device arrays."""
        if not (len(grid) == len(block) == 1 and 0 < grid[0] < 2**31 and block[0] in range(32, 1025, 32)):
            raise HarnessError(f"{self.name}: grid {grid} and block {block}")
        if len(arguments) != len(self._parameters):
            raise HarnessError(f"{self.name} takes {len(self._parameters)} arguments, not {len(arguments)}")
        for parameter, value in zip(self._parameters, arguments, strict=True):
            if (
                not isinstance(value, np.ndarray if parameter.pointer else np.generic)
                or value.dtype != DTYPES[parameter.kind]
            ):
                raise HarnessError(
                    f"{self.name}: {parameter.name} is {parameter.kind}{parameter.pointer}, not {value!r:.60}"
                )
            if parameter.pointer and not value.flags.c_contiguous:
                raise HarnessError(f"{self.name}: {parameter.name} is not contiguous")
            if parameter.pointer and value.size and value.ctypes.data % 16:
                raise HarnessError(f"{self.name}: {parameter.name} is not aligned to 16 bytes")

    def run(self, grid, block, arguments, backward):
        """Each array is copied between guard bytes, so that a stray write shows even inside a larger buffer.

        Returns the (K, 2) pairs that the kernel has passed to `note`.
        """
        contents = [np.asarray(value).reshape(-1).view(np.uint8) for value in arguments]
        guarded = [np.pad(content, GUARD, constant_values=POISON) for content in contents]
        addresses = (ctypes.c_void_p * len(guarded))(*(memory.ctypes.data + GUARD for memory in guarded))
        if fault := self._entry(addresses, grid[0], block[0], backward):
            raise HarnessError(f"{self.name}: {FAULTS[fault]}")
        for parameter, content, memory in zip(self._parameters, contents, guarded, strict=True):
            if (memory[:GUARD] != POISON).any() or (memory[-GUARD:] != POISON).any():
                raise HarnessError(f"{self.name} wrote outside {parameter.name}")
            if parameter.pointer and not parameter.const:
                content[:] = memory[GUARD:-GUARD]
        notes = np.empty((self._library.count_notes(), 2), np.int32)
        self._library.take_notes(ctypes.c_void_p(notes.ctypes.data))
        return notes
