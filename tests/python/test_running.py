"""Loading, running and saving."""

import gc
import io
import multiprocessing
import os
import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from harness import CAT
from PIL import Image, ImageOps
from support import Lambda, run_python
from torch.export import Dim

import lutra

SIDES = {2: Dim("height"), 3: Dim("width")}
X = np.random.default_rng(0).random((1, 3, 20, 30), np.float32)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("programs") / "conv.lutra"
    module = torch.nn.Conv2d(3, 16, 3, padding=1).eval()
    lutra.export(module, torch.from_numpy(X), (SIDES,)).save(path)
    return path


@pytest.fixture
def program(path):
    return lutra.load(path)


@pytest.fixture(scope="module")
def deep():
    layers = [torch.nn.Conv2d(3, 32, 3), torch.nn.InstanceNorm2d(32), torch.nn.Conv2d(32, 1, 3)]
    sides = {2: Dim("height", min=5), 3: Dim("width", min=5)}
    return lutra.export(torch.nn.Sequential(*layers).eval(), torch.from_numpy(X), (sides,))


def test_tiles_in_the_apps_arena(deep):
    picture, arena, heard = np.tile(X, (20, 20)), np.zeros(6 << 20, np.uint8), []
    executor = deep.executor(
        threads=2, memory_budget=4 << 20, arena=arena, on_progress=heard.append
    )
    use = executor.plan(picture)
    assert (use.working_bytes <= 4 << 20, use.work > 1, arena.any()) == (True, True, False)
    np.testing.assert_allclose(executor(picture), deep(picture), atol=1e-5)
    assert (heard == sorted(heard), heard[-1], arena.any()) == (True, 1, True)
    executor.release_memory()
    assert executor.plan(picture) == use


@pytest.mark.parametrize(
    ("act", "error", "cause"),
    [
        (lambda executor: executor.cancel(), lutra.Error, "cancelled"),
        (lambda executor: executor(X), lutra.Error, "may only cancel"),
        (lambda _: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_the_progress_function_can_end_a_run(deep, act, error, cause):
    executors = []
    executor = deep.executor(on_progress=lambda _: executors and act(executors.pop()))
    executors.append(executor)
    with pytest.raises(error, match=cause):
        executor(X)
    np.testing.assert_array_equal(executor(X), deep(X))


def test_a_cycle_through_the_progress_function_is_collected(program):
    class Job:
        def __init__(self):
            self.executor = program.executor(on_progress=self.show)
            self.executor(X)

        def show(self, done):
            self.done = done

    job = weakref.ref(Job())
    gc.collect()
    assert job() is None


def test_every_kind_of_input_gives_the_same(program):
    expected = program(X)
    assert isinstance(expected, np.ndarray)
    frozen = X.copy()
    frozen.flags.writeable = False
    misaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(X.shape)
    backwards = X[..., ::-1].copy()[..., ::-1]
    for same in (frozen, misaligned, backwards, np.asfortranarray(X), X.astype(">f4"), X.tolist()):
        np.testing.assert_array_equal(program(input=same), expected)
    result = program(torch.tensor(X, requires_grad=True))
    assert torch.equal(result, torch.from_numpy(expected))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P", "CMYK"])
def test_a_picture_becomes_the_tensor_that_an_input_declares(program, mode):
    picture = Image.open(CAT).resize((30, 20)).convert(mode)
    pixels = np.asarray(picture.convert("RGB"), np.float32) / 255
    np.testing.assert_array_equal(program(picture), program(pixels.transpose(2, 0, 1)[None]))


@pytest.fixture(scope="module")
def copiers():
    """Programs that give their input, which is a float tensor or an image."""
    arguments = Lambda(lambda x: x * 1), torch.from_numpy(X), ((SIDES,),)
    return lutra.export(*arguments), lutra.export(*arguments, image_inputs=[0])


def saved(picture, kind, **settings):
    file = io.BytesIO()
    picture.save(file, kind, **settings)
    return Image.open(file)


def oriented(number):
    exif = Image.Exif()
    exif[0x0112] = number
    return exif


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_upright_once(copiers, kind, orientation):
    def photo():
        return saved(Image.open(CAT).resize((6, 4)), kind, exif=oriented(orientation))

    upright = ImageOps.exif_transpose(photo())
    expected = np.asarray(upright).transpose(2, 0, 1)[None] / 255
    for program in copiers:
        for picture in (photo(), photo().convert("RGBA"), upright):
            np.testing.assert_allclose(program(picture), expected, atol=1e-6)


@pytest.mark.parametrize("exif", [oriented(6), oriented(9), b"Exif\0\0damaged", b"Exif\0\0II*\0"])
def test_the_command_turns_a_picture_the_same_way(copiers, command, exif):
    path = command.folder / "photo.png"
    Image.open(CAT).resize((6, 4)).save(path, exif=exif)
    copiers[0].save(command.folder / "p.lutra")
    command.succeed("run", "p.lutra", "-i", path, "-o", "out")
    expected = np.load(command.folder / "out/output_0.npy")
    np.testing.assert_allclose(copiers[0](Image.open(path)), expected, atol=1e-6)


def test_calibration_turns_its_samples():
    photo = saved(Image.open(CAT).resize((20, 30)), "JPEG", exif=oriented(6))
    module = torch.nn.Conv2d(3, 4, 3).eval()
    first, second = (
        lutra.export(module, torch.from_numpy(X), calibrate=[sample, X]).sha256
        for sample in (photo, ImageOps.exif_transpose(photo))
    )
    assert first == second


@pytest.mark.parametrize(
    ("dtype", "white"), [("<u2", 65535), (">u2", 65535), ("i4", 65535), ("f4", 1)]
)
def test_a_deep_picture_keeps_its_levels(copiers, dtype, white):
    levels = np.arange(1000).reshape(25, 40) * 65 / 65535
    picture = Image.fromarray((levels * white + (0.5 if white > 1 else 0)).astype(dtype))
    expected = np.broadcast_to(levels, (1, 3, 25, 40))
    np.testing.assert_allclose(copiers[0](picture), expected, atol=1e-7)
    np.testing.assert_allclose(copiers[1](picture), expected, atol=0.501 / 255)


def test_a_deep_picture_on_another_scale_is_not_clipped(copiers):
    metres = Image.fromarray(np.full((2, 2), 80, np.float32))
    assert copiers[0](metres).max() == 80
    with pytest.raises(lutra.Error, match=r"input 'inputs_0': .* from 0 to 1"):
        copiers[1](metres)
    with pytest.raises(lutra.Error, match="16 bits"):
        copiers[0](Image.fromarray(np.full((2, 2), 70000, np.int32)))


def test_images_in_and_out():
    program = lutra.export(
        Lambda(lambda x: 1 - x),
        torch.from_numpy(X),
        ((SIDES,),),
        image_inputs=[0],
        image_outputs=[0],
    )
    pixels = np.asarray(Image.open(CAT))
    for view in (pixels, pixels[5:50, 7:90], pixels[::2], pixels[::-1, ::3], pixels[:1, :1]):
        np.testing.assert_array_equal(program(view), 255 - view)
    translucent = np.dstack([pixels, pixels[..., 0]])
    np.testing.assert_array_equal(
        program(Image.fromarray(translucent)), np.dstack([255 - pixels, pixels[..., 0]])
    )
    np.testing.assert_array_equal(program(pixels[..., 0])[..., 1], 255 - pixels[..., 0])
    deep = Image.fromarray(pixels[..., 0].astype(np.uint16) * 257)
    np.testing.assert_array_equal(program(deep)[..., 1], 65535 - np.asarray(deep))
    for wrong in (X, pixels[..., :2], pixels[:0]):
        with pytest.raises(lutra.Error, match="an image is uint8"):
            program(wrong)


def test_contiguous_inputs_are_read_in_place():
    program = lutra.export(Lambda(torch.sum), torch.from_numpy(X), ((SIDES,),))
    large = np.ones((1, 3, 1000, 1000), np.float32)

    def bytes_taken(value):
        tracemalloc.start()
        program(value)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert max(bytes_taken(large), bytes_taken(torch.from_numpy(large))) < 100_000
    assert bytes_taken(large.swapaxes(2, 3)) >= large.nbytes


def test_outputs_outlive_the_next_run_the_executor_and_the_file(path, tmp_path):
    lutra.load(path).save(tmp_path / "copy.lutra")
    executor = lutra.load(tmp_path / "copy.lutra").executor()
    lutra.export(Lambda(torch.neg), torch.ones(1)).save(tmp_path / "copy.lutra")
    gc.collect()
    first = executor(X)
    executor(first[:, :3])
    executor(np.ones((1, 3, 200, 200), np.float32))
    del executor
    gc.collect()
    np.testing.assert_array_equal(first, lutra.load(path)(X))
    first += 1


@pytest.mark.parametrize("shared", ["program", "executor"])
def test_threads_may_share_either(program, shared):
    run = program if shared == "program" else program.executor(threads=2)
    inputs = [np.full((1, 3, 10 + 7 * n, 40), n, np.float32) for n in range(8)]
    expected = list(map(program, inputs))
    with ThreadPoolExecutor(4) as pool:
        for got, want in zip(pool.map(run, inputs * 20), expected * 20, strict=True):
            np.testing.assert_array_equal(got, want)


def test_economy_has_workers_of_its_own_and_the_same_result(program):
    fast = program.executor(threads=2)
    before = set(os.listdir("/proc/self/task"))
    frugal = program.executor(threads=2, economy=True)
    assert len(set(os.listdir("/proc/self/task")) - before) == 1
    np.testing.assert_array_equal(frugal(X), fast(X))


def test_other_threads_run_meanwhile(program):
    """With so long a switch interval, the other thread runs only if this one lets go of the GIL."""
    executor = program.executor(threads=1, isa="reference")
    large = np.ones((1, 3, 200, 200), np.float32)
    gate, ran = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        gate.release()
        for _ in range(100):
            if not ran:
                executor(large)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_forked_process_can_use_an_executor(program):
    executor = program.executor(threads=2)
    large = np.ones((1, 3, 300, 300), np.float32)
    expected = executor(large)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(executor(large), expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_a_forked_process_never_waits_for_its_parents_threads(path):
    script = """if True:
        import os, signal, sys, threading, warnings
        import lutra, numpy
        warnings.simplefilter("ignore", DeprecationWarning)
        x = numpy.ones((1, 3, 16, 16), "float32")
        program = lutra.load(sys.argv[1])
        shared = program.executor(on_progress=lambda done: None)
        expected = shared(x)
        def churn():
            global program
            while True:
                program = lutra.load(sys.argv[1])
                program.executor(threads=2)(x), shared(x)
        for _ in range(2):
            threading.Thread(target=churn, daemon=True).start()
        for _ in range(50):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                runs = program.executor(threads=2), program, shared
                os._exit(any((run(x) != expected).any() for run in runs))
            assert os.waitpid(child, 0)[1] == 0
    """
    run_python(script, path)


def test_a_forked_process_leaves_vulkan_to_its_parent(program):
    expected = program.executor(backends=["vulkan"], strict=True)(X)

    def run():
        executor = program.executor(backends=["vulkan"])
        np.testing.assert_allclose(executor(X), expected, atol=1e-5)
        assert "has forked" in executor.placement[0].reason

    child = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize("on_progress", ["lambda done: None", "lambda done: time.sleep(0.001)"])
def test_python_exits_cleanly_during_a_progress_function(path, on_progress):
    script = f"""if True:
        import sys, threading, time
        import lutra, numpy
        program = lutra.load(sys.argv[1])
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        sys.slow_exit = SlowExit()
        def spin():
            executor = program.executor(on_progress={on_progress})
            while True:
                executor(numpy.ones((1, 3, 256, 256), "float32"))
        for _ in range(3):
            threading.Thread(target=spin, daemon=True).start()
        time.sleep(0.2)
    """
    run_python(script, path)


def test_python_exits_cleanly_during_a_run_and_needs_only_numpy(path):
    script = """if True:
        import sys, threading, time
        sys.modules.update(torch=None, PIL=None)
        import lutra, numpy
        program = lutra.load(sys.argv[1])
        x = numpy.ones((1, 3, 64, 64), "float32")
        def spin():
            while True:
                program(x)
        for _ in range(3):
            threading.Thread(target=spin, daemon=True).start()
        time.sleep(0.1)
        print(program(x).shape)
    """
    assert run_python(script, path) == "(1, 16, 64, 64)\n"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda p: p(), r"takes \(input\), and was given 0"),
        (lambda p: p(X, input=X), "was given 2"),
        (lambda p: p(x=X), "there is no input 'x'"),
        (lambda p: p(X.astype(float)), "is float64, expected float32"),
        (lambda p: p(torch.ones(1).bfloat16()), "cannot be read as float32"),
        (lambda p: p(X[0]), "has rank 3"),
        (lambda p: p(X[:, :2]), r"has shape \[1, 2, 20, 30\]"),
        (lambda p: p(X[:, :, :0]), "too small"),
        (lambda p: p(X[(None,) * 5]), "input 'input'"),
        (lambda p: p("cat.png"), "cannot be made from this str"),
        (lambda p: p(None), "cannot be made from this NoneType"),
        (lambda p: p.executor("decode"), "no method 'decode'"),
        (lambda p: p.executor(threads=-1), "thread count"),
        (lambda p: p.executor(threads="two"), "threads cannot be 'two'"),
        (lambda p: p.executor(fp16="yes"), "fp16 cannot be"),
        (lambda p: p.executor(arena=np.zeros(9)[::2]), "contiguous"),
        (lambda p: p.executor(isa="mmx"), "mmx"),
        (lambda p: p.executor(memory_budget=100)(X), "budget is 100"),
    ],
)
def test_bad_calls(program, call, cause):
    with pytest.raises(lutra.Error, match=cause):
        call(program)
    assert program(X).shape == (1, 16, 20, 30)


def test_bad_files(path, tmp_path):
    whole = path.read_bytes()
    for content in (b"", whole[:100], whole[:-1] + bytes([whole[-1] ^ 1]), CAT.read_bytes()):
        (tmp_path / "bad.lutra").write_bytes(content)
        with pytest.raises(lutra.Error, match=r"bad\.lutra"):
            lutra.load(tmp_path / "bad.lutra")
    with pytest.raises(lutra.Error, match=r"absent\.lutra"):
        lutra.load(tmp_path / "absent.lutra")


def test_separate_weights(program, path, tmp_path):
    weights = tmp_path / "shared.weights"
    program.save(tmp_path / "a.lutra", weights_file=weights)
    size = weights.stat().st_size
    program.save(tmp_path / "deep/b.lutra", weights_file=weights)
    assert weights.stat().st_size == size > 16 * 27 * 4
    np.testing.assert_array_equal(lutra.load(tmp_path / "a.lutra")(X), program(X))
    lutra.load(tmp_path / "deep/b.lutra", weights_file=weights).save(tmp_path / "whole.lutra")
    assert (tmp_path / "whole.lutra").read_bytes() == path.read_bytes()


def test_a_failed_save_leaves_nothing(program, tmp_path):
    (tmp_path / "notes").write_text("not weights")
    with pytest.raises(lutra.Error, match="notes: it exists, and is not a file of weights"):
        program.save(tmp_path / "p.lutra", weights_file=tmp_path / "notes")
    with pytest.raises(lutra.Error, match="a file each"):
        program.save(tmp_path / "p.lutra", weights_file=tmp_path / "p.lutra")
    with pytest.raises(IsADirectoryError):
        program.save(tmp_path, weights_file=tmp_path / "p.weights")
    assert [each.name for each in tmp_path.iterdir()] == ["notes"]


@pytest.mark.parametrize("backend", ["xnnpack", "vulkan"])
def test_backends(program, backend):
    executor = program.executor(backends=[backend], strict=True)
    np.testing.assert_allclose(executor(X), program(X), atol=1e-5)
    assert {(node.backend, node.reason) for node in executor.placement} == {(backend, "")}
    checked = program.executor(backends=[backend], checked=True)
    assert checked.placement[0].backend == "cpu"
    while not checked.placement[0].settled:
        np.testing.assert_allclose(checked(X), program(X), atol=1e-5)


def test_an_unknown_backend(program):
    with pytest.raises(lutra.Error, match="no backend 'tpu'"):
        program.executor(backends=["tpu"])
