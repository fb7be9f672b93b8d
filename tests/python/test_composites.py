"""Patterns are found as exporters spell them, and never change a result."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import spellings
from models import options
from oracle import assert_same, invoke, open_twite, run_twite
from spellings import KERNELS, Trace

ROUNDS = 40
BINARY = {getattr(schema.BuiltinOperator, name.upper()): name for name in ("Add", "Sub", "Mul")}

each_spelling = pytest.mark.parametrize("spelling", KERNELS, ids=lambda it: it.__name__)


def kernels_after_checking(trace, backends, opened=None):
    interpreter = open_twite((opened or trace).model, backends)
    assert_same(invoke(interpreter, trace.model.main.feeds), trace.wanted)
    steps = interpreter.explain().steps
    return [step.kernel for step in steps if step.nodes and step.kernel != "view"]


@each_spelling
def test_it_is_one_step_on_the_cpu(spelling):
    [kernel] = kernels_after_checking(Trace(spelling), ["cpu", "reference"])
    assert KERNELS[spelling] in kernel


@each_spelling
def test_a_back_end_without_it_gets_its_parts(spelling):
    trace = Trace(spelling)
    assert len(kernels_after_checking(trace, ["reference", "cpu"])) > 1


@each_spelling
def test_any_tensor_inside_it_can_be_an_output(spelling):
    for exposed in range(len(Trace(spelling).results) - 1):
        kernels_after_checking(Trace(spelling, exposed), ["cpu", "reference"])


@pytest.mark.parametrize(("declared", "rows"), [(5, 9), (5, 1), (1, 4)])
@pytest.mark.parametrize(
    "spelling",
    [it for it in KERNELS if it is not spellings.torch_rotary],
    ids=lambda it: it.__name__,
)
def test_it_follows_a_resize(spelling, declared, rows):
    opened = Trace(spelling, rows=declared)
    kernels_after_checking(Trace(spelling, rows=rows), ["cpu", "reference"], opened)


def leave_open(trace):
    """Declares each inner tensor as a converter does that knows only its rank."""
    for each in trace.results[:-1]:
        tensor = trace.model.main.table.tensors[each.index]
        tensor.shapeSignature, tensor.shape = [-1] * len(tensor.shape), [1] * len(tensor.shape)
    return trace


@each_spelling
def test_it_is_found_whatever_sizes_the_file_leaves_open(spelling):
    [kernel] = kernels_after_checking(leave_open(Trace(spelling)), ["cpu", "reference"])
    assert KERNELS[spelling] in kernel


@pytest.mark.parametrize("change", [{"truth": False}, {"measured": 1}])
def test_a_filled_mask_that_hides_or_broadcasts_scores_is_kept(change):
    trace = Trace(spellings.keras_attention_with_a_mask, **change)
    assert len(kernels_after_checking(trace, ["cpu", "reference"])) > 1


@each_spelling
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_special_values_reach_what_its_parts_bring_them_to(spelling, special):
    model = Trace(spelling).model
    for position in range(len(model.main.feeds)):
        feeds = [feed.copy() for feed in model.main.feeds]
        feeds[position].flat[3] = special
        [whole], [parts] = (
            invoke(open_twite(model, it), feeds) for it in (["cpu", "reference"], ["reference"])
        )
        is_finite = np.isfinite(parts)
        np.testing.assert_array_equal(np.isfinite(whole), is_finite)
        assert_same([whole[is_finite]], [parts[is_finite]])


@pytest.mark.parametrize("backend", ["opencl", "gles"])
@pytest.mark.parametrize("spelling", [spellings.torch_layer_norm, spellings.torch_rms_norm])
def test_a_norm_is_one_kernel_on_a_gpu(spelling, backend):
    assert kernels_after_checking(Trace(spelling), [backend]) == [KERNELS[spelling]]
    kernels_after_checking(Trace(spelling, rows=70), [backend], Trace(spelling))
    kernels_after_checking(Trace(spelling, rows=1, width=3000), [backend])


@pytest.mark.parametrize("spelling", [it for it in KERNELS if KERNELS[it] == "attention"])
def test_attention_is_one_kernel_on_a_gpu(spelling):
    assert kernels_after_checking(Trace(spelling), ["gles"]) == ["attention"]
    kernels_after_checking(Trace(spelling, rows=9), ["gles"], Trace(spelling))


@pytest.mark.parametrize("backend", ["opencl", "gles"])
@pytest.mark.parametrize("spelling", [spellings.torch_rotary, spellings.keras_rotary])
def test_a_rotary_embedding_is_one_kernel_on_a_gpu(spelling, backend):
    assert kernels_after_checking(Trace(spelling), [backend]) == ["rotary embedding"]


def shuffled_attention(trace, seed):
    """All sizes are alike, so any axis fits anywhere, and most orders are not attention."""
    rng = np.random.default_rng(seed)

    def shuffled(x):
        return x.transpose(*rng.permutation(4)) if rng.integers(3) == 0 else x

    def product(x):
        operands = [x, shuffled(trace.input(3, 3, 3, 3))][:: rng.choice([1, -1])]
        return shuffled(operands[0].matmul(operands[1], turned=bool(rng.integers(2))))

    mask = trace.shared(rng.random(rng.choice([1, 3], 4)) < 0.6)
    scores = product(trace.input(3, 3, 3, 3)) + trace.input(*rng.choice([1, 3], 3), 3)
    shares = shuffled(shuffled(shuffled(scores).where(mask, -2)).softmax())
    return product(shares.where(mask, 0) if rng.integers(2) else shares)


def test_scores_keep_their_meaning_in_any_order():
    traces = (Trace(shuffled_attention, seed=seed) for seed in range(600))
    kernels = [kernels_after_checking(trace, ["cpu", "reference"]) for trace in traces]
    assert 10 < sum("attention" in " ".join(each) for each in kernels) < 500


@pytest.mark.parametrize("backend", ["cpu", "gles"])
@pytest.mark.parametrize("queries", [2, 70])
@pytest.mark.parametrize(("fill", "size"), [(-1e9, 1), (-1e4, 1), (-3, 1), (-200, 20), (0, 1)])
def test_filled_scores_count_towards_the_total_of_weights_that_are_zeroed(
    backend, queries, fill, size
):
    def causal(trace):
        is_seen = np.tri(queries, 150, 30, dtype=bool)
        is_seen[1] = False
        mask = trace.shared(is_seen)
        # Whole numbers make the scores exact, and at the larger size all are under the fill.
        rng = np.random.default_rng(0)
        rows, keys = (np.float32(rng.integers(1, 3, (2, count, 16))) for count in (queries, 150))
        scores = trace.input(value=rows * -size).matmul(trace.input(value=keys), turned=True)
        return scores.where(mask, fill).softmax().where(mask, 0).matmul(trace.input(2, 150, 16))

    [kernel] = kernels_after_checking(Trace(causal), [backend])
    assert "attention" in kernel


def test_a_norm_is_found_behind_the_residual_of_another():
    def stacked(trace):
        x = trace.input(5, 37)
        for _ in range(3):
            x = spellings.keras_standardize(trace, x + trace.input(5, 37), [1], (37,))
        return x

    kernels = kernels_after_checking(Trace(stacked), ["cpu", "reference"])
    assert sum("layer norm" in kernel for kernel in kernels) == 3


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("channels", [3, 16, 70])
def test_a_large_image_is_normalized_in_parts(channels, threads):
    image = np.float32(np.random.default_rng(0).normal(30, 1, (1, 2001, 6, channels)))
    image[0, 0, 0] = 200
    trace = Trace(
        spellings.torch_instance_norm_between_layers, rows=2001, channels=channels, value=image
    )
    interpreter = open_twite(trace.model, ["cpu"], num_threads=threads)
    assert_same(invoke(interpreter, trace.model.main.feeds), trace.wanted)


@pytest.mark.parametrize(
    "norm", [spellings.torch_group_norm, spellings.torch_instance_norm_between_layers]
)
def test_a_group_norm_takes_one_activation(norm):
    trace = Trace(lambda trace: norm(trace).apply("TANH", np.tanh))
    kernels = kernels_after_checking(trace, ["cpu", "reference"])
    assert len(kernels) == (1 if norm is spellings.torch_group_norm else 2)


def test_a_shortcut_leaves_a_norm_its_transposes():
    def block(trace):
        x = trace.input(2, 5, 6, 32).transpose(0, 3, 1, 2)
        branch = spellings.torch_standardize_groups(trace, x).transpose(0, 2, 3, 1)
        return branch + x.transpose(0, 2, 3, 1)

    kernels = kernels_after_checking(Trace(block), ["cpu", "reference"])
    assert not any("transpose" in kernel for kernel in kernels)


@pytest.mark.parametrize("backend", ["opencl", "gles"])
@pytest.mark.parametrize(
    "spelling",
    [spellings.torch_layer_norm_over_channels, spellings.torch_instance_norm_between_layers],
)
def test_a_gpu_follows_the_transposes_around_a_norm(spelling, backend):
    kernels_after_checking(Trace(spelling), [backend])
    kernels_after_checking(Trace(spelling, rows=9), [backend], Trace(spelling))


def test_a_gpu_gets_the_parts_of_one_that_it_lacks():
    kernels = kernels_after_checking(Trace(spellings.gated_silu), ["gles", "cpu"])
    assert not any(KERNELS[spellings.gated_silu] in kernel for kernel in kernels)


def other_cube(trace):
    x = trace.input(5, 37)
    inner = (x + x * x * x * 0.05) * 0.7978846
    return x * 0.5 * (inner.apply("TANH", np.tanh) + 1)


def other_axis(trace):
    x = trace.input(8, 8)
    centred = x - x.mean(0, keep=True)
    return centred * ((centred * centred).mean(1, keep=True) + 1e-5).rsqrt()


def other_tensor(trace):
    x = trace.input(5, 8)
    return trace.input(5, 8) * ((x * x).mean(1, keep=True) + 1e-5).rsqrt()


def turned_statistics(trace):
    x = trace.input(8, 8)
    return x * ((x * x).mean(1) + 1e-5).rsqrt()


def turned_pixels(trace):
    x = spellings.torch_standardize_groups(trace, trace.input(2, 6, 6, 32).transpose(0, 3, 1, 2))
    return x.transpose(0, 3, 2, 1)


def turned_shortcut(trace):
    x = trace.input(2, 6, 6, 6)
    return x + x.transpose(0, 3, 1, 2).transpose(0, 3, 2, 1)


def turned_shares(trace):
    shares = trace.input(2, 6, 4).matmul(trace.input(2, 4, 6)).softmax()
    return shares.transpose(0, 2, 1).matmul(trace.input(2, 6, 4))


def other_mask(trace):
    scores = trace.input(2, 6, 4).matmul(trace.input(2, 4, 6)).where(np.arange(6) < 4, -1e9)
    return scores.softmax().where(np.arange(6) < 3, 0).matmul(trace.input(2, 6, 4))


def stacked_pairs(trace):
    x = trace.input(5, 4)
    first, second = x.split(2, -1)
    table = options("Pack", valuesCount=2, axis=2)
    turned = (second * -1).apply("PACK", lambda *parts: np.stack(parts, 2), first, table=table)
    return x * trace.input(5, 4) + turned.reshape(5, 4) * trace.input(5, 4)


def negative_scale(trace):
    scores = trace.input(2, 6, 4).matmul(trace.input(2, 4, 6)) + trace.input(6, 6)
    return (scores * -2).softmax().matmul(trace.input(2, 6, 4))


@pytest.mark.parametrize(
    "spelling",
    [
        other_cube,
        other_axis,
        other_tensor,
        turned_statistics,
        turned_pixels,
        turned_shortcut,
        turned_shares,
        other_mask,
        stacked_pairs,
        negative_scale,
    ],
)
def test_a_near_miss_keeps_its_own_meaning(spelling):
    kernels_after_checking(Trace(spelling), ["cpu", "reference"])


def mutate(model, rng):
    """Changes one operator or constant, and no shape."""
    tensors, nodes = model.main.table.tensors, model.main.table.operators
    node = nodes[rng.integers(len(nodes))]
    code, side = model.table.operatorCodes[node.opcodeIndex], rng.integers(len(node.inputs))
    operand, change = tensors[node.inputs[side]], rng.integers(4)
    is_binary = code.builtinCode in BINARY
    if is_binary and change == 0:
        code.builtinCode = code.deprecatedBuiltinCode = rng.choice(list(BINARY))
        node.builtinOptions = options(BINARY[code.builtinCode])
        node.builtinOptionsType = getattr(
            schema.BuiltinOptions, f"{BINARY[code.builtinCode]}Options"
        )
    elif is_binary and change == 1:
        node.inputs.reverse()
    elif is_binary and change == 2:
        node.builtinOptions.fusedActivationFunction = rng.integers(1, 4)
    elif operand.buffer and operand.type == schema.TensorType.FLOAT32:
        buffer = model.table.buffers[operand.buffer]
        factor = np.float32(rng.choice([-1, 0, 1.01, 3]))
        buffer.data = (buffer.data.view(np.float32) * factor).view(np.uint8)
    elif not operand.buffer:
        earlier = enumerate(tensors[: node.outputs[0]])
        node.inputs[side] = rng.choice(
            [i for i, it in earlier if (it.shape, it.type) == (operand.shape, operand.type)]
        )


@each_spelling
def test_no_small_change_is_overlooked(spelling):
    for seed in range(ROUNDS):
        model, rng = Trace(spelling).model, np.random.default_rng(seed)
        for _ in range(1 + seed % 2):
            mutate(model, rng)
        feeds, plain = model.main.feeds, open_twite(model)
        nudged = [feed * np.float32(1 + rng.uniform(-1e-6, 1e-6, feed.shape)) for feed in feeds]
        [parts], [near] = invoke(plain, feeds), invoke(plain, nudged)
        [whole] = run_twite(model, ["cpu", "reference"])
        if not np.isfinite([parts, near]).all():
            continue
        # A change can leave a root of nothing but rounding errors, which has no right value.
        allowed = 1e-4 * max(np.abs(parts).max(), 1)
        if np.abs(near - parts).max() <= allowed / 10:
            assert np.abs(whole - parts).max() <= allowed, seed


@each_spelling
def test_a_reshape_may_have_its_shape_in_its_options(spelling):
    trace = Trace(spelling)
    for node in trace.model.main.table.operators:
        if (
            trace.model.table.operatorCodes[node.opcodeIndex].builtinCode
            == schema.BuiltinOperator.RESHAPE
        ):
            shape = trace.model.main.table.tensors[node.outputs[0]].shape
            node.inputs[1], node.builtinOptions = -1, options("Reshape", newShape=shape)
            node.builtinOptionsType = schema.BuiltinOptions.ReshapeOptions
    assert len(kernels_after_checking(trace, ["cpu", "reference"])) == 1
