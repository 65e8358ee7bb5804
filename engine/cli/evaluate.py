"""engine evaluate"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from engine.cli import options
from engine.config import Config


def evaluate(
    images: options.Images,
    masks: options.Masks,
    model: options.Model = None,
    skin: options.Skin = None,
    threshold: Annotated[float, Option(help="The probability above which a pixel is skin.")] = Config.threshold,
    out: Annotated[Path | None, Option(help="Folder for scores.csv, roc.png and the error maps.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a skin model on pictures with masks."""
    from engine.cli.terminal import print_table, progress_bar
    from engine.core.checks import check_number
    from engine.output.png import encode_png
    from engine.output.report_folder import ReportFolder
    from engine.skin.model import SkinModel
    from engine.training.evaluate import evaluate
    from engine.training.pictures import MaskedPictures

    check_number("--threshold", threshold, 0, 1)
    settings = {"images": images, "masks": masks, "model": model, "skin": skin or "white", "threshold": threshold}
    scored = SkinModel.default() if model is None else SkinModel.load(model)
    pictures = MaskedPictures(images, masks, skin)
    report = None if out is None else ReportFolder(out, overwrite, settings, pictures.files)
    with report or nullcontext(), progress_bar("pictures") as progress:
        keep = (lambda name, errors: report.add(f"errors/{name}.png", encode_png(errors))) if report else None
        evaluation = evaluate(scored, progress.track(pictures, len(pictures)), threshold, keep)
        pooled, means = evaluation.pooled.values(), evaluation.means()
        if report:
            from engine.training.plots import roc_plot

            rows = evaluation.pictures | {"mean": means, "pooled": pooled}
            report.add_table("scores.csv", ({"image": name, **scores} for name, scores in rows.items()))
            report.add("roc.png", roc_plot({f"{len(pictures)} pictures": {str(scored): evaluation.pooled}}))
    print_table(("score", "pooled", f"mean of {len(pictures)}"), ((name, pooled[name], means[name]) for name in pooled))
    echo(
        f"Each picture's scores and error map are in {out}."
        if out
        else "Add --out DIR for each picture's scores and error map."
    )
