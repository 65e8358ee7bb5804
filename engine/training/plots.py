"""ROC curves, and models drawn over the chrominance plane. No window or global state of matplotlib is used."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from engine.output.png import encode_figure
from engine.skin.classifiers.base import THRESHOLD, Classifier
from engine.skin.spaces import ColorSpace
from engine.training.compare import Trial
from engine.training.scores import Scores

COLUMNS = 4
GRID = 200
MASSES = (0.9, 0.5)  # shares of a density that its contours enclose
SKIN, BACKGROUND = "#c2410c", "#1d4ed8"


def roc_plot(panels: dict[str, dict[str, Scores]]) -> bytes:
    """A PNG with a panel for each title, and in it a curve for each label."""
    figure, axes = _panels(len(panels))
    for axis, (title, curves) in zip(axes, panels.items(), strict=True):
        for label, scores in curves.items():
            values = scores.values()
            (line,) = axis.plot(*scores.roc(), linewidth=1.2, label=f"{label}  {values['auc']:.3f}")
            axis.plot(values["fpr"], values["tpr"], "o", color=line.get_color(), markersize=4)
        axis.set(title=title, xlabel="false positive rate", ylabel="true positive rate", xlim=(0, 1), ylim=(0, 1.01))
        axis.legend(loc="lower right", fontsize=8, title="AUC; dots are the threshold", title_fontsize=8)
    return encode_figure(figure)


def density_plot(trials: list[Trial]) -> bytes:
    """A PNG of the first fold's models, for trials with two channels."""
    figure, axes = _panels(len(trials))
    windows: dict[ColorSpace, list[np.ndarray]] = {}
    for trial in trials:
        classifier = trial.models[0].classifier
        windows.setdefault(classifier.space, []).append(_skin_window(classifier))
    for axis, trial in zip(axes, trials, strict=True):
        classifier = trial.models[0].classifier
        corners = np.concatenate(windows[classifier.space])
        _draw_model(axis, classifier, corners.min(axis=0), corners.max(axis=0))
        axis.set_title(f"{trial.recipe.label} in {trial.space}")
    keys = {
        "skin density, 50% and 90%": SKIN,
        "background density": BACKGROUND,
        "boundary of what counts as skin": "black",
    }
    figure.legend([Line2D([], [], color=color) for color in keys.values()], keys, loc="outside lower center", ncols=3)
    return encode_figure(figure)


def _plane(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.array(np.meshgrid(*np.linspace(low, high, GRID).T), np.float32)


def _whole_plane(classifier: Classifier) -> np.ndarray:
    return _plane(*np.array([channel[1:] for channel in classifier.space.channels]).T).reshape(2, -1)


def _skin_window(classifier: Classifier) -> np.ndarray:
    """Two corners around where the model puts skin, with room to see what lies next to it."""
    plane = _whole_plane(classifier)
    densities = classifier.densities(plane)
    inside = densities[0] >= _levels(densities[0])[0] if densities else classifier.probability(plane) > THRESHOLD
    skin = plane[:, inside] if inside.any() else plane
    low, high = skin.min(axis=1), skin.max(axis=1)
    margin = 0.35 * (high - low) + 0.02 * classifier.space.widths
    return np.clip([low - margin, high + margin], plane.min(axis=1), plane.max(axis=1))


def _levels(density: np.ndarray) -> np.ndarray:
    return np.unique(
        np.quantile(density, 1 - np.array(MASSES), weights=density.astype(float) + 1e-300, method="inverted_cdf")
    )


def _draw_model(axis: Axes, classifier: Classifier, low: np.ndarray, high: np.ndarray) -> None:
    x, y = plane = _plane(low, high)
    probability = classifier.probability(plane.reshape(2, -1)).reshape(x.shape)
    extent = (low[0], high[0], low[1], high[1])
    axis.imshow(probability, cmap="Oranges", vmin=0, vmax=2.5, origin="lower", extent=extent, aspect="auto")
    axis.contour(x, y, probability, [THRESHOLD], colors="black", linewidths=1.2)
    everywhere = classifier.densities(_whole_plane(classifier))
    for density, whole, color in zip(
        classifier.densities(plane.reshape(2, -1)), everywhere, (SKIN, BACKGROUND), strict=False
    ):
        axis.contour(x, y, density.reshape(x.shape), _levels(whole), colors=color, linewidths=0.9)
    axis.set(xlabel=classifier.space.channels[0].name, ylabel=classifier.space.channels[1].name)


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns, rows = min(count, COLUMNS), -(-count // COLUMNS)
    figure = Figure(figsize=(4.4 * columns, 4.2 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
