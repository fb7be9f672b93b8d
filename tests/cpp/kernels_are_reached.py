"""Fails if the tests never entered some variant of a CPU kernel: kernels_are_reached.py OBJECT...

Each tile, type and instruction set is a function of its own, so gcov's counts list every variant,
and a new one needs a test before anyone has thought to list it. Kernels that this processor cannot
run are passed over.
"""

import re
import subprocess
import sys
from pathlib import Path

# What /proc/cpuinfo must list, for the objects that have each of these in their path.
NEEDS = {
    "_Avx2.dir": "avx2",
    "_AvxVnni.dir": "avx_vnni",
    "_Avx512.dir": "avx512_vnni",
    "_NeonDot.dir": "asimddp",
    "_NeonI8mm.dir": "i8mm",
    "amx_matrix": "amx_int8",
    "bfloat_matrix": "avx512_bf16",
}
LAMBDA = re.compile(r"::operator\(\)(<.*>)?\([^()]*\) const$")


def functions_of(kernel_object):
    """Each one's name and count of calls."""
    line = ["llvm-cov-19", "gcov", "--branch-probabilities", "--demangled-names", "--stdout"]
    report = subprocess.check_output([*line, kernel_object], text=True, stderr=subprocess.DEVNULL)
    functions = re.findall(r"^function (.*) called (\d+) ", report, re.MULTILINE)
    # A lambda is a part of the function that it is in.
    return [(name, calls) for name, calls in functions if not LAMBDA.search(name)]


def main():
    features = Path("/proc/cpuinfo").read_text().split()
    runnable = [
        path
        for path in sys.argv[1:]
        if all(feature in features for part, feature in NEEDS.items() if part in path)
    ]
    # An inline function is counted in only one of the objects that have it.
    found = [function for path in runnable for function in functions_of(path)]
    functions = {name for name, _ in found}
    missed = sorted(functions - {name for name, calls in found if calls != "0"})
    print(*missed, f"{len(functions) - len(missed)} of {len(functions)} were reached", sep="\n")
    return 1 if missed or not functions else 0


if __name__ == "__main__":
    sys.exit(main())
