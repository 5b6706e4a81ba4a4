"""ONNX's If, Loop and Scan, and sequences, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from harness import assert_match, floats, make_model, node, random, run_onnxruntime
from onnx import helper

FLOAT, INT, BOOL = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL
NUMBERS = {"zero": np.array(0), "one": np.array(1), "first": np.array([0]), "yes": np.array(True)}
X = random(1, 4, 9, 7)


def graph(nodes, outputs, **inputs):
    declared = [
        helper.make_tensor_value_info(name, kind, None if kind == FLOAT else [])
        if kind
        else helper.make_tensor_sequence_value_info(name, FLOAT, None)
        for name, kind in inputs.items()
    ]
    return helper.make_graph(
        nodes, "body", declared, list(map(helper.make_empty_tensor_value_info, outputs.split()))
    )


def branch(condition, if_true, if_false, output="y"):
    sides = (graph(nodes, nodes[-1].output[0]) for nodes in (if_true, if_false))
    return node(
        "If", condition, output, **dict(zip(("then_branch", "else_branch"), sides, strict=True))
    )


def loop(inputs, outputs, nodes, results, **carried):
    """The body's index is i, and its condition go."""
    return node("Loop", inputs, outputs, body=graph(nodes, results, i=INT, go=BOOL, **carried))


def case(nodes, feeds, outputs="y", inputs=None, **weights):
    return make_model(nodes, inputs or feeds[0], NUMBERS | weights, outputs), feeds


def counts(*numbers):
    return [{"x": X, "n": np.array(each)} for each in numbers]


LAYER = [
    node("Conv", "a w", "c", pads=[1] * 4),
    node("Tanh", "c", "b"),
    node("Identity", "go", "on"),
]
WEIGHT = random(4, 4, 3, 3) / 4
IS_SMALL = [node("Less", "n one", "small")]
CASES = {
    "branches of other shapes": case(
        [
            *IS_SMALL,
            branch(
                "small",
                [node("Conv", "x w", "a")],
                [node("Gather", "x n", "g", axis=1), node("Unsqueeze", "g first", "b")],
            ),
        ],
        counts(-99, 2),
        w=WEIGHT,
    ),
    "a branch on sizes": case(
        [
            node("Shape", "x", "s"),
            *IS_SMALL,
            branch("small", [node("Mul", "s twice", "a")], [node("Identity", "s", "b")], "size"),
            node("Resize", "x - - size"),
        ],
        counts(0, 1),
        twice=np.array([1, 1, 2, 2]),
    ),
    "a counted loop": case(
        [loop("n - x", "y all", [*LAYER, node("Neg", "b", "row")], "on b row", a=FLOAT)],
        counts(1, 5, 2),
        "y all",
        w=WEIGHT,
    ),
    "an unrolled loop": case(
        [loop("three yes x", "y all", [*LAYER, node("Neg", "b", "row")], "on b row", a=FLOAT)],
        [{"x": X}],
        "y all",
        w=WEIGHT,
        three=np.array(3),
    ),
    "a loop that data ends": case(
        [
            loop(
                "- yes x",
                "y",
                [
                    node("Add", "a a", "b"),
                    node("ReduceMax", "b", "top", keepdims=0),
                    node("Less", "top limit", "on"),
                ],
                "on b",
                a=FLOAT,
            )
        ],
        [{"x": X}, {"x": X / 1000}],
        limit=np.float32(50),
    ),
    "a loop that swaps and grows": case(
        [
            loop(
                "n - x x",
                "y z",
                [
                    node("Concat", "a x", "c", axis=3),
                    node("Identity", "go", "on"),
                    node("Identity", "b", "d"),
                ],
                "on d c",
                a=FLOAT,
                b=FLOAT,
            )
        ],
        counts(0, 1, 4),
        "y z",
    ),
    "nested blocks": case(
        [
            loop(
                "n - x",
                "y",
                [
                    node("Less", "i one", "early"),
                    branch(
                        "early",
                        [node("Relu", "p", "r")],
                        [
                            node(
                                "Loop",
                                "i - p",
                                "l",
                                body=graph(
                                    [*LAYER[:2], node("Identity", "og", "no")],
                                    "no b",
                                    j=INT,
                                    og=BOOL,
                                    a=FLOAT,
                                ),
                            )
                        ],
                        "q",
                    ),
                    node("Identity", "go", "on"),
                ],
                "on q",
                p=FLOAT,
            )
        ],
        counts(4, 0, 1),
        w=WEIGHT,
    ),
    "a scan": case(
        [
            node(
                "Scan",
                "start x",
                "y all",
                body=graph(
                    [node("Add", "sum part", "next"), node("Sin", "next", "row")],
                    "next row",
                    sum=FLOAT,
                    part=FLOAT,
                ),
                num_scan_inputs=1,
                scan_input_axes=[-1],
                scan_input_directions=[1],
                scan_output_axes=[1],
                scan_output_directions=[1],
            )
        ],
        [{"x": random(3, 40)}, {"x": random(3, 1)}],
        "y all",
        {"x": (3, "length")},
        start=floats(1, 2, 3),
    ),
    "a sequence in a loop": case(
        [
            node("SplitToSequence", "x", "parts", axis=1, keepdims=0),
            node("SequenceErase", "parts one", "fewer"),
            node("SequenceLength", "fewer", "n"),
            node("SequenceEmpty", "", "none"),
            loop(
                "n - none",
                "all",
                [
                    node("SequenceAt", "fewer i", "p"),
                    node("Exp", "p", "e"),
                    node("SequenceInsert", "list e zero", "more"),
                    node("Identity", "go", "on"),
                ],
                "on more",
                list=None,
            ),
            node("ConcatFromSequence", "all", axis=-1, new_axis=1),
        ],
        [{"x": X}],
    ),
}


@pytest.mark.parametrize("options", [[], ["--backend", "xnnpack"], ["--fp16"]], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_matches_onnxruntime(lutra, name, options):
    model, feeds = CASES[name]
    lutra.compile(model)
    for each in feeds:
        tolerance = 2e-2 if "--fp16" in options else 1e-5
        assert_match(lutra.run(each.values(), *options), run_onnxruntime(model, each), tolerance)


@pytest.mark.parametrize("name", ["a branch on sizes", "an unrolled loop", "a sequence in a loop"])
def test_what_is_cheap_or_known_needs_no_block(lutra, name):
    lutra.compile(CASES[name][0])
    assert "block" not in lutra.operators()


def test_calibration_leaves_blocks_in_float(lutra):
    model, feeds = CASES["nested blocks"]
    for name in "xn":
        (lutra.folder / "samples" / name).mkdir(parents=True)
    for index in range(8):
        np.save(lutra.folder / f"samples/x/{index}.npy", random(index + 1, 4, 9, 7)[-1:])
        np.save(lutra.folder / f"samples/n/{index}.npy", np.array(1))
    lutra.compile(model, "--calibrate", "samples")
    # No sample has reached the inner loop, whose numbers are so unknown.
    assert_match(lutra.run(feeds[0].values()), run_onnxruntime(model, feeds[0]))


@pytest.mark.bad_input
def test_an_endless_loop_is_stopped(lutra):
    lutra.compile(CASES["a loop that data ends"][0])
    assert "loop 'y' has not ended after 100000 iterations" in lutra.refuse(
        "run", "p.lutra", *lutra.input_flags([0 * X]), "-o", "out"
    )


@pytest.mark.bad_input
def test_a_sequence_of_open_length_names_its_cure(lutra):
    model = make_model(
        [node("SplitToSequence", "x", "s"), node("SequenceAt", "s zero")], {"x": ("n", 2)}, NUMBERS
    )
    assert lutra.refuse_model(model).endswith("fixed size; try fixing input 'x' with --shape")


def test_noise_is_fresh_in_each_iteration(lutra):
    body = [
        node("RandomNormal", "", "r", shape=[500], mean=3.0, scale=2.0, seed=1.0),
        node("Identity", "go", "on"),
    ]
    nodes = [loop("n -", "y", body, "on r"), node("RandomUniformLike", "y", "z", low=-1.0)]
    lutra.compile(make_model(nodes, {"n": np.array(0)}, outputs="y z"))
    normal, uniform = lutra.run([np.array(40)])
    np.testing.assert_allclose(
        [normal.mean(), normal.std(), uniform.mean(), uniform.var()], [3, 2, 0, 1 / 3], atol=0.04
    )
    assert np.abs(np.corrcoef(normal) - np.eye(40)).max() < 0.2
    assert_match(lutra.run([np.array(40)]), [normal, uniform], 0)
