"""Running the networks, on LiteRT."""

import os
import struct
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from typing import Any

import numpy as np

from engine.core.files import StrPath
from engine.errors import WeightsError
from engine.people.eight_bits import in_eight_bits
from engine.people.weights import BODY, BODY_DETECTOR, FACE_DETECTOR, HAND, HAND_CROP, LITE_HAND, load_weights

SIGNED = BODY_DETECTOR, FACE_DETECTOR  # these take input from -1 to 1, and the rest from 0 to 1
# The body network without its silhouette, which is a third of its work. LiteRT skips what leads to no output, so it is
# enough to strike that tensor from the list of outputs. The file's hash vouches for where the list is.
BODY_JOINTS = "pose_landmark_joints"
OUTPUTS, FEWER_OUTPUTS = struct.pack("<6i", 5, 337, 342, 297, 298, 339), struct.pack("<6i", 4, 337, 342, 298, 339, 0)
GREETING = b"XNNPACK delegate"

# Every copy of a model is the same by its hash, so all engines share the interpreters that are not running.
_idle: defaultdict[str, list[Any]] = defaultdict(list)
_first_start = Lock()


class Networks:
    """Each call runs on one thread, so that its result does not depend on how many there are."""

    def __init__(self, folder: StrPath | None = None) -> None:
        self._contents = load_weights(folder).contents
        with _first_start:
            if not _idle:
                with _without_greeting():
                    interpreter = self._start(HAND_CROP)
                _idle[HAND_CROP].append(interpreter)

    def prepare(self) -> None:
        """Start the interpreters now, so that no frame waits for them."""
        for name in {*self._contents, BODY_JOINTS} - {LITE_HAND}:
            if not _idle[name]:
                _idle[name].append(self._start(name))

    def run(self, name: str, picture: np.ndarray) -> list[np.ndarray]:
        """The outputs for an RGB picture of the network's own size, without their batch axis."""
        try:
            interpreter, entry, exits = runner = _idle[name].pop()
        except IndexError:
            interpreter, entry, exits = runner = self._start(name)
        if entry().dtype == np.int8:
            np.bitwise_xor(picture, 128, out=entry()[0].view(np.uint8))
        else:
            np.multiply(picture, np.float32((2 if name in SIGNED else 1) / 255), out=entry()[0])
        if name in SIGNED:
            entry()[...] -= 1
        interpreter.invoke()
        outputs = [interpreter.get_tensor(index)[0] for index in exits]
        _idle[name].append(runner)
        return outputs

    def _content(self, name: str) -> bytes:
        if name == BODY_JOINTS:
            return self._contents[BODY].replace(OUTPUTS, FEWER_OUTPUTS)
        return in_eight_bits(self._contents[name]) if name == HAND else self._contents[name]

    def _start(self, name: str) -> tuple:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except (ImportError, OSError) as error:
            raise WeightsError(
                f"LiteRT, which runs the landmark models, cannot be loaded ({error}). Install it: pip install "
                "ai-edge-litert. Or go by colour alone, with --no-adapt --no-tracks."
            ) from error
        interpreter = Interpreter(model_content=self._content(name), num_threads=1)
        interpreter.allocate_tensors()
        entry = interpreter.tensor(interpreter.get_input_details()[0]["index"])
        return interpreter, entry, [output["index"] for output in interpreter.get_output_details()]


@contextmanager
def _without_greeting() -> Iterator[None]:
    """LiteRT's first start prints a line that has no switch. Whatever else is written meanwhile is passed on."""
    with ExitStack() as held:
        with suppress(OSError):  # there may be no stderr, or no temporary folder
            caught, stderr = held.enter_context(tempfile.TemporaryFile()), os.dup(2)

            @held.callback
            def restore() -> None:
                os.dup2(stderr, 2)
                with os.fdopen(stderr, "wb") as stream:
                    caught.seek(0)
                    stream.writelines(line for line in caught if GREETING not in line)

            os.dup2(caught.fileno(), 2)
        yield
