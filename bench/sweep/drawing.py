"""Shapes drawn at random from the sizes that models use. No kernel was tuned with these at hand."""

import math
import random
from collections.abc import Callable
from typing import Any

from sweep import case, layers, layout, pointwise, reductions
from sweep.case import Shape

SIDES = [4, 7, 10, 13, 14, 16, 20, 28, 32, 38, 40, 56, 64, 75, 80, 112, 128, 160, 256]
CHANNELS = [1, 2, 3, 4, 6, 8, 12, 16, 17, 24, 32, 40, 48, 58, 64, 72, 80, 91, 96, 128, 144, 192]
CHANNELS += [256, 320, 384, 512, 576, 768, 1024, 2048]
ROWS = [1, 1, 1, 2, 3, 5, 8, 16, 32, 49, 64, 77, 100, 196, 256, 577, 1500, 3136]
WINDOWS = [(1, 1)] * 4 + [(3, 3)] * 4 + [(5, 5), (7, 7), (2, 2), (1, 3), (3, 1), (1, 9), (7, 1)]
ELEMENTS = range(20_000, 800_000)
PRODUCTS = range(200_000, 100_000_000)


class Drawer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.choice = self.random.choice

    def picture(self) -> Shape:
        side = self.choice(SIDES)
        return (side, self.choice([side, side, side * 3 // 2]), self.choice(CHANNELS))

    def image(self) -> Shape:
        while True:
            picture = self.picture()
            if picture[2] > 1 and math.prod(picture) in ELEMENTS:
                return (1, *picture)

    def tensor(self) -> Shape:
        while True:
            sizes = self.random.choices([*SIDES, *CHANNELS[1:]], k=self.choice([2, 3, 3]))
            if math.prod(sizes) in ELEMENTS:
                return (1, *sizes)

    def steps(self, taps: Shape) -> tuple[int, int]:
        """A stride and a dilation."""
        return self.choice([(1, 1)] * 5 + [(2, 1)] * 2 + [(1, 2)] * (taps != (1, 1)))

    def convolution(self) -> tuple[Any, ...]:
        while True:
            picture, outputs, taps = self.picture(), self.choice(CHANNELS), self.choice(WINDOWS)
            size = math.prod(picture)
            if size < ELEMENTS.stop and size * outputs * math.prod(taps) in PRODUCTS:
                return (picture, outputs, taps, *self.steps(taps), 1)

    def depthwise(self) -> tuple[Any, ...]:
        taps = self.choice(WINDOWS[4:])
        return (self.image()[1:], 1, taps, *self.steps(taps))

    def dense(self) -> Shape:
        while True:
            depth = self.choice(CHANNELS[3:]) * self.choice([1, 1, 1, 4, 49])
            sizes = (self.choice(ROWS), depth, self.choice([*CHANNELS, 10, 1000]))
            if math.prod(sizes) in PRODUCTS and depth * max(sizes[0], sizes[2]) < 4_000_000:
                return sizes

    def broadcast(self) -> tuple[Shape, Shape]:
        shape = self.tensor()
        return shape, tuple(self.choice([1, size]) for size in shape)

    def axes(self) -> tuple[Shape, Shape]:
        shape = self.tensor()
        return shape, tuple(sorted(self.random.sample(range(1, len(shape)), self.choice([1, 2]))))

    def transposition(self) -> tuple[Shape, Shape]:
        shape = self.tensor()
        order = [*range(1, len(shape))]
        while order == sorted(order):
            self.random.shuffle(order)
        return shape, (0, *order)


def redraw_shapes(seed: int) -> None:
    """Replaces the shapes in the sweep's tables, before any case is made from them."""
    drawer = Drawer(seed)
    tables: list[tuple[list[Any], Callable[[], Any]]] = [
        (layers.CONVOLUTIONS, drawer.convolution),
        (layers.DEPTHWISE, drawer.depthwise),
        (layers.DENSE, drawer.dense),
        (pointwise.BROADCASTS, drawer.broadcast),
        (reductions.AXES, drawer.axes),
        (reductions.ROWS, drawer.tensor),
        (layout.TRANSPOSES, drawer.transposition),
        (layout.IMAGES, drawer.image),
        (case.SHAPES, drawer.image),
    ]
    for table, draw in tables:
        table[:] = [draw() for _ in table]
