"""Every model in every colour space, by cross-validation over whole pictures."""

from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter
from typing import Protocol

import numpy as np

from engine.core.lab import CHUNK
from engine.errors import InputError
from engine.skin.classifiers.base import THRESHOLD
from engine.skin.examples import Examples, colors_of
from engine.skin.model import SkinModel
from engine.skin.recipe import Recipe
from engine.skin.spaces import ColorSpace
from engine.training.pictures import Labelled
from engine.training.scores import Scores, known_mean, ratio

CHROMINANCE = ("nrgb", "hsv", "xyz", "lab", "lab-paper", "luv", "ycbcr", "yiq")
STATISTICAL = ("rule", "samples", "one-class", "ellipse", "gaussian", "mixture", "skin-histogram", "histogram")
NETWORKS = ((3,), (3, 4), (3, 4, 8), (3, 4, 8, 4))


class Pictures(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Labelled: ...


def all_recipes() -> list[Recipe]:
    """With lightness, the linear spaces are RGB turned, so one of each family stands for it."""
    return [
        *(Recipe(kind, space) for space in (*CHROMINANCE, "rgb") for kind in STATISTICAL),
        *(Recipe(kind, "hue") for kind in ("rule", "skin-histogram", "histogram")),
        *(
            Recipe(kind, space, True)
            for space in ("hsv", "lab", "ycbcr")
            for kind in ("gaussian", "mixture", "histogram")
        ),
        *(
            Recipe("network", space, True, layers=layers)
            for space in ("rgb", "hsv", "yiq", "ycbcr")
            for layers in NETWORKS
        ),
    ]


@dataclass
class Trial:
    recipe: Recipe
    scores: Scores = field(default_factory=lambda: Scores(THRESHOLD))  # pooled over the held-out pictures
    picture_f1: list[float] = field(default_factory=list)
    models: list[SkinModel] = field(default_factory=list)  # one for each fold
    fit_seconds: float = 0.0

    @property
    def space(self) -> str:
        return str(ColorSpace(self.recipe.space, self.recipe.lightness))

    def values(self) -> dict[str, float]:
        extras = {"mean_image_f1": known_mean(self.picture_f1), "fit_seconds": self.fit_seconds / len(self.models)}
        return self.scores.values() | extras


def split(count: int, folds: int, seed: int) -> list[np.ndarray]:
    """The pictures that each fold holds out."""
    if count < 2:
        raise InputError(
            "Comparing needs two pictures or more, since models are tested on pictures they have not seen."
        )
    return np.array_split(np.random.default_rng(seed).permutation(count), min(folds, count))


def compare(
    pictures: Pictures,
    recipes: list[Recipe],
    held_out: list[np.ndarray],
    on_step: Callable[[], None] = lambda: None,
) -> list[Trial]:
    """Each picture is scored once, by models fitted to the other folds. `on_step` follows each fit."""
    folds = [_count(pictures, indices) for indices in held_out]
    if min(sum(bool(fold.skin) for fold in folds), sum(bool(fold.background) for fold in folds)) < 2:
        raise InputError("Too few of the masks show both skin and background to train without each picture. Add more.")
    trials = [Trial(recipe) for recipe in recipes]
    for fold, indices in zip(folds, held_out, strict=True):
        training = Examples()
        for other in folds:
            if other is not fold:
                training.update(other)
        keys, counts = fold.table()
        decisions = np.empty((len(trials), len(keys)), bool)
        features: dict[ColorSpace, np.ndarray] = {}
        for trial, decided in zip(trials, decisions, strict=True):
            started = perf_counter()
            trial.models.append(SkinModel.from_examples(training, trial.recipe))
            trial.fit_seconds += perf_counter() - started
            classifier = trial.models[-1].classifier
            if classifier.space not in features:
                features = {classifier.space: classifier.space.convert(colors_of(keys))}
            chunks = np.array_split(features[classifier.space], len(keys) // CHUNK + 1, axis=1)
            probability = np.concatenate([classifier.probability(chunk) for chunk in chunks], dtype=np.float32)
            trial.scores.add(probability, counts)
            np.greater(probability, THRESHOLD, out=decided)
            on_step()
        for index in indices:
            own_keys, own = _count(pictures, [index]).table()
            places = keys.searchsorted(own_keys)
            for trial, decided in zip(trials, decisions, strict=True):
                false, true = own @ decided[places]
                trial.picture_f1.append(ratio(2 * true, true + false + own[1].sum()))
    return trials


def _count(pictures: Pictures, indices: np.ndarray | list[int]) -> Examples:
    examples = Examples()
    for index in indices:
        examples.add(*pictures[index][1:])
    return examples
