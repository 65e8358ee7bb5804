"""engine signs enroll, list and remove"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from engine.cli import options
from engine.cli.signs.options import BOOK, Book
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.signs.book import Label, SignBook
    from engine.signs.hand import HandPatch

GETTING_READY = 3.0  # seconds before each sign, on a camera


def enroll(
    source: Annotated[
        Path | None, Argument(help="Folders named by label; or with --label, pictures or a video.")
    ] = None,
    device: options.Device = None,
    book: Book = BOOK,
    weights: options.Weights = None,
    label: Annotated[
        list[str] | None, Option(help="The sign that is shown. Repeat it to show several in turn.")
    ] = None,
    examples: Annotated[int, Option(min=1, help="How many to take of each sign, from a camera or video.")] = 5,
    replace: Annotated[bool, Option("--replace", help="Drop these signs' earlier examples.")] = False,
    view: Annotated[bool, Option(help="Show a window while a camera is used.")] = True,
) -> None:
    """Add examples to a sign book, or start one. Its other signs stay as they are."""
    from engine.signs.book import SignBook, as_label
    from engine.signs.pictures import labelled_pictures, loose_pictures

    signs = SignBook.load(book) if book.exists() else SignBook()
    if not book.parent.is_dir():
        raise InputError(f"The folder {book.parent} does not exist. Make it, or choose another --book.")

    def keep(examples_of: dict[str, list[HandPatch]]) -> None:
        nonlocal signs
        with SignBook.editing(book) as signs:  # as it is now: another command may have added to it
            own = {str(known): known for known in signs.labels}
            for name, hands in examples_of.items():
                signs.add_hands(hands, [own.get(str(as_label(name)), name)] * len(hands), replace)
        echo(f"Enrolled {', '.join(f'{name} ({len(hands)})' for name, hands in examples_of.items())}.")

    if not label:
        if device or not (folders := labelled_pictures(source) if source else {}):
            raise InputError("Give a folder with a subfolder of pictures for each sign, or name the sign with --label.")
        keep(_hands_in(folders, weights))
    elif source and not device and (pictures := loose_pictures(source)):
        if len(label) > 1:
            raise InputError("Pictures take one --label. For several signs, put them in folders named by label.")
        keep(_hands_in({label[0]: pictures}, weights))
    elif source:
        if len(set(label)) > 1:
            raise InputError("A video or recording takes one --label, since it does not say where a sign ends.")
        keep({str(as_label(label[0])): _hands_in_video(source, device, examples, weights)})
    else:
        labels = [as_label(name) for name in dict.fromkeys(label)]
        _watch(signs, device, weights, labels, examples, view, lambda name, hands: keep({str(name): hands}))
    echo(f"{book} has {len(signs.labels)} sign(s), with {signs.counts().total()} example(s).")


def _hands_in(pictures_of: dict[str, list[Path]], weights: Path | None) -> dict[str, list[HandPatch]]:
    from engine.cli.signs.pictures import hands_in
    from engine.signs.book import NO_HAND

    paths = [path for pictures in pictures_of.values() for path in pictures]
    found = dict(zip(paths, hands_in(paths, weights), strict=True))
    hands = {name: [hand for path in pictures if (hand := found[path])] for name, pictures in pictures_of.items()}
    for name, pictures in pictures_of.items():
        if not hands[name]:
            raise InputError(f"No hand was found for {name}, as in {pictures[0]}. {NO_HAND}. Nothing was enrolled.")
    for path in paths:
        if found[path] is None:
            echo(f"Skipped {path}: no hand was found.", err=True)
    return hands


def _hands_in_video(source: Path, device: str | None, count: int, weights: Path | None) -> list[HandPatch]:
    from engine.cli.signs.lessons import opened
    from engine.cli.terminal import progress_bar
    from engine.signs.book import NO_HAND
    from engine.signs.examples import examples_in
    from engine.signs.observations import watch

    with opened(source, device, weights) as frames, progress_bar("frames") as progress:
        observations = progress.track(watch(frames, weights), frames.length)
        if hands := examples_in(((observation.time, observation.hand) for observation in observations), count):
            return hands
    raise InputError(f"No hand was found in {source}. {NO_HAND}. Nothing was enrolled.")


def _watch(
    book: SignBook,
    device: str | None,
    weights: Path | None,
    labels: list[Label],
    examples: int,
    view: bool,
    keep: Callable[[Label, list[HandPatch]], None],
) -> None:
    from contextlib import nullcontext

    from engine.cli.signs.lessons import opened
    from engine.signs.book import NO_HAND
    from engine.signs.lessons import Enrolment, Lesson
    from engine.signs.observations import Observation, run_lesson, watch
    from engine.signs.window import LessonWindow

    lesson, prompts = Enrolment(labels, examples, GETTING_READY, keep), set()

    def prompt(lesson: Lesson, _: Observation) -> bool:
        if lesson.wanted not in prompts:
            prompts.add(lesson.wanted)
            echo(f"Show {lesson.wanted}, and hold it still.")
        return True

    with opened(None, device, weights) as frames, LessonWindow(book) if view else nullcontext() as window:
        run_lesson(lesson, watch(frames, weights), window.show if window else prompt)
    if not lesson.is_over:
        raise InputError(f"{lesson.wanted} was not enrolled: no hand was held still for long enough. {NO_HAND}.")


def list_signs(book: Book = BOOK) -> None:
    """List a book's signs, and how many examples each has."""
    from engine.cli.terminal import print_table
    from engine.signs.book import SignBook

    print_table(("sign", "examples"), SignBook.load(book).counts().items())


def remove(label: Annotated[str, Argument(help="The sign to take out.")], book: Book = BOOK) -> None:
    """Take one sign out of a book."""
    from engine.signs.book import SignBook

    SignBook.load(book)  # a missing book is not an empty one
    with SignBook.editing(book) as signs:
        signs.remove(label)
    echo(f"{book} has {len(signs.labels)} sign(s) left.")
