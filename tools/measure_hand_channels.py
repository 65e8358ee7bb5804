"""Measure the hand network's channels, for its 8-bit form: python tools/measure_hand_channels.py DATA

The crops are of the hands in the even-numbered clips and in the first photos of each digit, and of places beside them.
"""

import json
from pathlib import Path

import numpy as np
import typer
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from engine import open_source
from engine.people.crops import Crop
from engine.people.eight_bits import CHANNELS
from engine.people.landmarks import HAND_SIZE, crop_of_hand
from engine.people.quantising import Graph
from engine.people.weights import HAND, load_weights
from engine.sources.images import read_color

EVERY = 8  # frames


def labelled_crops(clips, part):
    """Of the clips in this slice of their index: each picture, with the crop of one of its labelled hands."""
    for entry in json.loads((clips / "index.json").read_text())[part]:
        labels = np.load(clips / f"{entry['name']}.npz")
        hands = np.concatenate([labels["left_hand"], labels["right_hand"]], axis=1)
        for frame, joints in list(zip(open_source(clips / f"{entry['name']}.mp4"), hands, strict=True))[::EVERY]:
            yield from ((frame.color, crop_of_hand(own)) for own in joints if np.isfinite(own).all())


def crops_in(data):
    rng = np.random.default_rng(0)
    for at, (picture, crop) in enumerate(labelled_crops(data / "clips", np.s_[::2])):
        yield (crop if at % 4 else crop.moved(crop.side * rng.normal(0, 0.4, 2))).cut(picture, HAND_SIZE)
    for folder in sorted(data.glob("signs/digits/*")):
        for picture in map(read_color, sorted(folder.iterdir())[:4]):
            yield Crop.whole(picture, margin=1.3).cut(picture, HAND_SIZE)


def main(data: Path):
    content, plain = load_weights().contents[HAND], OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    runner = Interpreter(
        model_content=content, experimental_preserve_all_tensors=True, experimental_op_resolver_type=plain
    )
    runner.allocate_tensors()
    layers, seen = Graph(content).layers, []
    for pixels in crops_in(data):
        runner.set_tensor(layers[0], pixels[None] / np.float32(255))
        runner.invoke()
        values = [runner.get_tensor(layer)[0] for layer in layers]
        seen.append([np.concatenate([of(each, (0, 1)) for each in values]) for of in (np.min, np.max, np.mean)])
    low, high, mean = np.swapaxes(seen, 0, 1)
    table = np.column_stack([low.min(axis=0), high.max(axis=0), mean.mean(axis=0)])
    table[:3, :2] = 0, 1  # the picture itself
    np.save(CHANNELS, table.astype(np.float16))
    print(f"{len(table)} channels, from {len(seen)} crops.")


if __name__ == "__main__":
    typer.run(main)
