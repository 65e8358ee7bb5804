"""engine doctor"""

import typer


def doctor() -> None:
    """Say which cameras, GPU and extras work here, and how to mend the rest."""
    from engine.diagnostics.checkup import check_up

    for name, works, detail in check_up():
        verdict = typer.style("ok " if works else "no ", fg="green" if works else "yellow")
        typer.echo(f"{verdict} {name:<11} {detail}")
