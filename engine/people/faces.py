"""Tracking each person's 468 face landmarks. Each frame's landmarks give the next frame's crop."""

from collections.abc import Sequence

import numpy as np

from engine.people.crops import Crop, length
from engine.people.landmarks import PRESENT, FacePose, crop_of_face
from engine.people.moments import Moment
from engine.people.parts import Face, Person

ASTRAY, RESIZED = 0.5, 1.7  # offset in face widths, and size ratio, beyond which landmarks are rejected
USUAL_SIDE = 1.7  # a crop's side, in face widths


def faces_of(persons: Sequence[Person], moment: Moment, earlier: Moment | None) -> dict[int, FacePose | None]:
    """Face landmarks by person number; None where the network has lost the face."""
    last, places = (earlier.faces, {one.number: one.face.centre for one in earlier.persons}) if earlier else ({}, {})
    faces = {}
    for person in persons:
        face, pose = person.face, last.get(person.number)
        if pose:
            pose = _seen(moment, face, crop_of_face(pose.points).moved(face.centre - places[person.number]))
        if not pose:  # start afresh, and confirm in the crop that the rough landmarks give
            rough = _seen(moment, face, Crop.upright(face.centre, USUAL_SIDE * face.width, face.upward))
            pose = rough and _seen(moment, face, crop_of_face(rough.points))
        faces[person.number] = pose
    return faces


def _seen(moment: Moment, face: Face, crop: Crop) -> FacePose | None:
    pose = moment.inference.face(crop)
    own = crop_of_face(pose.points)
    is_there = length(np.subtract(own[:2], face.centre)) < ASTRAY * face.width
    is_as_large = 1 / RESIZED < own.side / (USUAL_SIDE * face.width) < RESIZED
    return pose if pose.presence > PRESENT and is_there and is_as_large else None
