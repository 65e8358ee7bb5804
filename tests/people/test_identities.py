"""Who has come back."""

from dataclasses import replace

import pytest

from engine.people.identities import Absent, Register, looks_of
from puppets import Puppet, moved, paint

PERSON, RED = Puppet((80, 50), 24), (190, 20, 20)
LONG = 20.0  # seconds


def entered(register, puppets, time):
    picture, persons = paint(*puppets).color, [puppet.known() for puppet in puppets]
    faces, looks = [person.face for person in persons], [looks_of(person, picture) for person in persons]
    return [Absent(*each, time) for each in zip(register.numbers_of(faces, looks, time), looks, faces, strict=True)]


def numbers_on_return(before, after, away, is_cut=False):
    register = Register()
    for absent in entered(register, before, 0.0):
        register.leave(absent)
    if is_cut:
        register.cut()
    return [each.number for each in entered(register, after, away)]


@pytest.mark.parametrize(("away", "number"), [(0.2, 0), (LONG, 1)])
def test_within_a_moment_one_is_known_by_their_place_whatever_is_before_their_chest(away, number):
    assert numbers_on_return([PERSON], [replace(PERSON, clothes=RED)], away) == [number]


@pytest.mark.parametrize(
    ("after", "number"),
    [(moved(PERSON, 160), 0), (replace(PERSON, clothes=RED), 1), (replace(PERSON, color=(110, 70, 50)), 1)],
    ids=["elsewhere", "other clothes", "another face"],
)
def test_after_a_cut_only_looks_count(after, number):
    assert numbers_on_return([PERSON], [after], 0.03, is_cut=True) == [number]


def test_two_who_are_dressed_alike_are_told_apart_by_their_places():
    one, other = replace(PERSON, grain=0), moved(PERSON, 160, grain=0)
    assert numbers_on_return([one, other], [other], LONG) == [1]


def test_a_stream_of_passers_by_does_not_pile_up():
    register = Register()
    for absent in entered(register, [PERSON] * 40, 0.0):
        register.leave(absent)
    entered(register, [], 0.0)
    assert max(each.number for each in entered(register, [PERSON] * 40, 0.0)) > 60
