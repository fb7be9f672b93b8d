"""Sizes that a file leaves open, and declares as 1, do not cost a model its best kernels."""

import numpy as np
import pytest

import twite
from models import Model, constant, fed, options, result, single_op
from oracle import assert_same, invoke, open_twite

WIDTH = 1024
WEIGHTS = np.float32(np.random.default_rng(0).integers(-3, 4, (WIDTH, WIDTH)))


def rows(*shape):
    """Whole numbers, whose sums are the same in any order."""
    return np.float32(np.random.default_rng(1).integers(-3, 4, (*shape, WIDTH)))


def opened(*signature):
    return result(shape=np.abs(signature).tolist(), extra={"shapeSignature": list(signature)})


def kernels(interpreter):
    return [step.kernel for step in interpreter.explain().steps]


def dense_layer():
    operands = [fed(rows(1)), constant(WEIGHTS), None]
    return single_op("FULLY_CONNECTED", operands, [opened(-1, WIDTH)], options("FullyConnected"))


def test_a_batch_has_a_layers_weights_packed_once_it_comes():
    interpreter, packed_bytes = open_twite(dense_layer(), ["cpu"]), []
    for count in (1, 2, 3, 1, 50):
        assert_same(invoke(interpreter, [rows(count)]), [rows(count) @ WEIGHTS.T])
        packed_bytes.append(interpreter.explain().weight_bytes)
    assert packed_bytes == [0, 0, *[WEIGHTS.nbytes] * 3]


def test_a_batch_runs_even_with_no_room_to_pack():
    interpreter = twite.Interpreter(model_content=dense_layer().content(), memory_limit=1 << 20)
    assert_same(invoke(interpreter, [rows(9)]), [rows(9) @ WEIGHTS.T])
    assert interpreter.explain().weight_bytes == 0


def test_rows_that_follow_from_the_input_are_known_though_the_file_declares_one():
    model = Model()
    graph, table = model.main, options("FullyConnected")
    shapes = [constant(np.int32(it)) for it in ([-1, WIDTH], [-1, 40, WIDTH])]
    (flat,) = graph.op("RESHAPE", [fed(rows(1, 40)), shapes[0]], [opened(-1, WIDTH)])
    sums = graph.op("FULLY_CONNECTED", [flat, constant(WEIGHTS), None], [opened(-1, WIDTH)], table)
    graph.give(*graph.op("RESHAPE", [*sums, shapes[1]], [opened(-1, 40, WIDTH)]))
    interpreter = open_twite(model, ["cpu"])
    assert not any("unpacked" in kernel for kernel in kernels(interpreter))
    assert interpreter.get_output_details()[0]["shape"].tolist() == [1, 40, WIDTH]
    for batch in (1, 3):
        assert_same(invoke(interpreter, [rows(batch, 40)]), [rows(batch, 40) @ WEIGHTS.T])


@pytest.mark.parametrize("side", [1, 5, 40])
def test_an_open_image_gets_the_kernel_of_a_usual_one_and_runs_at_any_size(side):
    def convolution(output, side):
        rng = np.random.default_rng(2)
        taps, bias, image = (
            np.float32(rng.normal(size=it)) for it in [(64, 3, 3, 64), 64, (1, side, side, 64)]
        )
        table = options("Conv2D", strideH=1, strideW=1)
        return single_op(
            "CONV_2D", [fed(image), constant(taps / 24), constant(bias)], [output], table
        )

    interpreter = open_twite(convolution(opened(1, -1, -1, 64), 1), ["cpu"])
    [kernel] = kernels(interpreter)
    assert "Winograd" in kernel
    fixed = convolution(result(), side)
    wanted = invoke(open_twite(fixed), fixed.main.feeds)
    assert_same(invoke(interpreter, fixed.main.feeds), wanted, atol=1e-4)
