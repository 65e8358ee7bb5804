"""An engine's settings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.core.checks import MAX_NODES, check_integer, check_number
from engine.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Callable

    import numpy as np

    from engine.core.files import StrPath
    from engine.core.frame import Frame
    from engine.skin.model import SkinModel


@dataclass(frozen=True)
class Config:
    nodes: int = 1000  # the most vertices that a mesh has
    backend: str = "auto"  # auto, cpu or cuda
    seed: int = 0
    model: SkinModel | StrPath | None = None  # a model or its file; None is the default model
    adapt: bool = True  # fit the mask to the people; if not, colour and the depth range alone decide
    threshold: float = 0.55  # a pixel is skin when its posterior is greater
    depth_range: tuple[float, float] = (0.1, 3.0)  # metres; skin measured outside it is dropped
    threads: int | None = None  # None is one a core, up to four
    mirrored: bool = False  # the pictures are mirror images, so left and right are named the other way
    segmenter: Callable[[Frame], np.ndarray] | None = None  # gives the mask of each frame that has none
    tracks: bool = True  # follow faces and hands
    mesh: bool = True
    weights: StrPath | None = None  # a folder with the landmark models; None is the user's cache
    joints: bool = False  # give each hand its finger joints in every frame, and each person their face and body
    mask: bool = True  # if not, there are only tracks, and so no mesh either

    def __post_init__(self) -> None:
        check_integer("nodes", self.nodes, 3, MAX_NODES)
        check_integer("seed", self.seed, 0)
        check_number("threshold", self.threshold, 0, 1)
        if self.threads is not None:
            check_integer("threads", self.threads, 1)
        if self.segmenter is not None and not callable(self.segmenter):
            raise InputError("segmenter must be a function that takes a Frame and returns its (H, W) mask.")
        if self.joints and not self.tracks:
            raise InputError("Joints are a part of the tracks. Leave out either --joints or --no-tracks.")
        if not self.mask:
            if not self.tracks:
                raise InputError("With --no-mask and --no-tracks there is nothing left to give. Leave one out.")
            object.__setattr__(self, "mesh", False)
        try:
            near, far = map(float, self.depth_range)
        except (TypeError, ValueError):
            near = far = 0.0
        if not 0 <= near < far:
            raise InputError(f"depth_range must be (near, far) in metres, 0 <= near < far, not {self.depth_range}.")
        object.__setattr__(self, "depth_range", (near, far))
