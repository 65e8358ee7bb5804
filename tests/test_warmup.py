"""Only the kernels that the settings can reach are compiled."""

import subprocess
import sys

PROGRAM = """
import sys
from engine import Config, Engine
Engine(Config({})).compile()
modules = [module for name, module in sys.modules.items() if name.startswith("engine.")]
print(*{{k.py_func.__module__ for m in modules for k in vars(m).values() if getattr(k, "signatures", 0)}})
"""


def compiled_modules(settings):
    return subprocess.check_output([sys.executable, "-c", PROGRAM.format(settings)], text=True).split()


def test_kernels_that_the_settings_cannot_reach_are_left_alone():
    without_mesh, by_color = compiled_modules("mesh=False"), compiled_modules("adapt=False, tracks=False")
    assert "engine.skin.domain_transform" in set(without_mesh) - set(by_color)
    assert "engine.meshing.frame_mesh" in set(by_color) - set(without_mesh)
    assert "engine.core.registration" not in without_mesh + by_color
