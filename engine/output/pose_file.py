"""A run's .pose files. Their headers depend on the whole run, so the frames wait on the disk until it ends."""

import math
import os
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from engine.core.files import write_whole, writing
from engine.output.even_clock import EvenClock
from engine.output.pose_layout import HANDS, POINTS, header, points_of
from engine.tracks.track import Track

NAME = "joints.pose"
MOST_OWN_FILES = 32  # each is as long as the run, and every cut may bring new people
PICTURE, OWNER = struct.Struct("<dH"), struct.Struct("<i")  # its time and its number of owners; a person's number
PERSON_BYTES = POINTS * 4 * 4


class PoseFiles:
    """Writes points by owner: a person's number, or a negative number for hands that belong to nobody."""

    def __init__(self, folder: Path, size: tuple[int, ...]) -> None:
        self._folder, self._size = folder, size
        with writing(folder):
            self._spool = TemporaryFile(dir=folder)  # noqa: SIM115 - lives until `close`
        self._pictures, self._shown, self._meetings = 0, Counter[int](), set[frozenset[int]]()
        self._sideless = self._strays = 0  # frames with a hand of unknown side, and with an ownerless hand
        self.names: list[str] = []  # of the files, once they are written
        self.warnings: list[str] = []

    def add(self, time: float | None, tracks: list[Track], size: tuple[int, ...]) -> None:
        owned = _by_owner(tracks)
        parts = [PICTURE.pack(math.nan if time is None else time, len(owned))]
        for owner, own in owned.items():
            parts += OWNER.pack(owner), points_of(own, size, self._size).tobytes()
        with writing(self._folder / NAME):
            self._spool.writelines(parts)
            self._spool.flush()
        self._pictures += 1
        self._shown.update([owner for owner, own in owned.items() for _ in own])
        self._meetings.add(frozenset(owned))
        self._sideless += any(track.joints_px is not None and track.label not in HANDS for track in tracks)
        self._strays += len(owned) > 1 and min(owned) < 0

    def close(self) -> None:
        with writing(self._folder / NAME), self._spool:
            clock = EvenClock.of(lambda: (time for time, _ in self._read(with_points=False)))
            slots = _slots(self._shown, self._meetings)
            is_shared = any(slots.values()) or sum(owner >= 0 for owner in slots) > 1
            self._write(NAME, slots, clock)
            for owner in list(slots)[: MOST_OWN_FILES * is_shared]:
                self._write(f"joints_{'stray' if owner < 0 else 'person'}_{abs(owner)}.pose", {owner: 0}, clock)
        self.warnings = list(self._warnings(clock))

    def _warnings(self, clock: EvenClock) -> Iterator[str]:
        if self._sideless:
            yield f"{NAME} leaves out a hand of unknown side in {self._sideless} frame(s). joints.csv has it."
        if self._strays:
            yield (
                f"In {self._strays} frame(s), a hand is nobody's and has a place of its own in {NAME}, where tools "
                "that read only the first person may miss it. See the joints_stray files."
            )
        if len(self._shown) > MOST_OWN_FILES:
            yield f"Only the {MOST_OWN_FILES} people who show most have a file of their own. {NAME} has them all."
        if not clock.is_in_step:
            yield f"The source's clock jumps, so {NAME} does not play in step with it. joints.csv has the times."

    def _write(self, name: str, slots: dict[int, int], clock: EvenClock) -> None:
        people = max(slots.values(), default=0) + 1

        def chunks() -> Iterator[bytes]:
            yield header(self._size, clock.rate, clock.frames, people)
            for columns in (slice(3), slice(3, 4)):  # all places come before the confidences
                for owned in clock.sampled(self._read(), {}):
                    points = np.zeros((people, POINTS, 4), "<f4")
                    for owner in owned.keys() & slots.keys():
                        points[slots[owner]] = np.frombuffer(owned[owner], "<f4").reshape(POINTS, 4)
                    yield points[..., columns].tobytes()

        write_whole(self._folder / name, chunks())
        self.names.append(name)

    def _read(self, with_points: bool = True) -> Iterator[tuple[float, dict[int, bytes]]]:
        spool = self._spool
        spool.seek(0)
        for _ in range(self._pictures):
            time, count = PICTURE.unpack(spool.read(PICTURE.size))
            if with_points:
                yield time, {OWNER.unpack(spool.read(OWNER.size))[0]: spool.read(PERSON_BYTES) for _ in range(count)}
            else:
                spool.seek(count * (OWNER.size + PERSON_BYTES), os.SEEK_CUR)
                yield time, {}


def _by_owner(tracks: list[Track]) -> dict[int, list[Track]]:
    owned, strays = defaultdict(list), Counter[str]()
    for track in tracks:
        is_hand = track.label in HANDS and track.joints_px is not None
        if is_hand or track.body_px is not None or track.landmarks_px is not None:
            strays[track.label] += track.person is None
            owned[-strays[track.label] if track.person is None else track.person].append(track)
    return owned


def _slots(shown: Counter[int], meetings: set[frozenset[int]]) -> dict[int, int]:
    """Give each owner a slot. Tools read the first, so the most seen gets it. Owners never seen together share one."""
    slots: dict[int, int] = {}
    for owner, _ in shown.most_common():
        taken = {slots.get(other) for together in meetings if owner in together for other in together}
        slots[owner] = min(set(range(len(taken) + 1)) - taken)
    return slots
