"""What a result says of one face, hand or other piece of skin."""

from typing import NamedTuple

FACE, LEFT_HAND, RIGHT_HAND, HAND, OTHER = "face", "left_hand", "right_hand", "hand", "other"
HANDS = LEFT_HAND, RIGHT_HAND, HAND
SEEN, TOUCHING, HIDDEN, OUT_OF_VIEW = "seen", "touching", "hidden", "out_of_view"
LABELS, STATES = (FACE, *HANDS, OTHER), (SEEN, TOUCHING, HIDDEN, OUT_OF_VIEW)


class Track(NamedTuple):
    """The place is that of a palm's visible surface, or the middle of a face's. What was not seen is None."""

    id: int
    label: str
    state: str
    pixel: tuple[float, float] | None  # column and row
    position: tuple[float, float, float] | None  # metres; None without depth
    person: int | None = None  # the same for one person's face and hands; None where no body is known
    confidence: float = 0.0  # from 0 to 1, that the label's part is at this place
