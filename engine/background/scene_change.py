"""The scene change of Jian, Lu, Xiang and Zhang (2018)."""

import math
from collections.abc import Sequence

SKIN_HUE = 25.0  # degrees
SCENE_CHANGE = 3.0  # g above this is a change of scene and not a hand
STILL_HUE = 0.03  # the least S, which as published can be zero or negative
WIDELY, MOSTLY = 0.35, 0.75  # shares of the picture that must differ, with and without a high g


def scene_has_changed(before: Sequence[float], now: Sequence[float], foreground: float) -> bool:
    """From two frames' mean colours in one light, and the share of the second that is foreground.

    A hand moves the mean hue toward skin's as it moves the mean grey. Other changes do not.
    """
    by_grey = abs((sum(now) + 3) / (sum(before) + 3) - 1)
    by_hue = abs(_hue_gap(*now) / _hue_gap(*before) - 1)
    return foreground > (WIDELY if by_grey / max(by_hue, STILL_HUE) > SCENE_CHANGE else MOSTLY)


def _hue_gap(red: float, green: float, blue: float) -> float:
    hue = math.degrees(math.atan2(3**0.5 * (green - blue), 2 * red - green - blue))
    return abs((hue - SKIN_HUE + 180) % 360 - 180) + 1
