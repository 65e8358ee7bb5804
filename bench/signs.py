"""SignBook beside MediaPipe's landmarks: python bench/signs.py DATA [--peer PYTHON]

PYTHON is that of an environment with mediapipe==0.10.14.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import typer
from scipy.spatial.distance import cdist, pdist
from sklearn.svm import SVC

from engine import SignBook, open_source
from engine.signs.examples import examples_in
from engine.signs.finding import hand_in_mask, hand_in_picture
from engine.signs.hand import SIDE, HandPatch
from engine.signs.lessons import Practice
from engine.signs.observations import watch
from engine.sources.images import read_color
from engine.sources.masks import read_mask
from people import ask_peer
from report import show, timed, verdict

# Settings were chosen on the other signers. Digits name no signers; each fifth of a folder, in order, stands for some.
NEVER_TUNED_ON = {"hand4", "id04", "id05", "id06", "3", "4"}
TWINS = {"0": "o", "2": "v", "6": "w"}  # nearly one handshape each
BOOK_SIZES = 3, 8, 24
NOTHING = HandPatch(np.ones((SIDE, SIDE), np.uint8))  # where no hand is found, so that it counts as an error


def landmark_row(hand):
    """The joints about the wrist, at one size and as a right hand, and the gaps between them."""
    if hand is None:
        return np.zeros(63 + 210)
    joints = np.subtract(hand["pixels"], hand["pixels"][0]) * (-1 if hand["is_left"] else 1, 1, 1)
    joints /= np.linalg.norm(joints, axis=1).max()
    return np.r_[joints.ravel(), pdist(joints)]


class Signs:
    def __init__(self, rows, peer):
        self.paths, labels, signers, self.masks = zip(*rows, strict=True)
        self.labels, self.signers, self.colors = np.array(labels), np.array(signers), list(map(read_color, self.paths))
        self.own = np.array([hand_in_picture(color) or NOTHING for color in self.colors])
        self.given = None if self.masks[0] is None else np.array(list(map(hand_in_mask, self.colors, self.masks)))
        found = ask_peer(peer, "mediapipe_hands.py", "stills", *self.paths) if peer else None
        self.landmarks = found and np.array(list(map(landmark_row, found)))

    def unseen_signers(self):
        return [(self.signers != signer, self.signers == signer) for signer in np.unique(self.signers)]

    def one_example(self):
        """Each of a signer's five pictures of each sign in turn."""
        ranks = np.array(
            [
                np.sum((self.signers == s)[:at] & (self.labels == self.labels[at])[:at])
                for at, s in enumerate(self.signers)
            ]
        )
        own = [self.signers == signer for signer in np.unique(self.signers)]
        return [(signer & (ranks == rank), signer & (ranks != rank)) for signer in own for rank in range(5)]

    def answers(self, inputs, train, test):
        if inputs is not self.landmarks:
            book = SignBook().add_hands(inputs[train], self.labels[train])
            return [book.match_hand(hand).best for hand in inputs[test]]
        if train.sum() > len(set(self.labels)):
            return SVC(C=10).fit(inputs[train], self.labels[train]).predict(inputs[test])
        return self.labels[train][cdist(inputs[test], inputs[train]).argmin(axis=1)]

    def accuracy(self, inputs, folds, twins=None):
        """Over all signers, and over those that nothing was tuned on."""
        if inputs is None:
            return "-", "-"
        right, untuned, same = [], [], (twins or {}).get
        for train, test in folds:
            pairs = zip(self.labels[test], self.answers(inputs, train, test), strict=True)
            right += [same(a, a) == same(b, b) for a, b in pairs]
            untuned += [signer in NEVER_TUNED_ON for signer in self.signers[test]]
        return f"{np.mean(right):.3f}", f"{np.mean(np.compress(untuned, right)):.3f}"


def load(data, peer):
    massey = [
        (p, p.parent.name, p.name.split("_")[0], read_color(p).max(axis=2) > 20)
        for p in sorted(data.glob("signs/massey/*/*"))
    ]
    masks = {path.stem: path for path in data.glob("skin/hgr/masks/*")}
    hgr = [(p, *p.name.split("_")[0:4:3], ~read_mask(masks[p.stem])) for p in sorted(data.glob("skin/hgr/images/*"))]
    folders = sorted(data.glob("signs/digits/*"))
    digits = [
        (p, folder.name, str(at // 10), None) for folder in folders for at, p in enumerate(sorted(folder.iterdir()))
    ]
    return Signs(massey, peer), Signs(hgr, peer), Signs(digits, peer)


def rejection(signs, folds, size):
    """Of random books: the known and the missing signs that get a name; and the missing while 90% of the known do."""
    known, missing, rng = [], [], np.random.default_rng(size)
    shapes = np.array([TWINS.get(label, label) for label in signs.labels])
    for train, test in folds * max(400 // size // len(folds) // 2, 1):
        listed = np.isin(signs.labels, rng.choice(np.unique(signs.labels), size, replace=False))
        book = SignBook().add_hands(signs.own[train & listed], signs.labels[train & listed])
        for matches, chosen in ((known, listed), (missing, ~np.isin(shapes, shapes[listed]))):
            matches += map(book.match_hand, signs.own[test & chosen])
    named = [np.mean([match.label is not None for match in matches]) for matches in (known, missing)]
    bar = np.percentile([match.score for match in known], 10)
    passing = np.mean([match.score >= bar for match in missing])
    return *(f"{share:.3f}" for share in (*named, passing)), verdict(passing <= 0.05)


def videos(paths):
    """Each is enrolled as one sign of one book, and then shown to it."""
    book, hands, times = SignBook(), {}, []
    for path in paths:
        with open_source(path) as frames:
            hands[path.stem] = [(moment.time, moment.hand) for moment in watch(frames)]
        examples = examples_in(hands[path.stem], 5)
        book.add_hands(examples, [path.stem] * len(examples))
    rows = []
    for name, seen in hands.items():
        answers = [hand and book.match_hand(hand).label for _, hand in seen]
        counts = Counter(filter(None, answers))
        rows.append((name, book.counts()[name], len(seen), counts[name], counts.total() - counts[name]))
    show("Videos", ("name", "examples", "frames", "named as it", "named as another"), rows)
    for path in paths:
        moments, lesson = watch(list(open_source(path))), Practice(book, book.labels)
        times += [timed(teach, lesson, moments)[1] for _ in hands[path.stem]][1:]
    print(f"A lesson's frame: {np.mean(times):.1f} ms, 99th percentile {np.percentile(times, 99):.1f} (goal 33).")


def teach(lesson, moments):
    moment = next(moments)
    lesson.see(moment.hand, moment.time)


def speed(name, signs):
    book, learning = timed(SignBook().fit, signs.colors, signs.labels, signs.masks)
    pairs = list(zip(signs.colors, signs.masks, strict=True))
    given = [timed(book.predict, [color], [mask])[1] for color, mask in pairs]
    found = [timed(book.predict, [color])[1] for color, _ in pairs[::20]]
    return name, len(pairs), learning, *np.percentile(given, [50, 99]), verdict(np.median(given) < 3), np.median(found)


def main(data: Path, peer: Path | None = None):
    massey, hgr, digits = load(data, peer)
    trials = [
        ("massey, one example, same signer", massey, massey.one_example(), 0.95),
        ("massey, unseen signer", massey, massey.unseen_signers(), 0.93),
        ("hgr, unseen signer", hgr, hgr.unseen_signers(), 0.96),
        ("digits, five folds", digits, digits.unseen_signers(), None),
    ]
    rows = []
    for name, signs, folds, goal in trials:
        own, given, theirs = (signs.accuracy(inputs, folds) for inputs in (signs.own, signs.given, signs.landmarks))
        rows.append((name, *own, f"{goal} {verdict(float(own[0]) >= goal)}" if goal else "-", given[0], *theirs))
    header = (
        "trial",
        "from the photo",
        "untuned signers",
        "goal",
        "true masks, no joints",
        "MediaPipe",
        "untuned signers",
    )
    show("Accuracy", header, rows)
    print("massey, unseen signer, with twins as one:", *massey.accuracy(massey.own, trials[1][2], TWINS))
    rows = [(name, size, *rejection(signs, folds, size)) for name, signs, folds, _ in trials[:3] for size in BOOK_SIZES]
    show("Share that gets a name", ("trial", "book", "known", "missing", "missing, at 0.9 of known", "0.05"), rows)
    videos(sorted(data.glob("clips/*.mp4")))
    header = "set", "examples", "fit ms", "predict ms, mask given", "99th percentile", "3 ms", "predict ms, no mask"
    show("Speed", header, [speed("massey", massey), speed("hgr", hgr)])


if __name__ == "__main__":
    typer.run(main)
