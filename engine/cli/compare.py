"""engine compare"""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from engine.cli import options

SHOWN = 10
SHOWN_SCORES = ("auc", "tpr", "fpr", "f1", "fpr_at_tpr90")


def compare(
    images: options.Images,
    masks: options.Masks,
    out: Annotated[Path, Option(help="Folder for results.csv and the plots.")],
    skin: options.Skin = None,
    folds: Annotated[int, Option(min=2, help="Parts that the pictures are split into.")] = 3,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Train every skin model in every colour space, and test each on pictures that it has not seen."""
    from engine.cli.terminal import print_table, progress_bar
    from engine.output.report_folder import ReportFolder
    from engine.training.compare import Trial, all_recipes, compare, split
    from engine.training.pictures import MaskedPictures
    from engine.training.plots import density_plot, roc_plot

    pictures, recipes = MaskedPictures(images, masks, skin), all_recipes()
    held_out = split(len(pictures), folds, seed)
    settings = {"images": images, "masks": masks, "skin": skin or "white", "seed": seed}
    settings["held_out"] = [[pictures.names[index] for index in fold] for fold in held_out]
    with ReportFolder(out, overwrite, settings, pictures.files) as report, progress_bar("fits") as progress:
        task = progress.add_task("", total=len(recipes) * len(held_out))
        trials = compare(pictures, recipes, held_out, lambda: progress.advance(task))
        by_space: dict[str, list[Trial]] = {}
        for trial in trials:
            by_space.setdefault(trial.space, []).append(trial)
        curves = {space: {trial.recipe.label: trial.scores for trial in group} for space, group in by_space.items()}
        report.add("roc.png", roc_plot(curves))
        for space, group in by_space.items():
            if len(group[0].models[0].classifier.space.channels) == 2:
                report.add(f"densities_{space}.png", density_plot(group))
        ranked = sorted(((trial, trial.values()) for trial in trials), key=lambda pair: -pair[1]["auc"])
        report.add_table("results.csv", ({"model": t.recipe.label, "space": t.space, **values} for t, values in ranked))
    best = (
        (trial.recipe.label, trial.space, *(values[name] for name in SHOWN_SCORES)) for trial, values in ranked[:SHOWN]
    )
    print_table(("model", "space", *SHOWN_SCORES), best)
    echo(f"These are the best {SHOWN} of {len(trials)} by AUC. All are in {out / 'results.csv'}, beside the plots.")
