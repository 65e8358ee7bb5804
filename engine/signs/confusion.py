"""Which signs are taken for which."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from engine.output.png import encode_figure
from engine.signs.fonts import font_for


class Confusion:
    def __init__(self, shown: Sequence[str], answers: Sequence[str]) -> None:
        self.rows = list(dict.fromkeys(shown))
        self.columns = list(dict.fromkeys([*self.rows, *answers]))
        self.counts = np.zeros((len(self.rows), len(self.columns)), int)
        for truth, answer in zip(shown, answers, strict=True):
            self.counts[self.rows.index(truth), self.columns.index(answer)] += 1

    def plot(self) -> bytes:
        figure = Figure((2.5 + 0.28 * len(self.columns), 2 + 0.28 * len(self.rows)), layout="constrained")
        axis, shares = figure.subplots(), self.counts / self.counts.sum(axis=1, keepdims=True)
        axis.imshow(shares, "Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(self.counts):
            color = "white" if shares[row, column] > 0.6 else "black" if row == column else "#b91c1c"
            axis.text(column, row, self.counts[row, column], ha="center", va="center", size=8, color=color)
        for side, names in ((axis.xaxis, self.columns), (axis.yaxis, self.rows)):
            side.set_ticks(range(len(names)), [font_for(name)[1] for name in names], parse_math=False)
            for label, name in zip(side.get_ticklabels(), names, strict=True):
                label.set_fontproperties(FontProperties(fname=Path(font_for(name)[0]), size=9))
                label.set_rotation(90 * (side is axis.xaxis and len(label.get_text()) > 2))
        axis.set(xlabel="recognised as", ylabel="shown", title=f"{self.counts.trace()} of {self.counts.sum()} right")
        return encode_figure(figure)
