"""Checks the inner loops of an arm64 build's matrix and depthwise kernels, and prints a table.

It fails if a loop touches the stack, or if llvm-mca's Neoverse N1 runs a whole matrix tile at under
85% of the rate at which its multiplies could issue alone. These are estimates from a model of the
core, in which every load hits L1. Nothing is run.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LEAST_SHARE = 0.85
ITERATIONS = 200

# The products that one instruction makes, on 128-bit results.
PRODUCTS = {"fmla": 4, "smull": 8, "smull2": 8, "smlsl2": 8, "sdot": 16, "smmla": 32}

# How many instructions each core decodes in a cycle. llvm-mca leaves this limit out.
DECODE_WIDTHS = {"neoverse-n1": 4, "neoverse-n2": 5, "cortex-a55": 2, "cortex-a57": 3}

# Each source with such loops, and the function that holds them.
KERNELS = {
    "matrix": "multiply_tiles",
    "byte_matrix": "multiply_tiles",
    "hybrid_matrix": "multiply_tiles",
    "half_matrix": "HalfTile",
    "depthwise": "compute",
    "byte_depthwise": "filter_tiles",
}


def products_of(instruction: str) -> int:
    name, result, *_ = instruction.split()
    return PRODUCTS[name] * (2 if name == "fmla" and ".8h" in result else 1)


@dataclass
class Loop:
    tier: str
    kernel: str
    tile: tuple[int, ...]  # The numbers among its template arguments.
    code: list[str]

    @property
    def multiplies(self) -> list[str]:
        return [line for line in self.code if line.split()[0] in PRODUCTS]

    @property
    def products(self) -> int:
        return sum(products_of(line) for line in self.multiplies)

    @property
    def spills(self) -> bool:
        return any("[sp" in line for line in self.code)


def functions(path: Path) -> Iterator[tuple[str, list[tuple[int, str]]]]:
    """Each function's name, and its instructions with their addresses."""
    command = ["llvm-objdump-19", "-d", "-C", "--no-show-raw-insn", "--mattr=+all", str(path)]
    listing = subprocess.check_output(command, text=True)
    for name, body in re.findall(r"^\w+ <(.*)>:\n((?: .*\n)*)", listing, re.MULTILINE):
        lines = re.findall(r"^ *(\w+):\s*([^</\n]*)", body, re.MULTILINE)
        yield name, [(int(address, 16), " ".join(text.split())) for address, text in lines]


def innermost_loops(code: list[tuple[int, str]]) -> Iterator[list[str]]:
    """Stretches that end by branching to their own start, and have no other branch."""
    for end, text in code:
        branch = re.fullmatch(r"(?:b\.\w+|[ct]bn?z) .*?0x(\w+)", text)
        if not branch:
            continue
        body = [line for address, line in code if int(branch[1], 16) <= address < end]
        if body and not any(re.match(r"(b|b\.\w+|bl|ret|[ct]bn?z)( |$)", line) for line in body):
            yield [*body, text.replace(f"0x{branch[1]}", ".")]


def find_loops(path: Path, tier: str, kernel: str) -> list[Loop]:
    loops = []
    for name, code in functions(path):
        # A layer of under four channels loads its parts of vectors through the stack.
        if KERNELS[kernel] not in name or "true>::" in name:
            continue
        arguments = re.findall(r"(?:<|, )(\d+)(?=[,>])", name)
        found = [Loop(tier, kernel, tuple(map(int, arguments)), it) for it in innermost_loops(code)]
        if not any(loop.multiplies for loop in found):
            sys.exit(f"{path}: no simple loop of multiplies in {name}")
        loops.append(max(found, key=lambda loop: loop.products))
    if not loops:
        sys.exit(f"{path}: no function named {KERNELS[kernel]}")
    return loops


def as_a55_issues(instruction: str) -> str:
    """LLVM's model issues two 128-bit FMLAs in a cycle. By Arm's guide it is one, as for SDOT."""
    fmla = re.fullmatch(r"fmla (v\d+)\.\w+, (v\d+)\.\w+, (v\d+)\.[sh]\[\d\]", instruction)
    return f"sdot {fmla[1]}.4s, {fmla[2]}.16b, {fmla[3]}.4b[0]" if fmla else instruction


def simulate(code: list[str], core: str) -> tuple[float, float]:
    """The cycles that one pass takes, and the fewest that the core's units would allow."""
    if core == "cortex-a55":
        code = [as_a55_issues(line) for line in code]
    command = [
        "llvm-mca-19",
        "-mtriple=aarch64",
        f"-mcpu={core}",
        "-mattr=+dotprod,+i8mm,+fullfp16",
    ]
    command.append(f"-iterations={ITERATIONS}")
    report = subprocess.check_output(command, input="\n".join(code), text=True)
    figures = dict(re.findall(r"^([\w ]+): +([\d.]+)$", report, re.MULTILINE))
    cycles = max(float(figures["Total Cycles"]) / ITERATIONS, len(code) / DECODE_WIDTHS[core])
    return cycles, float(figures["Block RThroughput"])


def estimate(loop: Loop, core: str) -> float:
    """Prints a loop's row, and gives its share of the issue rate."""
    cycles, _ = simulate(loop.code, core)
    _, least = simulate(loop.multiplies, core)
    tile = "x".join(map(str, loop.tile))
    print(
        f"| {loop.kernel} | {loop.tier} | {tile} | {core} | {len(loop.code)} | {cycles:.1f} "
        f"| {loop.products / cycles:.1f} | {least / cycles:.0%} |"
    )
    return least / cycles


def whole_tiles(loops: list[Loop]) -> list[Loop]:
    """The tiles that do most of a layer: for a matrix, the tallest of each width above one."""
    if "matrix" not in loops[0].kernel:
        return [max(loops, key=lambda loop: (loop.tile[0] == 3, loop.products, -len(loop.code)))]
    tallest = {loop.tile[1]: loop for loop in sorted(loops, key=lambda loop: loop.tile)}
    return [tallest[width] for width in sorted(tallest, reverse=True) if width > 1]


def check(loops: list[Loop]) -> Iterator[str]:
    """Prints one kernel's rows, and gives its faults."""
    kernel, tier = loops[0].kernel, loops[0].tier
    yield from (f"{kernel} {tier} {loop.tile} spills" for loop in loops if loop.spills)
    tiles = whole_tiles(loops)
    for loop in tiles:
        if tier == "NeonI8mm":
            estimate(loop, "neoverse-n2")  # The N1 has no i8mm.
        elif (share := estimate(loop, "neoverse-n1")) < LEAST_SHARE and "matrix" in kernel:
            yield f"{kernel} {tier} {loop.tile} reaches only {share:.0%} of the issue rate"
    if tier != "NeonI8mm" and "matrix" in kernel:
        estimate(tiles[0], "cortex-a55")  # It issues in order, as the Cortex-A53 does.
    if tier == "Neon" and kernel == "byte_matrix":
        estimate(tiles[0], "cortex-a57")  # LLVM has the same model for the Cortex-A72.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of a CMake build for arm64")
    build = parser.parse_args().build
    print("| Kernel | Tier | Tile | Core | Instructions | Cycles | Products a cycle | Of peak |")
    print("|---|---|---|---|--:|--:|--:|--:|")
    faults: list[str] = []
    for kernel in KERNELS:
        paths = sorted(build.glob(f"src/backends/cpu/*/twite_kernels_Neon*/**/{kernel}.cpp.o"))
        if not paths:
            sys.exit(f"{build} has no arm64 object of {kernel}.cpp")
        for path in paths:
            tier = re.findall(r"twite_kernels_(\w+)", str(path))[-1]
            faults += check(find_loops(path, tier, kernel))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
