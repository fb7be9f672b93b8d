"""Loading and planning grow about linearly. Valgrind counts instructions; no clock is read."""

import re
import subprocess

import pytest

# See tests/fuzz/large_model.cpp.
LARGE_FORMS = ["elementwise", "layers", "partitions", "segments", "wide", "subgraphs"]


@pytest.mark.parametrize("form", LARGE_FORMS)
@pytest.mark.parametrize("few", [1_000, pytest.param(5_000, marks=pytest.mark.slow)])
def test_ten_times_the_nodes_take_at_most_fifteen_times_the_work(build_dir, tmp_path, form, few):
    tool = build_dir / "bin/twite_large_model"
    model, counts = tmp_path / "model.tflite", tmp_path / "counts"
    flags = ["--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}"]

    def instructions(nodes):
        model.write_bytes(subprocess.check_output([tool, "write", form, str(nodes)]))
        subprocess.run(["valgrind", *flags, tool, "run", model], check=True, capture_output=True)
        return int(re.search(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[1])

    start_up = instructions(2)
    growth = (instructions(10 * few) - start_up) / (instructions(few) - start_up)
    print(f"{form}: {growth:.2f} times")
    assert 5 < growth <= 15
