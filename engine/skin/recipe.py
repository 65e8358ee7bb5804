"""What to fit."""

from dataclasses import dataclass

from engine.core.checks import check_integer, check_number
from engine.errors import InputError

# Each kind, with the settings that it takes.
KINDS = {
    "rule": ("bounds",),
    "samples": ("components",),
    "one-class": (),
    "ellipse": (),
    "gaussian": ("prior",),
    "mixture": ("components", "prior"),
    "skin-histogram": ("bins",),
    "histogram": ("bins", "prior"),
    "network": ("layers", "prior"),
}
MOST_COMPONENTS = 128


@dataclass(frozen=True)
class Recipe:
    """docs/models.md explains each kind. A setting that is None takes the kind's default."""

    kind: str = "mixture"
    space: str = "lab"
    lightness: bool = False
    components: int | str | None = None  # a number, or "bic"
    bins: int | None = None
    layers: tuple[int, ...] | None = None  # the hidden ones
    bounds: tuple[tuple[float, float], ...] | None = None
    prior: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"The kind of model must be one of {', '.join(KINDS)}, not {self.kind!r}.")
        for name in ("components", "bins", "layers", "bounds", "prior"):
            if getattr(self, name) is not None and name not in KINDS[self.kind]:
                users = ", ".join(kind for kind, settings in KINDS.items() if name in settings)
                raise InputError(f"A model of the kind {self.kind} takes no {name}. That is for: {users}.")
        if self.space == "hue" and not self.is_polar:
            raise InputError("Hue alone is for a rule or a histogram. Use the space hsv.")
        if self.components is not None and (self.components, self.kind) != ("bic", "mixture"):
            check_integer("components", self.components, 1, MOST_COMPONENTS)
        if self.bins is not None:
            check_integer("bins", self.bins, 2, 128 if self.lightness or self.space == "rgb" else 256)
        if self.layers is not None:
            check_integer("The number of hidden layers", len(self.layers), 1, 4)
            for size in self.layers:
                check_integer("Each layer's size", size, 1, 16)
        if self.prior is not None:
            check_number("prior", self.prior, 0, 1)

    @property
    def is_polar(self) -> bool:
        return self.kind in ("rule", "histogram", "skin-histogram")

    @property
    def needs_background(self) -> bool:
        return "prior" in KINDS[self.kind]

    @property
    def label(self) -> str:
        """The kind, with a network's shape."""
        return "-".join([self.kind, *map(str, self.layers or ())])
