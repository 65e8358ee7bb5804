"""Plots of hands' motion. They are drawn from numbers alone, and show nobody."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from engine.motion.measures import HOLD, Motion, hull_of
from engine.output.png import encode_figure
from engine.tracks.track import LEFT_HAND, RIGHT_HAND

VIEWS = {"from the camera": (0, 1), "from above": (0, 2), "from the side": (2, 1)}
AXES = "x, to the picture's right", "y, down", "z, away from the camera"
COLORS = {LEFT_HAND: "#1d4ed8", RIGHT_HAND: "#c2410c"}
MOST_HANDS, MOST_PEOPLE = 6, 4  # plots show those that were seen longest
BINS = 90
People = dict[int | None, list[Motion]]


def _shown(motions: list[Motion]) -> list[tuple[Motion, str]]:
    longest = sorted(motions, key=lambda motion: -np.isfinite(motion.speeds).sum())[:MOST_HANDS]
    shown, colors = [motion for motion in motions if motion in longest], COLORS.copy()
    return [(motion, colors.pop(motion.track.label, f"C{at + 2}")) for at, motion in enumerate(shown)]


def _views(people: People, origin: str) -> tuple[Figure, list[tuple[list[Motion], list[tuple[Axes, list[int]]]]]]:
    """A row of panels for each person."""
    longest = sorted(people.values(), key=lambda own: -sum(np.isfinite(motion.speeds).sum() for motion in own))
    shown, unit = [own for own in people.values() if own in longest[:MOST_PEOPLE]], longest[0][0].units.length
    views = list(VIEWS.items())[: 3 if unit == "m" else 1]
    figure, rows = Figure((5 * len(views) + 1, 5 * len(shown)), layout="constrained"), []
    for own, axes in zip(shown, figure.subplots(len(shown), len(views), squeeze=False), strict=True):
        for axis, (title, pair) in zip(axes, views, strict=True):
            whose = "" if own[0].person is None else f"person {own[0].person}, "
            axis.set(title=whose + title, xlabel=f"{AXES[pair[0]]} ({unit})", ylabel=f"{AXES[pair[1]]} ({unit})")
            if origin == "face":
                axis.plot(0, 0, "o", color="grey", markersize=9, label="face", zorder=3)
        rows.append((own, [(axis, list(pair)) for axis, (_, pair) in zip(axes, views, strict=True)]))
    figure.suptitle(f"Palms, relative to the {origin}")
    return figure, rows


def trajectory_plot(people: People, origin: str) -> bytes:
    figure, rows = _views(people, origin)
    for motions, panels in rows:
        for axis, pair in panels:
            for motion, color in _shown(motions):
                path = motion.offsets[:, pair]
                axis.plot(*path.T, ".-", color=color, linewidth=0.8, markersize=2, label=motion.name)
                if hull := hull_of(path):
                    axis.fill(*hull.points[hull.vertices].T, color=color, alpha=0.08)
            axis.set_aspect("equal", "datalim")
            axis.yaxis.set_inverted(pair[1] == 1)
        panels[0][0].legend()
    return encode_figure(figure)


def density_plot(people: People, origin: str) -> bytes:
    figure, rows = _views(people, origin)
    for motions, panels in rows:
        offsets = np.concatenate([motion.offsets for motion in motions])
        is_known = ~np.isnan(offsets[:, 0])
        offsets, seconds = offsets[is_known], np.concatenate([motion.durations for motion in motions])[is_known]
        reach = np.vstack([offsets, np.zeros(offsets.shape[1])]) if origin == "face" or not len(offsets) else offsets
        half = 0.6 * np.ptp(reach, axis=0).max() or 1
        bounds = (reach.min(axis=0) + reach.max(axis=0))[:, None] / 2 + (-half, half)
        spent = [np.histogramdd(offsets[:, pair], BINS, bounds[pair], weights=seconds)[0] for _, pair in panels]
        shares = [gaussian_filter(each.T, 1.5) for each in spent]
        most = max(share.max() for share in shares) or 1
        for (axis, pair), share in zip(panels, shares, strict=True):
            image = axis.imshow(
                np.sqrt(share / most), "magma", vmin=0, vmax=1, origin="lower", extent=tuple(bounds[pair].ravel())
            )
            axis.yaxis.set_inverted(pair[1] == 1)
        figure.colorbar(image, label="time spent, as the root of its share of the most", shrink=0.8)
    return encode_figure(figure)


def speed_plot(motions: list[Motion], origin: float) -> bytes:
    """A PNG of each hand's speed over the time since `origin`, with its holds shaded."""
    shown, units = _shown(motions), motions[0].units
    figure = Figure((12, 0.8 + 2.2 * len(shown)), layout="constrained")
    axes = figure.subplots(len(shown), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axis, (motion, color) in zip(axes, shown, strict=True):
        axis.plot((motion.times - origin) / units.tick, motion.speeds * units.tick, color=color, linewidth=1)
        holds = [
            ((start - origin) / units.tick, (end - start) / units.tick)
            for kind, start, end in motion.phases
            if kind == HOLD
        ]
        axis.broken_barh(holds, (0, 1), transform=axis.get_xaxis_transform(), color="grey", alpha=0.2, linewidth=0)
        axis.set(title=motion.name, ylabel=f"speed ({units.length}/{units.time})")
    axes[-1].set(xlabel=f"time ({units.time}); holds are grey, and in the gaps the palm was not seen")
    axes[-1].set_ylim(bottom=0)
    return encode_figure(figure)
