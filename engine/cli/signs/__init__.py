"""engine signs"""

import typer

from engine.cli.signs.enroll import enroll, list_signs, remove
from engine.cli.signs.lessons import practice, quiz
from engine.cli.signs.recognize import recognize

signs = typer.Typer(
    help="The finger alphabet: enrol signs, recognise them, practise, and be quizzed.", no_args_is_help=True
)
for command in (enroll, recognize, practice, quiz, remove):
    signs.command()(command)
signs.command("list")(list_signs)
