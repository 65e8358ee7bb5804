"""The 8-bit hand network beside Google's floats, on held-out clips: python bench/eight_bits.py CLIPS"""

import sys
from pathlib import Path

import numpy as np
import typer
from ai_edge_litert.interpreter import Interpreter

from engine.people.landmarks import HAND_SIZE
from engine.people.networks import Networks
from engine.people.weights import HAND, load_weights
from report import show, timed, verdict

sys.path.append(str(Path(__file__).parents[1] / "tools"))
from measure_hand_channels import labelled_crops


def main(clips: Path):
    networks, floats = Networks(), Interpreter(model_content=load_weights().contents[HAND], num_threads=1)
    floats.allocate_tensors()

    def in_floats(pixels):
        floats.set_tensor(floats.get_input_details()[0]["index"], pixels[None] / np.float32(255))
        floats.invoke()
        return floats.get_tensor(floats.get_output_details()[0]["index"])

    gaps, times = [], []
    for picture, crop in labelled_crops(clips, np.s_[1::2]):
        pixels = crop.cut(picture, HAND_SIZE)
        (own, own_time), (exact, exact_time) = timed(networks.run, HAND, pixels), timed(in_floats, pixels)
        gaps.append(np.linalg.norm((own[0] - exact).reshape(21, 3)[:, :2], axis=1).mean())
        times.append((own_time, exact_time))
    row = len(gaps), np.mean(gaps), verdict(np.mean(gaps) < 1), np.percentile(gaps, 95), *np.median(times, axis=0)
    show("Pixels of 224 from the floats", ("crops", "mean", "1", "95%", "8 bits, ms", "floats, ms"), [row])


if __name__ == "__main__":
    typer.run(main)
