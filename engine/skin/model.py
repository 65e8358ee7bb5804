"""A skin model: any kind of classifier, in any colour space."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from engine.backends.cpu import color_table
from engine.backends.protocol import LabMixtures
from engine.core.arrays import on_host
from engine.core.checks import check_number
from engine.core.files import StrPath, json_fields, write_whole
from engine.core.frame import as_color
from engine.core.lab import CHUNK, PAPER, STANDARD
from engine.core.seals import sealed
from engine.core.workers import Workers
from engine.errors import InputError
from engine.skin.classifiers import CLASSIFIERS
from engine.skin.classifiers.base import THRESHOLD, Classifier
from engine.skin.classifiers.gaussians import Mixtures
from engine.skin.examples import ColorCounts, Examples
from engine.skin.recipe import Recipe
from engine.skin.spaces import ColorSpace
from engine.skin.table import bake, bake_smooth

FORMAT, VERSION = "gng-engine skin model", 1
LAB_RECIPES = {"lab": STANDARD, "lab-paper": PAPER}


@dataclass(frozen=True, eq=False)
class SkinModel:
    kind: str
    classifier: Classifier
    credit: str = ""
    smooth: bool = False  # no feature of it is narrower than a cell of the baked table
    _tables: dict[float, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def __str__(self) -> str:
        return f"{self.kind} in {self.classifier.space}"

    @staticmethod
    @cache
    def default() -> SkinModel:
        return SkinModel.load(Path(__file__).with_name("default_model.json"))

    def is_default(self) -> bool:
        """Also of a saved copy."""
        own, default = self.classifier, SkinModel.default().classifier
        is_alike = type(own) is type(default) and str(own.space) == str(default.space)
        return is_alike and all(map(np.array_equal, own.parameters().values(), default.parameters().values()))

    @classmethod
    def fit(cls, skin: np.ndarray | None = None, background: np.ndarray | None = None, **settings: Any) -> SkinModel:
        """Fit to (P, 3) uint8 RGB examples. `settings` are the fields of Recipe."""
        return cls.from_examples(Examples(ColorCounts(skin), ColorCounts(background)), Recipe(**settings))

    @classmethod
    def from_examples(cls, examples: Examples, recipe: Recipe) -> SkinModel:
        if not examples.skin and recipe.bounds is None:
            raise InputError("The examples hold no skin pixels. Check the masks or labels.")
        if not examples.background and recipe.needs_background:
            raise InputError(
                f"A model of the kind {recipe.kind} also needs examples of what is not skin. Add some, "
                "or choose a kind that learns from skin alone, such as one-class or ellipse."
            )
        space = ColorSpace(recipe.space, recipe.lightness, recipe.is_polar)
        return cls(recipe.kind, CLASSIFIERS[recipe.kind].fit(examples, space, recipe))

    def probability(self, rgb: np.ndarray) -> np.ndarray:
        """(H, W) float32 P(skin | colour) of an (H, W, 3) uint8 RGB picture."""
        rgb = on_host(as_color(rgb))
        return self.probability_of(rgb.reshape(-1, 3)).reshape(rgb.shape[:2])

    def probability_of(self, colors: np.ndarray) -> np.ndarray:
        """(P,) values for (P, 3) uint8 colours."""
        posterior, classifier = np.empty(len(colors), np.float32), self.classifier
        for start in range(0, len(colors), CHUNK):
            posterior[start : start + CHUNK] = classifier.probability(
                classifier.space.convert(colors[start : start + CHUNK])
            )
        return posterior

    def likelihoods_of(self, colors: np.ndarray) -> np.ndarray:
        """(2, P) log-likelihoods of skin and of background, for (P, 3) uint8 colours."""
        if not isinstance(mixtures := self.classifier, Mixtures):
            raise InputError(f"A model of the kind {self.kind} has no likelihoods. Use a mixture or a gaussian.")
        values = np.empty((2, len(colors)), np.float32)
        for start in range(0, len(colors), CHUNK):
            features = mixtures.space.convert(colors[start : start + CHUNK])
            for row, mixture in zip(values, (mixtures.skin, mixtures.background), strict=True):
                row[start : start + CHUNK] = mixture.log_density(features)
        return values

    @cached_property
    def lab_mixtures(self) -> LabMixtures | None:
        own, recipe = self.classifier, LAB_RECIPES.get(self.classifier.space.name)
        if recipe is None or not isinstance(own, Mixtures):
            return None
        return LabMixtures(recipe, own.skin.rows, own.background.rows, float(own.prior))

    def classify(self, rgb: np.ndarray, threshold: float = THRESHOLD) -> np.ndarray:
        """(H, W) bool `probability(rgb) > threshold`, from the baked table, with no clean-up."""
        return color_table.look_up(Workers(1), self.table(threshold), on_host(as_color(rgb))).view(bool)

    def table(self, threshold: float) -> np.ndarray:
        """One bit for each 24-bit colour. The latest is kept."""
        table = self._tables.get(threshold)
        if table is None:
            check_number("threshold", threshold, 0, 1)
            self._tables.clear()
            table = self._tables[threshold] = (bake_smooth if self.smooth else bake)(self.probability_of, threshold)
        return table

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tables": {}}

    def save(self, path: StrPath) -> None:
        space = self.classifier.space
        header = {"format": FORMAT, "version": VERSION, "credit": self.credit}
        design = {"kind": self.kind, "space": space.name, "lightness": space.lightness}
        parameters = {name: values.tolist() for name, values in self.classifier.parameters().items()}
        write_whole(path, sealed(header | design | {"parameters": parameters}), durably=True)

    @classmethod
    def load(cls, path: StrPath) -> SkinModel:
        with json_fields(path, "a skin model") as fields:
            if fields["format"] != FORMAT:
                raise ValueError(f"its format is {fields['format']!r}")
            if fields["version"] != VERSION:
                raise ValueError(f"format version {fields['version']!r} is unknown here. Upgrade gng-engine")
            if not isinstance(fields["lightness"], bool):
                raise ValueError("lightness must be true or false")
            recipe = Recipe(fields["kind"], fields["space"], fields["lightness"])
            space = ColorSpace(recipe.space, recipe.lightness, recipe.is_polar)
            return cls(recipe.kind, CLASSIFIERS[recipe.kind](space, **fields["parameters"]), fields.get("credit", ""))
