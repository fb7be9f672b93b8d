"""Composites, operator for operator as the converters write them from PyTorch, Keras and JAX.

Each is a function of a Trace. That builds the graph and computes it in float64 at the same time.
"""

import functools
import math

import numpy as np

from models import Model, constant, fed, options, result

RELU = 1
INT32 = 2


class Traced:
    """A tensor of a Trace, with its right value."""

    def __init__(self, trace, index, value):
        self.trace, self.index, self.value = trace, index, value

    def __add__(self, other):
        return self.trace.op("ADD", np.add, self, other, table=options("Add"))

    def __sub__(self, other):
        return self.trace.op("SUB", np.subtract, self, other, table=options("Sub"))

    def __mul__(self, other):
        return self.trace.op("MUL", np.multiply, self, other, table=options("Mul"))

    def apply(self, name, function, *others, table=None):
        return self.trace.op(name, function, self, *others, table=table)

    def reshape(self, *shape):
        return self.apply("RESHAPE", np.reshape, np.int32(shape))

    def transpose(self, *order):
        return self.apply("TRANSPOSE", np.transpose, np.int32(order))

    def broadcast(self, *shape):
        return self.apply("BROADCAST_TO", np.broadcast_to, np.int32(shape))

    def tile(self, *times):
        return self.apply("TILE", np.tile, np.int32(times))

    def split(self, count, axis):
        parts = np.split(self.value, count, axis)
        indices = self.trace.model.main.op(
            "SPLIT",
            [constant(np.int32(axis)), self.index],
            [result(shape=part.shape) for part in parts],
            options("Split", numSplits=count),
        )
        self.trace.results += [Traced(self.trace, *it) for it in zip(indices, parts, strict=True)]
        return self.trace.results[-count:]

    def where(self, mask, fill):
        return self.trace.op("SELECT_V2", np.where, mask, self, fill)

    def mean(self, *axes, keep=False):
        table = options("Reducer", keepDims=keep)
        return self.apply(
            "MEAN", lambda x, _: x.mean(axes, keepdims=keep), np.int32(axes), table=table
        )

    def columns(self, start, count):
        *outer, _ = self.value.shape
        begin, size = np.int32([*(0 for _ in outer), start]), np.int32([*outer, count])
        return self.apply("SLICE", lambda x, *_: x[..., start : start + count], begin, size)

    def matmul(self, other, turned=False):
        def product(a, b):
            return a @ (b.swapaxes(-1, -2) if turned else b)

        return self.apply("BATCH_MATMUL", product, other, table=options("BatchMatMul", adjY=turned))

    def softmax(self):
        def shares(x):
            powers = np.exp(x - x.max(-1, keepdims=True))
            return powers / powers.sum(-1, keepdims=True)

        return self.apply("SOFTMAX", shares, table=options("Softmax", beta=1))

    def rsqrt(self):
        return self.apply("RSQRT", lambda x: x**-0.5)

    def sigmoid(self):
        return self.apply("LOGISTIC", lambda x: 1 / (1 + np.exp(-x)))


class Trace:
    """With `exposed`, the result of that operator, by number, is an output too."""

    def __init__(self, spelling, exposed=None, **sizes):
        self.model, self.results = Model(), []
        self.inputs, self.constants = np.random.default_rng(1), np.random.default_rng(2)
        outputs = [spelling(self, **sizes)]
        outputs += [] if exposed is None else [self.results[exposed]]
        self.model.main.give(*(each.index for each in outputs))
        self.wanted = [np.float32(each.value) for each in outputs]

    def input(self, *shape, value=None):
        value = np.float32(self.inputs.normal(0.5, 1, shape)) if value is None else value
        return Traced(self, self.model.main.add(fed(value)), value.astype(float))

    def shared(self, value):
        """A constant that is one tensor, however many operators read it."""
        return Traced(self, self.model.main.add(constant(value)), value)

    def weights(self, *shape):
        return np.float32(self.constants.uniform(0.5, 1.5, shape))

    def op(self, name, function, *operands, table=None):
        operands = [np.float32(it) if isinstance(it, int | float) else it for it in operands]
        value = function(*(it.value if isinstance(it, Traced) else it for it in operands))
        inputs = [it.index if isinstance(it, Traced) else constant(it) for it in operands]
        (index,) = self.model.main.op(name, inputs, [result(shape=value.shape)], table)
        self.results.append(Traced(self, index, value))
        return self.results[-1]


def polynomial(x, highest, *others):
    """By Horner's rule."""
    return functools.reduce(
        lambda total, term: total * x + term, others[1:], x * highest + others[0]
    )


def torch_layer_norm(trace, rows=5, width=37):
    x = trace.input(2, rows, width)
    centred = x - x.mean(2).reshape(2, -1, 1)
    inverse = ((centred * centred).mean(2) + 1e-5).reshape(2, -1, 1).rsqrt()
    return centred * inverse * trace.weights(width) + trace.weights(width)


def torch_rms_norm(trace, rows=5, width=37):
    x = trace.input(2, rows, width)
    inverse = ((x * x).mean(2) + 1e-7).reshape(2, -1, 1).rsqrt()
    return x * inverse * trace.weights(1, 1, width)


def torch_group_norm(trace, rows=6):
    return torch_standardize_groups(trace, trace.input(2, 32, rows, 6))


def torch_standardize_groups(trace, x):
    groups = x.reshape(2, 4, 8, -1)
    mean = groups.mean(2, 3, keep=True)
    centred = groups - mean
    inverse = ((centred * centred).mean(2, 3) + 1e-5).reshape(2, 4, 1, 1).rsqrt()
    scale = inverse * trace.weights(1, 4, 8, 1)
    shift = mean * -1 * scale + trace.weights(1, 4, 8, 1)
    return x * scale.reshape(2, 32, 1, 1) + shift.reshape(2, 32, 1, 1)


def torch_group_norm_between_layers(trace, rows=6):
    x = torch_standardize_groups(trace, trace.input(2, rows, 6, 32).transpose(0, 3, 1, 2))
    x = x.transpose(0, 2, 3, 1)
    return x * x.sigmoid()


def torch_instance_norm_between_layers(trace, rows=6, channels=20, value=None):
    x = trace.input(1, rows, 6, channels, value=value).transpose(0, 3, 1, 2)
    centred = x - x.mean(0, 2, 3, keep=True)
    inverse = ((centred * centred).mean(0, 2, 3) + 1e-5).reshape(1, channels, 1, 1).rsqrt()
    x = centred * inverse * trace.weights(1, channels, 1, 1) - trace.weights(1, channels, 1, 1)
    return x.apply("RELU", lambda x: np.maximum(x, 0)).transpose(0, 2, 3, 1)


def torch_layer_norm_over_channels(trace, rows=5):
    x = trace.input(1, rows, 6, 32).transpose(0, 3, 1, 2)
    centred = x - x.mean(1, keep=True)
    normal = centred * ((centred * centred).mean(1, keep=True) + 1e-6).rsqrt()
    return (normal * trace.weights(32, 1, 1) + trace.weights(32, 1, 1)).transpose(0, 2, 3, 1)


def keras_standardize(trace, x, axes, weights):
    mean = x.mean(*axes, keep=True)
    centred = x - mean
    residue = centred.mean(*axes, keep=True).apply("SQUARE", np.square)
    squares = x.apply("SQUARED_DIFFERENCE", lambda a, b: (a - b) ** 2, mean).mean(*axes, keep=True)
    table = options("Sub", fusedActivationFunction=RELU)
    variance = squares.apply("SUB", lambda a, b: np.maximum(a - b, 0), residue, table=table)
    return centred * ((variance + 1e-3).rsqrt() * trace.weights(*weights)) + trace.weights(*weights)


def keras_layer_norm(trace, rows=5):
    return keras_standardize(trace, trace.input(1, rows, 32), [2], [32])


def keras_group_norm(trace, rows=6):
    groups = trace.input(2, rows, 6, 32).reshape(2, -1, 6, 4, 8)
    return keras_standardize(trace, groups, [1, 2, 4], [1, 1, 1, 4, 8]).reshape(2, -1, 6, 32)


def keras_rms_norm(trace, rows=5):
    x = trace.input(1, rows, 32)
    return x * (x.apply("SQUARE", np.square).mean(-1, keep=True) + 1e-6).rsqrt() * trace.weights(32)


def silu(trace, rows=5):
    x = trace.input(rows, 37)
    return x * x.sigmoid()


def gated_silu(trace, rows=5):
    return silu(trace, rows) * trace.input(rows, 37)


def gated_gelu(trace, rows=5):
    def gelu(x):
        return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2

    return trace.input(rows, 37).apply("GELU", gelu, table=options("Gelu")) * trace.input(rows, 37)


def gelu_by_tanh(trace, rows=5):
    x = trace.input(rows, 37)
    half = x * 0.5
    inner = (x + x.apply("POW", np.power, 3) * 0.044715) * math.sqrt(2 / math.pi)
    return half * (inner.apply("TANH", np.tanh) + 1)


def torch_rotary(trace, rows=5):
    x = trace.input(1, 3, rows, 16)
    straight = x * trace.input(1, rows, 16)
    first, second = x.columns(0, 8), x.columns(8, 8)
    table = options("Concatenation", axis=3)
    turned = (second * -1).apply(
        "CONCATENATION", lambda *parts: np.concatenate(parts, 3), first, table=table
    )
    return straight + turned * trace.input(1, rows, 16)


def keras_rotary(trace, rows=5):
    x = trace.input(1, rows, 3, 16)
    straight = x * trace.input(1, rows, 1, 16)
    first, second = x.split(2, -1)
    table = options("Pack", valuesCount=2, axis=-2)
    turned = second.apply("NEG", np.negative).apply(
        "PACK", lambda *parts: np.stack(parts, -2), first, table=table
    )
    return straight + turned.reshape(1, -1, 3, 16) * trace.input(1, rows, 1, 16)


def torch_grouped_attention(trace, rows=5):
    queries, keys, values = trace.input(1, rows, 4, 16), *(trace.input(1, 7, 2, 16) for _ in "kv")

    def repeated(x):
        return x.transpose(0, 2, 1, 3).reshape(1, 2, 1, 7, 16).broadcast(1, 2, 2, 7, 16)

    queries = (queries * 0.5).transpose(0, 2, 1, 3).reshape(4, -1, 16)
    keys = (repeated(keys).reshape(1, 4, 7, 16) * 0.5).transpose(0, 1, 3, 2).reshape(4, 16, 7)
    shares = (queries.matmul(keys) + trace.input(1, 1, rows, 7)).softmax().reshape(4, -1, 7)
    mixed = shares.matmul(repeated(values).reshape(4, 7, 16))
    return mixed.reshape(1, 4, -1, 16).transpose(0, 2, 1, 3)


def torch_cached_attention(trace, rows=1):
    queries = (trace.input(1, 9, rows, 16) * 0.125).reshape(1, 3, -1, 16)
    scores = queries.matmul(trace.input(1, 3, 40, 16), turned=True)
    mask = np.where(np.arange(40) < 23, 0, -np.inf) * np.ones((1, 1, 3 * rows, 1))
    shares = (scores + trace.input(value=np.float32(mask))).softmax()
    return shares.matmul(trace.input(1, 3, 16, 40), turned=True)


def torch_lone_head_attention(trace, rows=5):
    table = options("FullyConnected", keepNumDims=True)
    queries, keys = trace.input(1, rows, 16).reshape(1, 1, -1, 16), trace.input(7, 16)
    scores = queries.apply("FULLY_CONNECTED", lambda a, b: a @ b.T, keys, table=table)
    return scores.softmax().reshape(-1, 7).matmul(trace.input(7, 16))


def keras_attention(trace, rows=5):
    queries, keys, values = (trace.input(1, rows, 2, 16) for _ in "qkv")
    scores = queries.transpose(0, 2, 1, 3).matmul(keys.transpose(0, 2, 3, 1)) * 0.25
    return scores.softmax().matmul(values.transpose(0, 2, 1, 3)).transpose(0, 2, 1, 3)


def keras_masked_softmax(scores):
    mask = scores.trace.shared(np.arange(7) < 5)
    return scores.where(mask, -1e9).softmax().where(mask, 0)


def keras_grouped_attention(trace, rows=5):
    def repeated():
        heads = trace.input(1, 7, 2, 16).reshape(1, 7, 2, 1, 16)
        return heads.tile(1, 1, 1, 2, 1).reshape(1, 7, 4, 16)

    queries = trace.input(1, rows, 4, 16).transpose(0, 2, 1, 3)
    shares = keras_masked_softmax(queries.matmul(repeated().transpose(0, 2, 3, 1)) * 0.25)
    return shares.matmul(repeated().transpose(0, 2, 1, 3)).transpose(0, 2, 1, 3)


def keras_attention_with_keys_first(trace, rows=5):
    keys, values = (it.transpose(0, 2, 1, 3) for it in trace.input(1, 7, 2, 32).split(2, 3))
    scores = keys.matmul(trace.input(1, rows, 2, 16).transpose(0, 2, 3, 1))
    return keras_masked_softmax(scores.transpose(0, 1, 3, 2)).matmul(values).transpose(0, 2, 1, 3)


def keras_attention_with_a_mask(trace, rows=5, truth=True, measured=0):
    scores = trace.input(1, 2, rows, 16).matmul(trace.input(1, 2, 16, 7)) * 0.25
    graph, alike = trace.model.main, [scores, trace.input(3, 2, rows, 7)][measured]
    sizes = result(np.int32, shape=[4])
    shape = graph.op("SHAPE", [alike.index], [sizes], options("Shape", outType=INT32))
    truths, is_seen = (result(bool, shape=alike.value.shape) for _ in range(2))
    filled = graph.op("FILL", [*shape, constant(np.bool_(truth))], [truths])
    (mask,) = graph.op("LOGICAL_AND", [*filled, constant(np.arange(7) < 5)], [is_seen])
    mask = Traced(trace, mask, np.full(alike.value.shape, truth) & (np.arange(7) < 5))
    return scores.where(mask, -1e37).softmax().matmul(trace.input(1, 2, 7, 16))


def flax_attention(trace, rows=5):
    queries, keys, values = (trace.input(1, rows, 2, 16) for _ in "qkv")
    shares = queries.transpose(0, 2, 1, 3).matmul(keys.transpose(0, 2, 3, 1)).softmax()
    return values.transpose(0, 2, 3, 1).matmul(shares, turned=True).transpose(0, 3, 1, 2)


def jax_grouped_attention(trace, rows=5):
    queries, keys, values = (
        trace.input(1, 2, 3 * rows, 16),
        *(trace.input(1, 7, 2, 16) for _ in "kv"),
    )
    scores = queries.matmul(keys.transpose(0, 2, 3, 1)).reshape(1, 2, -1, 3, 7) * 0.25
    shares = scores.transpose(3, 0, 1, 2, 4).where(np.arange(7) < 5, -2.38e38).softmax()
    shares = shares.transpose(1, 2, 4, 0, 3).reshape(1, 2, 7, -1)
    mixed = values.transpose(0, 2, 3, 1).matmul(shares)
    return mixed.reshape(1, 2, 16, 3, -1).transpose(0, 4, 1, 3, 2)


KERNELS = {
    torch_layer_norm: "layer norm",
    torch_rms_norm: "RMS norm",
    torch_group_norm: "group norm",
    torch_group_norm_between_layers: "group norm",
    torch_instance_norm_between_layers: "group norm",
    torch_layer_norm_over_channels: "layer norm",
    keras_layer_norm: "layer norm",
    keras_group_norm: "group norm",
    keras_rms_norm: "RMS norm",
    silu: "SiLU",
    gated_silu: "gated SiLU",
    gated_gelu: "gated GELU",
    gelu_by_tanh: "GELU",
    torch_rotary: "rotary embedding",
    keras_rotary: "rotary embedding",
    torch_grouped_attention: "attention",
    torch_cached_attention: "attention",
    torch_lone_head_attention: "attention",
    keras_attention: "attention",
    keras_grouped_attention: "attention",
    keras_attention_with_keys_first: "attention",
    keras_attention_with_a_mask: "attention",
    flax_attention: "attention",
    jax_grouped_attention: "attention",
}
