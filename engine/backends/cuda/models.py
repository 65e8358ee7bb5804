"""The colour models that the device has."""

import numpy as np

from engine.backends.protocol import ColorModel
from engine.core.lab import LabRecipe
from engine_cuda.color import ColorTable, DeviceMixtures
from engine_cuda.device import Device


class SentModels:
    """Each is sent once, and kept until another of its kind is asked for."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._mixtures: tuple[ColorModel, DeviceMixtures] | None = None
        self._table: tuple[np.ndarray, ColorTable] | None = None

    def lab_mixtures(self, model: ColorModel) -> DeviceMixtures | None:
        """The model as the fused kernel takes it, if it is a mixture in Lab."""
        mixtures, held = model.lab_mixtures, self._mixtures
        if mixtures is None:
            return None
        if held is None or held[0] is not model:
            held = self._mixtures = model, DeviceMixtures(self._device, numbers_of(mixtures.recipe), *mixtures[1:])
        return held[1]

    def color_table(self, words: np.ndarray) -> ColorTable:
        if self._table is None or self._table[0] is not words:
            self._table = words, ColorTable(self._device, words)
        return self._table[1]


def numbers_of(recipe: LabRecipe) -> np.ndarray:
    return np.concatenate([recipe.levels, recipe.matrix.ravel(), [recipe.slope]], dtype=np.float32)
