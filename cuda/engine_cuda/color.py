"""Skin by colour. Pictures are contiguous (..., 3) device arrays, with any number of leading axes."""

import math

import numpy as np

from engine_cuda.device import Array, Device

SPAN = 16  # pixels that a thread of the fused kernels takes


def to_lab(device: Device, rgb: Array, space: Array) -> Array:
    """(..., 3) float32 Lab of uint8 RGB."""
    lab, pixels = device.empty(rgb.shape, np.float32), rgb.size // 3
    device.launch("lab.rgb_to_lab", pixels, rgb, pixels, space, lab)
    return lab


class DeviceMixtures:
    """A colour space and two mixtures on the device; color.cuh describes `space` and the (K, 10) mixtures."""

    def __init__(
        self, device: Device, space: np.ndarray, skin: np.ndarray, background: np.ndarray, prior: float
    ) -> None:
        if len(skin) + len(background) > (most := device.defines["MOST_COMPONENTS"]):
            raise device.fail(f"The CUDA backend takes models of up to {most} components. Use the backend cpu.")
        self._device = device
        self._space = device.put(space.astype(np.float32))
        components = device.put(np.concatenate([skin, background]).astype(np.float32))
        self._mixtures = components, len(skin), len(background), _log_odds(prior)

    def lab(self, rgb: Array) -> Array:
        return to_lab(self._device, rgb, self._space)

    def likelihoods(self, lab: Array) -> list[Array]:
        """The log-likelihoods of skin and of background, and the posterior of skin."""
        results, pixels = [self._device.empty(lab.shape[:-1], np.float32) for _ in range(3)], lab.size // 3
        self._device.launch("likelihood.mixture_likelihood", pixels, lab, pixels, *self._mixtures, *results)
        return results

    def posterior(self, rgb: Array) -> Array:
        """float32 posterior of skin, in one fused launch."""
        posterior = self._device.empty(rgb.shape[:-1], np.float32)
        self._launch_fused(self._device, "skin.skin_posterior", rgb, posterior)
        return posterior

    def classify(
        self, device: Device, rgb: Array, threshold: float, depth: Array, depth_range: tuple[float, float], mask: Array
    ) -> None:
        """Fill a uint8 mask, in one fused launch in the stream of `device`. `depth` may be empty."""
        self._launch_fused(
            device, "skin.skin_mask", rgb, _log_odds(threshold), depth, depth.size > 0, *map(float, depth_range), mask
        )

    def _launch_fused(self, device: Device, name: str, rgb: Array, *rest: object) -> None:
        pixels = rgb.size // 3
        device.launch(name, -(-pixels // SPAN), rgb, pixels, self._space, *self._mixtures, *rest)


class ColorTable:
    """Any model's decisions at one threshold, as one bit for each colour; or its log-odds, as a byte for each."""

    def __init__(self, device: Device, words: np.ndarray) -> None:
        self._table = device.put(words.view(np.uint8))

    def classify(self, device: Device, rgb: Array, depth: Array, depth_range: tuple[float, float], mask: Array) -> None:
        limits = depth, depth.size > 0, *map(float, depth_range)
        device.launch("table.table_mask", mask.size, rgb, mask.size, self._table, *limits, mask)

    def classify_guided(
        self,
        device: Device,
        rgb: Array,
        prior: Array,
        deepest: Array,
        step: int,
        depth: Array,
        depth_range: tuple[float, float],
        mask: Array,
    ) -> None:
        cells, limits = (prior, deepest, *prior.shape, step), (depth, depth.size > 0, *map(float, depth_range))
        device.launch(
            "guided.guided_mask", mask.size, rgb, mask.size, mask.shape[1], self._table, *cells, *limits, mask
        )


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
