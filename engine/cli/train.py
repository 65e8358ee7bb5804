"""engine train"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from engine.cli import options
from engine.errors import InputError, OutputError
from engine.skin.recipe import KINDS, Recipe

if TYPE_CHECKING:
    from engine.skin.examples import Examples

SPACES = "rgb, nrgb, hsv, hue, xyz, lab, lab-paper, luv, ycbcr or yiq"


def train(
    out: Annotated[Path, Option(help="The model file to write.")],
    images: Annotated[Path | None, Argument(help="A folder of pictures, or one picture.")] = None,
    masks: Annotated[Path | None, Argument(help="Their masks.")] = None,
    skin: options.Skin = None,
    rectangle: Annotated[str | None, Option(metavar="LEFT,TOP,WIDTH,HEIGHT", help="Skin on one picture.")] = None,
    patches: Annotated[Path | None, Option(help="A folder of pictures that are all skin.")] = None,
    background: Annotated[Path | None, Option(help="A folder of pictures with no skin.")] = None,
    table: Annotated[Path | None, Option(help="A table with three channels and a label in each row.")] = None,
    channels: Annotated[str | None, Option(metavar="rgb|bgr", help="The table's order of columns.")] = None,
    skin_label: Annotated[str, Option(help="The table's label for skin.")] = "1",
    kind: Annotated[str, Option(help=f"{', '.join(KINDS)}.")] = Recipe.kind,
    space: Annotated[str, Option(help=f"{SPACES}.")] = Recipe.space,
    lightness: Annotated[bool, Option("--lightness", help="Model lightness as well as chrominance.")] = False,
    components: Annotated[str | None, Option(metavar="N|bic", help="Of a mixture, or sampled colours.")] = None,
    bins: Annotated[int | None, Option(help="Of a histogram, along each channel.")] = None,
    layers: Annotated[str | None, Option(metavar="3,4", help="A network's hidden layers.")] = None,
    bounds: Annotated[str | None, Option(metavar="LOW:HIGH,LOW:HIGH", help="A rule's, for each channel.")] = None,
    prior: Annotated[float | None, Option(help="P(skin) before the colour is seen; 0.5 if left out.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file if it exists.")] = False,
) -> None:
    """Fit a skin model for `engine run --model`, from masks, a rectangle, patches or a pixel table."""
    from engine.core.locks import locked_file
    from engine.output.replacing import check_replaceable, check_spared
    from engine.skin.examples import Examples
    from engine.skin.model import SkinModel
    from engine.sources.images import list_pictures
    from engine.training.patches import read_patches, read_rectangle
    from engine.training.pictures import MaskedPictures
    from engine.training.table import read_table

    if out.is_dir() or not out.parent.is_dir():
        raise OutputError(f"--out must be a file in a folder that exists, and {out} is not.")
    check_replaceable(out, overwrite)
    given = [path for path in (images, masks, patches, background, table) if path]
    check_spared((file for path in given for file in (list_pictures(path) if path.is_dir() else [path])), [out])
    count = int(components) if components and components.isdecimal() else components
    sizes, limits = _listed("--layers", layers, int, "3,4"), _listed("--bounds", bounds, _span, "77:127,133:173")
    recipe = Recipe(kind, space, lightness, count, bins, sizes, limits, prior)
    corners = _listed("--rectangle", rectangle, int, "120,80,40,40", 4)
    if bool(images) != bool(masks or corners) or (masks and corners):
        raise InputError("Give IMAGES with their MASKS, or one picture with --rectangle.")
    if bool(images or patches or table) == bool(limits):
        raise InputError("Give examples (IMAGES MASKS, --rectangle, --patches or --table), or else a rule's --bounds.")

    examples = Examples()
    if images and masks:
        examples.update(MaskedPictures(images, masks, skin).examples())
    if images and corners:
        examples.update(read_rectangle(images, *corners))
    if table:
        examples.update(read_table(table, channels, skin_label))
    for colors, folder in ((examples.skin, patches), (examples.background, background)):
        if folder:
            colors.update(read_patches(folder))
    model = SkinModel.from_examples(examples, recipe)
    with locked_file(out):
        check_replaceable(out, overwrite)  # another command may have written since
        model.save(out)
    echo(f"Saved a model to {out}: {model}.")
    if examples.skin:
        echo(_fit_summary(model.probability_of, examples))


def _fit_summary(probability_of: Callable, examples: Examples) -> str:
    from engine.skin.classifiers.base import THRESHOLD
    from engine.skin.examples import colors_of
    from engine.training.scores import Scores

    scores, (keys, counts) = Scores(THRESHOLD), examples.table()
    scores.add(probability_of(colors_of(keys)), counts)
    values = scores.values()
    others = f" and {values['fpr']:.1%} of its {len(examples.background):,} others" if examples.background else ""
    return f"It takes {values['tpr']:.1%} of its {len(examples.skin):,} training pixels of skin{others}."


def _span(text: str) -> tuple[float, float]:
    low, high = text.split(":")
    return float(low), float(high)


def _listed[Item](
    option: str, text: str | None, read: Callable[[str], Item], example: str, count: int | None = None
) -> tuple[Item, ...] | None:
    try:
        items = None if text is None else tuple(map(read, text.split(",")))
        if items is None or count in (None, len(items)):
            return items
    except ValueError:
        pass
    raise InputError(f"{option} must look like {example}, not {text!r}.")
