"""The hand network in 8-bit integers, derived from Google's file.

One step size serves all channels of a layer, so each channel is first given a gain that evens out their ranges, which
the next layer's weights undo. What rounding the weights does to a channel's mean is taken out of its bias (Nagel et al.
2019, "Data-free quantization through weight equalization and bias correction").
"""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

Kind, Type = schema.BuiltinOperator, schema.TensorType
MOST_GAIN = 16  # a channel that was silent in the measurement may not be in use
LEVELS = 255


class Graph:
    """The network's convolutions are its `trunk`. The pooled heads after them stay in floats."""

    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content, 0)
        self.graph = self.model.subgraphs[0]
        self.kinds = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in self.model.operatorCodes]
        self.floats: dict[int, np.ndarray] = {}
        steps = []
        for step in self.graph.operators:
            if self.kind(step) == Kind.DEQUANTIZE:  # of weights, which are stored in 16 bits
                half = self.graph.tensors[step.inputs[0]]
                values = self.model.buffers[half.buffer].data.view("<f2").astype("<f4").reshape(half.shape)
                self.floats[step.outputs[0]], self.model.buffers[half.buffer].data, half.buffer = values, None, 0
            else:
                steps.append(step)
        end = next(at for at, step in enumerate(steps) if self.kind(step) == Kind.MEAN)
        self.trunk, self.heads = steps[:end], steps[end:]
        self.layers = [int(self.graph.inputs[0]), *(int(step.outputs[0]) for step in self.trunk)]

    def kind(self, step: Any) -> int:
        return self.kinds[step.opcodeIndex]

    def by_layer(self, rows: np.ndarray) -> dict[int, np.ndarray]:
        ends = np.cumsum([self.graph.tensors[layer].shape[-1] for layer in self.layers])
        return dict(zip(self.layers, np.split(rows, ends[:-1]), strict=True))

    def store(self, index: int, values: np.ndarray) -> None:
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))

    def mark(self, index: int, dtype: int, scale: np.ndarray | float, zero: int = 0, axis: int = 0) -> None:
        how = schema.QuantizationParametersT(scale=np.atleast_1d(scale).astype("<f4"), quantizedDimension=axis)
        how.zeroPoint = np.full(len(how.scale), zero, "<i8")
        self.graph.tensors[index].quantization, self.graph.tensors[index].type = how, dtype

    def packed(self) -> bytes:
        """With a step from the trunk's integers to the heads' floats."""
        last, tensors = self.layers[-1], self.graph.tensors
        tensors.append(schema.TensorT(tensors[last].shape))
        widening = schema.OperatorT(self.kinds.index(Kind.DEQUANTIZE), [last], [len(tensors) - 1])
        self.heads[0].inputs = [len(tensors) - 1, *self.heads[0].inputs[1:]]
        self.graph.operators = [*self.trunk, widening, *self.heads]
        for index, values in self.floats.items():
            self.store(index, values)
        builder = flatbuffers.Builder(1 << 22)
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def quantised(content: bytes, channels: np.ndarray) -> bytes:
    """`channels` has the least, greatest and mean value of each channel of each layer, in rows.

    The result takes a picture's levels less 128.
    """
    graph = Graph(content)
    low, high, mean = (graph.by_layer(column.astype(float)) for column in channels.T)
    gains = _gains(graph, {layer: np.maximum(-low[layer], high[layer]) for layer in graph.layers})
    pooled = {step.outputs[0]: step.inputs[0] for step in graph.trunk if graph.kind(step) == Kind.MAX_POOL_2D}
    sizes = {}
    for layer in graph.layers:
        like = pooled.get(layer, layer)
        least, most = min((low[like] * gains[like]).min(), 0), (high[like] * gains[like]).max()
        sizes[layer] = (most - least) / LEVELS
        graph.mark(layer, Type.INT8, sizes[layer], round(-128 - least / sizes[layer]))
    for step in graph.trunk:
        if graph.kind(step) in (Kind.CONV_2D, Kind.DEPTHWISE_CONV_2D):
            before = step.inputs[0]
            _round_weights(graph, step, gains, mean[before] * gains[before], sizes[before])
    return graph.packed()


def _gains(graph: Graph, reach: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """Layers that are added or pooled must share theirs."""
    groups = {layer: {layer} for layer in graph.layers}
    for step in graph.trunk:
        if graph.kind(step) in (Kind.ADD, Kind.MAX_POOL_2D):
            joined = set().union(*(groups[layer] for layer in (*step.inputs, *step.outputs)))
            groups |= dict.fromkeys(joined, joined)
    # A depthwise layer has a step size for each channel's weights, so it undoes any gain at no loss.
    powers = {step.inputs[0]: 1.0 for step in graph.trunk if graph.kind(step) == Kind.DEPTHWISE_CONV_2D}
    powers |= {graph.layers[0]: 0.0, graph.layers[-1]: 0.0}
    gains = {}
    for layer, group in groups.items():
        shared = np.max([reach[other] for other in group], axis=0)
        gains[layer] = (shared.max() / shared.clip(shared.max() / MOST_GAIN)) ** powers.get(layer, 0.5)
    return gains


def _round_weights(graph: Graph, step: Any, gains: dict[int, np.ndarray], mean: np.ndarray, size: float) -> None:
    """`mean` and the step `size` are those of the layer before it."""
    (before, weights_at, bias_at), gain = step.inputs, gains[step.outputs[0]]
    outward = 3 if graph.kind(step) == Kind.DEPTHWISE_CONV_2D else 0
    others = tuple(axis for axis in range(4) if axis != outward)
    weights = graph.floats.pop(weights_at) / gains[before] * np.expand_dims(gain, others)
    scale = (np.abs(weights).max(others, keepdims=True) / 127).clip(1e-6)
    rounded, bias_scale = np.rint(weights / scale), scale.ravel() * size
    bias = graph.floats.pop(bias_at) * gain - ((rounded * scale - weights) * mean).sum(others)
    graph.store(weights_at, rounded.astype(np.int8))
    graph.store(bias_at, np.rint(bias / bias_scale).clip(-2e9, 2e9).astype("<i4"))
    graph.mark(weights_at, Type.INT8, scale.ravel(), axis=outward)
    graph.mark(bias_at, Type.INT32, bias_scale)
