"""Adding a person's face landmarks and body joints to their face's track."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.people import landmarks as joint
from engine.people.landmarks import BodyPose, FacePose
from engine.people.layout import FACE_OPPOSITES
from engine.people.outlines import draw_hand
from engine.people.parts import VISIBLE, Hand, Person, is_inside
from engine.tracks.body_joints import FACE, LINKS, at_nearest, measure_joint
from engine.tracks.face_measures import axes_of, expression_of, head_of, seen_along
from engine.tracks.face_surface import on_surface
from engine.tracks.skeleton import BODY_JOINTS, BODY_OPPOSITES
from engine.tracks.track import Expression, Head, Track

PATCH = 0.15  # face widths around a joint in which depth is read


def arm_cells(thumbnail: Thumbnail, parts: Sequence[Person | Hand]) -> np.ndarray:
    """(h, w) bool: the hands and forearms, which may hide a face or a hip. Only depth has a use for it."""
    cells = np.zeros(thumbnail.shape, np.uint8)
    for part in parts if thumbnail.cell_side else ():
        if isinstance(part, Hand):
            draw_hand(thumbnail, cells, part, 0.3, 1)
        elif part.posture:
            for forearm in zip(joint.ELBOWS, joint.WRISTS, strict=True):
                if part.posture.visibility[forearm[1]] > VISIBLE:
                    thumbnail.draw_line(cells, part.posture.joints[list(forearm)], 0.6 * part.face.width, 1)
    return cells.view(bool)


def with_shoulders(track: Track, person: Person, thumbnail: Thumbnail) -> Track:
    """The track with its shoulder width, the only body measure when joints are off."""
    pixels, points = np.full((2, 2), np.nan), np.full((2, 3), np.nan)
    for side, at in enumerate(joint.SHOULDERS):
        if person.body and person.shows(at) and is_inside(pixel := person.body.joints[at], thumbnail.frame.color):
            pixels[side] = pixel
            if track.position:
                points[side] = measure_joint(thumbnail, at, pixel, np.array(track.position), PATCH * person.face.width)
    return track._replace(shoulder_width_px=_width(pixels), shoulder_width=_width(points))


def with_face(track: Track, pose: FacePose, thumbnail: Thumbnail, is_arm: np.ndarray) -> Track:
    lens, points, metres = thumbnail.frame.camera, np.column_stack([pose.points, pose.relief]), None
    axes, eye_span = axes_of(points)
    expression = expression_of(points, axes, eye_span)
    if lens and thumbnail.cell_side:
        columns, rows = (
            np.rint(thumbnail.to_cells(pose.points)).astype(int).clip(0, np.subtract(is_arm.shape, 1)[::-1]).T
        )
        metres = on_surface(pose, eye_span, ~is_arm[rows, columns], thumbnail.full_depth, lens)
    if metres is not None:
        axes = axes_of(metres)[0]
    elif lens:
        axes = seen_along(np.linalg.solve(lens.matrix, (*pose.middle, 1)), axes)
    return track._replace(
        landmarks_px=pose.points.copy(),
        landmarks_z_px=pose.relief.copy(),
        landmarks=metres,
        head=head_of(axes),
        expression=expression,
    )


def with_body(
    track: Track, body: BodyPose, width: float, hands: Sequence[Track | None], thumbnail: Thumbnail, is_arm: np.ndarray
) -> Track:
    """`width` is the face's, and `hands` are the person's left and right."""
    count = len(BODY_JOINTS)
    pixels, visibility = body.joints[:count].copy(), body.visibility[:count].astype(float)
    points = np.full((count, 3), np.nan)
    from_hands, parts = [], [(joint.HEAD, track.landmarks_px, track.landmarks)]
    for wrist, hand in zip(joint.WRISTS, hands, strict=True):
        if hand and hand.joints_px is not None:  # the hand network places a wrist better, and in every frame
            own = [wrist + step for step in joint.ON_A_HAND]
            pixels[own] += hand.joints_px[joint.WRIST] - pixels[wrist]
            pixels[wrist], visibility[own] = hand.joints_px[joint.WRIST], visibility[own].clip(hand.confidence)
            from_hands.append(wrist)
            parts.append((own, hand.joints_px, hand.joints))
    is_shown = (visibility > VISIBLE) & ((pixels >= 0) & (pixels + 1 <= thumbnail.frame.color.shape[1::-1])).all(axis=1)
    is_shown[from_hands] = True
    for own, known_px, known in parts:
        if known_px is not None and known is not None:
            points[own] = at_nearest(thumbnail, pixels[own], known_px, known)
            points[own[0]] = known[joint.WRIST] if own[0] in from_hands else points[own[0]]
    points[~is_shown] = np.nan
    face = np.array(track.position) if track.position else points[joint.NOSE]  # a hand may hide its middle
    for at, link in LINKS.items() if thumbnail.cell_side else ():
        before = face if link.before == FACE else points[link.before]
        if is_shown[at] and at not in from_hands and math.isnan(points[at, 0]) and not math.isnan(before[0]):
            points[at] = measure_joint(thumbnail, at, pixels[at], before, PATCH * width, is_arm)
    arms_px, has_depth = np.where(is_shown[:, None], pixels, np.nan)[joint.ARMS], thumbnail.frame.depth is not None
    return track._replace(
        shoulder_width_px=_width(arms_px),
        shoulder_width=_width(points[joint.SHOULDERS]),
        arms_px=arms_px,
        arms=points[joint.ARMS] if has_depth else None,
        body_px=pixels,
        body_z_px=body.relief[:count].astype(float),
        body=points if has_depth else None,
        body_world=body.world[:count].astype(float),
        visibility=visibility,
    )


def visible_joints(track: Track) -> np.ndarray:
    """(33, 2) pixels of the body's joints, with NaN for those that are not visible."""
    assert track.body_px is not None and track.visibility is not None
    pixels = np.where(track.visibility[:, None] > VISIBLE, track.body_px, np.nan)
    if track.arms_px is not None:
        pixels[joint.ARMS] = track.arms_px
    return pixels


def as_mirror_image(track: Track) -> Track:
    """Swap left and right labels, for a mirrored image. Coordinates are unchanged."""
    changes: dict[str, Any] = {}
    for order, names in (
        (FACE_OPPOSITES, ("landmarks_px", "landmarks_z_px", "landmarks")),
        (BODY_OPPOSITES, ("body_px", "body_z_px", "body", "body_world", "visibility")),
        ([1, 0, 3, 2, 5, 4], ("arms_px", "arms")),
    ):
        changes |= {name: values[order] for name in names if (values := getattr(track, name)) is not None}
    if track.head and track.expression:
        (yaw, pitch, roll), (left_brow, right_brow, left_eye, right_eye, *mouth) = track.head, track.expression
        changes["head"] = Head(-yaw, pitch, -roll)
        changes["expression"] = Expression(right_brow, left_brow, right_eye, left_eye, *mouth)
    return track._replace(**changes)


def _width(places: np.ndarray) -> float | None:
    width = math.dist(places[0], places[1])
    return None if math.isnan(width) else width
