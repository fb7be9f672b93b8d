"""Times single operators beside LiteRT, in each type and at awkward shapes, to find slow corners.

Prints the cases that are slower than the limit allows, and fails if there is one. Cases that LiteRT
cannot run are timed in Twite alone, and count for nothing.
"""

import argparse
import math
import multiprocessing
import os
import re
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any

import engines
from sweep import layers, layout, pointwise, reductions
from sweep.case import Case
from sweep.drawing import redraw_shapes

LEAST_RATIO = 0.9
SHORTEST_SECONDS = 20e-6
ROUND_SECONDS = 0.001

CASES: list[Case] = []  # Filled before the worker is forked, so that it has them too.


@dataclass
class Timing:
    ours: float
    theirs: float = math.nan

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def counts(self) -> bool:
        return self.ours > SHORTEST_SECONDS and not math.isnan(self.theirs)

    @property
    def is_slow(self) -> bool:
        return self.counts and self.ratio < LEAST_RATIO


def start(engine: str, model: Any, threads: int) -> engines.Invoke:
    interpreter = engines.load(engine).Interpreter(
        model_content=model.content(), num_threads=threads
    )
    interpreter.allocate_tensors()
    for details, values in zip(interpreter.get_input_details(), model.main.feeds, strict=True):
        interpreter.set_tensor(details["index"], values)
    invoke: engines.Invoke = interpreter.invoke
    invoke()
    return invoke


def time_round(invoke: engines.Invoke) -> float:
    invoke()  # The other engine has just had the caches.
    times: list[float] = []
    while sum(times) < ROUND_SECONDS:
        began = time.perf_counter()
        invoke()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def measure(number: int, names: list[str], threads: int) -> Timing:
    model = CASES[number].build()
    rounds: list[list[float]] = []
    started = []
    # A case that looks slow is tried again, in case a neighbour was busy. Both engines then get new
    # memory, since where its pages fall in the caches can move a time by a fifth.
    for _ in range(6):
        started.append([start(name, model, threads) for name in names])
        rounds += [[time_round(invoke) for invoke in started[-1]] for _ in range(4)]
        timing = Timing(*map(min, zip(*rounds, strict=True)))
        if not timing.is_slow or timing.ratio < LEAST_RATIO / 2:
            break
    return timing


class Worker:
    """A process apart, since LiteRT aborts on some of what it cannot run."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"), self.silence)

    @staticmethod
    def silence() -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())

    def time(self, number: int, threads: int) -> Timing:
        try:
            return self.pool.submit(measure, number, ["Twite", "LiteRT"], threads).result()
        except BrokenProcessPool:
            self.restart()
        except (RuntimeError, ValueError):
            pass
        try:
            return self.pool.submit(measure, number, ["Twite"], threads).result()
        except (RuntimeError, ValueError) as error:
            print(f"{CASES[number].name}: {error}")
            self.restart()
            return Timing(math.inf, 0)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev sweep", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only cases whose names match it")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--all", action="store_true", help="print every case")
    parser.add_argument("--seed", type=int, help="draw the shapes at random")
    arguments = parser.parse_args()

    if arguments.seed is not None:
        redraw_shapes(arguments.seed)
    for family in (layers, pointwise, reductions, layout):
        CASES.extend(family.cases())
    worker = Worker()
    timings = []
    print(f"{'':72}{'Twite µs':>10}{'LiteRT':>10}{'ratio':>8}")
    for number, case in enumerate(CASES):
        if not re.search(arguments.pattern, case.name):
            continue
        timings.append(timing := worker.time(number, arguments.threads))
        if timing.is_slow or arguments.all:
            times = f"{timing.ours * 1e6:10.1f}{timing.theirs * 1e6:10.1f}"
            print(f"{case.name:72}{times}{timing.ratio:8.2f}", flush=True)
    compared = [timing.ratio for timing in timings if timing.ratio > 0]
    slow = sum(timing.is_slow for timing in timings)
    print(
        f"{len(timings)} cases, of which LiteRT runs {len(compared)}. Their geometric mean is "
        f"{statistics.geometric_mean(compared or [1]):.2f}, and {slow} that take over "
        f"{SHORTEST_SECONDS * 1e6:.0f} µs are under {LEAST_RATIO}."
    )
    return 1 if slow else 0


if __name__ == "__main__":
    sys.exit(main())
