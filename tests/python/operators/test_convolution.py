from dataclasses import replace

import numpy as np
import pytest

from models import Model, constant, fed, options, random_values, result, single_op
from operators.math_models import assert_refused
from operators.neural_models import (
    SAME,
    VALID,
    bias_option,
    convolve,
    result_like,
    weighted_operands,
    window_taps,
)
from oracle import assert_matches_litert, assert_same, open_twite, run_twite

COMMON = ["float", "int8", "int8_channels", "uint8", "int16", "int16_channels", "hybrid_channels"]
NARROW = ["int8_int4", "int16_int4", "hybrid_int4"]
TOLERANCE = {"rtol": 1e-5, "atol": 1e-4}
UNIT_STRIDES = {"strideH": 1, "strideW": 1}


def random_window(rng, axes, *, dilated=True):
    """An image's sizes, a kernel that fits in it, and the fields of the options."""
    kernel, strides = rng.integers(1, 4, (2, len(axes)))
    dilations = rng.integers(1, 3 if dilated else 2, len(axes))
    fields = {"padding": int(rng.choice([SAME, VALID]))}
    for axis, stride, dilation in zip(axes, strides, dilations, strict=True):
        fields[f"stride{axis}"] = int(stride)
        if dilated:
            fields[f"dilation{axis}Factor"] = int(dilation)
    sizes = (kernel - 1) * dilations + rng.integers(1, 6, len(axes))
    stops, _ = window_taps(sizes, kernel, strides, fields["padding"], list(dilations))
    return sizes.tolist(), kernel.tolist(), stops, fields


@pytest.mark.parametrize("encoding", [*COMMON, *NARROW, "int16_bias32"])
@pytest.mark.parametrize("groups", [1, 3])
def test_conv_2d_matches_litert(encoding, groups):
    rng = np.random.default_rng(1)
    for _ in range(6):
        sizes, kernel, _, fields = random_window(rng, "HW")
        inputs, outputs = rng.integers(1, 12), rng.integers(2, 5)
        *operands, output = weighted_operands(
            rng, encoding, (2, *sizes, inputs * groups), (outputs * groups, *kernel, inputs), 0
        )
        if "hybrid" in encoding and kernel == [1, 1]:
            continue  # See test_hybrid_accuracy.py.
        table = options("Conv2D", **fields, **bias_option(encoding))
        assert_matches_litert(single_op("CONV_2D", operands, [output], table), **TOLERANCE)


@pytest.mark.parametrize("encoding", [*COMMON, *NARROW, "int16_bias32"])
@pytest.mark.parametrize("multiplier", [1, 3])
def test_conv_2d_with_a_group_for_each_channel_is_depthwise(encoding, multiplier):
    *operands, output = weighted_operands(
        np.random.default_rng(1), encoding, (2, 6, 7, 5), (5 * multiplier, 3, 2, 1), 0
    )
    table = options("Conv2D", strideH=1, strideW=2, dilationHFactor=2, **bias_option(encoding))
    model = single_op("CONV_2D", operands, [output], table)
    assert_matches_litert(model, **TOLERANCE)
    assert "DEPTHWISE_CONV_2D" in str(open_twite(model).explain())


@pytest.mark.parametrize("encoding", [*COMMON, "int8_int4"])
def test_depthwise_conv_2d_matches_litert(encoding):
    rng = np.random.default_rng(2)
    for multiplier in (1, 1, 1, 2, 3, 3):
        sizes, kernel, _, fields = random_window(rng, "HW")
        channels = rng.integers(1, 6)
        *operands, output = weighted_operands(
            rng, encoding, (2, *sizes, channels), (1, *kernel, channels * multiplier), 3
        )
        table = options("DepthwiseConv2D", depthMultiplier=multiplier, **fields)
        model = single_op("DEPTHWISE_CONV_2D", operands, [output], table)
        assert_matches_litert(model, **TOLERANCE)


@pytest.mark.parametrize("encoding", [*COMMON, "hybrid", "int16_bias32"])
def test_transpose_conv_matches_litert(encoding):
    rng = np.random.default_rng(3)
    for has_bias, declare in [(True, constant), (True, fed), (False, constant)] * 2:
        sizes, kernel, stops, fields = random_window(rng, "HW", dilated=False)
        source, weights, bias, output = weighted_operands(
            rng, encoding, (2, *stops, 9), (3, *kernel, 9), 0
        )
        operands = [declare(np.int32([2, *sizes, 3])), weights, source, bias][: 3 + has_bias]
        table = options("TransposeConv", **fields, **bias_option(encoding))
        assert_matches_litert(single_op("TRANSPOSE_CONV", operands, [output], table), **TOLERANCE)


@pytest.mark.parametrize("seed", range(8))
def test_conv_3d_and_its_transpose_match_litert(seed):
    rng = np.random.default_rng(seed)
    sizes, kernel, stops, fields = random_window(rng, "DHW")
    table = options("Conv3D", **fields)
    *operands, output = weighted_operands(rng, "float", (2, *sizes, 3), (*kernel, 3, 4), 4)
    model = single_op("CONV_3D", operands[: 2 + seed % 2], [output], table)
    assert_matches_litert(model, **TOLERANCE)

    source, weights, bias, _ = weighted_operands(rng, "float", (2, *stops, 4), (*kernel, 3, 4), 3)
    operands = [constant(np.int32([2, *sizes, 3])), weights, source, bias]
    model = single_op("CONV_3D_TRANSPOSE", operands[: 3 + seed % 2], [output], table)
    assert_matches_litert(model, **TOLERANCE)


@pytest.mark.parametrize("encoding", ["float", "int8_channels", "uint8", "hybrid_channels"])
def test_weights_and_bias_may_be_inputs(encoding):
    rng = np.random.default_rng(4)
    *operands, output = weighted_operands(rng, encoding, (1, 5, 5, 3), (4, 2, 2, 3), 0)
    operands = [replace(tensor, is_constant=False) for tensor in operands]
    model = single_op("CONV_2D", operands, [output], options("Conv2D", **UNIT_STRIDES))
    assert_matches_litert(model, **TOLERANCE)


@pytest.mark.parametrize("encoding", ["float", "int8_channels", "uint8", "hybrid_channels"])
@pytest.mark.parametrize("padding", [SAME, VALID])
@pytest.mark.parametrize("depthwise", [False, True])
def test_a_pad_before_a_convolution_keeps_its_meaning(encoding, padding, depthwise):
    rng = np.random.default_rng(5)
    shape, axis = ((1, 3, 2, 4), 3) if depthwise else ((5, 3, 2, 4), 0)
    source, *rest, output = weighted_operands(rng, encoding, (1, 6, 5, 4), shape, axis)
    margins = constant(np.int32([[0, 0], [4, 1], [0, 3], [0, 0]]))
    fields = {"padding": padding, "strideH": 2, "strideW": 3}
    name, table = "CONV_2D", options("Conv2D", **fields)
    if depthwise:
        name, table = "DEPTHWISE_CONV_2D", options("DepthwiseConv2D", depthMultiplier=1, **fields)
    model = Model()
    padded = model.main.op("PAD", [source, margins], [result_like(source)])
    model.main.give(*model.main.op(name, [*padded, *rest], [output], table))
    assert_matches_litert(model, **TOLERANCE)


@pytest.mark.parametrize("kind", ["FLOAT16", "BFLOAT16"])
@pytest.mark.parametrize("dequantized", [False, True])
def test_half_precision_weights_are_widened(kind, dequantized):
    rng = np.random.default_rng(6)
    images = random_values(rng, np.float32, (1, 4, 4, 3))
    weights = np.float32(rng.integers(-64, 64, (2, 3, 3, 3)) / 64)
    stored = np.float16(weights) if kind == "FLOAT16" else np.uint16(weights.view(np.uint32) >> 16)
    model = Model()
    operand = constant(stored, dtype=kind)
    if dequantized:
        [operand] = model.main.op("DEQUANTIZE", [operand], [result()])
    table = options("Conv2D", **UNIT_STRIDES)
    model.main.give(*model.main.op("CONV_2D", [fed(images), operand, None], [result()], table))
    assert_same(run_twite(model), [convolve(images, np.moveaxis(weights, 0, -1), (1, 1), SAME)])


@pytest.mark.parametrize(
    ("shape", "expected"), [((0, 4, 4, 3), (0, 2, 2, 2)), ((1, 1, 4, 3), (1, 0, 2, 2))]
)
@pytest.mark.parametrize("encoding", ["float", "int8", "hybrid"])
def test_an_empty_result_is_not_an_error(encoding, shape, expected):
    *operands, output = weighted_operands(
        np.random.default_rng(7), encoding, shape, (2, 3, 3, 3), 0
    )
    table = options("Conv2D", padding=VALID, **UNIT_STRIDES)
    assert run_twite(single_op("CONV_2D", operands, [output], table))[0].shape == expected


@pytest.mark.parametrize(
    ("position", "change", "message"),
    [
        (0, {"scale": 0.0}, "input has a scale of 0"),
        (0, {"zero_point": 300}, "zero point of 300"),
        (0, {"data": np.zeros((1, 4, 4, 3), np.int8), "shape": (1, 4, 4, 3)}, "do not fit"),
        (1, {"shape": (2, 8)}, "must have rank 4"),
        (1, {"scale": None}, "has no scale"),
        (1, {"scale": [np.inf, 1]}, "filter has a scale of"),
        (1, {"zero_point": 1}, "must be symmetric"),
        (1, {"axis": 3}, "scales along axis 3"),
        (1, {"dtype": np.uint8}, "filter is uint8"),
        (2, {"shape": (1,), "scale": None}, "bias has 1 elements"),
        (2, {"dtype": np.float32}, "bias is float32"),
        (3, {"dtype": np.float32}, "output is float32"),
    ],
)
def test_a_bad_operand_is_named(position, change, message):
    rng = np.random.default_rng(8)
    tensors = list(weighted_operands(rng, "int8_channels", (1, 4, 4, 2), (2, 2, 2, 2), 0))
    tensors[position] = replace(tensors[position], **change)
    table = options("Conv2D", **UNIT_STRIDES)
    assert_refused(single_op("CONV_2D", tensors[:3], tensors[3:], table), message)


@pytest.mark.parametrize("field", ["strideH", "strideW", "dilationHFactor", "dilationWFactor"])
def test_strides_and_dilations_must_be_positive(field):
    rng = np.random.default_rng(9)
    *operands, output = weighted_operands(rng, "float", (1, 4, 4, 2), (2, 2, 2, 2), 0)
    table = options("Conv2D", **UNIT_STRIDES | {field: 0})
    assert_refused(single_op("CONV_2D", operands, [output], table), "not positive")


@pytest.mark.parametrize("shape", [(2, 4, 4, 2), (1, 5, 4, 2), (1, 4, 4, 3), (1, -4, 4, 2)])
def test_a_transposed_convolution_refuses_a_shape_that_it_cannot_give(shape):
    rng = np.random.default_rng(10)
    source, weights, _, output = weighted_operands(rng, "float", (1, 4, 4, 2), (2, 2, 2, 2), 0)
    table = options("TransposeConv", **UNIT_STRIDES)
    model = single_op("TRANSPOSE_CONV", [fed(np.int32(shape)), weights, source], [output], table)
    assert_refused(model, "cannot give the output shape|negative size")
