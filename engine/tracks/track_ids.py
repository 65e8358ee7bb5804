"""The ids of faces and hands, which they keep while they are lost."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from engine.people.crops import length
from engine.tracks.track import Track

MOST_LOST = 24


class LastSeen(NamedTuple):
    lost: Track  # as it is reported while it is not found
    centre: np.ndarray
    depth: float


class TrackIds:
    """A key is a person's number with a label, or else stands for one hand that has no body."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._entries: dict[Hashable, LastSeen] = {}

    def recall(self, key: Hashable) -> LastSeen | None:
        return self._entries.get(key)

    def rename(self, old: Hashable, new: Hashable) -> None:
        """A hand keeps its id when its body is found or lost, unless that body has had such a hand before."""
        if old in self._entries:
            self._entries.setdefault(new, self._entries.pop(old))

    def id_of(self, key: Hashable, label: str, centre: np.ndarray, present: set[Hashable]) -> int:
        """A new hand with no body takes the place of the most similar such hand that is lost."""
        if key not in self._entries and not isinstance(key, tuple):
            lost = {
                old: entry for old, entry in self._entries.items() if not (isinstance(old, tuple) or old in present)
            }
            if lost:
                self.rename(
                    min(lost, key=lambda old: (lost[old].lost.label != label, length(lost[old].centre - centre))), key
                )
        return self._entries[key].lost.id if key in self._entries else next(self._ids)

    def note(self, key: Hashable, entry: LastSeen) -> None:
        self._entries.pop(key, None)
        self._entries[key] = entry

    def lost_tracks(self, present: set[Hashable]) -> list[Track]:
        """Those that have been gone longest are forgotten."""
        lost = [key for key in self._entries if key not in present]
        for key in lost[:-MOST_LOST]:
            del self._entries[key]
        return [self._entries[key].lost for key in lost[-MOST_LOST:]]
