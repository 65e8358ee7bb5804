"""Which track is a face, which a hand, and whose left or right."""

import math

from engine.tracks.body import Body
from engine.tracks.track import FACE, HAND, HANDS, LEFT_HAND, OTHER, OUT_OF_VIEW, RIGHT_HAND, SEEN

FACE_RADIUS = 0.07  # metres; it sets the scale where there is no depth
FACE_RADII = 0.056, 0.13  # metres; a palm's is about 0.04, and an upper arm's 0.05
PROFILE_RADIUS = 0.04  # enough for what is above two other limbs
COMPACT = 3.0  # a face with its neck covers at most this many of its widest circles
OUTSIZE = 1.3  # without depth, a face is this much wider than anything else
SURE = 3.0  # faceness; a detection gives this, and a frame with a face's shape 1
THINNEST_HAND, HAND_AREAS = 0.016, (0.0035, 0.2)  # metres of radius; square metres
ARM_S_LENGTH, FOREARM = 1.1, 0.2  # metres: from the face; from the palm toward the elbow
ROUND = 2.6  # radii; a shorter shape points nowhere
CLEAR_SIDE, CLEAR_TURN = 0.05, 0.1  # metres from the face's middle at which a side is given, and is changed
USURPING = 3.0  # times the most cells that a hand has ever had
SETTLING, MEMORY, FLAT_MEMORY = 8, 300, 45  # frames; without depth, hands that meet are more easily mistaken


def name_bodies(bodies: list[Body], cell: float, mirrored: bool) -> list[Body]:
    """Returns the bodies that are not needed any more, since a lost track has taken their place."""
    present = [body for body in bodies if body.shape]
    replaced = []
    for body in present:
        if body.label != FACE and _is_a_face(body, present, bodies, cell):
            replaced += _promote(body, FACE, [lost for lost in bodies if lost.label == FACE and not lost.shape])
        elif body.label == FACE and body.state == SEEN and body.radius * body.place[2]:
            body.faceness = min(body.faceness + (0.1 if _metres(body, cell) > FACE_RADII[0] * 0.6 else -0.1), SURE)
            body.label = FACE if body.faceness > 0 else OTHER
    faces = [body for body in bodies if body.label == FACE and body not in replaced]
    for body in present:
        if body.label == OTHER and _is_a_hand(body, present, faces, cell):
            hands = [hand for hand in bodies if hand.label in HANDS]
            lost = [hand for hand in hands if not hand.shape]
            if len(hands) < 2 * max(len(faces), 1):
                lost = [hand for hand in lost if not _is_the_other_hand(body, hand, faces, cell)]
            is_full = bool(faces) and len(hands) >= 2 * len(faces)
            least = min(hands, key=lambda hand: hand.bulk, default=body)
            if is_full and least.bulk * USURPING < body.bulk:  # that was a scrap of something else
                least.label, lost, is_full = OTHER, [], False
            if lost or not is_full:
                replaced += _promote(body, HAND, lost)
    for face in faces:
        hands = [
            body for body in bodies if body.label in HANDS and body not in replaced and _nearest(body, faces) is face
        ]
        _give_sides(hands, face, cell, mirrored)
    return replaced


def _metres(body: Body, cell: float) -> float:
    return body.radius * cell * body.place[2]


def _nearest(body: Body, others: list[Body]) -> Body:
    return min(others, key=lambda other: math.dist(body.place[:2], other.place[:2]))


def _promote(body: Body, label: str, lost: list[Body]) -> list[Body]:
    if not lost:
        body.label, body.faceness = label, SURE * (label == FACE)
        return []
    heir = _nearest(body, lost)
    kept = {name: getattr(heir, name) for name in ("id", "label", "side", "side_weight", "faceness", "usual")}
    vars(body).update(
        kept,
        bulk=max(body.bulk, heir.bulk),
        state=OUT_OF_VIEW if body.shape and body.shape.on_edge and label != FACE else body.state,
    )
    heir.label = OTHER
    return [heir]


def _is_a_face(body: Body, present: list[Body], bodies: list[Body], cell: float) -> bool:
    """By the detector; or by its shape, while no face is known and nothing that could be one is higher."""
    if body.faceness >= SURE:
        return True
    if any(other.label == FACE and (other.shape or body.label != OTHER) for other in bodies):
        return False
    if not _has_a_face_s_shape(body, present, cell):
        body.faceness = 0
        return False
    if any(other.place[1] < body.place[1] and _has_a_face_s_shape(other, present, cell) for other in present):
        return False
    body.faceness += 1 if body.label == OTHER else 0.2
    return body.label == OTHER or body.faceness >= SURE


def _has_a_face_s_shape(body: Body, present: list[Body], cell: float) -> bool:
    if not body.shape or len(body.shape.cells) > COMPACT * math.pi * body.radius**2:
        return False
    if body.place[2]:
        below = sum(other.place[1] > body.place[1] and other.radius > body.radius / 2 for other in present)
        return (PROFILE_RADIUS if below >= 2 else FACE_RADII[0]) < _metres(body, cell) < FACE_RADII[1]
    others = [other for other in present if other is not body and other.radius > body.radius / 3]
    above = all(body.place[1] < other.place[1] + body.radius for other in others)
    return bool(others) and above and all(body.radius > OUTSIZE * other.radius for other in others)


def _scale(body: Body, face: Body | None, cell: float) -> float:
    """Metres to a cell, at the body."""
    return cell * body.place[2] or (FACE_RADIUS / face.radius if face else 0)


def _is_a_hand(body: Body, present: list[Body], faces: list[Body], cell: float) -> bool:
    assert body.shape
    face = _nearest(body, faces) if faces else None
    if not (scale := _scale(body, face, cell)):
        return body.radius >= max(0.5 * max(other.radius for other in present), 2.5)
    if body.radius * scale < THINNEST_HAND or not HAND_AREAS[0] < len(body.shape.cells) * scale**2 < HAND_AREAS[1]:
        return False
    if face is None:
        return True
    behind = body.place[2] - face.place[2] if body.place[2] * face.place[2] else 0
    return math.hypot(math.dist(body.place[:2], face.place[:2]) * scale, behind) < ARM_S_LENGTH and behind < 0.35


def _elbow(hand: Body, face: Body, cell: float) -> float:
    """Metres to the picture's right of the face. Palms cross over, but elbows hardly do."""
    assert hand.shape
    shape = hand.shape
    length = math.hypot(shape.along_x, shape.along_y)
    toward = shape.along_x / (length or 1) * min(max(length / shape.radius - ROUND, 0), 1)
    return (shape.x - face.place[0]) * _scale(hand, face, cell) + FOREARM * toward


def _is_the_other_hand(body: Body, lost: Body, faces: list[Body], cell: float) -> bool:
    if not faces or lost.label == HAND:
        return False
    face = _nearest(body, faces)
    far = math.dist(body.place[:2], lost.place[:2]) * _scale(body, face, cell) > FOREARM
    return far and _elbow(body, face, cell) * math.copysign(1, lost.side) < -CLEAR_TURN


def _give_sides(hands: list[Body], face: Body, cell: float, mirrored: bool) -> None:
    """A person who faces the camera has their left on the picture's right."""
    for hand in hands:
        if hand.shape and (hand.state == SEEN or not hand.side_weight):
            hand.side_weight = min(hand.side_weight + 1, MEMORY if cell else FLAT_MEMORY)
            hand.side += (_elbow(hand, face, cell) - hand.side) / hand.side_weight
    middle = (hands[0].side + hands[1].side) / 2 if len(hands) == 2 else 0.0
    named = {hand.label for hand in hands}
    is_settled = HAND not in named and len(named) == len(hands) and all(hand.side_weight > SETTLING for hand in hands)
    needed = CLEAR_TURN if is_settled else CLEAR_SIDE
    before = [hand.label for hand in hands]
    for hand in hands:
        if abs(hand.side - middle) > needed:
            hand.label = LEFT_HAND if (hand.side > middle) != mirrored else RIGHT_HAND
    if is_settled and not cell and len(hands) == 2 and hands[0].label != before[0]:  # each id goes back to its hand
        hands[0].id, hands[1].id = hands[1].id, hands[0].id
