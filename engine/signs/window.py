"""A lesson's window: the user as in a mirror, with the wanted contour on their hand."""

import os
import time
from functools import cache
from typing import Any, Self

import cv2
import numpy as np

from engine.core.arrays import on_host
from engine.errors import DeviceError
from engine.signs.book import KNOWN, Label, SignBook
from engine.signs.features import describe, layers, mirror_order
from engine.signs.fonts import font_for
from engine.signs.hand import SIDE, HandPatch
from engine.signs.lessons import Lesson
from engine.signs.observations import Observation
from engine.viewer.link import check_display

REMEDY = "Install it with: pip install '.[signs]'."
PICTURE, PANEL, MARGIN = (800, 600), 300, 24
BACKDROP, TROUGH, TEXT, FAINT = (28, 30, 36), (58, 62, 72), (240, 240, 240), (160, 164, 172)
GREEN, AMBER, RED, BLUE = (60, 200, 110), (250, 190, 50), (235, 80, 70), (90, 170, 255)
KEYS = "Tab: picture or mask", "Arrows: another sign", "Esc: finish"


class LessonWindow:
    def __init__(self, book: SignBook, mirrored: bool = False) -> None:
        """`mirrored`: the pictures are mirror images already."""
        check_display()
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        try:
            import pygame

            pygame.display.init()
            pygame.font.init()
            self._screen = pygame.display.set_mode((PICTURE[0] + PANEL, PICTURE[1]))
        except (ImportError, RuntimeError) as error:
            raise DeviceError(f"The window needs pygame ({error}). {REMEDY}") from error
        if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
            raise DeviceError("pygame cannot draw on this display. On Linux, install libxext6.")
        pygame.display.set_caption("gng-engine: signs")
        self._pygame: Any = pygame
        self._book, self._flip, self._shows_mask = book, 1 if mirrored else -1, False
        self._font, self._example = cache(pygame.font.Font), cache(self._example_of)
        self._start = 0.0
        self._handedness = 0.0  # above 0, the user's hand is the example's mirror image

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pygame.quit()

    def show(self, lesson: Lesson, observation: Observation) -> bool:
        """False once the user has closed it. A recording is played at its own pace."""
        self._start = self._start or time.monotonic() - observation.time
        time.sleep(min(max(self._start + observation.time - time.monotonic(), 0), 1))
        self._screen.fill(BACKDROP)
        self._draw_picture(lesson, observation)
        self._draw_panel(lesson)
        self._pygame.display.flip()
        return all([self._obey(event, lesson) for event in self._pygame.event.get()])  # noqa: C419 - each is obeyed

    def _obey(self, event: Any, lesson: Lesson) -> bool:
        pygame = self._pygame
        key = event.key if event.type == pygame.KEYDOWN else None
        if key == pygame.K_TAB:
            self._shows_mask = not self._shows_mask
        elif key in (pygame.K_LEFT, pygame.K_RIGHT):
            lesson.step(1 if key == pygame.K_RIGHT else -1)
        elif event.type == pygame.TEXTINPUT:
            lesson.choose(event.text)
        return bool(event.type != pygame.QUIT and key != pygame.K_ESCAPE)

    def _example_of(self, label: Label) -> tuple[HandPatch, np.ndarray]:
        """Its typical hand, and what a description has more of if it is of the other hand."""
        hand = self._book.typical(label)
        row = describe(layers(hand.grey))
        return hand, row[mirror_order()] - row

    def _draw_picture(self, lesson: Lesson, observation: Observation) -> None:
        mask, hand = observation.result.mask, observation.hand
        shown = np.negative(mask.view(np.uint8)) if self._shows_mask else on_host(observation.result.frame.color)
        zoom = min(PICTURE[0] / mask.shape[1], PICTURE[1] / mask.shape[0])
        size = np.maximum(np.rint(np.multiply(mask.shape[::-1], zoom)), 1).astype(int)
        picture = cv2.resize(shown, size.tolist())
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if self._shows_mask else picture
        centre, scale = (np.multiply(hand.centre, zoom), hand.scale * zoom) if hand else (size / 2, size.min() / 200)
        if lesson.hints:
            example, toward_other = self._example(lesson.wanted)
            if hand:
                self._handedness += 0.1 * (describe(layers(hand.grey)) @ toward_other - self._handedness)
            contours = [contour * (-1 if self._handedness > 0 else 1, 1) for contour in example.outline()]
            color = GREEN if lesson.score >= KNOWN else AMBER
        else:
            contours, color = (hand.outline() if hand else []), BLUE
        lines = [np.rint(16 * (centre + scale * contour)).astype(np.int32) for contour in contours]
        for shade, width in ((BACKDROP, 5), (color, 3)):
            cv2.polylines(picture, lines, True, shade, width, cv2.LINE_AA, 4)
        if hand:
            cv2.drawMarker(picture, np.rint(centre).astype(int).tolist(), BLUE, cv2.MARKER_CROSS, 22, 3)
        self._blit(picture[:, :: self._flip], (PICTURE - size) // 2)

    def _draw_panel(self, lesson: Lesson) -> None:
        color = {True: GREEN, False: RED, None: TEXT}[lesson.verdict]
        self._write(lesson.title, 16, 20, FAINT)
        self._write(str(lesson.wanted), 46, 96, color)
        if lesson.hints:
            grey = self._example(lesson.wanted)[0].grey[:, :: self._flip * (-1 if self._handedness > 0 else 1)]
            small = cv2.resize(
                np.where(grey > 0, grey * (230 / grey.max()), BACKDROP[1]).astype(np.uint8), None, fx=1.5, fy=1.5
            )
            self._blit(cv2.cvtColor(small, cv2.COLOR_GRAY2RGB), (PICTURE[0] + (PANEL - 1.5 * SIDE) // 2, 166))
            self._bar("Match", 346, lesson.score, GREEN if lesson.score >= KNOWN else AMBER)
        self._bar("Held", 406, lesson.progress, BLUE)
        self._write(lesson.message, 470, 24, color)
        for row, text in enumerate(KEYS):
            self._write(text, 526 + 21 * row, 14, FAINT)

    def _bar(self, name: str, top: int, share: float, color: tuple[int, int, int]) -> None:
        self._write(name, top, 16, FAINT)
        for shade, length in ((TROUGH, 1.0), (color, share)):
            self._screen.fill(shade, (PICTURE[0] + MARGIN, top + 24, round(length * (PANEL - 2 * MARGIN)), 22))

    def _write(self, text: str, top: int, size: int, color: tuple[int, int, int]) -> None:
        path, text = font_for(text)
        size = max(min(size, size * (PANEL - 2 * MARGIN) // max(self._font(path, size).size(text)[0], 1)), 6)
        if self._font(path, size).size(text)[0]:
            line = self._font(path, size).render(text, True, color)
            self._screen.blit(line, (PICTURE[0] + (PANEL - line.get_width()) // 2, top))

    def _blit(self, picture: np.ndarray, corner: Any) -> None:
        self._screen.blit(self._pygame.image.frombuffer(picture.tobytes(), picture.shape[1::-1], "RGB"), tuple(corner))
