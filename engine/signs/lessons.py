"""Enrolling, practising and being quizzed: what each asks for, and when it is satisfied. Nothing here draws."""

import math
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from engine.signs.book import KNOWN, Label, Match, SignBook
from engine.signs.examples import ALIKE
from engine.signs.hand import SPREAD, HandPatch
from engine.signs.matcher import distances_among

HOLD = 0.6  # seconds for which a sign must be shown
BLINK = 0.15  # seconds for which it may be lost meanwhile
WRONG_HOLD = 2 * HOLD  # so that a shape on the way to the answer is not taken for it
VERDICT = 1.0  # seconds for which a mark is shown
STEADY, EXAMPLE_EVERY = 0.75, 0.4  # of the hand's size that it may move; seconds between examples
TWINS = 0.85  # of the best score
NO_HAND = "Show your hand"


class Hold:
    """How long one answer has been shown."""

    def __init__(self) -> None:
        self.label: Label | None = None
        self._since = self._last = -math.inf

    def update(self, label: Label | None, time: float) -> float:
        if label != self.label and (self.label is None or time - self._last > BLINK):
            self.label, self._since = label, time
        if label == self.label:
            self._last = time
        return 0.0 if self.label is None else self._last - self._since


class Lesson:
    """What the window shows is in these fields."""

    title = ""
    wanted: Label
    hints = True  # show the wanted contour and the match
    is_over = False
    score = progress = 0.0  # from 0 to 1: the match, and the way to being done
    message = ""
    verdict: bool | None = None

    def see(self, hand: HandPatch | None, time: float) -> None:
        raise NotImplementedError

    def step(self, by: int) -> None:
        """The user asks for the next or the previous sign."""

    def choose(self, typed: str) -> None:
        """The user has typed a letter."""


class Enrolment(Lesson):
    title, hints = "Enrol", False

    def __init__(
        self, labels: Sequence[Label], count: int, pause: float, keep: Callable[[Label, list[HandPatch]], None]
    ) -> None:
        """Takes `count` steady examples of each sign, after `pause` seconds to get ready."""
        self._labels, self._count, self._pause, self._keep = list(labels), count, pause, keep
        self.wanted, self._hands = self._labels[0], list[HandPatch]()
        self._start: float | None = None
        self._resting: tuple[HandPatch, float] | None = None

    def see(self, hand: HandPatch | None, time: float) -> None:
        self._start = time + self._pause if self._start is None else self._start
        if time < self._start or hand is None:
            self._resting = None
            self.message = f"Get ready: {math.ceil(self._start - time)}" if time < self._start else "Show the sign"
            return
        self.message = "Hold it still"
        if self._resting is None or math.dist(hand.centre, self._resting[0].centre) > STEADY * SPREAD * hand.scale:
            self._resting = hand, time
        elif time - self._resting[1] >= EXAMPLE_EVERY:
            earlier, self._resting = self._resting[0], (hand, time)
            self._hands += [hand] * bool(distances_among([earlier, hand])[0, 1] < ALIKE)
            self.progress = len(self._hands) / self._count
            if len(self._hands) == self._count:
                self._finish_sign()

    def _finish_sign(self) -> None:
        self._keep(self._labels.pop(0), self._hands)
        self._hands, self._start, self.progress, self.is_over = [], None, 0.0, not self._labels
        self.wanted = self._labels[0] if self._labels else self.wanted


class Practice(Lesson):
    title = "Practice"

    def __init__(self, book: SignBook, signs: Sequence[Label]) -> None:
        self._book, self._signs, self.wanted, self._hold = book, list(signs), signs[0], Hold()
        self.done: list[Label] = []

    def see(self, hand: HandPatch | None, time: float) -> None:
        match = self._book.match_hand(hand) if hand else None
        self.score = match.scores[self.wanted] if match else 0.0
        held = self._hold.update(_answer(match, self.wanted), time)
        self.progress = min(held / HOLD, 1) if self._hold.label == self.wanted else 0.0
        if self.progress == 1 and not self.verdict:
            self.done.append(self.wanted)
        self.verdict = self.progress == 1 or None
        self.message = (
            "Well done" if self.verdict else "Hold it" if self.progress else "Match the outline" if hand else NO_HAND
        )

    def step(self, by: int) -> None:
        self._ask(self._signs[(self._signs.index(self.wanted) + by) % len(self._signs)])

    def choose(self, typed: str) -> None:
        start = self._signs.index(self.wanted) + 1
        turn = self._signs[start:] + self._signs[:start]
        self._ask(next((sign for sign in turn if str(sign).casefold().startswith(typed.casefold())), self.wanted))

    def _ask(self, sign: Label) -> None:
        self.wanted, self._hold, self.verdict = sign, Hold(), None


class Mark(NamedTuple):
    question: int
    wanted: Label
    answer: Label | None  # None if nothing was held in time
    correct: bool
    score: float  # the wanted sign's best
    seconds: float


class Quiz(Lesson):
    def __init__(
        self, book: SignBook, questions: Sequence[Label], limit: float, hints: bool, keep: Callable[[Mark], None]
    ) -> None:
        self._book, self._questions, self._limit, self._keep, self.hints = book, list(questions), limit, keep, hints
        self.marks: list[Mark] = []
        self._hold = Hold()
        self._ask()

    def _ask(self) -> None:
        self.wanted, self.title = (
            self._questions[len(self.marks)],
            f"Question {len(self.marks) + 1} of {len(self._questions)}",
        )
        self._stale = self._hold.label  # the last answer, until the hand lets go of it
        self._hold, self._best, self.verdict, self._skipped = Hold(), 0.0, None, False
        self._asked: float | None = None

    def see(self, hand: HandPatch | None, time: float) -> None:
        self._asked = time if self._asked is None else self._asked
        if self.verdict is not None:
            if time - self._asked >= VERDICT:
                self.is_over = len(self.marks) == len(self._questions)
                if not self.is_over:
                    self._ask()
            return
        match = self._book.match_hand(hand) if hand else None
        self.score = match.scores[self.wanted] if match else 0.0
        held, self._best = self._hold.update(_answer(match, self.wanted), time), max(self._best, self.score)
        answer, spent = self._hold.label, time - self._asked
        self._stale = self._stale if answer == self._stale != self.wanted else None
        self.progress = (
            0.0 if self._stale is not None else min(held / (HOLD if answer == self.wanted else WRONG_HOLD), 1)
        )
        self.message = f"{math.ceil(self._limit - spent)} s left" if hand else NO_HAND
        if self.progress == 1 or spent >= self._limit or self._skipped:
            answer = answer if self.progress == 1 else None
            self.verdict, self._asked = answer == self.wanted, time
            self.message = "Right" if self.verdict else "No answer" if answer is None else f"That was {answer}"
            self.marks.append(Mark(len(self.marks) + 1, self.wanted, answer, self.verdict, self._best, spent))
            self._keep(self.marks[-1])

    def step(self, by: int) -> None:
        self._skipped = by > 0


def draw_questions(signs: Sequence[Label], count: int, seed: int | None) -> list[Label]:
    """Each sign is asked once before any is asked again."""
    rng = random.Random(seed)
    return [sign for _ in range(math.ceil(count / len(signs))) for sign in rng.sample(signs, len(signs))][:count]


def _answer(match: Match | None, wanted: Label) -> Label | None:
    """Some alphabets have two signs of one shape, such as 2 and V. Either passes for the other."""
    if match is None:
        return None
    return wanted if match.scores[wanted] >= max(KNOWN, TWINS * match.score) else match.label
