"""engine signs practice and quiz"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, echo

from engine.cli import options
from engine.cli.signs.options import BOOK, Book, Recording, Signs

if TYPE_CHECKING:
    from engine.signs.book import Label, SignBook
    from engine.sources.source import Source


def practice(
    source: Recording = None,
    device: options.Device = None,
    book: Book = BOOK,
    weights: options.Weights = None,
    sign: Signs = None,
    mirrored: options.Mirrored = False,
) -> None:
    """Practise signs before a mirror that shows the wanted contour. Type a letter to pick its sign."""
    from engine.signs.lessons import Practice
    from engine.signs.observations import run_lesson, watch
    from engine.signs.window import LessonWindow

    signs, chosen = _chosen(book, sign)
    lesson = Practice(signs, chosen)
    with opened(source, device, weights) as frames, LessonWindow(signs, mirrored) as window:
        run_lesson(lesson, watch(frames, weights), window.show)
    echo(f"Held: {', '.join(map(str, dict.fromkeys(lesson.done))) or 'none'}.")


def quiz(
    source: Recording = None,
    device: options.Device = None,
    book: Book = BOOK,
    weights: options.Weights = None,
    sign: Signs = None,
    questions: Annotated[int | None, Option(min=1, help="How many to ask; each sign once if left out.")] = None,
    seconds: Annotated[float, Option(min=1, help="The time for one answer.")] = 10,
    student: Annotated[str, Option(help="A name to put beside the marks.")] = "",
    marks: Annotated[Path, Option(help="The CSV file to which each mark is added.")] = Path("marks.csv"),
    hints: Annotated[bool, Option(help="Show the wanted contour and the match.")] = True,
    seed: Annotated[int | None, Option(min=0, help="The same seed asks in the same order.")] = None,
    mirrored: options.Mirrored = False,
) -> None:
    """Ask for signs in a random order, mark each answer, and save the marks."""
    from engine.signs.lessons import Quiz, draw_questions
    from engine.signs.marks import MarkSheet
    from engine.signs.observations import run_lesson, watch
    from engine.signs.window import LessonWindow

    signs, chosen = _chosen(book, sign)
    with opened(source, device, weights) as frames, LessonWindow(signs, mirrored) as window:
        asked = draw_questions(chosen, questions or len(chosen), seed)
        lesson = Quiz(signs, asked, seconds, hints, MarkSheet(marks, student, signs.labels).add)
        run_lesson(lesson, watch(frames, weights), window.show)
    right, left = sum(mark.correct for mark in lesson.marks), len(asked) - len(lesson.marks)
    echo(f"{right} of {len(lesson.marks)} right{f', and {left} not asked' if left else ''}. The marks are in {marks}.")


def opened(source: Path | None, device: str | None, weights: Path | None) -> Source:
    """With neither, the webcam. Kernels are compiled before its first frame."""
    from engine.cli.compiling import warm_up
    from engine.signs.finding import hand_engine
    from engine.sources.opening import open_source

    frames = open_source(source, device=device or (None if source else "webcam"))
    warm_up(hand_engine(weights))
    return frames


def prepare(book: SignBook) -> None:
    from engine.cli.compiling import compile_notice

    with compile_notice():
        book.prepare()


def _chosen(path: Path, names: list[str] | None) -> tuple[SignBook, list[Label]]:
    from engine.signs.book import SignBook

    book = SignBook.load(path)
    chosen = list(dict.fromkeys(map(book.known, names))) if names else book.labels
    prepare(book)
    return book, chosen
