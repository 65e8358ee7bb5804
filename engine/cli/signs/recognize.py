"""engine signs recognize"""

from __future__ import annotations

from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

from engine.cli import options
from engine.cli.signs.options import BOOK, Book
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.output.report_folder import ReportFolder
    from engine.signs.book import SignBook

HANDLESS, UNKNOWN = "no hand", "no known sign"
HELD = 0.3  # seconds; people sign faster for a camera than in a lesson


def recognize(
    source: Annotated[
        Path | None, Argument(help="A picture, a folder of them, folders named by label, or a video.")
    ] = None,
    device: options.Device = None,
    book: Book = BOOK,
    weights: options.Weights = None,
    out: Annotated[Path | None, Option(help="Folder for signs.csv, and the confusion matrix.")] = None,
    frames: options.Frames = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Name the sign in each picture, or each sign that is held in a video. Labelled folders are also scored."""
    from engine.output.report_folder import ReportFolder
    from engine.signs.book import NO_HAND, SignBook
    from engine.signs.pictures import labelled_pictures, loose_pictures

    signs = SignBook.load(book)
    settings = {"source": source or device, "book": book}
    report = None if out is None else ReportFolder(out, overwrite, settings, [source] if source else [])
    with report or nullcontext():
        if source and not device and (folders := labelled_pictures(source)):
            rows = _score(signs, folders, report, weights)
        elif source and not device and (pictures := loose_pictures(source)):
            rows = _name(signs, pictures, weights)
            if len(rows) == 1 and rows[0]["answer"] == HANDLESS:
                raise InputError(f"No hand was found in {pictures[0]}. {NO_HAND}.")
            for row in rows:
                echo(f"{row['picture']}: {row['answer']}" + (f" ({row['score']:.2f})" if row["best"] != "" else ""))
        else:
            rows = _watch(signs, source, device, frames, weights)
        if report:
            report.add_table("signs.csv", rows)


def _name(book: SignBook, pictures: list[Path], weights: Path | None) -> list[dict[str, Any]]:
    from engine.cli.signs.lessons import prepare
    from engine.cli.signs.pictures import hands_in

    prepare(book)
    rows = []
    for path, hand in zip(pictures, hands_in(pictures, weights), strict=True):
        match = book.match_hand(hand) if hand else None
        answer = HANDLESS if match is None else UNKNOWN if match.label is None else match.label
        best, score = ("", "") if match is None else (match.best, match.score)
        rows.append({"picture": str(path), "answer": answer, "best": best, "score": score})
    return rows


def _score(
    book: SignBook, folders: dict[str, list[Path]], report: ReportFolder | None, weights: Path | None
) -> list[dict[str, Any]]:
    from engine.signs.book import as_label
    from engine.signs.confusion import Confusion

    shown = [str(as_label(name)) for name, pictures in folders.items() for _ in pictures]
    rows = _name(book, [path for pictures in folders.values() for path in pictures], weights)
    confusion = Confusion(shown, [str(row["best"]) or HANDLESS for row in rows])
    width = max(len(str(confusion.counts.max())), min(max(map(len, confusion.columns)), 3))
    for name, cells in zip(["", *confusion.rows], [confusion.columns, *confusion.counts], strict=True):
        echo(
            f"{name[:12]:>{min(max(map(len, shown)), 12)}} "
            + " ".join(f"{str(cell or '.')[:width]:>{width}}" for cell in cells)
        )
    right, answers = confusion.counts.trace(), [row["answer"] for row in rows]
    echo(
        f"Accuracy: {right / len(rows):.3f} ({right} of {len(rows)}). Rows are the signs shown, columns the best match."
    )
    echo(f"{answers.count(UNKNOWN)} matched too poorly to be a known sign, and {answers.count(HANDLESS)} had no hand.")
    if report:
        report.add("confusion.png", confusion.plot())
    echo(f"See {report.path / 'confusion.png'}." if report else "Add --out DIR for the matrix as a picture.")
    return [{"label": label} | row for label, row in zip(shown, rows, strict=True)]


def _watch(
    book: SignBook, source: Path | None, device: str | None, limit: int | None, weights: Path | None
) -> list[dict[str, Any]]:
    from engine.cli.signs.lessons import opened, prepare
    from engine.cli.terminal import counting_frames
    from engine.signs.lessons import Hold
    from engine.signs.observations import watch

    rows: list[dict[str, Any]] = []
    hold, is_named, has_hand = Hold(), False, False
    with opened(source, device, weights) as frames:
        prepare(book)
        with counting_frames(frames.length, limit) as count_frame:
            for time, _, hand in islice(watch(frames, weights), limit):
                match, has_hand = book.match_hand(hand) if hand else None, has_hand or hand is not None
                held = hold.update(match.label if match else None, time)
                if held >= HELD and match and match.label == hold.label:
                    if not is_named:
                        rows.append({"start_s": time - held, "end_s": time, "answer": hold.label, "score": match.score})
                        echo(f"{time - held:.2f} s: {hold.label} ({match.score:.2f})")
                    rows[-1]["end_s"] = time
                is_named = held >= HELD and (is_named or bool(match and match.label == hold.label))
                if count_frame():
                    break
    if not rows:
        echo("No known sign was held." if has_hand else "No hand was found.")
    return rows
