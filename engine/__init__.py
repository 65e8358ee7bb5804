"""Hands and faces in colour and depth frames, followed as a coloured 3D mesh."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.background.model import BackgroundModel as BackgroundModel
    from engine.config import Config as Config
    from engine.core.camera import Camera as Camera
    from engine.core.frame import Frame as Frame
    from engine.core.kinect_calibration import KinectCalibration as KinectCalibration
    from engine.core.mesh import Mesh as Mesh
    from engine.core.point_cloud import PointCloud as PointCloud
    from engine.errors import DeviceError as DeviceError
    from engine.errors import EngineError as EngineError
    from engine.errors import InputError as InputError
    from engine.errors import OutputError as OutputError
    from engine.errors import WeightsError as WeightsError
    from engine.gng.estimator import GrowingNeuralGas as GrowingNeuralGas
    from engine.pipeline import Engine as Engine
    from engine.result import Result as Result
    from engine.signs.book import SignBook as SignBook
    from engine.skin.examples import Examples as Examples
    from engine.skin.model import SkinModel as SkinModel
    from engine.skin.recipe import Recipe as Recipe
    from engine.sources.opening import open_source as open_source
    from engine.sources.synthetic.scene import SyntheticScene as SyntheticScene

# Imported on first use, so that `engine --help` does not wait for Numba.
_HOMES = {
    "BackgroundModel": "background.model",
    "Camera": "core.camera",
    "Config": "config",
    "DeviceError": "errors",
    "Engine": "pipeline",
    "EngineError": "errors",
    "Examples": "skin.examples",
    "Frame": "core.frame",
    "GrowingNeuralGas": "gng.estimator",
    "InputError": "errors",
    "KinectCalibration": "core.kinect_calibration",
    "Mesh": "core.mesh",
    "OutputError": "errors",
    "PointCloud": "core.point_cloud",
    "Recipe": "skin.recipe",
    "Result": "result",
    "SignBook": "signs.book",
    "SkinModel": "skin.model",
    "SyntheticScene": "sources.synthetic.scene",
    "WeightsError": "errors",
    "open_source": "sources.opening",
}
__all__ = list(_HOMES)
logging.getLogger(__name__).addHandler(logging.NullHandler())  # or Python would print our warnings


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'engine' has no attribute {name!r}")
    return getattr(import_module(f"engine.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
