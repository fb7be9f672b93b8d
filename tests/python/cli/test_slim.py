"""`twite slim`: the header that it writes."""

import os
import re
import subprocess

import numpy as np
import pytest

from cut_models import classifier, half_precision, loop
from models import Model, constant, fed, options, result, single_op
from operators.block_models import by_tables, external

ROW = np.zeros(4, np.float32)
HOSTILE = ['a"b\\', "*/ ??/ \n#error", "\u202eé\x001", 'R"(', "}; //"]


def lines_of(header):
    return set(re.findall(r'^    "(.*)",$', header, re.MULTILINE))


def named(lines, kind):
    return {line.removeprefix(f"{kind} ") for line in lines if line.startswith(f"{kind} ")}


@pytest.fixture
def select(twite):
    def lines(model, *flags):
        return lines_of(twite("slim", twite.file("model.tflite", model), *flags).stdout)

    return lines


def test_it_lists_operators_and_types_with_fused_activations(select):
    lines = select(classifier())
    operators = [
        "ADD",
        "CONV_2D",
        "DEPTHWISE_CONV_2D",
        "MEAN",
        "QUANTIZE",
        "RELU6",
        "RESHAPE",
        "SOFTMAX",
    ]
    assert named(lines, "operator") == set(operators)
    assert named(lines, "kernel") == {f"{name} int8" for name in operators} | {"QUANTIZE uint8"}
    assert named(lines, "type") == {"int8", "uint8", "int32"}
    assert named(lines, "backend") == {"cpu", "reference"}
    assert all(part.startswith("algorithm ") for part in named(lines, "with"))


def test_it_keeps_external_buffers_and_blocks_only_for_a_model_that_has_them(twite, select):
    features, model, levels = {"external buffers", "blockwise scales"}, Model(), np.int8([[1, 2]])
    weights = external(model, twite.file("weights.bin", levels.tobytes()), levels)
    halves = np.float32([[0.5]])
    weights.extra |= by_tables(model.main, "Blockwise", halves, halves, blockShape=[1, 2])
    model.main.give(*model.main.op("DEQUANTIZE", [weights], [result()]))
    assert features <= named(select(model), "with feature")
    assert features <= named(select(classifier()), "without feature")


def test_only_a_model_with_an_image_one_pixel_wide_keeps_the_code_for_those(select):
    column = single_op("RELU", [fed(np.ones((1, 9, 1, 4), np.float32))], [result()])
    assert "column images" in named(select(column), "with feature")
    assert "column images" in named(select(classifier()), "without feature")


def test_only_a_model_with_an_open_length_keeps_the_code_that_guesses_one(select):
    model = single_op("TANH", [fed(np.ones((1, 1, 4), np.float32))], [result(shape=(1, 1, 4))])
    for signature, line in [([-1, 1, 4], "without"), ([-1, -1, 4], "with")]:
        model.main.table.tensors[-1].shapeSignature = signature
        assert "open lengths" in named(select(model), f"{line} feature")


def test_it_lists_kernels_as_they_are_after_rewriting(select):
    lines = select(half_precision())
    assert named(lines, "folded") == {"DEQUANTIZE float16", "PAD float32"}
    left = {"CONV_2D float32", "DEPTHWISE_CONV_2D float32", "PRELU float32"}
    assert named(lines, "kernel") == left
    assert named(lines, "with pass") == {"fold_encodings", "fold_padding"}
    assert {"with algorithm winograd", "without algorithm hybrid"} <= lines


def test_it_looks_into_called_graphs(select):
    assert named(select(loop()), "operator") == {"GREATER", "SUB", "TANH", "WHILE"}


def test_the_cpu_alone_keeps_only_the_reference_kernels_that_fill_its_tables(select):
    lines = select(classifier(), "--backends", "cpu")
    # RELU6 is fused, until other shapes take its step apart.
    assert {"QUANTIZE", "RELU6"} <= named(lines, "with reference")
    assert {"CONV_2D", "DEPTHWISE_CONV_2D"} <= named(lines, "without reference")


@pytest.mark.parametrize(("channels", "line"), [(16, "without"), (8, "with"), (20, "with")])
def test_a_row_of_the_kernel_table_is_kept_for_the_layers_that_choose_it(select, channels, line):
    assert f"{line} algorithm bytes on arm64" in select(classifier(channels))


def test_a_large_float_layer_keeps_the_rows_of_processors_with_and_without_spare_adders(select):
    rows, weights = np.ones((2, 128, 256), np.float32)
    lines = select(
        single_op("FULLY_CONNECTED", [fed(rows), constant(weights)], [result(shape=(128, 128))])
    )
    assert {"with algorithm floats", "with algorithm floats, inner products"} <= lines


def test_the_weight_cache_is_kept_on_request_and_then_by_adding(twite, select):
    assert "without feature weight cache" in select(classifier())
    twite("slim", "model.tflite", "--weight-cache", "-o", "selection.h")
    twite("slim", twite.file("loop.tflite", loop()), "--add", "-o", "selection.h")
    lines = lines_of((twite.folder / "selection.h").read_text())
    assert {line for line in lines if "weight cache" in line} == {"with feature weight cache"}


def test_a_build_for_delegates_can_run_whichever_nodes_they_leave(twite, select):
    plain = select(half_precision())
    assert named(plain, "folded")
    assert not named(plain, "extension")
    twite("slim", "model.tflite", "--delegates", "-o", "selection.h")
    twite("slim", twite.file("other.tflite", classifier()), "--add", "-o", "selection.h")
    lines = lines_of((twite.folder / "selection.h").read_text())
    assert {"extension delegates", "operator CUSTOM"} <= lines
    assert named(plain, "folded") <= named(lines, "kernel")
    assert not named(lines, "folded") | named(lines, "without reference")


def test_reference_is_built_for_speed_only_if_a_node_runs_there(select):
    assert "without speed of reference" in select(classifier())
    assert "with speed of reference" in select(classifier(), "--backends", "reference")


def test_a_gpu_needs_no_driver_and_keeps_its_fallbacks(select):
    lines = select(classifier(), "--backends", "gles,cpu,reference")
    assert lines == select(classifier()) | {"backend gles"}
    either = select(classifier(), "--backends", "gpu,cpu,reference")
    assert either == lines | {"backend opencl"}


def test_the_header_is_the_same_in_any_order_folder_and_instruction_set(twite):
    names = [twite.file("a.tflite", classifier()), twite.file("b.tflite", half_precision())]
    paths = [twite.folder / name for name in reversed(names)]
    other = twite.attempt("slim", *paths, env={**os.environ, "TWITE_ISA": "portable"})
    assert other.stdout == twite("slim", *names).stdout


def test_the_classifier_needs_what_mobilenet_does(twite, select, shared):
    real = twite("slim", shared / "models/mobilenet_v2_224_int8.tflite", "--backends", "cpu")
    difference = lines_of(real.stdout) ^ select(classifier(), "--backends", "cpu")
    assert difference == {"model model.tflite", "model mobilenet_v2_224_int8.tflite"}


@pytest.mark.parametrize("flags", [[], ["--backends", "cpu"]])
def test_adding_a_model_gives_the_header_of_both(twite, flags):
    names = [twite.file("a.tflite", classifier()), twite.file("b.tflite", half_precision())]
    twite("slim", names[0], *flags, "-o", "selection.h")
    twite("slim", names[1], "--add", "-o", "selection.h")
    assert (twite.folder / "selection.h").read_text() == twite("slim", *names, *flags).stdout


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace('",\n    "', '", /* "type string" */ "'),
    ],
)
def test_a_stored_header_of_format_1_is_read_whole(twite, checkout, resave):
    stored = (checkout / "tests/selections/format_1.h").read_text()
    twite.file("selection.h", resave(stored).encode())
    twite("slim", twite.file("loop.tflite", loop()), "--add", "-o", "selection.h")
    lines = lines_of((twite.folder / "selection.h").read_text())
    for kind in ("model", "backend", "type", "operator", "kernel"):
        assert named(lines, kind) == named(lines_of(stored), kind)


def test_adding_keeps_a_part_that_the_header_does_not_know(twite):
    name = twite.file("model.tflite", classifier())
    header = twite("slim", name).stdout.replace("pass fold_padding", "pass since_renamed")
    twite.file("selection.h", header.encode())
    twite("slim", name, "--add", "-o", "selection.h")
    left_out = named(lines_of((twite.folder / "selection.h").read_text()), "without pass")
    assert "fold_constants" in left_out
    assert not left_out & {"fold_padding", "since_renamed"}


def test_a_pass_that_changes_an_old_headers_layers_leaves_them_every_algorithm(twite, checkout):
    images, taps = np.ones((1, 8, 8, 4), np.float32), np.ones((4, 3, 3, 1), np.float32)
    operands = [fed(images), constant(taps), constant(ROW)]
    grouped = single_op("CONV_2D", operands, [result()], options("Conv2D", strideH=1, strideW=1))
    name = twite.file("grouped.tflite", grouped)
    alone = lines_of(twite("slim", name).stdout)
    assert {"with pass find_depthwise", "kernel DEPTHWISE_CONV_2D float32"} <= alone
    assert named(alone, "without algorithm")

    twite.file("selection.h", (checkout / "tests/selections/format_1.h").read_bytes())
    twite("slim", name, "--add", "-o", "selection.h")
    assert not named(lines_of((twite.folder / "selection.h").read_text()), "without algorithm")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("kFormat = 1", "kFormat = 2"), "has format 2"),
        (lambda text: text[:600], "is not a whole header"),
        (lambda text: "int main() {}", "is not a whole header"),
    ],
)
def test_a_header_that_cannot_be_read_is_left_as_it_is(twite, damage, message):
    name = twite.file("model.tflite", classifier())
    header = damage(twite("slim", name).stdout)
    twite.file("selection.h", header.encode())
    assert message in twite.error("slim", name, "--add", "-o", "selection.h")
    assert (twite.folder / "selection.h").read_text() == header


def test_errors_name_their_cause(twite):
    good = twite.file("good.tflite", classifier())
    bad = twite.file("bad.tflite", b"not a model at all")
    assert "'bad.tflite': this is not a TensorFlow Lite model" in twite.error(
        "slim", good, bad, "-o", "selection.h"
    )
    assert not (twite.folder / "selection.h").exists()
    assert "unknown back end 'npu'" in twite.error("slim", good, "--backends", "npu")
    assert "good.tflite" in twite.error("slim", good, "-o", good)
    assert (twite.folder / good).read_bytes() == classifier().content()
    assert "--output" in twite.error("slim", good, "--add", status=2)
    doubles = [fed(np.zeros(4)), constant(np.int32(0))]
    model = single_op("CUMSUM", doubles, [result(np.float64)], options("Cumsum"))
    name = twite.file("model.tflite", model)
    assert "no CUMSUM kernel for float64" in twite.error("slim", name, "--backends", "cpu")


@pytest.mark.parametrize(
    "compiler",
    [["g++"], ["clang++-19"], ["clang++-19", "--target=arm64-apple-ios15"]],
    ids=" ".join,
)
def test_any_name_stays_text(twite, compiler):
    names = []
    for text in HOSTILE:
        model = single_op(text, [fed(ROW)], [result()], b"")
        names.append(twite.file(re.sub("[/\0]", "", text) + ".tflite", model))
    done = twite("slim", *names, "-o", "selection.h")
    assert done.stderr.count("the application must supply") == len(HOSTILE)
    header = (twite.folder / "selection.h").read_bytes()
    assert re.fullmatch(rb"[ -~\n]*", header)
    lines = lines_of(header.decode())
    spelt = {name.encode().decode("unicode_escape") for name in named(lines, "custom")}
    assert {name.encode("latin-1").decode() for name in spelt} == set(HOSTILE)
    assert "operator CUSTOM" in lines

    count = f"sizeof twite::selection::kLines == {len(lines)} * sizeof(char*)"
    twite.file("use.cpp", f'#include "selection.h"\nstatic_assert({count});\n'.encode())
    flags = ["-std=c++20", "-trigraphs", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    subprocess.run([*compiler, *flags, "-fsyntax-only", "use.cpp"], cwd=twite.folder, check=True)
