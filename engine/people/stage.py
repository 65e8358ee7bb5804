"""The people stage of one stream: plan which networks to run, infer, and associate what they saw.

Frames go in with `push`, and results come out in the same order with `pop`. A result uses every frame that has
gone in by then, so looking ahead is only a matter of popping later.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from engine.core.thumbnail import Thumbnail
from engine.core.workers import Workers
from engine.people import landmarks as joint
from engine.people.association import associate
from engine.people.carrying import carry_hands, is_passing
from engine.people.cast import Cast, Member
from engine.people.decision import hands_in
from engine.people.evidence import update
from engine.people.faces import faces_of
from engine.people.flow import FlowFrame
from engine.people.hindsight import follow_back
from engine.people.inference import Inference
from engine.people.moments import Moment
from engine.people.moving_skin import crop_of_moving_skin
from engine.people.parts import People, Person
from engine.people.planning import at_tracklets, at_wrists, behind_others, in_doubt, known_hands
from engine.people.postures import Postures
from engine.people.repeats import Repeats
from engine.people.requests import HandAt, PalmsIn, Request
from engine.people.search import Search, body_again

KEYFRAMES, SEARCHES = 0.19, 0.65  # seconds between a person's keyframes, and between steps of the search for newcomers
OUTLINES = 0.7  # seconds between silhouettes when only search and re-identification need them
SOONEST = 0.075  # seconds between keyframes while a hand is in doubt
LAG = 2  # frames until a keyframe's result is used; fixed, so that runs are reproducible
REMEMBERED = 0.5  # seconds for which a tracklet outlasts its hand
CUT, PAUSE = 0.35, 0.3  # share of the picture that changes at once, and seconds between frames, that start a new scene
SLOW_START, BRIDGE_EVERY = 1.0, 5.0  # seconds: the longest pause that may be bridged, and between two that are
PATIENCE = 0.25  # wait before retrying moving skin, as a share of the time it has yielded no hand


class _Keyframe(NamedTuple):
    moment: Moment
    search: Search
    member: Member | None  # None for a step of the search
    wait: Callable[[], Person | None]


class PeopleStage:
    def __init__(
        self, inference: Callable[[np.ndarray], Inference], workers: Workers, has_joints: bool, has_mask: bool = True
    ) -> None:
        self._has_mask = has_mask
        self._inference, self._workers, self._has_joints = inference, workers, has_joints
        self._moments: list[Moment] = []  # frames not yet popped, and a few before them
        self._waiting: deque[Moment | None] = deque()  # None is a repeat
        self._cast, self._ids, self._repeats, self._searches = Cast(), count(), Repeats(), count()
        self._keyframe: _Keyframe | None = None
        self._postures = Postures(LAG)
        self._answer, self._figured = People([], [], None, True), 0.0
        self._searched = self._alarmed = self._next_alarm = self._next_bridge = 0.0

    def push(self, thumbnail: Thumbnail, time: float) -> None:
        """The frame is kept, so it must not change. `time` must increase from call to call."""
        picture = FlowFrame(thumbnail)
        if self._repeats.is_repeat(picture):  # flow would take it that everybody had stopped
            self._waiting.append(None)
            return
        moment, moments = Moment(picture, self._inference(picture.color), time), self._moments
        changes = self._carry(moments[-1], moment) if moments else None
        del moments[: -len(self._waiting) - LAG - 1]
        moments.append(moment)
        if changes is None:
            revised = self._start(moment)
        else:
            faces = self._workers.start(partial(faces_of, self._cast.persons * self._has_joints, moment, moments[-2]))
            revised, moment.faces = self._follow(moment, changes), faces()
        newcomers = [one for one in moment.persons if self._has_joints and one.number not in moment.faces]
        moment.faces |= faces_of(newcomers, moment, None)
        for at in range(revised, len(moments)):
            update(moments[at], None if moments[at].is_new_scene or not at else moments[at - 1])
        self._waiting.append(moment)

    def pop(self) -> People:
        if (moment := self._waiting.popleft()) is None:
            return self._answer._replace(is_new_scene=False, is_cut=False, is_repeat=True)
        later = list(filter(None, self._waiting))
        hands, figures = hands_in(moment, later), self._answer.figures
        persons = self._postures.persons_in(moment, hands, later) if self._has_joints else moment.persons
        if all(person.body for person in moment.persons) and all(hand.person is not None for hand in hands):
            figures = None
        elif figures is None or moment.is_new_scene or moment.time - self._figured > KEYFRAMES:
            figures, self._figured = moment.inference.figures(), moment.time
        self._answer = People(persons, hands, figures, moment.is_new_scene, moment.is_cut, time=moment.time)
        return self._answer

    def _carry(self, earlier: Moment, moment: Moment) -> np.ndarray | None:
        """Propagate people and hands by flow. Returns the mask of changed pixels, or None at a new scene."""
        if earlier.picture.color.shape != moment.picture.color.shape:
            moment.is_cut = True
            return None
        changes = moment.picture.changes_since(earlier.picture)
        changed = np.count_nonzero(changes) / changes.size
        if moment.time - earlier.time > PAUSE and not self._bridges_pause(earlier, moment, changed):
            return None
        steps = carry_hands(earlier, moment, changes)
        was_found = self._cast.carry(earlier, moment) or any(step.shift for step in steps.values())
        is_untried = any(is_passing(step, earlier) for step in earlier.present)
        if changed > CUT or (changed > CUT / 5 and not (was_found or is_untried)):
            moment.is_cut = True
            return None
        moment.steps = {
            key: step for key, step in steps.items() if not step.is_missed or moment.time - step.last.time < REMEMBERED
        }
        return changes

    def _bridges_pause(self, earlier: Moment, moment: Moment, changed: float) -> bool:
        """On a slow machine a new scene's search outlasts PAUSE, so a live camera would start one in every frame.

        Flow is less exact than a search over such a pause, so a recording with few frames a second seldom takes it.
        """
        is_slow_start = earlier.is_new_scene and moment.time - earlier.time < SLOW_START and changed < CUT / 5
        if is_bridged := is_slow_start and moment.time >= self._next_bridge:
            self._next_bridge = moment.time + BRIDGE_EVERY
        return is_bridged

    def _start(self, moment: Moment) -> int:
        self._cast.dismiss(moment.is_cut)
        self._keyframe, self._searched, moment.is_new_scene = None, moment.time, True
        self._alarmed = self._next_alarm = moment.time
        search = Search(moment.inference, [], [])
        search.everywhere(self._workers)
        moment.persons = moment.keyframes = self._cast.admit(search.new_people, moment, moment)
        associate(moment, search.new_hands, (), self._ids)
        return len(self._moments) - 1

    def _follow(self, moment: Moment, changes: np.ndarray) -> int:
        """Track within a scene. Returns the index of the earliest frame whose filters must be run again."""
        moment.persons, keyframe = self._cast.persons, self._keyframe
        if keyframe is None:
            self._begin_a_keyframe(moment)
        due = at_tracklets(moment, self._has_joints)
        revised, found = len(self._moments) - 1, self._infer(moment, due)
        found += self._infer(moment, behind_others(moment, due))
        requests: list[Request] = []
        if keyframe and keyframe.moment not in self._moments[-LAG:]:
            requests, revised = self._take_up(keyframe, moment), revised - LAG
            moment.persons = self._cast.persons
            self._begin_a_keyframe(moment)
        found += self._infer(moment, requests)
        found += self._look_into_motion(moment, changes)
        found += self._infer(moment, self._settle_doubts(moment))
        held = self._moments[-1 - sum(map(bool, self._waiting)) :]
        starts = [len(self._moments) - len(held) + follow_back(key, held) for key in found]
        return min([revised, *starts])

    def _infer(self, moment: Moment, requests: Sequence[Request]) -> list[int]:
        """Run the requests and associate their hands. Returns the new and recovered tracklets."""
        if not requests:
            return []
        answers = self._workers.each([partial(request.infer, moment.inference) for request in requests])
        poses = [pose for answer in answers for pose in answer]
        tried = {request.tracklet for request in requests if isinstance(request, HandAt)}
        return associate(moment, poses, tried, self._ids)

    def _look_into_motion(self, moment: Moment, changes: np.ndarray) -> list[int]:
        """Detect palms on moving skin while a hand is missing, backing off as long as none is found."""
        known = known_hands(moment)
        if len(known) >= 2 * max(len(moment.persons), 1) or moment.time < self._next_alarm:
            return []
        crop = crop_of_moving_skin(moment.picture, changes, moment.persons, [hand.joints for hand in known])
        found = self._infer(moment, [PalmsIn(crop, known)] if crop else [])
        if found or not crop:
            self._alarmed = moment.time
        self._next_alarm = moment.time + min(PATIENCE * (moment.time - self._alarmed), KEYFRAMES)
        return found

    def _settle_doubts(self, moment: Moment) -> list[Request]:
        """Infer bodies out of turn where a hand was just lost or found. Returns requests for their free wrists."""
        doubted = in_doubt(moment, self._moments[-2])
        due = [one for one in self._cast.members if one.person in doubted and moment.time - one.tried > SOONEST]
        bodies = self._workers.each([partial(body_again, moment.inference, one.person) for one in due])
        for member, seen in zip(due, bodies, strict=True):
            member.tried = moment.time
            if seen:
                member.person = seen
                moment.keyframes = [*moment.keyframes, seen]
        moment.persons = self._cast.persons
        return [*at_wrists(moment, moment.keyframes)]

    def _begin_a_keyframe(self, moment: Moment) -> None:
        search = Search(moment.inference, moment.persons, known_hands(moment))
        wait = SOONEST if any(step.is_missed for step in moment.steps.values()) else KEYFRAMES
        due = [member for member in self._cast.members if member.person.is_missed or moment.time - member.tried > wait]
        member = min(due, key=lambda member: member.tried, default=None)
        job: Callable[[], Person | None]
        if not (search.people or search.hands) or moment.time - self._searched > SEARCHES:
            job, member, self._searched = partial(search.step, next(self._searches)), None, moment.time
        elif member:
            needs_silhouette = self._has_mask or moment.picture.thumbnail.frame.depth is not None
            if needs_silhouette or moment.time - member.outlined > OUTLINES:
                member.outlined = moment.time
            job = partial(search.again, member.person, member.outlined == moment.time)
        else:
            return
        self._keyframe = _Keyframe(moment, search, member, self._workers.start(job))

    def _take_up(self, keyframe: _Keyframe, moment: Moment) -> list[Request]:
        """Apply a finished keyframe. Returns requests for its new hands and free wrists in the current frame."""
        self._keyframe, seen, then = None, keyframe.wait(), keyframe.moment
        if keyframe.member:
            seen = self._cast.correct(keyframe.member, seen, then, moment)
            then.keyframes = [*then.keyframes, seen] if seen else then.keyframes
            fresh = [keyframe.member.person] if seen else []
        else:
            newcomers = self._cast.admit(keyframe.search.new_people, then, moment)
            fresh = self._cast.persons[len(self._cast.members) - len(newcomers) :]
        found = [HandAt(joint.crop_of_hand(hand.joints), is_rough=True) for hand in keyframe.search.new_hands]
        return [*at_wrists(moment, fresh), *found]
