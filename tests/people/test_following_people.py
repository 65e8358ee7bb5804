"""Following people through a stream, with networks that fail and err as each test says."""

from dataclasses import replace

import numpy as np
import pytest

from engine.people import landmarks as joint
from engine.people.detectors import PALMS
from engine.people.parts import LEFT, RIGHT
from puppets import HandPuppet, Prop, Puppet, Stage, box, confirmed, gap, moved
from support import disc

PERSON, SMALL = Puppet(), Puppet((70, 50), 24)
UNSEEN = {"face_score": 0, "score": 0, "presence": 0}
FACE_ALONE, HAND = Puppet(score=0, presence=0), HandPuppet((260, 110))
A_WHILE = 150  # frames, in which every network has looked several times


@pytest.fixture
def stage():
    return Stage()


def numbers(people):
    return [person.number for person in people.persons]


def test_after_a_cut_everybody_is_found_at_once(stage):
    room = Prop(box(0, 0, 140, 110), (60, 85, 105))  # this much is the same in both scenes
    stage.show(room, SMALL, frames=2)
    people = stage.show(room, SMALL, Puppet((250, 50), 24), wall=(200, 200, 200))
    assert (people.is_new_scene, people.is_cut, len(people.persons)) == (True, True, 2)


def test_a_pause_starts_a_new_scene_and_a_step_does_not(stage):
    shown = [stage.show(moved(PERSON, 2 * at), time=time) for at, time in enumerate((0, 0.03, 5))]
    assert [(each.is_new_scene, each.is_cut) for each in shown] == [(True, False), (False, False), (True, False)]


def test_a_camera_whose_new_scenes_take_longer_than_a_pause_gets_out_of_them(stage):
    time, starts = 0, []
    for at in range(12):
        starts.append(stage.show(moved(PERSON, at), time=time).is_new_scene)
        time += 0.5 if starts[-1] else 0.05
    assert starts == [True] + 11 * [False]


def test_a_recording_of_two_frames_a_second_is_searched_afresh_in_nearly_every_frame(stage):
    assert sum(stage.show(moved(PERSON, at), time=at / 2).is_new_scene for at in range(10)) == 9


def test_beside_people_a_hand_of_nobody_s_must_last_to_be_believed(stage):
    far_off, stranger = replace(FACE_ALONE, at=(30, 30), width=24), HandPuppet((270, 150))
    stage.show(far_off, frames=2)
    assert not any(stage.show(far_off, *[stranger] * (at % 20 == 0)).hands for at in range(60))
    assert [hand.person for hand in stage.show(far_off, stranger, frames=A_WHILE).hands] == [None]


def test_in_a_lone_picture_a_hand_of_nobody_s_is_believed(stage):
    assert len(stage.show(Puppet((30, 30), 20), HandPuppet((270, 150), 36)).hands) == 1


def test_figures_are_given_only_where_no_body_gives_an_outline(stage):
    assert stage.show(PERSON).figures is None
    assert stage.show(HAND, wall=(200, 200, 200)).figures is not None


def test_the_figure_of_a_lone_hand_keeps_up_with_it(stage):
    for step in range(20):
        stage.show(hand := moved(HAND, -5 * step))
    assert stage.show(hand, frames=30).figures[hand.at[1] * 256 // 240, hand.at[0] * 256 // 320] > 0.5


def test_a_hand_that_only_the_body_network_sees_is_guessed(stage):
    (guess,) = stage.show(Puppet((160, 30), 30, palms=(HAND.at, None))).hands
    assert (guess.is_guess, guess.side, gap(guess.palm, HAND.at) < 5) == (True, LEFT, True)


def test_no_hand_is_guessed_outside_the_picture(stage):
    assert stage.show(Puppet(palms=((250, 270), None))).hands == []


def test_a_hand_that_moves_in_is_found_at_once_also_after_many_false_alarms(stage):
    def false_alarm(at):
        return stage.show(PERSON, Prop(disc(30, 60 + 40 * (at % 2), 12)))

    for at in range(60):
        false_alarm(at)
    stage.asked.clear()
    for at in range(30):
        false_alarm(at)
    assert stage.asked.count(PALMS) < 15
    stage.show(PERSON, frames=20)
    assert any(confirmed(stage.show(PERSON, moved(HAND, 0, -20 * step, views=(0, 200)))) for step in range(4))


def test_a_newcomer_is_found_beside_somebody_known(stage):
    stage.show(SMALL)
    assert stage.frames_until(lambda people: len(people.persons) == 2, SMALL, Puppet((250, 50), 16)) < A_WHILE


def test_an_empty_room_is_watched_closely(stage):
    stage.show(frames=2)
    assert stage.frames_until(lambda people: people.persons, Puppet((250, 50), 16, face_score=0)) < 40


def test_a_person_outlasts_a_failed_look(stage):
    stage.show(PERSON)
    assert stage.frames_until(lambda people: people.persons[0].confidence < 0.9, replace(PERSON, **UNSEEN)) < A_WHILE
    assert stage.frames_until(lambda people: people.persons[0].confidence > 0.9, PERSON) < A_WHILE


def test_a_person_stays_behind_their_own_hand(stage):
    hand = HandPuppet((170, 70), 30)
    stage.show(PERSON, hand)
    assert numbers(stage.show(replace(PERSON, **UNSEEN), hand, frames=A_WHILE)) == [0]


def test_one_who_passes_behind_another_does_not_become_their_twin(stage):
    front, behind = Puppet((150, 50), 30), Puppet((180, 50), 30)
    stage.show(behind, front)
    for step in range(1, 21):
        stage.show(moved(behind, -step / 2), moved(front, step / 2))
    assert len(stage.show(replace(behind, at=(170, 50), **UNSEEN), moved(front, 10), frames=A_WHILE).persons) == 1


def test_the_networks_jitter_does_not_shake_a_still_face(stage):
    rng, picture = np.random.default_rng(0), replace(PERSON, **UNSEEN)
    seen = (moved(PERSON, *rng.uniform(-0.4, 0.4, 2), is_painted=False) for _ in range(120))
    centres = [stage.show(picture, each).persons[0].face.centre for each in seen]
    assert np.abs(np.diff(centres[60:], axis=0)).max() < 0.2


def test_a_moving_face_is_followed_without_lag(stage):
    steps = [moved(SMALL, 3 * step) for step in range(40)]
    assert max(gap(stage.show(puppet).persons[0].face.centre, puppet.at) for puppet in steps) < 2


def test_an_arm_is_followed_between_looks(stage):
    for step in range(4):
        puppet = Puppet(palms=((250, 130 - 4 * step), None))
        (person,) = stage.show(puppet, HandPuppet(puppet.palms[LEFT], score=0, presence=0)).persons
        assert gap(person.body.joints[joint.WRISTS[LEFT]], puppet.joints[joint.WRISTS[LEFT]]) < 3


def test_a_hand_that_passes_before_a_face_does_not_take_it_along(stage):
    for step in range(16):
        face = replace(FACE_ALONE, **UNSEEN) if step > 5 else FACE_ALONE
        (person,) = stage.show(face, HandPuppet((130 + 4 * step, 66), 44)).persons
        assert gap(person.face.centre, face.at) < face.width / 4


def test_a_face_stays_on_its_shoulders_while_something_unknown_passes_before_it(stage):
    for shift in range(0, 24, 6):
        (person,) = stage.show(PERSON, Prop(disc(160 + shift, 50, 40), grain=12, at=(shift, 0))).persons
        assert gap(person.face.centre, PERSON.at) < PERSON.width / 4


def test_one_who_returns_is_known_by_the_clothes_that_they_last_wore(stage):
    stage.show(SMALL)
    stage.show(changed := replace(SMALL, clothes=(190, 20, 20)), frames=2 * A_WHILE)
    assert numbers(stage.show(wall=(200, 200, 200))) == []
    assert numbers(stage.show(moved(changed, 170))) == [0]


def test_a_hand_s_side_is_put_right_when_the_body_network_changes_its_mind(stage):
    hand = HandPuppet((160, 150))
    assert confirmed(stage.show(Puppet(palms=(hand.at, None)), hand))[0].side == LEFT
    assert confirmed(stage.show(Puppet(palms=(None, hand.at)), hand, frames=A_WHILE))[0].side == RIGHT
