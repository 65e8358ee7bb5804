"""engine view"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from engine.errors import InputError


def view(results: Annotated[Path, Argument(help="The folder that `engine run --out` made.")]) -> None:
    """Replay a run's meshes in a window, until it is closed."""
    from engine.output.stored_run import StoredRun
    from engine.viewer.link import Viewer
    from engine.viewer.replay import replay

    run = StoredRun(results)
    if not run.numbers:
        raise InputError(f"{results} holds no finished frames. Run it again.")
    with Viewer(str(results), results) as viewer:
        viewer.wait_until_open()
        replay(run, viewer)
