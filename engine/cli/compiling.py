"""Warming up a first run: fetching the landmark models, and compiling Numba kernels in several processes."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace

import cv2
import numpy as np
from numba.core import event

from engine.backends import select_backend
from engine.cli.streaming import say
from engine.config import Config
from engine.core.concurrency import core_count
from engine.core.point_cloud import PointCloud
from engine.errors import WeightsError
from engine.people.weights import named_folder
from engine.pipeline import Engine
from engine.sources.cameras.live import LiveCamera
from engine.verdicts import may_have_gpu
from engine.warmup import GROUPS, groups_for


class _Notice(event.Listener):
    shown = False

    def __init__(self, then: Callable[[], object]) -> None:
        self._then = then

    def on_start(self, _event: object) -> None:
        if not _Notice.shown:
            _Notice.shown = True
            say("Compiling kernels. This happens once, and takes up to half a minute.", err=True)
            self._then()

    def on_end(self, _event: object) -> None:
        pass


def compile_notice(then: Callable[[], object] = lambda: None) -> AbstractContextManager[None]:
    return event.install_listener("numba:compile", _Notice(then))


def by_colour_if_need_be(config: Config) -> Config:
    """Fall back to colour alone if the models are missing, unless a weights folder, joints or --no-mask need them."""
    try:
        Engine(config).load_networks()
    except WeightsError as error:
        if named_folder(config.weights) or config.joints or not config.mask:
            raise
        say(f"Going on by colour alone, with no tracks. {error}", err=True)
        return replace(config, adapt=False, tracks=False)
    return config


def warm_up(engine: Engine, has_pictures: bool = True, camera: LiveCamera | None = None) -> None:
    if not has_pictures:
        with compile_notice():
            engine.process(PointCloud(np.random.default_rng(0).random((100, 3))))
        return
    if engine.config.tracks or engine.config.adapt:
        cv2.setNumThreads(1)  # after each small crop its idle threads would spin, on the cores that the networks need
    engine.load_networks()
    groups = [] if engine.backend == "cuda" else groups_for(engine.config)

    def get_help() -> None:
        """Deal the remaining kernel groups to helper processes, slowest first. This process takes the last share."""
        cores, slowest_first = core_count(), groups[::-1]
        groups[:] = slowest_first[cores - 1 :: cores]
        for core in range(min(cores - 1, len(slowest_first))):
            command = [sys.executable, "-P", "-m", "engine.warmup", *slowest_first[core::cores]]
            helpers.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))

    with compile_notice(get_help):
        with ExitStack() as helpers:
            while groups:
                GROUPS[groups.pop(0)](select_backend("cpu", 1))
        if camera:
            engine.warm_up(camera.sample() if engine.config.backend == "auto" and may_have_gpu() else None)
        else:
            engine.compile()
