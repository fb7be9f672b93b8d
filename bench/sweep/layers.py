"""Operators with weights, in each form that a converter gives them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from models import options
from sweep.case import CODINGS, REAL, Case, Dequantized, Operand, Shape, case, literal, spell

# A converter gives a channel whose weights are all but zero a tiny scale, and saturates its bias.
DEAD = "int8 with dead channels"
FORMS = {
    **{dtype: dtype for dtype in REAL},
    **dict.fromkeys(["fp16 weights", "dynamic", "weight-only"], "float32"),
    DEAD: "int8",
}

# The input's height, width and channels, then outputs, window, stride, dilation and groups.
CONVOLUTIONS = [
    ((224, 224, 3), 32, (3, 3), 2, 1, 1),
    ((224, 224, 3), 64, (7, 7), 2, 1, 1),
    ((224, 224, 3), 96, (16, 16), 16, 1, 1),
    ((360, 640, 1), 8, (5, 5), 1, 1, 1),
    ((180, 320, 16), 3, (3, 3), 1, 1, 1),
    ((180, 320, 16), 1, (1, 1), 1, 1, 1),
    ((112, 112, 8), 32, (1, 1), 1, 1, 1),
    ((57, 57, 21), 37, (1, 1), 1, 1, 1),
    ((57, 57, 21), 37, (3, 3), 1, 1, 1),
    ((28, 28, 64), 64, (3, 3), 1, 1, 1),
    ((28, 28, 64), 64, (3, 3), 1, 4, 1),
    ((28, 28, 64), 128, (1, 1), 2, 1, 1),
    ((28, 28, 128), 128, (3, 3), 1, 1, 32),
    ((28, 28, 192), 192, (7, 7), 1, 1, 192),
    ((14, 14, 192), 192, (1, 1), 1, 1, 12),
    ((17, 17, 64), 96, (1, 7), 1, 1, 1),
    ((7, 7, 320), 1280, (1, 1), 1, 1, 1),
    ((3, 3, 256), 256, (3, 3), 1, 1, 1),
    ((1, 1, 960), 240, (1, 1), 1, 1, 1),
    ((1, 4000, 32), 32, (1, 3), 1, 1, 1),
    ((4000, 1, 1), 16, (64, 1), 4, 1, 1),
]
# The same, with a multiplier in place of outputs, and no groups.
DEPTHWISE = [
    ((112, 112, 32), 1, (3, 3), 1, 1),
    ((112, 112, 96), 1, (3, 3), 2, 1),
    ((57, 57, 21), 1, (3, 3), 1, 1),
    ((128, 128, 8), 1, (3, 3), 1, 1),
    ((360, 640, 3), 1, (5, 5), 1, 1),
    ((224, 224, 1), 1, (3, 3), 1, 1),
    ((96, 96, 1), 8, (3, 3), 2, 1),
    ((28, 28, 32), 2, (3, 3), 1, 1),
    ((33, 33, 192), 1, (3, 3), 1, 6),
    ((14, 14, 480), 1, (5, 5), 1, 1),
    ((14, 14, 384), 1, (7, 7), 1, 1),
    ((7, 7, 960), 1, (3, 3), 1, 1),
    ((1, 500, 256), 1, (1, 31), 1, 1),
    ((500, 1, 256), 1, (15, 1), 1, 1),
]
# Rows, depth and outputs.
DENSE = [
    (1, 1280, 1000),
    (1, 25088, 10),
    (1, 50176, 16),
    (2, 25088, 10),
    (4, 1024, 1024),
    (197, 384, 384),
    (128, 1536, 384),
    (8400, 16, 1),
    (1000, 37, 21),
]


def layer(
    form: str, shape: Shape, weights: Shape, axis: int, result: Shape
) -> tuple[list[Operand], Operand]:
    """The input, weights and bias, and the output. `axis` is the weights' output channel."""
    dtype, channels = FORMS[form], weights[axis]
    scales = np.full(channels, 1e-3)
    kernel = Operand("int8", weights, (-127, 127), (scales, 0), axis, is_constant=True)
    bias = Operand("float32", (channels,), is_constant=True)
    if form == "float32":
        kernel = Operand("float32", weights, is_constant=True)
    elif form == "fp16 weights":
        kernel = Dequantized("float16", weights, is_constant=True)
    elif form == "weight-only":
        kernel = Dequantized(**vars(kernel))
    elif form == "uint8":
        kernel = Operand("uint8", weights, coding=(1e-3, 120), is_constant=True)
        bias = replace(bias, dtype="int32", coding=(1e-3 * CODINGS[dtype][0], 0))
    elif dtype != "float32":
        if form == DEAD:
            scales[::3] = 1e-11
            bias = replace(bias, values=np.where(scales < 1e-9, 2**31 - 1, 0).astype(np.int32))
        wide = "int64" if dtype == "int16" else "int32"
        bias = replace(bias, dtype=wide, coding=(scales * CODINGS[dtype][0], 0))
    return [Operand(dtype, shape), kernel, bias], Operand(dtype, result)


def window(kind: str, stride: int, dilation: int, **more: int) -> object:
    steps = {"strideW": stride, "strideH": stride}
    return options(kind, **steps, dilationWFactor=dilation, dilationHFactor=dilation, **more)


def strided(image: Shape, stride: int, channels: int) -> Shape:
    return (1, -(-image[0] // stride), -(-image[1] // stride), channels)


def convolutions(form: str) -> Iterator[Case]:
    for image, outputs, taps, stride, dilation, groups in CONVOLUTIONS:
        weights = (outputs, *taps, image[2] // groups)
        inputs, y = layer(form, (1, *image), weights, 0, strided(image, stride, outputs))
        note = f"{form} {spell(image, weights)} /{stride} d{dilation}"
        yield case("CONV_2D", note, inputs, [y], window("Conv2D", stride, dilation))
    for image, multiplier, taps, stride, dilation in DEPTHWISE:
        weights = (1, *taps, image[2] * multiplier)
        inputs, y = layer(form, (1, *image), weights, 3, strided(image, stride, weights[3]))
        note = f"{form} {spell(image, weights)} /{stride} d{dilation}"
        settings = window("DepthwiseConv2D", stride, dilation, depthMultiplier=multiplier)
        yield case("DEPTHWISE_CONV_2D", note, inputs, [y], settings)
    for side, depth, outputs, size, stride in [
        (28, 64, 32, 2, 2),
        (16, 256, 128, 4, 2),
        (57, 21, 21, 3, 2),
        (128, 16, 1, 2, 2),
        (64, 32, 3, 9, 4),
        (32, 32, 32, 3, 1),
    ]:
        weights, result = (outputs, size, size, depth), (1, side * stride, side * stride, outputs)
        (x, kernel, bias), y = layer(form, (1, side, side, depth), weights, 0, result)
        note = f"{form} {spell(x.shape, weights)} /{stride}"
        settings = options("TransposeConv", strideW=stride, strideH=stride)
        yield case("TRANSPOSE_CONV", note, [literal(result), kernel, x, bias], [y], settings)


def volumes() -> Iterator[Case]:
    x, y = Operand("float32", (1, 8, 28, 28, 16)), Operand("float32", (1, 16, 56, 56, 16))
    kernel = Operand("float32", (3, 3, 3, 16, 16), is_constant=True)
    yield case("CONV_3D", "float32", [x, kernel], [x], window("Conv3D", 1, 1, strideD=1))
    inputs = [literal(y.shape), kernel, x]
    yield case("CONV_3D_TRANSPOSE", "float32", inputs, [y], window("Conv3D", 2, 1, strideD=2))


def products() -> Iterator[Case]:
    for form, (rows, depth, outputs) in product(FORMS, DENSE):
        inputs, y = layer(form, (rows, depth), (outputs, depth), 0, (rows, outputs))
        note = f"{form} {spell((rows, depth, outputs))}"
        yield case("FULLY_CONNECTED", note, inputs, [y], options("FullyConnected"))
    # Batches, rows, depth and columns.
    shapes = [(12, 197, 64, 197), (12, 197, 197, 64), (8, 1, 64, 1024), (8, 1, 1024, 64)]
    shapes += [(192, 49, 32, 49), (8, 196, 16, 17), (2000, 4, 4, 4), (1, 128, 384, 384)]
    for dtype, sizes, is_turned in product(("float32", "int8", "int16"), shapes, (False, True)):
        batches, rows, depth, columns = sizes
        x, y = Operand(dtype, (batches, rows, depth)), Operand(dtype, (batches, rows, columns))
        right = Operand(dtype, (batches, *((columns, depth) if is_turned else (depth, columns))))
        note = f"{spell(sizes)}{' turned' if is_turned else ''}"
        settings = options("BatchMatMul", adjY=is_turned)
        yield case("BATCH_MATMUL", f"{dtype} {note}", [x, right], [y], settings)
        if dtype != "int16" and batches == 1:
            yield case(
                "BATCH_MATMUL", f"{dtype} constant {note}", [x, right.constant()], [y], settings
            )
        if batches == 1 and is_turned:
            matrix, dense = (
                replace(right, shape=(columns, depth)),
                options("FullyConnected", keepNumDims=True),
            )
            yield case("FULLY_CONNECTED", f"{dtype} computed {note}", [x, matrix], [y], dense)
        if dtype == "float32" and batches <= 12:
            weights = replace(right, dtype="int8", coding=(1e-3, 0), is_constant=True)
            yield case("BATCH_MATMUL", f"dynamic {note}", [x, weights], [y], settings)


def cases() -> list[Case]:
    return [*(one for form in FORMS for one in convolutions(form)), *volumes(), *products()]
