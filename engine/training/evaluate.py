"""One model on labelled pictures."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from engine.skin.classifiers.base import THRESHOLD
from engine.skin.model import SkinModel
from engine.training.pictures import Labelled
from engine.training.scores import COLUMNS, Scores, known_mean

# Indexed by truth, and then by decision. Orange and blue stay apart for colour-blind readers.
ERROR_COLORS = np.array([[(0, 0, 0), (230, 120, 0)], [(40, 130, 255), (255, 255, 255)]], np.uint8)


class Evaluation(NamedTuple):
    pictures: dict[str, dict[str, float]]
    pooled: Scores

    def means(self) -> dict[str, float]:
        return {column: known_mean([scores[column] for scores in self.pictures.values()]) for column in COLUMNS}


def evaluate(
    model: SkinModel,
    pictures: Iterable[Labelled],
    threshold: float = THRESHOLD,
    on_error_map: Callable[[str, np.ndarray], None] | None = None,
) -> Evaluation:
    """Score the model's colour decisions, before any clean-up."""
    evaluation = Evaluation({}, Scores(threshold))
    for name, rgb, skin in pictures:
        probability, scores = model.probability(rgb), Scores(threshold)
        scores.add(probability.ravel(), np.stack([~skin.ravel(), skin.ravel()]).view(np.uint8))
        evaluation.pictures[name] = scores.values()
        evaluation.pooled.update(scores)
        if on_error_map:
            on_error_map(name, ERROR_COLORS.reshape(4, 3).take(2 * skin + (probability > threshold), axis=0))
    return evaluation
