"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from engine.checks import MAX_NODES

Out = Annotated[Path | None, Option(help="Folder for meshes, masks, preview.png and run.json.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in that folder.")]
Nodes = Annotated[int, Option(min=3, max=MAX_NODES, help="The most vertices in a mesh.")]
Seed = Annotated[int, Option(min=0, help="The same input and seed give the same output.")]
Backend = Annotated[str, Option(metavar="auto|cpu|cuda", help="Where the kernels run.")]
Adapt = Annotated[bool, Option(help="Fit the mask to the room, or use the fixed colour model alone.")]
Model = Annotated[Path | None, Option(help="A skin model, in place of the default.")]
Images = Annotated[Path, Argument(help="A folder of pictures, or one picture.")]
Masks = Annotated[Path, Argument(help="Their masks.")]
Skin = Annotated[str | None, Option(metavar="white|black", help="The masks' colour for skin; white if left out.")]
