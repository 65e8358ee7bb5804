"""SignBook beside a silhouette HOG: python bench/signs.py DATA"""

from pathlib import Path

import cv2
import numpy as np
import typer
from sklearn.svm import SVC

from engine import SignBook
from engine.labelled.masks import read_mask
from engine.signs.finding import hand_in_mask, hand_in_picture
from engine.signs.hand import SIDE, Hand
from engine.sources.images import read_color
from report import show, timed, verdict

# Settings were chosen on the other signers. Digits name no signers; each fifth of a folder, in order, stands for some.
NEVER_TUNED_ON = {"hand4", "id04", "id05", "id06", "3", "4"}
TWINS = {"0": "o", "2": "v", "6": "w"}  # nearly one handshape each
HOG = cv2.HOGDescriptor((64, 64), (16, 16), (8, 8), (8, 8), 9)
NOTHING = Hand(np.ones((SIDE, SIDE), np.uint8))  # where no hand is found, so that it counts as an error


def silhouette_hog(mask):
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    side, piece = max(width, height), mask[top : top + height, left : left + width] * np.uint8(255)
    square = np.pad(piece, [((side - length) // 2, (side - length + 1) // 2) for length in piece.shape])
    return HOG.compute(cv2.resize(square, (64, 64), interpolation=cv2.INTER_AREA))


class Signs:
    def __init__(self, rows):
        self.paths, labels, signers, self.masks = zip(*rows, strict=True)
        self.labels, self.signers, self.colors = np.array(labels), np.array(signers), list(map(read_color, self.paths))
        self.own = np.array([hand_in_picture(color) or NOTHING for color in self.colors])
        if self.masks[0] is None:  # no true masks: the peer gets the engine's, already cut
            self.masks, self.given = [hand.grey > 0 for hand in self.own], None
        else:
            self.given = np.array([hand_in_mask(*pair) for pair in zip(self.colors, self.masks, strict=True)])
        self.hogs = np.array([silhouette_hog(mask) for mask in self.masks])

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

    def accuracy(self, hands, folds, twins=None):
        """Over all signers, and over those that nothing was tuned on."""
        right, untuned = [], []
        for train, test in folds:
            if hands is not None:
                book = SignBook().add_hands(hands[train], self.labels[train])
                answers = [book.match_hand(hand).best for hand in hands[test]]
            elif train.sum() > len(set(self.labels)):
                answers = SVC(C=10).fit(self.hogs[train], self.labels[train]).predict(self.hogs[test])
            else:
                answers = self.labels[train][
                    ((self.hogs[test, None] - self.hogs[train]) ** 2).sum(axis=2).argmin(axis=1)
                ]
            same = (twins or {}).get
            right += [same(a, a) == same(b, b) for a, b in zip(self.labels[test], answers, strict=True)]
            untuned += [signer in NEVER_TUNED_ON for signer in self.signers[test]]
        return f"{np.mean(right):.3f}", f"{np.mean(np.compress(untuned, right)):.3f}"


def load(data):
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
    return Signs(massey), Signs(hgr), Signs(digits)


def rejection(name, signs, folds):
    """A third of the signs are left out of the book."""
    known, unknown, names = [], [], np.unique(signs.labels)
    for turn, (train, test) in enumerate(folds):
        listed = ~np.isin(signs.labels, names[turn % 3 :: 3])
        book = SignBook().add_hands(signs.own[train & listed], signs.labels[train & listed])
        for answers, chosen in ((known, listed), (unknown, ~listed)):
            answers += [book.match_hand(hand).label is not None for hand in signs.own[test & chosen]]
    return name, np.mean(known), np.mean(unknown)


def speed(name, signs):
    book, learning = timed(SignBook().fit, signs.colors, signs.labels, signs.masks)
    pairs = list(zip(signs.colors, signs.masks, strict=True))
    given = [timed(book.predict, [color], [mask])[1] for color, mask in pairs]
    found = [timed(book.predict, [color])[1] for color, _ in pairs[::20]]
    return name, len(pairs), learning, *np.percentile(given, [50, 99]), verdict(np.median(given) < 3), np.median(found)


def main(data: Path):
    massey, hgr, digits = load(data)
    trials = [
        ("massey, one example, same signer", massey, massey.one_example(), 0.88),
        ("massey, unseen signer", massey, massey.unseen_signers(), 0.88),
        ("hgr, unseen signer", hgr, hgr.unseen_signers(), 0.90),
        ("digits, five folds", digits, digits.unseen_signers(), None),
    ]
    rows = []
    for name, signs, folds, goal in trials:
        own, given = (
            signs.accuracy(signs.own, folds),
            "-" if signs.given is None else signs.accuracy(signs.given, folds)[0],
        )
        rows.append(
            (
                name,
                *own,
                f"{goal} {verdict(float(own[0]) >= goal)}" if goal else "-",
                given,
                *signs.accuracy(None, folds),
            )
        )
    header = "trial", "from the photo", "untuned signers", "goal", "true masks", "HOG, true masks", "untuned signers"
    show("Accuracy", header, rows)
    print("massey, unseen signer, with twins as one:", *massey.accuracy(massey.own, trials[1][2], TWINS))
    show(
        "Share that gets a label", ("trial", "signs in the book", "others"), [rejection(*trial[:3]) for trial in trials]
    )
    header = "set", "examples", "fit ms", "predict ms, mask given", "99th percentile", "3 ms", "predict ms, no mask"
    show("Speed", header, [speed("massey", massey), speed("hgr", hgr)])


if __name__ == "__main__":
    typer.run(main)
