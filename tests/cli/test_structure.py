"""The shape of a model as a whole: the order of its nodes, its functions and its branches."""

import numpy as np
import onnx
import pytest
from harness import assert_match, make_model, node, random, run_onnxruntime
from onnx import helper

pytestmark = pytest.mark.bad_input

X = random(2, 3)


def function(name, inputs, nodes, attributes=(), **fields):
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("local", 1)]
    return helper.make_function(
        "local", name, inputs.split(), ["y"], nodes, opsets, attributes, **fields
    )


def with_functions(model, *functions):
    model.functions.extend(functions)
    model.opset_import.append(helper.make_opsetid("local", 1))
    model.ir_version = 10
    return model


def referring(inner, name, argument):
    inner.attribute.add(name=name, ref_attr_name=argument, type=onnx.AttributeProto.FLOAT)
    return inner


def branches(condition, if_true, if_false, outputs="y"):
    def graph(nodes):
        result = helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)
        return helper.make_graph(nodes, "branch", [], [result])

    return node("If", condition, outputs, then_branch=graph(if_true), else_branch=graph(if_false))


def test_nodes_may_come_in_any_order(lutra):
    nodes = [node("Add", "a b"), node("Neg", "a", "b"), node("Relu", "x", "a")]
    lutra.compile(make_model(nodes, {"x": X}))
    assert_match(lutra.run([X]), [np.zeros_like(X)])


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        (
            [node("Add", "x b", "a", name="first"), node("Relu", "a", "b"), node("Neg", "b")],
            "a cycle: Relu 'b' reads Add 'first' reads Relu 'b'",
        ),
        ([node("Add", "x y")], "a cycle: Add 'y' reads Add 'y'"),
        ([branches("c", [node("Neg", "y", "t")], [node("Neg", "x", "e")])], "a cycle: If 'y'"),
        ([node("Add", "x ghost")], "Add 'y': 'ghost' is no input, weight or node's output"),
        ([node("Relu", "x", "z")], "output 'y': 'y' is no input"),
        ([node("Relu", "x"), node("Neg", "x", name="again")], "by both Relu 'y' and Neg 'again'"),
        ([node("Neg", "c", "x"), node("Relu", "x")], "'x' is written twice"),
    ],
)
def test_a_broken_graph_is_refused_by_name(lutra, nodes, cause):
    assert cause in lutra.refuse_model(make_model(nodes, {"x": X}, {"c": np.float32(1)}))


def test_functions_take_attributes_defaults_and_optional_inputs(lutra):
    leak = function(
        "Leak",
        "x low",
        [
            referring(node("LeakyRelu", "x", "t", name="inner"), "alpha", "slope"),
            node("Clip", "t low"),
        ],
        attribute_protos=[helper.make_attribute("slope", 0.5)],
    )
    twice = function(
        "Twice",
        "x",
        [referring(node("local.Leak", "x", "t"), "slope", "first"), node("local.Leak", "t")],
        ["first"],
    )
    nodes = [
        node("local.Twice", "x", "a", first=3.0),
        node("local.Twice", "a", "b"),
        node("local.Leak", "b low", name="last", slope=2.0),
    ]
    lutra.compile(
        with_functions(make_model(nodes, {"x": X}, {"low": np.float32(-0.2)}), leak, twice)
    )
    assert_match(lutra.run([X]), [np.maximum(np.where(X < 0, X * 0.75, X), -0.2)])
    assert "last/inner" in [each["name"] for each in lutra.method()["nodes"]]


def test_a_function_may_be_overloaded(lutra):
    overloads = [function("F", "x", [node(op, "x")], overload=op) for op in ("Abs", "Neg")]
    call = node("local.F", "x")
    call.overload = "Neg"
    lutra.compile(with_functions(make_model([call], {"x": X}), *overloads))
    assert_match(lutra.run([X]), [-X])


def test_faults_in_functions_name_the_call(lutra):
    def refusal(call, *functions):
        call.name = "call"
        return lutra.refuse_model(with_functions(make_model([call], {"x": X}), *functions))

    odd = function("F", "x", [node("Mystery", "x", name="inner")])
    assert "Mystery 'call/inner': unsupported operator" in refusal(node("local.F", "x"), odd)
    assert "'call': its function has no attribute 'k'" in refusal(node("local.F", "x", k=1), odd)
    assert "'call': the number of inputs is 2" in refusal(node("local.F", "x x"), odd)
    endless = function("F", "x", [node("local.F", "x")])
    assert "'call': functions and branches nest more than" in refusal(node("local.F", "x"), endless)


def test_functions_cannot_multiply_without_end(lutra):
    doubling = [
        function(f"F{n}", "x", [node(f"local.F{n + 1}", "x", "t"), node(f"local.F{n + 1}", "t")])
        for n in range(30)
    ]
    last = function("F30", "x", [node("Identity", "x")])
    model = with_functions(make_model([node("local.F0", "x")], {"x": X}), *doubling, last)
    assert "functions and loops expand to more than" in lutra.refuse_model(model)


def test_a_branch_that_is_never_taken_is_never_read(lutra):
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape one", "width"),
        node("Greater", "width one", "wide"),
        branches("wide", [node("Neg", "x", "t")], [node("Mystery", "x", "e")]),
    ]
    lutra.compile(make_model(nodes, {"x": ["n", 3]}, {"one": 1}))
    assert lutra.operators() == ["neg"]


def test_a_condition_may_wait_for_the_run(lutra):
    inner = branches("c", [node("Abs", "x", "u")], [node("Neg", "x", "v")], "t")
    nodes = [branches("c", [inner], [node("Concat", "x x", "e", axis=0)])]
    model = make_model(nodes, {"x": ["n", 3], "c": np.array(True)})
    lutra.compile(model)
    for condition in map(np.array, (True, False)):
        assert_match(lutra.run([X, condition]), run_onnxruntime(model, {"x": X, "c": condition}))


def test_branches_of_different_ranks_keep_the_lower(lutra):
    nodes = [branches("c", [node("Neg", "x", "t")], [node("ReduceSum", "x", "e", keepdims=0)])]
    lutra.compile(make_model(nodes, {"x": X, "c": np.array(True)}))
    np.testing.assert_allclose(lutra.run([X, np.array(False)])[0], X.sum(), atol=1e-5)
    flags = lutra.input_flags([X, np.array(True)])
    assert "whose rank was compiled" in lutra.refuse("run", "p.lutra", *flags, "-o", "other")


@pytest.mark.parametrize(
    "nodes",
    [
        [node("ConstantOfShape", "huge", "c")],
        [node("Tile", "w huge", "c")],
        [node("Range", "zero many unit", "r"), node("Cast", "r", "c", to=1)],
    ],
    ids=lambda nodes: nodes[0].op_type,
)
def test_a_small_model_stays_small(lutra, nodes):
    weights = {"huge": [2000, 2000], "w": X, "zero": 0, "many": 10**8, "unit": 1}
    lutra.compile(make_model([*nodes, node("Add", "x c")], {"x": [1]}, weights))
    assert (lutra.folder / "p.lutra").stat().st_size < 300_000
