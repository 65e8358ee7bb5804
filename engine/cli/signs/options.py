"""Options that the sign commands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

BOOK = Path("signs.npz")


def _name_for_every_engine(folder: Path | None) -> None:
    if folder:
        os.environ["ENGINE_WEIGHTS"] = str(folder)


Weights = Annotated[
    Path | None,
    Option(metavar="DIR", help="A folder that `engine weights --out` has filled.", callback=_name_for_every_engine),
]
Book = Annotated[Path, Option(help="The sign book.")]
Recording = Annotated[Path | None, Argument(help="A video or recording, in place of a camera.")]
Signs = Annotated[list[str] | None, Option("--sign", help="Use only this sign. Repeat it for more.")]
