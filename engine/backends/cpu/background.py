"""A mixture of Gaussians for each pixel. Nearly all pixels match their first Gaussian, and that case vectorises."""

import numpy as np

from engine.backends.cpu.flags import flag_row, list_flags
from engine.backends.protocol import GAUSSIANS, Learning
from engine.jit import inlined, kernel, stack_memory
from engine.workers import Workers

WEIGHT, VARIANCE, MEAN, FIELDS = 0, 1, 2, 5
ZERO, ONE, WHITE = np.float32(0), np.float32(1), np.float32(255)
THIRD, DIMMEST = np.float32(1 / 3), np.float32(0.1)
VALUES = GAUSSIANS * FIELDS
GRAIN = 100_000  # pixels


class CpuBackground:
    """Later Gaussians' weights are kept as shares of what the first leaves, so its matches need not touch them."""

    def __init__(self, height: int, width: int) -> None:
        self.first = np.zeros((height, FIELDS, width), np.float32)
        self.later = np.zeros((height, width, (GAUSSIANS - 1) * FIELDS), np.float32)

    def subtract(self, workers: Workers, color: np.ndarray, mask: np.ndarray, learning: Learning) -> None:
        settings = tuple(map(np.float32, learning))
        workers.run(_subtract, len(mask), GRAIN // mask.shape[1] + 1, color, self.first, self.later, settings, mask)


@inlined
def _offset(value: np.float32, mean: np.float32, gain: np.float32) -> np.float32:
    """From a mean in the model's light to a value in today's. A burnt-out value fits any brighter mean."""
    expected = mean * gain
    return value - (expected if expected < WHITE else WHITE)


@kernel
def _subtract(
    color: np.ndarray, first: np.ndarray, later: np.ndarray, settings: tuple, mask: np.ndarray, start: int, stop: int
) -> None:
    rate, even_r, even_g, even_b, match, least_variance, most_variance, _, _, prunes = settings[:10]
    across, down, bow_across, bow_down, twist = settings[10:]
    height, width = mask.shape
    unusual, words, columns = flag_row(width)
    rgb = np.empty((4, width), np.float32)
    red, green, blue, evenness = rgb[0], rgb[1], rgb[2], rgb[3]
    always = prunes > ZERO
    for y in range(start, stop):
        row, weights, variances = color[y], first[y, WEIGHT], first[y, VARIANCE]
        reds, greens, blues = first[y, MEAN], first[y, MEAN + 1], first[y, MEAN + 2]
        for x in range(width):
            red[x], green[x], blue[x] = row[3 * x], row[3 * x + 1], row[3 * x + 2]
        v = np.float32(2 * y + 1) / np.float32(height) - ONE
        level = ONE + down * v + bow_down * (v * v - THIRD)
        for x in range(width):
            u = np.float32(2 * x + 1) / np.float32(width) - ONE
            factor = level + (across + twist * v) * u + bow_across * (u * u - THIRD)
            evenness[x] = factor if factor > DIMMEST else DIMMEST
        for x in range(width):
            gain_r, gain_g, gain_b = even_r * evenness[x], even_g * evenness[x], even_b * evenness[x]
            weight, variance, r, g, b = weights[x], variances[x], reds[x], greens[x], blues[x]
            dr, dg, db = _offset(red[x], r, gain_r), _offset(green[x], g, gain_g), _offset(blue[x], b, gain_b)
            square = dr * dr + dg * dg + db * db
            usual = (square < match * variance) & (not always)
            grown = weight + rate * (ONE - weight)
            pace = rate / grown if usual else ZERO
            variance = variance + pace * (square - variance)
            variance = least_variance if usual & (variance < least_variance) else variance
            variances[x], weights[x] = (
                (most_variance if variance > most_variance else variance),
                (grown if usual else weight),
            )
            reds[x], greens[x], blues[x] = r + pace * dr / gain_r, g + pace * dg / gain_g, b + pace * db / gain_b
            unusual[x] = not usual
        out = mask[y]
        for at in range(list_flags(unusual, words, width, columns)):
            x = columns[at]
            gains = even_r * evenness[x], even_g * evenness[x], even_b * evenness[x]
            unusual[x] = _revise(first, later, y, x, (red[x], green[x], blue[x]), gains, out[x] != 0, settings)
        for x in range(width):
            out[x] = unusual[x]


@inlined
def _revise(
    first: np.ndarray, later: np.ndarray, y: int, x: int, rgb: tuple, gains: tuple, held: bool, settings: tuple
) -> bool:
    """The whole rule for one pixel. True if it is foreground."""
    rate, _, _, _, match, least_variance, most_variance, new_variance, background, prunes = settings[:10]
    values = stack_memory(VALUES, np.float32)
    for field in range(FIELDS):
        values[field] = first[y, field, x]
    for field in range(FIELDS, VALUES):
        values[field] = later[y, x, field - FIELDS] * (ONE - values[WEIGHT] if field % FIELDS == WEIGHT else ONE)

    matched, ahead, square = -1, ZERO, ZERO
    for at in range(0, VALUES, FIELDS):
        square = ZERO
        for channel in range(3):
            offset = _offset(rgb[channel], values[at + MEAN + channel], gains[channel])
            square += offset * offset
        if values[at] > ZERO and square < match * values[at + VARIANCE]:
            matched = at
            break
        ahead += values[at]
    foreground = values[0] > ZERO and (matched < 0 or ahead > background)
    if foreground and held:
        return True

    last = (GAUSSIANS - 1) * FIELDS
    for at in range(0, VALUES, FIELDS):
        values[at] *= ONE - rate
    if matched >= 0:
        values[matched] += rate
        pace = rate / values[matched]
        variance = values[matched + VARIANCE] + pace * (square - values[matched + VARIANCE])
        values[matched + VARIANCE] = min(max(variance, least_variance), most_variance)
        for channel in range(3):
            mean = values[matched + MEAN + channel]
            values[matched + MEAN + channel] = (
                mean + pace * _offset(rgb[channel], mean, gains[channel]) / gains[channel]
            )
    else:
        values[last], values[last + VARIANCE] = rate, new_variance
        for channel in range(3):
            values[last + MEAN + channel] = rgb[channel] / gains[channel]
    # Rank is weight over sigma; only the Gaussian that has gained can be out of place.
    at = matched if matched >= 0 else last
    while (
        at > 0 and values[at] ** 2 * values[at - FIELDS + VARIANCE] >= values[at - FIELDS] ** 2 * values[at + VARIANCE]
    ):
        for field in range(at, at + FIELDS):
            values[field], values[field - FIELDS] = values[field - FIELDS], values[field]
        at -= FIELDS
    rest = ZERO
    for at in range(FIELDS, VALUES, FIELDS):
        faded = values[at] < rate and values[at] ** 2 * new_variance < rate * rate * values[at + VARIANCE]
        if values[at] < np.float32(1e-6) or (prunes > ZERO and (faded or at == last)):
            values[at] = ZERO
        rest += values[at]

    values[WEIGHT] /= values[WEIGHT] + rest
    for field in range(FIELDS):
        first[y, field, x] = values[field]
    for field in range(FIELDS, VALUES):
        later[y, x, field - FIELDS] = (
            values[field] / rest if field % FIELDS == WEIGHT and rest > ZERO else values[field]
        )
    return bool(foreground)
