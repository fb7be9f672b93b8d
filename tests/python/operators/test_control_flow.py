import numpy as np
import pytest

from models import Model, Tensor, constant, fed, options, result, tensor_type
from oracle import assert_matches_litert, assert_same, invoke, open_twite, run_twite

ERRORS = (RuntimeError, ValueError)
ROW = np.array([1, -2, 3], np.float32)


def ports(graph, *examples, **details):
    return [graph.add(fed(example, **details)) for example in examples]


def apply(graph, name, *inputs, dtype=np.float32, settings=None):
    return graph.op(name, inputs, [result(dtype)], settings)[0]


def function(model, examples, make_outputs):
    """A subgraph, whose outputs are make_outputs(graph, *inputs)."""
    graph = model.add_graph()
    graph.give(*make_outputs(graph, *ports(graph, *examples)))
    return graph.index


def scaled_by(model, factor):
    return function(model, [ROW], lambda g, x: [apply(g, "MUL", x, constant(np.float32(factor)))])


def add_while(graph, values, types, condition, body):
    settings = options("While", condSubgraphIndex=condition, bodySubgraphIndex=body)
    return graph.op("WHILE", values, [result(dtype) for dtype in types], settings)


def counted_loop(turns, values, step, given=fed):
    """Replaces the values with step(graph, *values), `turns` times."""
    model, examples = Model(), [np.int32(turns), *values]

    def remains(graph, count, *_):
        return [apply(graph, "GREATER", count, constant(np.int32(0)), dtype=bool)]

    def turn(graph, count, *carried):
        fewer = apply(graph, "SUB", count, constant(np.int32(1)), dtype=np.int32)
        return [fewer, *step(graph, *carried)]

    graphs = function(model, examples, remains), function(model, examples, turn)
    types = [example.dtype for example in examples]
    firsts = [model.main.add(given(example)) for example in examples]
    model.main.give(*add_while(model.main, firsts, types, *graphs))
    return model


@pytest.mark.parametrize("turns", [0, 1, 2, 5])
def test_while_carries_changing_and_unchanging_values(turns):
    model = counted_loop(turns, [ROW, ROW * 2], lambda g, x, y: [apply(g, "ADD", x, y), y])
    assert_matches_litert(model)


@pytest.mark.parametrize("turns", range(4))
def test_a_body_may_swap_values_and_give_constants(turns):
    model = counted_loop(turns, [ROW, -ROW, ROW], lambda g, x, y, _: [y, x, constant(ROW * 7)])
    pair = [ROW, -ROW] if turns % 2 == 0 else [-ROW, ROW]
    assert_same(run_twite(model), [np.int32(0), *pair, ROW * 7 if turns else ROW])


def with_row_written(graph, at, rows, row):
    """The index after `at`, and the rows with `row` in its place."""
    start = apply(graph, "MUL", at, constant(np.int32([1, 0])), dtype=np.int32)
    later = apply(graph, "ADD", at, constant(np.int32(1)), dtype=np.int32)
    return later, apply(graph, "DYNAMIC_UPDATE_SLICE", rows, row, start)


@pytest.mark.parametrize("backends", [["cpu", "reference"], ["reference"]])
@pytest.mark.parametrize("seen", ["nothing", "old", "view of old", "new", "view of new", "swap"])
@pytest.mark.parametrize("turns", [0, 1, 4])
def test_an_update_in_a_loop_reaches_only_its_own_readers(turns, seen, backends):
    def step(graph, at, rows, other, row):
        kept = rows if "old" in seen else other
        if seen == "view of old":
            kept = apply(graph, "RESHAPE", rows, constant(np.int32([4, 3])))
        at, rows = with_row_written(graph, at, rows, row)
        if "new" in seen:
            view = apply(graph, "RESHAPE", rows, constant(np.int32([4, 3])))
            kept = rows if seen == "new" else apply(graph, "ADD", view, other)
        pair = [kept, rows] if seen == "swap" else [rows, kept]
        return [at, *pair, apply(graph, "ADD", row, row)]

    rows = np.arange(12, dtype=np.float32).reshape(4, 3)
    model = counted_loop(turns, [np.int32(0), rows, -rows, ROW[None]], step)

    # LiteRT is no oracle here: it lets the update show in the old value.
    other, row = -rows, ROW[None]
    for at in range(turns):
        old, rows = rows, np.concatenate([rows[:at], row, rows[at + 1 :]])
        kept = {"old": old, "view of old": old, "new": rows, "view of new": rows + other}
        rows, other = (other, rows) if seen == "swap" else (rows, kept.get(seen, other))
        row = row + row
    wanted = [np.int32(0), np.int32(turns), rows, other, row]

    interpreter = open_twite(model, backends)
    assert_same(invoke(interpreter, model.main.feeds), wanted)
    interpreter.invoke()
    outputs = [interpreter.get_tensor(it["index"]) for it in interpreter.get_output_details()]
    assert_same(outputs, wanted)


def test_carried_shapes_may_grow_and_start_afresh_at_each_run():
    def doubled(graph, x):
        return [apply(graph, "CONCATENATION", x, x, settings=options("Concatenation"))]

    interpreter = open_twite(counted_loop(0, [ROW], doubled))
    for turns, row in [(3, ROW), (0, ROW), (2, ROW[:2])]:
        assert_same(invoke(interpreter, [np.int32(turns), row])[1:], [np.tile(row, 2**turns)])


def test_a_loop_carries_strings():
    words = [np.array([b"one", b""]), np.array([b"three"])]
    assert_same(run_twite(counted_loop(3, words, lambda g, a, b: [b, a]))[1:], words[::-1])


def list_update(index, rows, shape=(4, 2), skipped=1):
    """list[index] = rows, as a converter writes it. `skipped` is how many rows they replace."""
    model, inner = Model(), len(shape) - 1
    items = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    graph, join = model.main, options("Concatenation")
    items, rows, index = ports(
        graph, items, -np.ones((rows, *shape[1:]), np.float32), np.int32(index)
    )

    def integers(value, count):
        return constant(np.full(count, value, np.int32))

    def vector(first, rest):
        first = apply(graph, "RESHAPE", first, integers(1, 1), dtype=np.int32)
        if inner == 0:
            return first
        return apply(
            graph, "CONCATENATION", first, integers(rest, inner), dtype=np.int32, settings=join
        )

    after = apply(graph, "ADD", index, constant(np.int32(skipped)), dtype=np.int32)
    head = apply(graph, "SLICE", items, integers(0, inner + 1), vector(index, -1))
    tail = apply(graph, "SLICE", items, vector(after, 0), integers(-1, inner + 1))
    graph.give(apply(graph, "CONCATENATION", head, rows, tail, settings=join))
    return model


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize("shape", [(4,), (4, 2), (4, 1, 3)])
@pytest.mark.parametrize("rows", [0, 1, 2])
def test_the_update_of_a_list_is_one_step(backend, shape, rows):
    model = list_update(0, rows, shape)
    items, new, _ = model.main.feeds
    interpreter = open_twite(model, [backend])
    for index in range(4):
        wanted = np.concatenate([items[:index], new, items[index + 1 :]])
        assert_same(invoke(interpreter, [items, new, np.int32(index)]), [wanted])
    assert len(interpreter.explain().steps) == 1


@pytest.mark.parametrize("skipped", [0, 1, 2])
def test_only_the_update_of_one_row_is_taken_for_one(skipped):
    assert_matches_litert(list_update(1, 1, skipped=skipped))


@pytest.mark.parametrize("index", [-1, 4])
def test_an_index_outside_a_list_is_named(index):
    with pytest.raises(ERRORS, match=f"index {index} is out of range for a list of 4"):
        run_twite(list_update(index, 1))


def branch(model, selector, name, settings):
    inputs = ports(model.main, selector, ROW)
    model.main.give(apply(model.main, name, *inputs, settings=settings))
    return model


def if_else(model, condition, then, otherwise):
    settings = options("If", thenSubgraphIndex=then, elseSubgraphIndex=otherwise)
    return branch(model, np.asarray(condition), "IF", settings)


def allocated_shapes(interpreter, *sizes):
    """The shape of each output's memory after the last input is resized, before any run."""
    interpreter.resize_tensor_input(interpreter.get_input_details()[-1]["index"], sizes)
    interpreter.allocate_tensors()
    return [interpreter.tensor(it["index"])().shape for it in interpreter.get_output_details()]


def test_allocating_sizes_what_follows_a_loop_or_a_branch_that_keeps_shapes():
    looped, branched = counted_loop(2, [ROW], lambda g, x: [apply(g, "NEG", x)]), Model()
    if_else(branched, [True], scaled_by(branched, 2), scaled_by(branched, 3))
    for model in (looped, branched):
        last = model.main.table.outputs[-1]
        join = options("Concatenation")
        model.main.give(apply(model.main, "CONCATENATION", last, last, settings=join))
        interpreter = open_twite(model)
        for size in (3, 40, 2):
            assert allocated_shapes(interpreter, size)[-2:] == [(size,), (2 * size,)]
            ones = np.ones(size, np.float32)
            joined = invoke(interpreter, [model.main.feeds[0], ones])[-1]
            assert joined.tolist() == [1 if model is looped else 2] * (2 * size)


def test_an_output_that_only_a_run_can_size_has_no_memory_before_one():
    def doubled(graph, x):
        return [apply(graph, "CONCATENATION", x, x, settings=options("Concatenation"))]

    branched = Model()
    if_else(branched, [True], scaled_by(branched, 2), function(branched, [ROW], doubled))
    for model in (counted_loop(1, [ROW], doubled), branched):
        with pytest.raises(ValueError, match="no value until the model has run"):
            allocated_shapes(open_twite(model), 5)


def test_a_branch_that_does_not_fit_the_shapes_matters_only_if_it_is_taken():
    model, row = Model(), np.float32([1, 2])
    misfit = function(model, [ROW], lambda g, x: [apply(g, "ADD", x, constant(ROW))])
    interpreter = open_twite(if_else(model, [True], scaled_by(model, 2), misfit))
    assert_same(invoke(interpreter, [np.array([True]), row]), [row * 2])
    with pytest.raises(RuntimeError, match="ADD"):
        invoke(interpreter, [np.array([False]), row])


def test_allocating_does_not_follow_every_path_through_nested_branches():
    model, examples = Model(), [np.array([True]), ROW]
    inner = function(model, examples, lambda g, _, x: [apply(g, "NEG", x)])
    for depth in range(50):
        either = options("If", thenSubgraphIndex=inner, elseSubgraphIndex=inner)
        graph = model.add_graph() if depth < 49 else model.main
        flag, x = ports(graph, *examples)
        graph.give(apply(graph, "IF", flag, flag, x, settings=either))
        inner = graph.index
    assert_same(run_twite(model), [-ROW])


def test_if_takes_either_branch_with_its_own_shape():
    model = Model()
    joined = function(
        model,
        [ROW],
        lambda g, x: [apply(g, "CONCATENATION", x, x, settings=options("Concatenation"))],
    )
    interpreter = open_twite(if_else(model, [True], scaled_by(model, 2), joined))
    for condition, wanted in [(True, ROW * 2), (False, np.tile(ROW, 2)), (True, ROW * 2)]:
        assert_same(invoke(interpreter, [np.array([condition]), ROW]), [wanted])
    assert_matches_litert(model)


@pytest.mark.parametrize(("index", "factor"), [(0, 2), (1, 3), (2, 5), (3, 5), (-1, 5)])
def test_case_takes_the_last_branch_for_an_index_out_of_range(index, factor):
    model = Model()
    branches = [scaled_by(model, each) for each in (2, 3, 5)]
    settings = options("StablehloCase", branchSubgraphIndices=branches)
    branch(model, np.array([index], np.int32), "STABLEHLO_CASE", settings)
    assert_same(run_twite(model), [ROW * factor])


@pytest.mark.parametrize("count", [0, 257])
def test_case_has_from_1_to_256_branches(count):
    model = Model()
    settings = options("StablehloCase", branchSubgraphIndices=[scaled_by(model, 2)] * count)
    with pytest.raises(ERRORS, match=f"it has {count} branches"):
        run_twite(branch(model, np.int32(0), "STABLEHLO_CASE", settings))


def test_control_flow_runs_under_a_list_of_back_ends_that_take_nothing():
    model = Model()
    identity = function(model, [ROW], lambda g, x: [x])
    assert_same(run_twite(if_else(model, True, identity, identity), ["gles"]), [ROW])


def test_a_call_leaves_a_signatures_own_input_as_it_was():
    model = Model()
    callee = model.add_graph()
    (x,) = ports(callee, ROW[:2])
    callee.give(apply(callee, "NEG", x))
    model.add_signature("negate", callee, {"x": x}, {"y": callee.table.outputs[0]})
    interpreter = open_twite(if_else(model, True, callee.index, callee.index))
    negate = interpreter.get_signature_runner("negate")
    assert_same([negate(x=ROW[:2])["y"]], [-ROW[:2]])
    assert_same(invoke(interpreter, model.main.feeds), [-ROW])
    assert_same([interpreter.get_tensor(x, callee.index)], [ROW[:2]])


@pytest.mark.parametrize(
    ("examples", "make_outputs", "message"),
    [
        ([ROW, ROW], lambda g, x, y: [x], "it has 2 inputs"),
        ([ROW], lambda g, x: [x, x], "it has 2 outputs"),
        ([np.int8(1)], lambda g, x: [constant(ROW)], "input 0 is int8"),
        ([ROW], lambda g, x: [constant(np.int8(1))], "output 0 is int8"),
    ],
)
def test_a_branch_that_does_not_fit_is_refused_even_if_never_taken(examples, make_outputs, message):
    model = Model()
    if_else(model, True, scaled_by(model, 2), function(model, examples, make_outputs))
    with pytest.raises(ERRORS, match=f"calling subgraph 2: .*{message}"):
        run_twite(model)


@pytest.mark.parametrize("index", [-1, 2])
def test_a_missing_subgraph_is_refused(index):
    model = Model()
    with pytest.raises(ERRORS, match=f"subgraph {index} does not exist"):
        run_twite(if_else(model, True, scaled_by(model, 2), index))


def test_a_condition_must_be_one_bool():
    model = Model()
    with pytest.raises(ERRORS, match="condition has 2 elements"):
        run_twite(if_else(model, [True, False], 1, scaled_by(model, 2)))
    for verdict, message in [(ROW, "one bool tensor"), (np.zeros(0, bool), "has 0 elements")]:
        model = Model()
        condition = function(model, [ROW], lambda g, x, verdict=verdict: [constant(verdict)])
        add_while(model.main, ports(model.main, ROW), [np.float32], condition, scaled_by(model, 2))
        with pytest.raises(ERRORS, match=message):
            run_twite(model)


def test_a_subgraph_cannot_take_a_variable_through_which_to_write_its_argument():
    model = Model()
    callee = model.add_graph()
    callee.give(*ports(callee, ROW, extra={"isVariable": True}))
    with pytest.raises(ERRORS, match="is a variable"):
        run_twite(if_else(model, True, callee.index, callee.index))


def composite(graph, decomposition, inputs, outputs):
    settings = options(
        "StableHLOComposite",
        name="test.composite",
        decompositionSubgraphIndex=decomposition,
        compositeAttributes=[0],
    )
    return graph.op("STABLEHLO_COMPOSITE", inputs, outputs, settings)


def calling(decomposition, times=1):
    def make_outputs(graph, x):
        for _ in range(times):
            (x,) = composite(graph, decomposition, [x], [result()])
        return [x]

    return make_outputs


def nested_composites(depth, times):
    """Each level calls the next `times` times, and the last adds one."""
    model = Model()
    inner = function(model, [ROW], lambda g, x: [apply(g, "ADD", x, constant(np.float32(1)))])
    for _ in range(depth - 1):
        inner = function(model, [ROW], calling(inner, times))
    model.main.give(*calling(inner, times)(model.main, *ports(model.main, ROW)))
    return model


def test_composites_nest_and_share_decompositions():
    assert_matches_litert(nested_composites(3, 2))


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(
    ("model", "graph", "wanted"),
    [
        (nested_composites(2, 2), 1, [ROW + 3, np.float32(1), ROW + 4]),
        (
            counted_loop(3, [ROW], lambda g, x: [apply(g, "ADD", x, x)]),
            2,
            [1, 4 * ROW, 1, 0, 8 * ROW],
        ),
    ],
    ids=["composite", "loop"],
)
def test_a_called_graph_s_preserved_tensors_are_those_of_its_last_call(
    model, graph, wanted, backend
):
    interpreter = open_twite(model, [backend], experimental_preserve_all_tensors=True)
    for _ in range(2):
        invoke(interpreter, model.main.feeds)
        for index, value in enumerate(wanted):
            np.testing.assert_array_equal(interpreter.get_tensor(index, graph), value)


def test_composites_too_many_to_inline_are_called():
    assert_same(run_twite(nested_composites(14, 2)), [ROW + 2**14])
    open_twite(nested_composites(60, 2)).allocate_tensors()


def test_subgraphs_nest_only_so_deep():
    assert_same(run_twite(nested_composites(63, 1)), [ROW + 1])
    with pytest.raises(ERRORS, match="nested more than 64 deep"):
        run_twite(nested_composites(64, 1))


def test_a_cycle_of_subgraphs_is_refused():
    model = Model()
    function(model, [ROW], calling(2))
    function(model, [ROW], calling(1))
    model.main.give(*calling(1)(model.main, *ports(model.main, ROW)))
    with pytest.raises(ERRORS, match="subgraph 1 calls itself"):
        run_twite(model)


def test_a_decomposition_may_give_its_input_a_constant_or_one_tensor_twice():
    model = Model()
    inner = function(model, [ROW], lambda g, x: [x, constant(ROW * 3), *[apply(g, "NEG", x)] * 2])
    model.main.give(*composite(model.main, inner, [fed(ROW)], [result()] * 4))
    assert_same(run_twite(model), [ROW, ROW * 3, -ROW, -ROW])


def test_a_decomposition_reads_bytes_with_its_own_scale():
    model, stored = Model(), np.array([1, -2, 3], np.int8)
    inner = model.add_graph()
    inner.give(apply(inner, "DEQUANTIZE", *ports(inner, stored, scale=0.5)))
    model.main.give(*composite(model.main, inner.index, [fed(stored, scale=2)], [result()]))
    assert_same(run_twite(model), [ROW / 2])


def handle(graph, name, container=""):
    settings = options("VarHandle", container=container, sharedName=name)
    return apply(graph, "VAR_HANDLE", dtype="RESOURCE", settings=settings)


def read(graph, variable, shape=(), dtype=np.float32):
    return graph.op("READ_VARIABLE", [variable], [Tensor(dtype, shape)])[0]


def initialize(model, fill):
    graph = model.add_graph()
    fill(graph)
    model.main.op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=graph.index))


def accumulator(shape, dtype=np.float32):
    """Adds each input to a variable that starts at ROW, and gives its value before and after."""
    model = Model()
    initialize(model, lambda g: g.op("ASSIGN_VARIABLE", [handle(g, "total"), constant(ROW)], []))
    main = model.main
    total = handle(main, "total")
    before = read(main, total, shape, dtype)
    if dtype == np.float32:
        main.op("ASSIGN_VARIABLE", [total, apply(main, "ADD", before, fed(ROW))], [])
    main.give(before, read(main, total, shape))
    return model


@pytest.mark.parametrize("shape", [(), (3,)])
def test_a_variable_is_initialized_once_and_kept_between_runs(shape):
    model = accumulator(shape)
    assert_matches_litert(model)
    interpreter = open_twite(model)
    for run in (1, 2, 3):
        assert_same(invoke(interpreter, [ROW]), [ROW * run, ROW * (run + 1)])
    assert_same(run_twite(model), [ROW, ROW * 2])


def test_signatures_share_variables_by_container_and_name():
    model = accumulator((3,))
    other = model.add_graph()
    for container, name in [("t", "otal"), ("elsewhere", "total")]:
        other.op("ASSIGN_VARIABLE", [handle(other, name, container), constant(ROW * 0)], [])
    other.give(read(other, handle(other, "total")))
    model.add_signature("peek", other, {}, {"total": other.table.outputs[0]})
    interpreter = open_twite(model)
    peek = interpreter.get_signature_runner("peek")
    with pytest.raises(ERRORS, match="read before it is assigned"):
        peek()
    invoke(interpreter, [ROW])
    assert_same([peek()["total"]], [ROW * 2])


@pytest.mark.parametrize(
    ("model", "message"),
    [(accumulator((2, 3)), r"has shape \[3\]"), (accumulator((3,), np.int32), "is float32")],
)
def test_a_variable_is_never_read_as_another_size_or_type(model, message):
    with pytest.raises(ERRORS, match=message):
        run_twite(model)


def table(graph, keys, values):
    types = [tensor_type(array.dtype) for array in (keys, values)]
    settings = options("Hashtable", tableId=7, keyDtype=types[0], valueDtype=types[1])
    return graph.op("HASHTABLE", [], [Tensor("RESOURCE", (1,))], settings)[0]


def lookup(keys, values, queries, fallback, is_filled=True):
    def fill(graph):
        for stored in (values, values[::-1]) if is_filled else ():
            graph.op(
                "HASHTABLE_IMPORT",
                [table(graph, keys, values), constant(keys), constant(stored)],
                [],
            )

    model = Model()
    initialize(model, fill)
    main = model.main
    words = table(main, keys, values)
    found = apply(
        main, "HASHTABLE_FIND", words, fed(queries), constant(fallback), dtype=values.dtype
    )
    main.give(found, apply(main, "HASHTABLE_SIZE", words, dtype=np.int64))
    return model


WORDS = np.array([b"pear", b"", b"apple", b"pear", b"fig"])
NUMBERS = np.array([300, -1, 2**40, 0, 300], np.int64)


def test_hash_tables_keep_the_first_import_and_the_first_of_equal_keys():
    queries = np.array([[b"pear", b"plum"], [b"", b"pea"]])
    assert_matches_litert(lookup(WORDS, NUMBERS, queries, np.array([-5], np.int64)), "builtin")
    queries = np.array([2**40, 300, 1, -1], np.int64)
    assert_matches_litert(lookup(NUMBERS, WORDS, queries, np.array([b"none"])), "builtin")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lookup(WORDS, NUMBERS, WORDS, NUMBERS, is_filled=False), "before it is filled"),
        (lookup(WORDS, NUMBERS, NUMBERS, NUMBERS), "maps string to int64"),
        (lookup(WORDS, NUMBERS, WORDS, NUMBERS[:0]), "default value is empty"),
        (lookup(WORDS, NUMBERS[:2], WORDS, NUMBERS), "values has shape"),
    ],
)
def test_a_misused_hash_table_is_an_error(model, message):
    with pytest.raises(ERRORS, match=message):
        run_twite(model)
