"""On drawn hands, whose signs differ in the fingers that are raised."""

import csv
import errno
import json
import os
import re
import unicodedata
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drawn_hands import FINGERS, draw, write_performance
from engine import EngineError, Frame, SignBook, SyntheticScene
from engine.signs.examples import examples_in
from engine.signs.finding import hand_in_mask, hand_in_picture
from engine.signs.lessons import Enrolment, Mark, Practice, Quiz, draw_questions
from engine.signs.marks import MarkSheet
from engine.signs.observations import watch
from engine.sources.images import read_color
from engine.sources.synthetic.body import Part
from screen import until, window_of
from support import BLUE, assert_refused, cut_short, needed, run_engine, write_image

LABELS = ["A", "Б", "手", "=é"]
SHAPES = dict(zip(LABELS, FINGERS, strict=False))
PALM = np.array([0.23, 0.03, 0.76])
NOBODY = np.full((240, 320, 3), BLUE, np.uint8)


@pytest.fixture(scope="module")
def book():
    return SignBook().fit([draw(SHAPES[label])[0] for label in LABELS], LABELS)


@pytest.fixture
def saved(book, tmp_path):
    book.save(tmp_path / "book.npz")
    return tmp_path / "book.npz"


@pytest.mark.parametrize(
    "change",
    [
        {"size": 0.45},
        {"tilt": 18},
        {"tilt": -18},
        {"mirrored": True},
        {"light": 0.35},
        {"arm": 0},
        {"arm": 2, "size": 0.6},
    ],
    ids=str,
)
def test_a_sign_is_known_at_any_distance_tilt_light_side_and_sleeve(book, change):
    pictures, masks = zip(*(draw(SHAPES[label], **change) for label in LABELS), strict=True)
    assert [match.label for match in book.match(pictures, masks)] == LABELS
    assert book.predict(pictures) == LABELS


def test_signs_that_differ_only_in_direction_stay_apart():
    tilts = [0, 60, 90, 180, -90]
    pictures, masks = zip(*(draw(FINGERS[1], tilt=tilt, size=0.7) for tilt in tilts), strict=True)
    book = SignBook().fit(pictures, np.array(tilts), masks)
    pictures, masks = zip(*(draw(FINGERS[1], tilt=tilt + 6, size=0.6) for tilt in tilts), strict=True)
    assert book.predict(pictures, masks) == tilts


def test_signs_that_differ_only_inside_the_outline_stay_apart():
    def fist(angle, **change):
        picture, mask = draw((), creases=angle, **change)
        return [picture], [mask]

    book = SignBook()
    for angle in (0, 90):
        pictures, masks = fist(angle)
        book.add(pictures, [angle], masks)
    assert [book.predict(*fist(angle, size=0.7, tilt=8, light=0.5))[0] for angle in (0, 90)] == [0, 90]


def test_what_is_not_in_the_book_is_no_known_sign(book):
    for picture, mask in (draw(FINGERS[4]), draw(FINGERS[1], tilt=180)):
        (match,) = book.match([picture], [mask])
        assert match.label is None
        assert 0 <= min(match.scores.values()) <= match.score < 0.5


def test_a_finger_more_or_less_is_another_sign_in_a_book_of_any_size():
    pictures, masks = zip(*map(draw, [(1, 2, 3, 4), (1,), (0,), (0, 1, 4)]), strict=True)
    shown, shown_masks = zip(draw((1, 2, 3)), draw((1, 2, 3, 4), tilt=7, size=0.8), strict=True)
    scores = []
    for size in (1, 2, 4):
        three, four = SignBook().fit(pictures[:size], range(size), masks[:size]).match(shown, shown_masks)
        assert (three.label, four.label) == (None, 0)
        scores.append(four.score)
    assert len(set(scores)) == 1


@pytest.fixture(scope="module")
def curled(networks):
    """Hands of two takes, each open and curled."""
    return [
        [
            hand_in_picture(SyntheticScene(seed=seed).truth(0, {Part.LEFT_HAND: PALM}, curl=curl).frame.color)
            for curl in (0.1, 1.0)
        ]
        for seed in (0, 1)
    ]


def test_joints_tell_signs_apart_whose_pictures_are_alike_and_are_saved(curled, tmp_path):
    examples, shown = ([replace(hand, grey=curled[0][0].grey) for hand in hands] for hands in curled)
    SignBook().add_hands(examples, ["open", "claw"]).save(tmp_path / "book.npz")
    assert [SignBook.load(tmp_path / "book.npz").match_hand(hand).label for hand in shown] == ["open", "claw"]


def test_examples_and_hands_with_and_without_joints_mix(curled):
    for bare in range(2):
        book = SignBook().add_hands(
            [replace(hand, joints=None) if at == bare else hand for at, hand in enumerate(curled[0])], [0, 1]
        )
        assert [book.match_hand(hand).best for hand in curled[1]] == [0, 1]
        assert [book.match_hand(replace(hand, joints=None)).best for hand in curled[1]] == [0, 1]


def test_a_video_s_examples_are_of_the_raised_sign_though_it_never_rests():
    def frames(label, count, place):
        hands = (hand_in_mask(*draw(SHAPES[label], tilt=at % 7)) for at in range(count))
        return [replace(hand, centre=place(at)) for at, hand in enumerate(hands)]

    resting, passing = frames("A", 40, lambda at: (100, 500)), frames("手", 4, lambda at: (100, 400 - 100 * at))
    held = frames("Б", 14, lambda at: (100 + 30 * np.sin(at), 100))
    hands = [*resting, None, *passing, *held, *resting]
    examples = examples_in([(at / 30, hand) for at, hand in enumerate(hands)], 5)
    assert len(set(examples)) == 5
    assert set(examples) <= set(held)
    assert examples_in([(0, None)], 5) == []


def test_a_hand_before_the_face_is_the_same_sign(curled):
    scene, book = SyntheticScene(seed=0), SignBook().add_hands(curled[0], ["open", "claw"])
    palms = np.linspace(PALM, (0.05, -0.04, 0.8), 14)
    *_, last = watch(Frame(scene.truth(0, {Part.LEFT_HAND: palm}, curl=0.1).frame.color) for palm in palms)
    assert "touching" in {track.state for track in last.result.tracks}
    assert book.match_hand(last.hand).label == "open"


def test_a_face_is_not_taken_for_the_hand(truth):
    hand = hand_in_mask(truth.frame.color, np.isin(truth.parts, (1, 2)))
    assert truth.parts[round(hand.centre[1]), round(hand.centre[0])] == 2


def test_mistakes_are_named_and_change_nothing(book):
    picture = draw(FINGERS[0])[0]
    for call, cause in [
        (lambda: book.predict([NOBODY]), "No hand was found in picture 0"),
        (lambda: book.fit([picture, NOBODY], ["a", "b"]), "No hand was found in picture 1"),
        (lambda: book.add([picture], ["a", "b"]), "one label for each"),
        (lambda: book.add([picture], [" "]), "A label must be"),
        (lambda: book.predict(picture), r"\[picture\]"),
        (lambda: SignBook().predict([picture]), "empty"),
    ]:
        with pytest.raises(EngineError, match=cause):
            call()
    assert book.counts() == dict.fromkeys(LABELS, 1)


@given(st.integers(0, 2**32 - 1), st.integers(1, 60), st.integers(1, 60), st.floats(0, 1))
def test_any_mask_gives_a_hand_or_none(book, seed, height, width, share):
    rng = np.random.default_rng(seed)
    mask = cv2.resize(rng.random((4, 4)), (width, height)) < share
    if hand := hand_in_mask(rng.integers(0, 2, (height, width, 3), np.uint8) * np.uint8(seed % 256), mask):
        assert 0 <= book.match_hand(hand).score <= 1


def test_a_saved_book_answers_the_same(book, saved):
    pictures, masks = zip(draw(FINGERS[2], tilt=9), strict=True)
    assert SignBook.load(saved).match(pictures, masks) == book.match(pictures, masks)


def test_a_failed_save_leaves_the_old_book(saved, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(EngineError, match="No space"):
        SignBook().save(saved)
    assert (SignBook.load(saved).labels, len(list(saved.parent.iterdir()))) == (LABELS, 1)


@given(st.floats(0, 1), st.binary(min_size=1, max_size=3))
def test_a_damaged_book_is_refused_or_whole(book, tmp_path_factory, where, junk):
    book.save(path := tmp_path_factory.getbasetemp() / "damaged.npz")
    content = path.read_bytes()
    start = int(where * len(content))
    path.write_bytes(content[:start] + junk + content[start + len(junk) :])
    try:
        assert SignBook.load(path).counts() == book.counts()
    except EngineError as error:
        assert "damaged" in str(error)


def test_a_later_format_is_refused(saved):
    stored = dict(np.load(saved))
    np.savez(saved, **stored | {"about": json.dumps({"format": "gng-engine sign book", "version": 3})})
    with pytest.raises(EngineError, match="later release"):
        SignBook.load(saved)


def test_enrolling_adds_and_replaces_one_sign_and_recognising_scores_folders(tmp_path):
    def signs(*arguments):
        return run_engine("signs", *arguments, cwd=tmp_path)

    for label in LABELS:
        for folder, tilt in (("train", 0), ("train", 5), ("test", -9)):
            write_image(
                tmp_path / folder / unicodedata.normalize("NFD", label) / f"{tilt}.png",
                draw(SHAPES[label], tilt=tilt)[0],
            )
    write_image(tmp_path / "train/A/empty.png", NOBODY)
    assert "Skipped" in signs("enroll", "train").stderr
    assert "Accuracy: 1.000 (4 of 4)" in signs("recognize", "test", "--out", "out").stdout
    assert cv2.imread(str(tmp_path / "out/confusion.png")).std() > 20
    assert "'=é" in (tmp_path / "out/signs.csv").read_text("utf-8")
    signs("enroll", "test/A", "--label", "A")
    signs("enroll", "test/Б/-9.png", "--label", "Б", "--replace")
    assert_refused(signs("enroll", "train/A/empty.png", "--label", "手", "--replace"), "No hand")
    signs("remove", "=é")
    assert SignBook.load(tmp_path / "signs.npz").counts() == {"A": 3, "Б": 1, "手": 2}
    assert "-9.png: 手" in signs("recognize", "test/手/-9.png").stdout
    assert_refused(signs("recognize", "train/A/empty.png"), "No hand")
    cut_short(tmp_path / "signs.npz")
    assert_refused(signs("enroll", "train"), "damaged")


def test_a_recording_is_enrolled_and_its_held_signs_are_named(saved, tmp_path):
    take = write_performance(tmp_path / "take", [(FINGERS[0], 1), (FINGERS[2], 0.2), (FINGERS[1], 1), (None, 0.3)])
    lines = run_engine("signs", "recognize", take, "--book", saved).stdout.splitlines()
    assert [line.split()[2] for line in lines] == ["A", "Б"]
    new = write_performance(tmp_path / "new", [(FINGERS[4], 1)])
    assert "Enrolled five" in run_engine("signs", "enroll", new, "--label", "five", "--book", saved).stdout
    assert SignBook.load(saved).predict([draw(FINGERS[4], tilt=5)[0]]) == ["five"]


def perform(lesson, *steps):
    time = 0
    for label, seconds in steps:
        hand = label and hand_in_mask(*draw(SHAPES[label]))
        for _ in range(round(seconds * 20)):
            time += 0.05
            if not lesson.is_over:
                lesson.see(hand, time)


def test_a_sign_counts_once_it_is_held(book):
    lesson = Practice(book, LABELS)
    perform(lesson, ("A", 0.4), ("Б", 1), ("A", 0.4), (None, 0.3))
    assert lesson.done == []
    perform(lesson := Practice(book, LABELS), ("A", 0.4), (None, 0.1), ("A", 2))
    assert (lesson.done, lesson.verdict) == (["A"], True)
    lesson.choose("Б".lower())
    assert lesson.wanted == "Б"


def test_a_quiz_marks_right_wrong_and_missing_answers_and_adds_to_the_sheet(book, tmp_path):
    for student in ("=1+1", "Zoë"):
        quiz = Quiz(book, ["A", "Б", "手"], 5, True, MarkSheet(tmp_path / "marks.csv", student).add)
        perform(quiz, ("A", 4), ("=é", 2), (None, 7))  # the first answer, still held, is not the second
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["student"], row["answer"], row["correct"]) for row in csv.DictReader(file)]
    assert rows == [(name, *mark) for name in ("'=1+1", "Zoë") for mark in (("A", "1"), ("'=é", "0"), ("", "0"))]
    assert quiz.is_over
    (tmp_path / "other.csv").write_text("mine\n")
    with pytest.raises(EngineError, match="not a mark sheet"):
        MarkSheet(tmp_path / "other.csv", "")


HEADER, ROW = "date,student,question,wanted,answer,correct,score,seconds", "2026-01-01,Zoë,1,A,A,1,0.5,2"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda line: line,
        lambda line: line.replace(",", ";").replace(".", ","),
        lambda line: line.replace(",", ";"),
        lambda line: line.replace(",", "\t"),
        lambda line: ",".join(f'"{cell}"' for cell in line.split(",")),
        lambda line: ",".join(reversed(line.split(","))),
        lambda line: ("class," if line == HEADER else ",") + line,
    ],
)
def test_a_sheet_that_a_spreadsheet_saved_goes_on_in_its_own_form(tmp_path, resave, encoding):
    sheet, text = MarkSheet(path := tmp_path / "marks.csv", "Zoë"), f"Class 4\n{resave(HEADER)}\n{resave(ROW)}"
    path.write_bytes(text.encode(encoding))
    sheet.add(Mark(1, "A", "A", True, 0.5, 2.0))
    assert re.sub(r"20\S+ [\d:+-]+", "2026-01-01", path.read_bytes().decode(encoding)) == f"{text}\n{resave(ROW)}\n"


def test_a_sheet_that_cannot_take_the_marks_is_refused_before_the_quiz(tmp_path):
    (path := tmp_path / "marks.csv").write_bytes(f"{HEADER}\r\n{ROW}\r\n".encode("cp1252"))
    with pytest.raises(EngineError, match=r"no '手'.*CSV UTF-8"):
        MarkSheet(path, "Zoë", LABELS[::2])
    path.write_text(HEADER.replace("score", "points"))
    with pytest.raises(EngineError, match="column named score"):
        MarkSheet(path, "")


def test_a_plain_sheet_is_marked_as_utf_8_with_its_first_accent(tmp_path):
    (path := tmp_path / "marks.csv").write_text(HEADER)
    MarkSheet(path, "Zoë").add(Mark(1, "A", "A", True, 0.5, 2.0))
    assert re.match(f"\ufeff{HEADER}\n.*,Zoë,", path.read_text("utf-8"))


def test_questions_cover_the_set_before_they_repeat():
    asked = draw_questions(LABELS, 6, 1)
    assert (set(asked[:4]), len(asked), asked) == (set(LABELS), 6, draw_questions(LABELS, 6, 1))


def test_a_camera_s_signs_are_taken_in_turn_after_a_pause():
    kept = []
    lesson = Enrolment(["x", "y"], 2, 1, lambda label, hands: kept.append((label, hands[-1].grey.sum(), len(hands))))
    perform(lesson, ("手", 0.9), ("A", 1.5), ("Б", 3))
    assert kept == [(new, hand_in_mask(*draw(SHAPES[old])).grey.sum(), 2) for new, old in (("x", "A"), ("y", "Б"))]


def near(picture, color):
    return np.abs(picture - color).max(axis=2) < 12


def test_the_practice_window_mirrors_and_shows_contour_centre_bar_and_mask(display, saved, tmp_path):
    needed("pygame", "signs")
    take, green = write_performance(tmp_path / "take", [(FINGERS[1], 60)], rate=5), (60, 200, 110)
    with window_of(display, "signs", "practice", take, "--book", saved) as window:
        until(lambda: near(window.picture()[:, :800], (250, 190, 50)).sum() > 500)  # the contour of A, unmatched
        window.press("Right")
        until(lambda: near(window.picture()[:, :800], green).sum() > 500)
        until(lambda: near(window.picture()[46:150, 800:], green).any())
        picture = window.picture()
        assert near(picture[380:381, 800:], green).sum() > 200
        assert np.nonzero(near(picture[:, :800], (90, 170, 255)))[1].mean() > 450  # the hand is on the picture's left
        window.press("Tab")
        until(lambda: not window.picture()[5, 5].any())
        window.press("Escape")
        assert window.finish() == "Held: Б.\n"


def test_a_quiz_runs_from_a_recording_and_saves_its_marks(display, saved, tmp_path):
    needed("pygame", "signs")
    take = write_performance(tmp_path / "take", [(SHAPES[label], 2) for label in draw_questions(["A", "手"], 2, 3)])
    options = "--book", saved, "--sign", "A", "--sign", "手", "--seed", 3, "--marks", tmp_path / "marks.csv"
    assert "2 of 2 right" in run_engine("signs", "quiz", take, *options, env={"DISPLAY": display}).stdout
    assert len((tmp_path / "marks.csv").read_text().splitlines()) == 3
    assert_refused(
        run_engine("signs", "quiz", take, *options, env={"DISPLAY": "", "WAYLAND_DISPLAY": ""}), "no display"
    )
    assert_refused(run_engine("signs", "quiz", take, *options, "--sign", "Z"), "no sign 'Z'")


def test_real_signs_of_an_unseen_signer(data):
    paths = sorted(data.glob("signs/massey/*/*"))
    train = [path for path in paths[::5] if "hand4" not in path.name]
    test = [path for path in paths[2::5] if "hand4" in path.name]
    book = SignBook().fit(map(read_color, train), [path.parent.name for path in train])
    assert np.mean(np.equal(book.predict(map(read_color, test)), [path.parent.name for path in test])) > 0.85


def test_a_real_video_is_enrolled_and_recognised_in_itself(data, tmp_path):
    video = data / "clips/ksl_n_home.mp4"
    assert "with 5 example(s)" in run_engine("signs", "enroll", video, "--label", "N", cwd=tmp_path).stdout
    assert " s: N " in run_engine("signs", "recognize", video, cwd=tmp_path).stdout
