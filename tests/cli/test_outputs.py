"""What every command promises about the files that it writes, and about those that it reads."""

import os
import stat
import subprocess

import numpy as np
import onnx
import pytest
from harness import CAT, COMMAND, Lutra, assert_match, make_model, node, random
from onnx import helper, numpy_helper
from PIL import Image

pytestmark = pytest.mark.bad_input

PICTURE = [1, 3, "h", "w"]
CONV = make_model([node("Conv", "x w")], {"x": [1, 3, 16, 16]}, {"w": random(3, 3, 3, 3)})
GRADE = "grade a.png --lut look.cube"
FIT = "fit-lut a.png b.png --size 2"
COMPILE = "compile model.onnx"
ADD_PAYLOAD = "compile p.lutra --payload coreml"


@pytest.fixture(autouse=True)
def _inputs(lutra):
    (lutra.folder / "look.cube").write_text("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n")
    (lutra.folder / "set").mkdir()
    for name in ("a.png", "b.png", "set/c.png"):
        Image.open(CAT).resize((16, 16)).save(lutra.folder / name)
    model = onnx.ModelProto.FromString(CONV.SerializeToString())
    external = {"save_as_external_data": True, "location": "model.data", "size_threshold": 0}
    onnx.save(model, lutra.folder / "model.onnx", **external)
    lutra.succeed(*COMPILE.split(), "-o", "p.lutra", "--weights-file", "shared")


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        (GRADE, "a.png"),
        (GRADE, "look.cube"),
        (FIT, "a.png"),
        (FIT, "b.png"),
        (COMPILE, "model.onnx"),
        (COMPILE, "model.data"),
        (f"{COMPILE} --calibrate set --floor none", "set/c.png"),
        (ADD_PAYLOAD, "p.lutra"),
        (ADD_PAYLOAD, "shared"),
    ],
)
def test_no_input_is_overwritten_by_any_path(lutra, command, victim):
    before = (lutra.folder / victim).read_bytes()
    (lutra.folder / "soft").symlink_to(victim)
    (lutra.folder / "hard").hardlink_to(lutra.folder / victim)
    (lutra.folder / "here").symlink_to(".")
    assert lutra.refuse(*command.split(), "-o", victim).startswith(f"lutra: {victim}: ")
    for output in ("soft", "hard", "absent/../soft", "here/hard"):
        assert "would overwrite" in lutra.refuse(*command.split(), "-o", output)
    assert (lutra.folder / victim).read_bytes() == before


def test_external_data_that_no_output_needs_is_protected_too(lutra):
    model = make_model([node("Relu", "x")], {"x": [1]})
    constant = numpy_helper.from_array(random(4))
    onnx.external_data_helper.set_external_data(constant, "model.data")
    model.graph.node.append(helper.make_node("Constant", [], ["unused"], value=constant))
    (lutra.folder / "other.onnx").write_bytes(model.SerializeToString())
    assert "the model's weights" in lutra.refuse("compile", "other.onnx", "-o", "model.data")


@pytest.mark.parametrize("victim", ["a.png", "p.lutra", "shared"])
@pytest.mark.parametrize("output", ["output_0.npy", "output_0.png"])
def test_a_run_overwrites_nothing_that_it_reads(lutra, victim, output):
    (lutra.folder / output).symlink_to(victim)
    assert "would overwrite" in lutra.refuse("run", "p.lutra", "-i", "a.png", "-o", ".")


def test_a_run_cannot_replace_its_input_with_its_result(lutra):
    lutra.succeed("run", "p.lutra", "-i", "a.png", "-o", "out")
    np.save(lutra.folder / "out/output_0.npy", random(1, 3, 16, 16))
    assert "an input" in lutra.refuse("run", "p.lutra", "-i", "x=out/output_0.npy", "-o", "out")


def test_a_program_may_gain_a_payload_and_keep_its_weights_file(lutra):
    x = random(1, 3, 16, 16)
    expected = lutra.run([x])
    lutra.succeed(*ADD_PAYLOAD.split(), "-o", "q.lutra", "--weights-file", "shared")
    (lutra.folder / "q.lutra").replace(lutra.folder / "p.lutra")
    assert lutra.method()["payloads"]
    assert_match(lutra.run([x]), expected, 0)


def test_an_earlier_runs_outputs_do_not_stay(lutra):
    out = lutra.folder / "out"
    lutra.compile(make_model([node("Relu", "x"), node("Neg", "x", "z")], {"x": PICTURE}, {}, "y z"))
    lutra.succeed("run", "p.lutra", "-i", "a.png", "-o", "out")
    for mine in ("output_7.png", "notes.txt"):
        (out / mine).write_text("mine")
    lutra.compile(make_model([node("GlobalMaxPool", "x")], {"x": PICTURE}))
    report = lutra.succeed("run", "p.lutra", "-i", "out/output_1.png", "-o", "out")
    assert "removed out/output_0.png" in report
    assert "kept out/output_1.png" in report
    assert names_in(out) == ["notes.txt", "output_0.npy", "output_1.png", "output_7.png"]


def test_an_earlier_compiles_regions_are_named(lutra):
    (lutra.folder / "set/region_1.tosa").write_text("old")
    for _ in range(2):
        report = lutra.succeed(*ADD_PAYLOAD.split(), "-o", "q.lutra", "--save-payload", "set")
        assert "not from this compile: set/region_1.tosa\n" in report


@pytest.mark.parametrize(
    ("command", "names"),
    [
        (GRADE, "o.avif o.tif o.HEIC o.png.bak .gif"),
        (FIT, "o.png o.3dl"),
        (COMPILE, "o.onnx o.TFLITE o.jpg o.weights"),
    ],
)
def test_an_extension_of_another_format_is_refused(lutra, command, names):
    for name in names.split():
        assert lutra.refuse(*command.split(), "-o", name).startswith(f"lutra: {name}: ")


def test_a_weights_file_has_no_extension_of_another_format(lutra):
    for name in ("w.npy", "w.lutra"):
        assert "end its name in .weights" in lutra.refuse_model(CONV, "--weights-file", name)


@pytest.mark.parametrize(
    ("name", "form"), [("o.jfif", "JPEG"), ("o.JPEG", "JPEG"), (".jpg", "JPEG"), ("o", "PNG")]
)
def test_the_extension_chooses_the_format(lutra, name, form):
    lutra.succeed(*GRADE.split(), "-o", name)
    assert Image.open(lutra.folder / name).format == form


def test_a_pipe_can_be_an_output(lutra):
    assert lutra.succeed(*FIT.split(), "-o", "/dev/stdout").startswith("LUT_3D_SIZE 2\n")


@pytest.mark.parametrize("command", [GRADE, FIT, COMPILE])
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_output_keeps_its_permissions_and_its_link(lutra, command, mode):
    old = lutra.folder / "old"
    old.touch()
    old.chmod(mode)
    (lutra.folder / "link").symlink_to("old")
    lutra.succeed(*command.split(), "-o", "link")
    assert (lutra.folder / "link").is_symlink()
    assert old.stat().st_size > 0
    assert stat.S_IMODE(old.stat().st_mode) == mode


def test_a_read_only_output_is_refused(lutra):
    (lutra.folder / "b.png").chmod(0o444)
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert "read-only" in Lutra(lutra.folder, *as_user).refuse(*GRADE.split(), "-o", "b.png")


def test_compiles_into_one_weights_file_may_run_at_once(lutra):
    x, weights = random(1, 300), random(6, 300, 300)
    for index, weight in enumerate(weights):
        model = make_model([node("MatMul", "x w")], {"x": x}, {"w": weight})
        onnx.save(model, lutra.folder / f"{index}.onnx")
    commands = [f"compile {k}.onnx -o new/{k}.lutra --weights-file new/all" for k in range(6)]
    jobs = [subprocess.Popen([*COMMAND, *each.split()], cwd=lutra.folder) for each in commands]
    assert [job.wait() for job in jobs] == [0] * 6
    assert names_in(lutra.folder / "new") == [*(f"{k}.lutra" for k in range(6)), "all"]
    for index, weight in enumerate(weights):
        lutra.succeed("run", f"new/{index}.lutra", *lutra.input_flags([x]), "-o", "out")
        assert_match(lutra.outputs(), [x @ weight], 1e-4)
