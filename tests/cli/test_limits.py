"""Work far beyond the usual passes, and past a limit the refusal needs little memory."""

import struct
import zlib

import numpy as np
import pytest
from harness import CAT, ROOT, UPSCALE, Lutra, assert_match, floats, make_model, node, random
from onnx import helper
from PIL import Image

MIB = 1 << 20
LOOK = ROOT / "examples/grade/dusk.cube"
OPEN = [1, 3, "height", "width"]


@pytest.fixture
def confined(tmp_path):
    """As under `ulimit -v`."""
    return Lutra(tmp_path, "prlimit", f"--as={300 * MIB}")


def chain(count):
    """No rule can shorten it. Its result is the input's magnitude."""
    nodes = [node("Abs" if i % 2 else "Neg", f"v{i}", f"v{i + 1}") for i in range(count)]
    return make_model(nodes, {"v0": [1, 4, 8, 8]}, outputs=f"v{count}")


def test_a_chain_of_100_000_nodes(lutra):
    lutra.compile(chain(100_000))
    x = random(1, 4, 8, 8)
    for backend in ("cpu", "xnnpack"):
        assert_match(lutra.run([x], "--backend", backend), [np.abs(x)])
    assert len(lutra.operators()) == 100_000


def test_100_000_values_that_all_live_at_once(lutra):
    count = 100_000
    nodes = [node("Abs" if i % 2 else "Neg", f"v{i}", f"v{i + 1}") for i in range(count)]
    nodes.append(node("Concat", " ".join(f"v{i + 1}" for i in range(count)), axis=0))
    lutra.compile(make_model(nodes, {"v0": [1]}))
    assert_match(lutra.run([floats(3)]), [np.tile(floats(-3, 3), count // 2)])


def test_a_photo_of_200_megapixels(tmp_path):
    """Its pixels take 600 MB. One float copy would take 2.4 GB."""
    lutra = Lutra(tmp_path, "prlimit", f"--as={2000 * MIB}")
    tile = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    np.save(tmp_path / "photo.npy", np.tile(tile, (12288 // 16, 16320 // 16, 1)))
    nodes = [node("Mul", "x x", "square"), node("GlobalAveragePool", "square")]
    lutra.compile(make_model(nodes, {"x": OPEN}), "--image-input", "x")
    lutra.succeed("run", "p.lutra", "-i", "photo.npy", "-o", "out", "--memory-budget", "64M")
    (tmp_path / "photo.npy").unlink()
    expected = ((tile / 255) ** 2).mean((0, 1)).reshape(1, 3, 1, 1)
    assert_match(lutra.outputs(), [expected.astype(np.float32)])


@pytest.mark.parametrize(
    ("file_bytes", "graph_bytes", "cause"),
    [
        ((16 << 30) + 1, 1024, "bytes in the file, and the limit is 17179869184"),
        (300 * MIB, 256 * MIB + 1, "bytes in the graph, and the limit is 268435456"),
    ],
)
def test_a_file_past_a_limit_is_not_read(lutra, confined, file_bytes, graph_bytes, cause):
    lutra.compile(chain(1))
    with (lutra.folder / "p.lutra").open("r+b") as file:
        file.seek(16)
        file.write(struct.pack("<QQ", file_bytes, graph_bytes))
        file.truncate(file_bytes)
    assert cause in lutra.refuse("inspect", "p.lutra")
    assert "p.lutra" in confined.refuse("inspect", "p.lutra")


@pytest.mark.parametrize(
    ("side", "cause"),
    [
        (20_000, "cannot allocate"),
        (400_000, "on a device that has"),
        (2**31, "too many elements"),
    ],
)
def test_a_plan_that_is_too_large(confined, side, cause):
    nodes = [node("Expand", "x sizes", "wide"), node("Softmax", "wide")]
    confined.compile(make_model(nodes, {"x": floats(1), "sizes": np.array([1, 1])}))
    inputs = confined.input_flags([floats(1), np.array([side, side])])
    assert cause in confined.refuse("run", "p.lutra", *inputs, "-o", "out")


@pytest.mark.parametrize(
    ("shape", "cause"), [([1] * 9, "more than 8"), ([2**21, 2**20], "too many elements")]
)
def test_an_input_past_a_limit(confined, shape, cause):
    assert cause in confined.refuse_model(make_model([node("Relu", "x")], {"x": shape}))


def test_branches_that_nest_too_deeply(confined):
    def nested(depth):
        def branch(inner):
            result = helper.make_empty_tensor_value_info(inner.output[0])
            return helper.make_graph([inner], "branch", [], [result])

        inner = node("Neg", "x", "y0")
        for level in range(1, depth + 1):
            other = branch(node("Abs", "x", f"z{level}"))
            inner = node("If", "c", f"y{level}", then_branch=branch(inner), else_branch=other)
        return make_model([inner], {"x": [1]}, {"c": True}, f"y{depth}")

    confined.compile(nested(30))
    assert_match(confined.run([floats(2)]), [floats(-2)])

    # Protobuf's own writer would refuse this, so the graphs are nested as bytes.
    def field(number, content):
        size = [len(content) >> shift & 127 | 128 for shift in (0, 7, 14)]
        return bytes([number << 3 | 2, *size, len(content) >> 21]) + content

    graph = b""
    for _ in range(10_000):
        graph = field(1, field(5, field(6, graph)))
    (confined.folder / "deep.onnx").write_bytes(field(7, graph))
    assert "deep.onnx" in confined.refuse_model(confined.folder / "deep.onnx")


@pytest.mark.parametrize("name", ["huge.png", "huge.jpg"])
def test_a_picture_that_claims_a_huge_size(confined, name):
    file = confined.folder / name
    Image.new("RGB", (11, 11)).save(file)
    content = bytearray(file.read_bytes())
    if name == "huge.png":
        content[16:24] = struct.pack(">II", 60_000, 60_000)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    else:
        content = content.replace(struct.pack(">HH", 11, 11), struct.pack(">HH", 60_000, 60_000))
    file.write_bytes(content)
    refusal = confined.refuse("grade", name, "--lut", LOOK, "-o", "graded.png")
    assert f"{name}: the picture is 60000x60000, and the limit is" in refusal


def test_a_run_needs_no_thread(lutra):
    """No stack of this size can be mapped."""
    lutra.compile(UPSCALE / "upscale.onnx", "--shape", "image=1x3x24x24")
    x = random(1, 3, 24, 24)
    expected = lutra.run([x], "--threads", 1)
    lone = Lutra(lutra.folder, "prlimit", f"--as={900 * MIB}", f"--stack={1000 * MIB}")
    for backend in ("cpu", "xnnpack"):
        assert_match(lone.run([x], "--threads", 4, "--backend", backend), expected, 1e-4)


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        ("compile", UPSCALE / "upscale.onnx", "-o", "old"),
        ("compile", UPSCALE / "upscale.onnx", "-o", "old", "--weights-file", "weights"),
        ("grade", CAT, "--lut", LOOK, "-o", "old"),
        ("fit-lut", CAT, CAT, "--size", 9, "-o", "old"),
    ],
    ids=lambda command: command[0],
)
def test_a_write_that_is_cut_short_changes_nothing(tmp_path, command, is_killed):
    """Past its limit on files, a process is killed, or else its write fails as on a full disk."""
    (tmp_path / "old").write_text("as it was")
    survive = () if is_killed else ("env", "--ignore-signal=XFSZ")
    result = Lutra(tmp_path, *survive, "prlimit", "--fsize=8000", "--core=0").call(*command)
    assert result.returncode == (-25 if is_killed else 1)
    assert is_killed or "cannot write" in result.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"old": "as it was"}
