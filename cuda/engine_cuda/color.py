"""Skin by colour. Pictures are contiguous (..., 3) device arrays, with any number of leading axes."""

import math

import numpy as np

from engine_cuda.device import Array, Device

SPAN = 8  # pixels that a thread of the fused kernels takes
OF_LIGHTNESS = [3, 4, 6]  # the first column of W


def to_lab(device: Device, rgb: Array, space: Array) -> Array:
    """(..., 3) float32 Lab of uint8 RGB."""
    lab, pixels = device.empty(rgb.shape, np.float32), rgb.size // 3
    device.launch("lab.rgb_to_lab", pixels, rgb, pixels, space, lab)
    return lab


class DeviceMixtures:
    """A colour space and two mixtures on the device; color.cuh describes `space`.

    A row of a (K, 10) mixture is a mean, the rows of the lower triangular W, and c, for exp(c - |W (x - mean)|^2).
    """

    def __init__(
        self, device: Device, space: np.ndarray, skin: np.ndarray, background: np.ndarray, prior: float
    ) -> None:
        if len(skin) + len(background) > (most := device.defines["MOST_COMPONENTS"]):
            raise device.fail(f"The CUDA backend takes models of up to {most} components. Use the backend cpu.")
        self._device = device
        self._space = device.put(space.astype(np.float32))
        rows = np.concatenate([skin, background])
        self._mixtures = device.put(_components(rows)), len(skin), len(background)
        self._has_lightness, self._prior = bool(rows[:, OF_LIGHTNESS].any()), float(prior)

    def lab(self, rgb: Array) -> Array:
        return to_lab(self._device, rgb, self._space)

    def likelihoods(self, lab: Array) -> list[Array]:
        """The log-likelihoods of skin and of background."""
        results, pixels = [self._device.empty(lab.shape[:-1], np.float32) for _ in range(2)], lab.size // 3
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
            device, "skin.skin_mask", rgb, float(threshold), depth, depth.size > 0, *map(float, depth_range), mask
        )

    def _launch_fused(self, device: Device, name: str, rgb: Array, *rest: object) -> None:
        pixels, model = rgb.size // 3, (self._space, *self._mixtures, self._has_lightness, self._prior)
        device.launch(name, -(-pixels // SPAN), rgb, pixels, *model, *rest)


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


def _components(rows: np.ndarray) -> np.ndarray:
    """As color.cuh's Component: in powers of two, and with the means multiplied out."""
    light, a, b, *whitening, c = rows.T.astype(float)
    u_l, v_l, v_a, w_l, w_a, w_b = np.divide(whitening, math.sqrt(math.log(2)))
    u_0, v_0, w_0 = -u_l * light, -v_l * light - v_a * a, -w_l * light - w_a * a - w_b * b
    fields = v_a, v_0, w_a, w_b, w_0, c / math.log(2), u_l, u_0, v_l, w_l, 0 * c, 0 * c
    return np.stack(fields, axis=1).astype(np.float32)
