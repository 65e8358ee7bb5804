"""Options that the sign commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

BOOK = Path("signs.npz")
Book = Annotated[Path, Option(help="The sign book.")]
Recording = Annotated[Path | None, Argument(help="A video or recording, in place of a camera.")]
Signs = Annotated[list[str] | None, Option("--sign", help="Use only this sign. Repeat it for more.")]
