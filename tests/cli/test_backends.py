"""--backend, `compare` and --custom-op."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import (
    CASES,
    CAT,
    ROOT,
    UPSCALE,
    assert_match,
    data_sets,
    example,
    floats,
    make_model,
    needs_cases,
    node,
    random,
    read_picture,
    read_tensors,
)

BACKENDS = ["xnnpack", "vulkan"]
VULKAN = ["--backend", "vulkan"]
LAYER_TESTS = "--gtest_filter=VulkanLayers.*:VulkanIntegers.Layers"
X = random(1, 8, 40, 40)


def layers(*extra):
    nodes = [
        node("Conv", "x w", "c", name="layer"),
        node("Relu", "c", "r" if extra else "y"),
        *extra,
    ]
    return make_model(nodes, {"x": X}, {"w": random(256, 8, 5, 5) / 14})


def bench(lutra, *options):
    return json.loads(lutra.succeed("bench", "p.lutra", "--runs", 2, "--json", *options))


def run_noting(lutra, *options):
    """Expects the CPU's result, and gives the notes."""
    expected = lutra.run([X])
    outputs, notes = lutra.run_with_notes([X], *options)
    assert_match(outputs, expected, 1e-4)
    return notes


@needs_cases
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "folder",
    sorted(
        path.parent
        for kind in ("models", "edges", "photo", "rewrites")
        for path in CASES.glob(f"{kind}/*/model.onnx")
    ),
    ids=lambda folder: folder.name,
)
def test_outside_answers(lutra, folder, backend):
    lutra.compile(folder / "model.onnx")
    tolerance = json.loads((folder / "case.json").read_text())["tolerance"]
    for data in data_sets(folder):
        inputs = read_tensors(data, "input")
        is_gpu = backend == "vulkan"
        outputs = lutra.run_validated(inputs) if is_gpu else lutra.run(inputs, "--backend", backend)
        assert_match(outputs, read_tensors(data, "output"), tolerance)


@needs_cases
@pytest.mark.parametrize("name", ["style_candy", "adaint_enhance", "ultraface", "yunet"])
def test_trained_networks_run_wholly_on_vulkan(lutra, name):
    case = CASES / "models" / name
    lutra.compile(case / "model.onnx")
    outputs = lutra.run_validated(read_tensors(case / "test_data_set_0", "input"), "--strict")
    tolerance = json.loads((case / "case.json").read_text())["tolerance"]
    assert_match(outputs, read_tensors(case / "test_data_set_0", "output"), tolerance)


def test_the_conformance_suite_draws_no_validation_message(lutra):
    tests = ROOT / "build/release/bin/lutra_tests"
    assert "PASSED" in lutra.validated(tests, "--gtest_filter=Vulkan*:*/vulkan:-VulkanPhotos.*")


def test_hardware_buffers_pass_on_stand_ins_for_android(monkeypatch):
    stand_in_for_vulkan(monkeypatch, "tests/backends/android")
    tests = ROOT / "build/release/bin/lutra_tests"
    output = subprocess.check_output([tests, "--gtest_filter=HardwareBuffers.*"], text=True)
    assert "[       OK ] HardwareBuffers.TheCApiTakesThem" in output


@pytest.mark.parametrize("vendor", ["0x5143", "0x13B5"], ids=["adreno", "mali"])
def test_the_layers_that_are_tuned_for_phones_give_the_same_results(lutra, monkeypatch, vendor):
    stand_in_for_vulkan(monkeypatch, "benchmarks/posing")
    monkeypatch.setenv("LUTRA_VENDOR_ID", vendor)
    tests = ROOT / "build/release/bin/lutra_tests"
    assert "PASSED" in lutra.validated(tests, LAYER_TESTS)


def test_a_picture_stays_on_the_gpu_from_end_to_end(lutra):
    lutra.compile(UPSCALE / "upscale.onnx", "--image-input", "0", "--image-output", "0")
    lutra.succeed("run", "p.lutra", "-i", CAT, "-o", "cpu")
    lutra.succeed("run", "p.lutra", "-i", CAT, "-o", "gpu", *VULKAN, "--strict")
    cpu, gpu = (read_picture(lutra.folder / each / "output_0.png") for each in ("cpu", "gpu"))
    assert np.abs(cpu - gpu).max() <= 1


def test_backends_are_asked_in_order_and_refusals_are_explained(lutra):
    lutra.compile(layers(node("Softmax", "r", "s", axis=0), node("Sin", "s", name="wave")))
    report = bench(lutra, "--backend", "xnnpack,vulkan")
    assert set(report["placement"]) == {"xnnpack", "cpu"}
    reasons = {each["op"]: each["reason"] for each in report["fallbacks"]}
    assert reasons["trigonometric"] == (
        "xnnpack: it lacks this operator; vulkan: it lacks this operator"
    )
    assert reasons["softmax"].endswith("vulkan: its region is too small to repay the transfers")
    assert "the CPU for 1 node (trigonometric); vulkan: it lacks" in run_noting(lutra, *VULKAN)
    message = lutra.refuse("bench", "p.lutra", *VULKAN, "--strict")
    assert "trigonometric 'wave': strict mode forbids" in message


def test_bench_has_the_gpus_time_for_each_step(lutra):
    lutra.compile(layers())
    report = bench(lutra, *VULKAN, "--strict")
    assert report["placement"] == {"vulkan": 4}
    assert report["devices"]["vulkan"]
    steps = {step["ops"]: step for step in report["profile"]}
    assert list(steps) == ["transpose", "conv2d+relu", "transfer"]
    assert steps["conv2d+relu"]["kernel"] == "vulkan_conv"
    assert steps["conv2d+relu"]["ms"] > 0


def test_a_checked_backend_must_beat_the_cpu(lutra):
    lutra.compile(layers())
    assert bench(lutra, "--backend", "xnnpack", "--checked", "--isa", "reference")["placement"] == {
        "xnnpack": 4
    }
    report = bench(lutra, *VULKAN, "--checked")
    if report["devices"]["vulkan"].startswith("llvmpipe"):
        assert "vulkan: it is slower than the CPU" in report["fallbacks"][0]["reason"]


def test_without_a_driver_it_runs_on_the_cpu(lutra, monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", "absent.json")
    lutra.compile(layers())
    assert "there is no driver for Vulkan 1.1" in run_noting(lutra, *VULKAN)
    assert "there is no driver" in lutra.refuse("bench", "p.lutra", *VULKAN, "--strict")
    assert bench(lutra, "--backend", "vulkan,xnnpack")["placement"] == {"xnnpack": 4}


def fallible_functions():
    """All that Lutra checks. A wait that failed while the GPU worked on would be no real loss."""
    source = "".join(path.read_text() for path in (ROOT / "backends/vulkan").glob("*.cc"))
    found = set(
        re.findall(r"(?:check|check_work|create)\(\s*(?:vk|api_|device_->api\(\))\.(vk\w+)", source)
    )
    assert len(found) > 20
    skipped = {"vkWaitForFences", "vkCreateQueryPool", "vkGetQueryPoolResults"}
    # Only textures and platforms' buffers need these.
    skipped |= {name for name in found if re.search("Image|Ycbcr|Semaphore|ResetCommand", name)}
    return sorted(found - skipped | {"vkCreateInstance", "-vkCreateInstance", "-vkCmdDispatch"})


def stand_in_for_vulkan(monkeypatch, folder):
    monkeypatch.setenv("LUTRA_REAL_VULKAN", str(next(Path("/usr/lib").glob("*/libvulkan.so.1"))))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(ROOT / "build/release" / folder))


def break_vulkan(monkeypatch, function):
    stand_in_for_vulkan(monkeypatch, "tests/failing")
    monkeypatch.setenv("LUTRA_FAILING", function)


@pytest.mark.parametrize("function", fallible_functions())
def test_any_vulkan_call_may_fail(lutra, monkeypatch, function):
    break_vulkan(monkeypatch, function)
    lutra.compile(layers())
    assert "using the CPU for 4 nodes" in run_noting(lutra, *VULKAN)


def test_a_lost_device_is_reopened(lutra, monkeypatch):
    # The first submission uploads the weights.
    break_vulkan(monkeypatch, "2")
    lutra.compile(layers())
    assert not run_noting(lutra, *VULKAN, "--strict")


def test_a_device_that_is_always_lost_is_given_up(lutra, monkeypatch):
    break_vulkan(monkeypatch, "vkQueueSubmit")
    lutra.compile(make_model([node("Relu", "x")], {"x": X}))
    assert "the device is lost" in run_noting(lutra, *VULKAN)


def test_validation_would_notice_a_missing_barrier(lutra, monkeypatch):
    break_vulkan(monkeypatch, "vkCmdPipelineBarrier")
    lutra.compile(layers())
    with pytest.raises(AssertionError, match="SYNC-HAZARD"):
        lutra.run_validated([X], "--strict")


@pytest.mark.bad_input
def test_a_damaged_shader_cache_is_only_a_miss(lutra):
    lutra.compile(layers())
    folder = lutra.folder / "cache"
    folder.mkdir()
    options = [*VULKAN, "--strict", "--cache", folder]
    assert not run_noting(lutra, *options)
    (file,) = folder.glob("lutra-vulkan*")
    whole, written = file.read_bytes(), file.stat().st_ino
    assert not run_noting(lutra, *options)
    assert file.stat().st_ino == written
    for damaged in [b"", whole[:-1], whole[:-1] + bytes([whole[-1] ^ 1]), os.urandom(999)]:
        file.write_bytes(damaged)
        assert not run_noting(lutra, *options)
        assert len(file.read_bytes()) == len(whole)
        assert file.read_bytes() != damaged
    file.unlink()
    file.mkdir()
    assert not run_noting(lutra, *options)
    assert list(folder.glob("lutra-vulkan*")) == [file]


def test_checking_times_the_candidates_once_and_keeps_its_choices(lutra, monkeypatch):
    stand_in_for_vulkan(monkeypatch, "benchmarks/posing")
    lutra.compile(layers())
    (cache := lutra.folder / "cache").mkdir()

    def count_pipelines(name):
        (folder := lutra.folder / name).mkdir()
        monkeypatch.setenv("LUTRA_PIPELINES", str(folder))
        bench(lutra, *VULKAN, "--checked", "--cache", cache)
        return len(list(folder.glob("*.spv")))

    assert count_pipelines("first") > count_pipelines("second") > 0
    assert (cache / "lutra-vulkan.timings").exists()
    monkeypatch.delenv("LUTRA_PIPELINES")
    assert not run_noting(lutra, *VULKAN, "--strict", "--cache", cache)


@pytest.mark.parametrize("backend", ["cpu", *BACKENDS])
def test_compare_lists_each_node(lutra, backend):
    lutra.compile(layers(node("NonZero", "r")))
    lines = lutra.succeed("compare", "p.lutra", *lutra.input_flags([X]), "--backend", backend)
    rows = [line.split() for line in lines.splitlines()[1:-2]]
    assert [row[2] for row in rows] == lutra.operators()
    (conv,) = (row for row in rows if row[2] == "conv2d")
    assert conv[1] == backend
    assert 0 < float(conv[0]) < 1e-5
    assert "all nodes agree" in lines


def test_compare_names_the_first_node_that_diverges(lutra):
    nodes = [node("Relu", "x", "r"), node("Conv", "r w", "c", name="layer"), node("Tanh", "c")]
    x = 1e5 * random(1, 16, 4, 4)
    lutra.compile(make_model(nodes, {"x": x}, {"w": random(8, 16, 1, 1)}))
    arguments = ["compare", "p.lutra", *lutra.input_flags([x]), *VULKAN]
    lutra.succeed(*arguments)
    # Halves would overflow, so the GPU goes back to floats.
    lutra.succeed(*arguments, "--fp16")
    assert "conv2d 'layer' is the first" in lutra.refuse(*arguments, "--tolerance", 1e-12)


def test_compare_follows_images(lutra):
    model = make_model([node("Sigmoid", "x")], {"x": [1, 3, 30, 40]})
    lutra.compile(model, "--image-input", "x", "--image-output", "y")
    lines = lutra.succeed("compare", "p.lutra", "-i", CAT, *VULKAN, "--strict")
    assert re.search(r"vulkan +read_image.*vulkan +write_image", lines, re.DOTALL)


def test_the_example_adds_an_operator_and_a_backend(lutra):
    maker = ROOT / "examples/extend/vignette_model.py"
    subprocess.run([sys.executable, maker, "m.onnx"], cwd=lutra.folder, check=True)
    assert "acme.Vignette" in lutra.call("compile", "m.onnx", "-o", "p.lutra").stderr
    lutra.compile(Path("m.onnx"), "--custom-op", "acme.Vignette")
    lines = example("extend", "p.lutra", folder=lutra.folder).splitlines()
    assert [line.split()[:3:2] for line in lines[:3]] == [
        ["custom", "cpu"],
        ["clamp", "curves"],
        ["sqrt", "curves"],
    ]
    offsets = np.linspace(-0.4, 0.4, 5) ** 2
    expected = np.sqrt(np.maximum(0.5 * (1 - 1.6 * (offsets + offsets[:, None])), 0.3))
    np.testing.assert_allclose(np.loadtxt(lines[3:]), expected, atol=1e-3)
    arguments = ["run", "p.lutra", *lutra.input_flags([X]), "-o", "out"]
    assert "the app must supply the operator acme.Vignette" in lutra.refuse(*arguments)


def test_a_custom_operator_keeps_its_attributes_and_its_shape(lutra):
    nodes = [node("acme.Count", "k x", bins=256, edges=[0.5, 1.0], space="lab")]
    model = make_model(nodes, {"x": ["n", 3]}, {"k": floats(1, 2)})
    lutra.compile(model, "--custom-op", "acme.Count=int32:@0x256")
    method = lutra.method()
    (custom,) = method["nodes"]
    assert custom["attributes"]["names"] == ["acme.Count", "bins", "edges", "space"]
    assert (custom["outputs"][0]["dtype"], custom["outputs"][0]["shape"]) == ("int32", [2, 256])
    kinds = {each["value"]: (each["dtype"], each["shape"]) for each in method["constants"]}
    expected = [("int64", [1]), ("float32", [2]), ("uint8", [3])]
    assert [kinds[value] for value in custom["inputs"][2:]] == expected


@pytest.mark.bad_input
@pytest.mark.parametrize(
    ("made", "option", "cause"),
    [
        (node("acme.Op", "x"), "acme.Op=float32:@4", "has no axis 4"),
        (node("acme.Op", "x", words=["a", "b"]), "acme.Op", "attribute 'words' is not supported"),
        (node("acme.Op", "", scale=2.0), "acme.Op", "needs an input"),
        (node("acme.Op", "x", "first y"), "acme.Op", "output 1 is not supported"),
    ],
)
def test_bad_custom_operators(lutra, made, option, cause):
    assert cause in lutra.refuse_model(make_model([made], {"x": X}), "--custom-op", option)


@pytest.mark.parametrize(
    "option", ["=float32:1", "a=float32", "a=image:1", "a=int8:-1", "a=int8:@"]
)
def test_a_malformed_custom_op_is_wrong_usage(lutra, option):
    assert lutra.call("compile", "m.onnx", "-o", "p.lutra", "--custom-op", option).returncode == 2
