"""What `export` takes, the graphs that it makes, and what it refuses."""

import collections
import dataclasses
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F  # noqa: N812
import torchvision
from harness import CAT
from PIL import Image
from support import Lambda, assert_same, check, operators, run_python, trained
from torch import nn
from torch.export import Dim

import lutra

IMAGE = torch.randn(1, 4, 8, 8)
OPEN_SIDES = ({0: Dim("batch", min=1), 2: Dim("height", min=4), 3: Dim("width", min=4)},)


def conv(inputs=4, outputs=4):
    return nn.Conv2d(inputs, outputs, 3, padding=1)


def small_net():
    return trained(nn.Sequential(conv(), nn.BatchNorm2d(4), nn.Dropout(), nn.ReLU()))


def between_convolutions(*layers):
    return trained(nn.Sequential(conv(), *layers, conv()))


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(64, 64)
        self.eval()

    def forward(self, x):
        return self.linear(x)

    def twice(self, y):
        return self(self.forward(y))


# Graphs


@pytest.mark.parametrize("dynamic", [None, OPEN_SIDES], ids=["fixed", "open"])
@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([nn.BatchNorm2d(4), nn.Hardswish()], ["hard_swish"]),
        ([nn.PReLU(4)], ["prelu"]),
        ([nn.ReflectionPad2d(2)], ["pad"]),
        ([nn.ZeroPad2d((0, 1, 0, 1))], []),
        ([nn.InstanceNorm2d(4, affine=True)], ["instance_norm"]),
        ([nn.GroupNorm(2, 4)], ["instance_norm"]),
        ([conv(4, 16), nn.PixelShuffle(2)], ["conv2d", "depth_to_space"]),
        (
            [nn.GELU(), nn.SiLU(True), nn.ReLU6(), nn.Hardsigmoid()],
            ["gelu", "silu", "clamp", "hard_sigmoid"],
        ),
        ([nn.Upsample(scale_factor=2), nn.MaxPool2d(2)], ["resize", "max_pool2d"]),
        ([nn.AdaptiveAvgPool2d(1)], ["reduce_mean"]),
        ([nn.ConvTranspose2d(4, 4, 2, 2), nn.BatchNorm2d(4)], ["conv_transpose2d"]),
        (
            [Lambda(lambda m, x: m(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), nn.LayerNorm(4))],
            ["layer_norm"],
        ),
    ],
    ids=lambda each: "-".join(each) if all(isinstance(x, str) for x in each) else "",
)
def test_layers_stay_whole_and_in_one_layout(layers, expected, dynamic):
    program = check(between_convolutions(*layers), IMAGE, dynamic_shapes=dynamic)
    assert operators(program) == ["transpose", "conv2d", *expected, "conv2d", "transpose"]


def test_a_transformer_block_is_a_few_operators():
    block = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True).eval()
    counts = collections.Counter(operators(check(block, torch.randn(1, 5, 8))))
    computing = counts.keys() - {"reshape", "transpose", "squeeze", "unsqueeze", "slice"}
    assert {op: counts[op] for op in computing} == {
        **{"linear": 4, "attention": 1, "layer_norm": 2, "gelu": 1, "add": 2}
    }


def test_a_sequence_stays_an_image_between_convolutions():
    layers = nn.Conv1d(4, 4, 3), nn.BatchNorm1d(4), nn.ReLU(), nn.MaxPool1d(2), nn.Conv1d(4, 4, 3)
    ops = operators(check(trained(nn.Sequential(*layers)), torch.randn(1, 4, 20)))
    assert ops[ops.index("conv2d") :][:4] == ["conv2d", "relu", "max_pool2d", "conv2d"]


def test_a_grid_sample_of_a_cube_is_a_lookup():
    def grade(image, table):
        grid = (image * 2 - 1).permute(0, 2, 3, 1)[:, None]
        return F.grid_sample(table, grid, padding_mode="border", align_corners=True)[:, :, 0]

    ops = operators(check(Lambda(grade), torch.rand(1, 3, 9, 7), torch.rand(1, 3, 5, 5, 5)))
    assert "lut3d" in ops
    assert not {"grid_sample", "transpose", "mul"} & set(ops)


def test_the_command_runs_it_and_shows_each_submodule(command):
    module = small_net()
    lutra.export(module, IMAGE).save(command.folder / "p.lutra")
    np.testing.assert_allclose(command.run([IMAGE.numpy()])[0], module(IMAGE).detach(), atol=1e-5)
    names = {node["op"]: node["name"] for node in command.method()["nodes"]}
    assert (names["conv2d"], names["relu"]) == ("0/convolution", "3/relu")


def test_the_same_module_gives_the_same_bytes_and_needs_no_onnx():
    script = """if True:
        import sys, torch, lutra
        sys.modules["onnx"] = None
        torch.manual_seed(0)
        module = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.PixelUnshuffle(2)).eval()
        sides = dict.fromkeys((2, 3), torch.export.Dim.AUTO)
        print(lutra.export(module, torch.rand(1, 3, 8, 10), (sides,)).sha256)
    """
    first, second = (run_python(script, PYTHONHASHSEED=seed) for seed in "12")
    assert len(first.strip()) == 64
    assert first == second


# Sources


def test_an_exported_program_and_its_file(tmp_path):
    module = small_net()
    exported = torch.export.export(module, (IMAGE,), dynamic_shapes=({2: Dim("h", min=3, max=9)},))
    torch.export.save(exported, tmp_path / "model.pt2")
    for source in (exported, tmp_path / "model.pt2", str(tmp_path / "model.pt2")):
        program = lutra.export(source)
        assert program.methods["forward"].inputs[0].shapes == ((1, 4, range(3, 10), 8),)
        assert_same(program, module, torch.randn(1, 4, 5, 8))


def test_several_methods_share_weights(tmp_path):
    module = Encoder()
    x = torch.randn(2, 64)
    program = lutra.export(
        {"once": module, "twice": module.twice},
        {"once": (x,), "twice": (x,)},
        {"twice": ({0: Dim("rows")},)},
        rename={"twice.y": "rows"},
    )
    assert "forward" not in vars(module)
    assert [method.inputs[0].name for method in program.methods.values()] == ["x", "rows"]
    assert_same(program, module, x)
    assert_same(program.executor("twice"), module.twice, torch.randn(5, 64))
    program.save(tmp_path / "p.lutra")
    assert (tmp_path / "p.lutra").stat().st_size < 1.2 * module.linear.weight.nbytes


def test_nested_inputs_and_outputs():
    pair = collections.namedtuple("Pair", ["low", "high"])

    class Nested(nn.Module):
        def forward(self, input, extras, gain=1.0, unused=None, *, mask):
            maps = [input * gain, None, extras["a"] + extras["b"][0]]
            return {"maps": maps, "range": pair(input.min(), input.max()), "mask": mask, "n": 3}

    x, mask = torch.randn(3), torch.tensor([True, False])
    program = lutra.export(
        Nested().eval(), (x, {"a": x + 1, "b": [x + 2]}, 2.0), example_kwargs={"mask": mask}
    )
    method = program.methods["forward"]
    assert [each.name for each in method.inputs] == ["input", "extras_a", "extras_b_0", "mask"]
    assert method.outputs == ("maps_0", "maps_2", "range_low", "range_high", "mask_out", "n")
    expected = [2 * x, 5 * x, x.min(), x.max(), mask, torch.tensor(3)]
    torch.testing.assert_close(list(program(x, 2 * x, 3 * x, mask=mask)), expected)


def test_a_dataclass_names_its_outputs():
    @dataclasses.dataclass
    class Result:
        scores: torch.Tensor
        absent: None
        boxes: torch.Tensor

    torch.export.register_dataclass(Result)
    program = lutra.export(Lambda(lambda x: Result(x + 1, None, x * 2)), IMAGE)
    assert program.methods["forward"].outputs == ("scores", "boxes")


def test_one_example_may_stand_for_two_inputs():
    program = lutra.export(Lambda(lambda a, b: a - 2 * b), (IMAGE, IMAGE))
    assert_same(program, lambda a, b: a - 2 * b, IMAGE, IMAGE + 1)


def test_buffers_constants_and_tied_weights():
    class Stateful(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("kept", torch.randn(8))
            self.register_buffer("fleeting", torch.randn(16)[::2], persistent=False)
            self.plain = torch.randn(1).expand(8)
            self.first, self.second = nn.Linear(8, 8), nn.Linear(8, 8)
            self.second.weight = self.first.weight

        def forward(self, x):
            with torch.no_grad(), torch.autocast("cpu", enabled=False):
                x = x * self.kept + self.fleeting
            return self.second(self.first(x - self.plain)), self.kept

    check(Stateful().eval(), IMAGE)


def test_strided_inputs():
    module = small_net()
    program = check(module, IMAGE.contiguous(memory_format=torch.channels_last))
    assert_same(program, module, IMAGE.mT)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.as_strided((1, 4, 4, 4), (256, 1, 64, 8)),
        lambda x: (x + 1).as_strided((3, 5), (7, 2), 1),
        lambda x: x.contiguous().as_strided((3, 5), (7, 2), 1),
        lambda x: x.as_strided((4, 7, 2), (x.stride(1), x.stride(3), x.stride(3))),
    ],
)
def test_as_strided_reads_the_examples_layout(view):
    check(Lambda(view), IMAGE.contiguous(memory_format=torch.channels_last))


@pytest.mark.parametrize("part", [IMAGE[:, 1:], IMAGE[..., ::2]])
def test_as_strided_refuses_an_example_that_is_part_of_a_tensor(part):
    with pytest.raises(lutra.Error, match="pass a clone"):
        lutra.export(Lambda(lambda x: x.as_strided((3, 5), (7, 2), 1)), part)


@pytest.mark.parametrize(
    ("dtype", "outer"),
    [
        (torch.float16, torch.float16),
        (torch.bfloat16, torch.float32),
        (torch.float64, torch.float32),
    ],
)
def test_other_floats_are_passed_as_float16_or_float32(dtype, outer):
    module = small_net().to(dtype)
    program = lutra.export(module, IMAGE.to(dtype))
    x = IMAGE.to(outer)
    torch.testing.assert_close(program(x), module.float()(x.float()).detach().to(outer))


# Sizes


def test_ranges_and_relations_between_sizes_are_enforced():
    height = Dim("height", min=1, max=10)
    module = Lambda(lambda a, b: (F.pixel_unshuffle(a, 2).sum(), b * 2))
    a, b = torch.randn(1, 1, 8, 4), torch.randn(4)
    program = check(module, a, b, dynamic_shapes=(({2: 2 * height}, {0: height}),))
    assert_same(program, module, torch.randn(1, 1, 2, 4), torch.randn(1))
    for rows, length, cause in [
        (22, 10, "has shape"),
        (7, 3, r"shape\[2\] == 2\*"),
        (8, 3, "require"),
    ]:
        with pytest.raises(lutra.Error, match=cause):
            program(torch.randn(1, 1, rows, 4), torch.randn(length))


@pytest.mark.parametrize("source", ["module", "exported", "file"])
@pytest.mark.parametrize(
    ("test", "good", "bad"),
    [(lambda n: n % 2 == 0, 14, 7), (lambda n: n % 3 != 0, 7, 9), (lambda n: n / 4 < 2.6, 10, 11)],
)
def test_a_branch_on_a_size_is_checked(tmp_path, source, test, good, bad):
    module = Lambda(lambda x: x + 1 if test(x.shape[0]) else x - 1)
    arguments = module, (torch.randn(8),), (({0: Dim.AUTO},),)
    if source != "module":
        arguments = (torch.export.export(*arguments[:2], dynamic_shapes=arguments[2]),)
    if source == "file":
        torch.export.save(*arguments, tmp_path / "model.pt2")
        arguments = (tmp_path / "model.pt2",)
    program = lutra.export(*arguments)
    assert_same(program, module, torch.randn(good))
    with pytest.raises(lutra.Error, match=r"inputs_0\.shape\[0\].*does not hold"):
        program(torch.randn(bad))


def test_suppression_may_keep_one_box_or_none():
    def detect(boxes, scores):
        boxes, scores = boxes[scores > 0], scores[scores > 0]
        return boxes[torchvision.ops.nms(boxes, scores, 0.5)]

    boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 6, 6]])
    program = check(Lambda(detect), boxes, torch.tensor([1.0, 2, 3]))
    for scores in ([1.0, 2, -1], [-1.0, -1, -1]):
        assert_same(program, detect, boxes, torch.tensor(scores))


def test_a_check_that_pytorch_simplifies_away_still_holds():
    def add_ones(x, count):
        torch._check(count.item() == x.shape[0])
        return x + 1

    program = check(
        Lambda(add_ones), torch.ones(5), torch.tensor(5), dynamic_shapes=(({0: Dim("n")}, None),)
    )
    with pytest.raises(lutra.Error, match="does not hold"):
        program(torch.ones(5), 4)


def test_an_integer_input_may_be_open():
    program = lutra.export(Lambda(lambda x, n: x[:, :n] * n), (IMAGE, 3), ((None, Dim.DYNAMIC),))
    torch.testing.assert_close(program(IMAGE, 2), IMAGE[:, :2] * 2)


def test_a_check_in_a_branch_holds_only_there():
    def checked(x):
        total = x.sum().long().item()
        torch._check(total > -5)
        return x * total

    module = Lambda(lambda x: torch.cond(x[0] > 0, checked, torch.neg, (x,)))
    program = check(module, torch.tensor([1.0, 2]))
    assert_same(program, module, torch.tensor([-1.0, -9]))
    with pytest.raises(lutra.Error, match="does not hold"):
        program(torch.tensor([1.0, -9]))


# Options


def test_options():
    program = lutra.export(
        small_net(),
        IMAGE,
        OPEN_SIDES,
        shapes={"input": "1x4x8x8,1x4x4:6x9"},
        dtypes={"photo": torch.uint8, "output": np.float16},
        rename={"input": "photo", "output": "result"},
        metadata={"author": "Zoë"},
        optimize=False,
    )
    photo = lutra.Input("photo", "uint8", ((1, 4, 8, 8), (1, 4, range(4, 7), 9)))
    assert program.methods == {"forward": lutra.Method("forward", (photo,), ("result",))}
    assert program.metadata == {"author": "Zoë"}
    assert program(photo=np.ones((1, 4, 5, 9), np.uint8)).dtype == np.float16
    assert "mul" in operators(program)


def test_image_options():
    module = Lambda(lambda x: -x)
    settings = {"mean": (0.5, 0.5, 0.5), "std": torch.tensor(0.5)}
    program = lutra.export(
        module,
        torch.rand(1, 3, 30, 40),
        image_inputs={0: {**settings, "size": (30, 40), "antialias": True}},
        image_outputs={"output": settings},
    )
    picture = Image.open(CAT)
    expected = 255 - np.asarray(picture.resize((40, 30), Image.BILINEAR)).astype(int)
    assert np.abs(program(picture) - expected).max() <= 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shapes": {"input": (1, 4, 9, 9)}}, "does not fit"),
        ({"shapes": {"x": "1"}}, "there is no input 'x'"),
        ({"dtypes": {"input": float}}, "'float64' is not one of"),
        ({"image_inputs": {"input": {"fit": "zoom"}}}, "'zoom' is not one of"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(lutra.Error, match=cause):
        lutra.export(small_net(), IMAGE, **options)


def test_two_channels_are_no_picture():
    with pytest.raises(lutra.Error, match="1, 3 or 4 channels"):
        lutra.export(Lambda(lambda x: x[:, :2]), IMAGE, image_outputs=["output"])


# Refusals


def test_one_error_lists_every_refused_operator():
    class Spectrum(nn.Module):
        def forward(self, x):
            return torch.linalg.eigvalsh(x)

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem = nn.Sequential(conv(), Spectrum())

        def forward(self, x):
            return self.stem(x).lgamma()

    with pytest.raises(lutra.Error) as raised:
        lutra.export(Net().eval(), IMAGE)
    message = str(raised.value)
    line = Spectrum.forward.__code__.co_firstlineno + 1
    assert (
        "aten._linalg_eigh.default (from linalg_eigvalsh): unsupported operator\n"
        f"    in submodule 'stem.1', at {__file__}:{line}: return torch.linalg.eigvalsh(x)\n"
    ) in message
    assert "aten.lgamma.default: unsupported operator\n    in the module itself" in message
    assert len(message.splitlines()) == 1 + 2 * 2


def test_a_failed_trace_is_short_and_shows_the_users_line(capfd):
    def decide(x):
        return x if x.sum() > 0 else -x

    with pytest.raises(lutra.Error) as raised:
        lutra.export(Lambda(decide), IMAGE)
    assert f"{__file__}:{decide.__code__.co_firstlineno + 1}" in str(raised.value)
    assert len(str(raised.value).splitlines()) <= 4
    assert capfd.readouterr() == ("", "")


def test_a_singular_matrix_is_an_error():
    program = check(Lambda(torch.linalg.inv), torch.eye(3) + 0.1)
    with pytest.raises(lutra.Error, match="singular"):
        program(torch.ones(3, 3))


def test_training_mode_gets_a_warning_and_is_left_as_it_was():
    module = small_net().train()
    module[3].eval()
    mean = module[1].running_mean.clone()
    with pytest.warns(UserWarning, match="training mode") as caught:
        program = lutra.export(module, IMAGE)
    assert caught[0].filename == __file__
    assert [each.training for each in module] == [True, True, True, False]
    assert torch.equal(module[1].running_mean, mean)
    assert_same(program, module.eval(), IMAGE)
    with warnings.catch_warnings(action="error"):
        lutra.export(module, IMAGE)


class Merging(nn.Linear):
    """Like LoRA, it moves an adapter into its weight for eval mode."""

    def __init__(self):
        super().__init__(8, 8)
        self.is_merged = False
        self.weight.data.round_(decimals=0)

    def train(self, mode=True):
        if mode == self.is_merged:
            self.weight.data += -1 if mode else 1
            self.is_merged = not mode
        return super().train(mode)

    def forward(self, x):
        return super().forward(x) + (x.sum(-1, keepdim=True) if self.training else 0)


def test_an_override_of_train_is_obeyed_and_undone():
    module = nn.Sequential(Merging())
    weight = module[0].weight.clone()
    with pytest.warns(UserWarning, match="training mode"):
        program = lutra.export(module, IMAGE)
    assert lutra.verify(module, program, IMAGE) < 1e-5
    assert (module[0].training, module[0].is_merged) == (True, False)
    assert torch.equal(module[0].weight, weight)
    assert_same(program, module.eval(), IMAGE)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda: (torch.export.export(small_net().train(), (IMAGE,)),), "training mode"),
        (lambda: (Lambda(F.dropout), IMAGE), "drops at random"),
        (lambda: (Lambda(lambda x: x if x.sum() > 0 else -x), IMAGE), "at .*test_exporting.py:"),
        (lambda: (Lambda(lambda x: x + 1), IMAGE.short()), "input 'inputs_0': int16"),
        (lambda: (Lambda(lambda x: None), IMAGE), "no output"),
        (lambda: (Lambda(lambda x: x[(None,) * 5] + 1), IMAGE), "more than 8 dimensions"),
        (lambda: (nn.LSTM(8, 4, proj_size=2).eval(), IMAGE[0]), "proj_size"),
        (lambda: (Lambda(lambda x: F.adaptive_max_pool3d(x, 2, True)), IMAGE), "output 1"),
        (lambda: (conv().to("meta").eval(), IMAGE.to("meta")), "weight 'weight': .* meta"),
        (lambda: (small_net(),), "needs example_inputs"),
        (lambda: (torch.relu, IMAGE), "pass an nn.Module"),
        (lambda: ({"a": small_net()}, (IMAGE,)), "example_inputs must be a dict"),
        (lambda: ({},), "no methods"),
        (lambda: ("absent.pt2",), "absent.pt2"),
        (lambda: (CAT,), "cannot read it as a .pt2"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(lutra.Error, match=cause):
        lutra.export(*arguments())
