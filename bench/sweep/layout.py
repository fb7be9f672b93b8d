"""Operators that move elements."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from models import options
from sweep.case import REAL, SHAPES, Case, Operand, Shape, case, literal, spell

DTYPES = ("float32", "int8", "int16")
IMAGES = SHAPES[:3]
TRANSPOSES: list[tuple[Shape, Shape]] = [
    *((shape, (0, 3, 1, 2)) for shape in IMAGES),
    ((1, 3, 224, 224), (0, 2, 3, 1)),
    ((1, 21, 57, 57), (0, 2, 3, 1)),
    ((1, 197, 12, 64), (0, 2, 1, 3)),
    ((1, 197, 12, 64), (0, 2, 3, 1)),
    ((1, 8400, 4), (0, 2, 1)),
    ((1, 8, 12800), (0, 2, 1)),
    ((1, 12800, 8), (0, 2, 1)),
    ((1, 128, 128, 48), (0, 3, 1, 2)),
    ((1024, 1024), (1, 0)),
    ((1, 28, 28, 2, 58), (0, 1, 2, 4, 3)),
    ((1024, 2, 16, 2), (0, 2, 1, 3)),
    ((1, 64, 256, 4), (0, 3, 2, 1)),
    ((1, 3, 2, 2, 90, 160), (0, 1, 4, 2, 5, 3)),
]


def resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def along_an_axis() -> Iterator[Case]:
    for dtype, shape, axis in product(DTYPES, IMAGES, (1, 2, 3)):
        x, size, note = Operand(dtype, shape), shape[axis], f"{dtype} {spell(shape)} axis {axis}"
        doubled, half, first, second = (
            Operand(dtype, resized(shape, axis, count))
            for count in (2 * size, (size + 1) // 2, 1, size - 1)
        )
        yield case("CONCATENATION", note, [x, x], [doubled], options("Concatenation", axis=axis))
        yield case("SPLIT", note, [literal(axis), doubled], [x, x], options("Split", numSplits=2))
        inputs = [x, literal([1, size - 1]), literal(axis)]
        yield case("SPLIT_V", note, inputs, [first, second], options("SplitV", numSplits=2))
        yield case("SLICE", note, [x, literal([0] * 4), literal(half.shape)], [half])
        steps = literal(resized((1,) * 4, axis, 2))
        inputs = [x, literal([0] * 4), literal(shape), steps]
        yield case("STRIDED_SLICE", note, inputs, [half], options("StridedSlice"))
        yield case("TILE", note, [x, steps], [doubled])
        yield case("BROADCAST_TO", note, [first, literal(shape)], [x])
        yield case("REVERSE_V2", note, [x, literal([axis])], [x])
        indices = Operand("int32", (size,), (0, size - 1))
        yield case("GATHER", note, [x, indices], [x], options("Gather", axis=axis))
        inputs = [x, first, literal([0] * 4)]
        yield case("DYNAMIC_UPDATE_SLICE", note, inputs, [x])
        stacked = Operand(dtype, (*shape[: axis + 1], 2, *shape[axis + 1 :]))
        yield case("PACK", note, [x, x], [stacked], options("Pack", valuesCount=2, axis=axis + 1))
        yield case("UNPACK", note, [stacked], [x, x], options("Unpack", num=2, axis=axis + 1))
        margins = literal([[1, 1] if other == axis else [0, 0] for other in range(4)])
        padded = Operand(dtype, resized(shape, axis, size + 2))
        yield case("PAD", note, [x, margins], [padded])
        yield case("PADV2", note, [x, margins, Operand(dtype).constant()], [padded])
        yield case("MIRROR_PAD", note, [x, margins], [padded], options("MirrorPad"))


def blocks() -> Iterator[Case]:
    for dtype, (height, width, depth) in product(
        DTYPES, [(56, 56, 32), (180, 320, 3), (90, 90, 1)]
    ):
        image = Operand(dtype, (1, 2 * height, 2 * width, depth))
        deep = Operand(dtype, (1, height, width, 4 * depth))
        batch = Operand(dtype, (4, height, width, depth))
        note, cuts = f"{dtype} {spell(image.shape)}", [literal([2, 2]), literal([[0, 0]] * 2)]
        yield case("SPACE_TO_DEPTH", note, [image], [deep], options("SpaceToDepth", blockSize=2))
        yield case("DEPTH_TO_SPACE", note, [deep], [image], options("DepthToSpace", blockSize=2))
        yield case("SPACE_TO_BATCH_ND", note, [image, *cuts], [batch])
        yield case("BATCH_TO_SPACE_ND", note, [batch, *cuts], [image])
    for dtype, (shape, order) in product(DTYPES, TRANSPOSES):
        y = Operand(dtype, tuple(shape[axis] for axis in order))
        note = f"{dtype} {spell(shape)} to {''.join(map(str, order))}"
        yield case("TRANSPOSE", note, [Operand(dtype, shape), literal(order)], [y])


def resizes() -> Iterator[Case]:
    sizes = [((1, 33, 33, 21), 257), ((1, 40, 40, 128), 80), ((1, 480, 480, 3), 224)]
    for dtype, (shape, side) in product(REAL, [*sizes, ((1, 64, 64, 1), 512)]):
        inputs = [Operand(dtype, shape), literal([side, side])]
        y, note = Operand(dtype, (1, side, side, shape[3])), f"{dtype} {spell(shape)} to {side}"
        settings = options("ResizeBilinear", halfPixelCenters=True)
        yield case("RESIZE_BILINEAR", note, inputs, [y], settings)
        yield case("RESIZE_NEAREST_NEIGHBOR", note, inputs, [y], options("ResizeNearestNeighbor"))


def by_index() -> Iterator[Case]:
    ids = Operand("int32", (512,), (0, 4999))
    for dtype in DTYPES:
        table, rows = Operand(dtype, (5000, 384)).constant(), Operand(dtype, (512, 384))
        yield case("EMBEDDING_LOOKUP", dtype, [ids, table], [rows])
        yield case("GATHER", f"{dtype} of rows", [table, ids], [rows], options("Gather"))
        for depth in (1, 64):
            image, points = Operand(dtype, (80, 80, depth)), Operand("int32", (6400, 2), (0, 79))
            picked, note = Operand(dtype, (6400, depth)), f"{dtype} of {depth}"
            yield case("GATHER_ND", note, [image, points], [picked])
            if dtype == "float32":
                yield case("SCATTER_ND", note, [points, picked, literal(image.shape)], [image])
        x = Operand(dtype, SHAPES[0])
        yield case("FILL", dtype, [literal(x.shape), Operand(dtype)], [x])
        flat = Operand(dtype, (x.shape[1], x.shape[2] * x.shape[3]))
        yield case("RESHAPE", dtype, [x, literal([x.shape[1], -1])], [flat])
        x, settings = Operand(dtype, (4, 200, 256)), options("ReverseSequence", seqDim=1)
        yield case("REVERSE_SEQUENCE", dtype, [x, literal([200, 150, 90, 10])], [x], settings)
    table, rows = Operand("int8", (5000, 384), coding=(0.1, 0)), Operand("float32", (512, 384))
    yield case("EMBEDDING_LOOKUP", "dynamic", [ids, table.constant()], [rows])
    ends = [literal(5000), literal(1, "float32"), literal(0, "float32")]
    hot = Operand("float32", (512, 5000))
    yield case("ONE_HOT", "float32", [ids, *ends], [hot], options("OneHot", axis=-1))
    yield case("WHERE", "bool", [Operand("bool", (200, 200))], [Operand("int64", (1, 2))])
    yield case("UNIQUE", "int32", [ids], [ids, ids], options("Unique", idxOutType=2))
    limit = Operand("int32", values=np.int32(50000))
    yield case("RANGE", "int32", [literal(0), limit, literal(1)], [Operand("int32", (1,))])
    line, square = Operand("float32", (4, 128)), Operand("float32", (4, 128, 128))
    yield case("MATRIX_DIAG", "float32", [line], [square])
    yield case("MATRIX_SET_DIAG", "float32", [square, line], [square])
    corners = np.random.default_rng(0).uniform(0, 1, (2000, 2))
    boxes = np.hstack([corners, corners + 0.1]).astype(np.float32)
    inputs = [Operand("float32", boxes.shape, values=boxes), Operand("float32", (2000,), (0, 1))]
    inputs += [literal(100), literal(0.5, "float32"), literal(0.1, "float32")]
    yield case("NON_MAX_SUPPRESSION_V4", "", inputs, [Operand("int32", (100,)), Operand("int32")])


def cases() -> list[Case]:
    return [*along_an_axis(), *blocks(), *resizes(), *by_index()]
