"""Loading, planning and loops grow about linearly, by Valgrind's count of instructions."""

import re
import subprocess

import numpy as np
import pytest

from models import constant
from operators.test_control_flow import counted_loop, with_row_written

# See tests/fuzz/large_model.cpp.
LARGE_FORMS = ["elementwise", "layers", "partitions", "segments", "wide", "subgraphs"]


def count_instructions(program, model):
    counts = model.with_suffix(".counts")
    flags = ["--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}"]
    subprocess.run(["valgrind", *flags, program, "run", model], check=True, capture_output=True)
    return int(re.search(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[1])


@pytest.mark.parametrize("form", LARGE_FORMS)
@pytest.mark.parametrize("few", [1_000, pytest.param(5_000, marks=pytest.mark.slow)])
def test_ten_times_the_nodes_take_at_most_fifteen_times_the_work(build_dir, tmp_path, form, few):
    tool = build_dir / "bin/twite_large_model"
    model = tmp_path / "model.tflite"

    def instructions(nodes):
        model.write_bytes(subprocess.check_output([tool, "write", form, str(nodes)]))
        return count_instructions(tool, model)

    start_up = instructions(2)
    growth = (instructions(10 * few) - start_up) / (instructions(few) - start_up)
    print(f"{form}: {growth:.2f} times")
    assert 5 < growth <= 15


def test_a_loop_fills_a_list_in_time_that_is_linear_in_its_length(build_dir, tmp_path):
    def step(graph, at, rows, row):
        return [*with_row_written(graph, at, rows, row), row]

    def instructions(turns):
        rows = np.zeros((turns, 64), np.float32)
        model = counted_loop(turns, [np.int32(0), rows, rows[:1]], step, given=constant)
        (tmp_path / "model.tflite").write_bytes(model.content())
        return count_instructions(build_dir / "bin/twite", tmp_path / "model.tflite")

    start_up = instructions(1)
    assert 5 < (instructions(2_000) - start_up) / (instructions(200) - start_up) <= 12
