"""--backend arm: VGF on Arm's emulation layer, and Vela's streams on a fake Ethos-U."""

import json
import os
import struct
import sys

import numpy as np
import pytest
from harness import ROOT
from npu_models import conv1d_net, mobilenet_v2, resnet18
from test_npu import (
    ARM_TOOLS,
    OPERATORS,
    U55,
    U65,
    U85,
    calibrated,
    convolve,
    crossed_ports,
    int8_model,
    slow,
)

ARM = ["--backend", "arm"]
# The CONFIG and ID registers of each.
REGISTERS = {U55: "1807 10104201", U65: "10003008 10066001", U85: "20000118 20007000"}


@pytest.fixture(autouse=True)
def _no_npu(monkeypatch):
    """The fake driver hides any real one, and has no NPU until it is told of one."""
    monkeypatch.setenv("PATH", f"{ARM_TOOLS}{os.pathsep}{os.environ['PATH']}")
    fake = ROOT / "build/release/tests/backends/arm/libfake_ethos_u.so"
    monkeypatch.setenv("LD_PRELOAD", str(fake))


@pytest.fixture
def _emulation(monkeypatch):
    deploy = next(ARM_TOOLS.parent.glob("lib/*/site-packages/emulation_layer/deploy"))
    layers = ["Graph", "Tensor"]
    # Older loaders stack layers in the order in which they find them.
    manifests = [f"{deploy}/share/vulkan/explicit_layer.d/VkLayer_{name}.json" for name in layers]
    monkeypatch.setenv("VK_LAYER_PATH", ":".join(manifests))
    monkeypatch.setenv("VK_INSTANCE_LAYERS", ":".join(f"VK_LAYER_ML_{n}_Emulation" for n in layers))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(deploy / "lib"))


def install_npu(monkeypatch, target, driver="kernel", sram=384 << 10):
    monkeypatch.setenv("LUTRA_FAKE_NPU", f"{driver} {REGISTERS[target]} {sram:x}")


def expect_the_cpus_bits(lutra, inputs, *options):
    """Gives the notes."""
    expected = lutra.run(inputs)
    outputs, notes = lutra.run_with_notes(inputs, *ARM, *options)
    for actual, wanted in zip(outputs, expected, strict=True):
        assert len(np.unique(wanted)) > min(16, wanted.size // 4), "it is too flat to judge"
        np.testing.assert_array_equal(actual, wanted, strict=True)
    return notes


def placement(lutra, inputs, *options):
    flags = [*lutra.input_flags(inputs), "--runs", 2, "--json", *ARM, *options]
    return json.loads(lutra.succeed("bench", "p.lutra", *flags))["placement"]


def every_operator():
    for op, cases in OPERATORS.items():
        for name, build in cases.items():
            yield pytest.param(build, id=f"{op}: {name}", marks=pytest.mark.slow)


@pytest.mark.usefixtures("_emulation")
class TestVgf:
    @pytest.mark.parametrize(
        ("network", "arguments"),
        [(conv1d_net, [40]), (crossed_ports, []), slow(mobilenet_v2, [64]), slow(resnet18, [32])],
    )
    def test_a_network_has_the_cpus_bits(self, lutra, network, arguments):
        model, inputs = int8_model(network, *arguments)
        lutra.compile(model, "--payload", "vgf")
        assert not expect_the_cpus_bits(lutra, inputs, "--strict")

    @pytest.mark.parametrize("build", list(every_operator()))
    def test_an_operator_has_the_cpus_bits(self, lutra, build):
        model, inputs = int8_model(build)
        lutra.compile(model, "--payload", "vgf")
        assert not expect_the_cpus_bits(lutra, inputs, "--strict")

    def test_a_calibrated_model_may_be_strict_and_run_again(self, lutra):
        lutra.compile(*calibrated(lutra, conv1d_net, 40), "--payload", "vgf")
        inputs = [np.load(lutra.folder / "samples/0.npy")]
        assert "quantize" in expect_the_cpus_bits(lutra, inputs, "--strict")
        (payload,) = lutra.method()["payloads"]
        assert placement(lutra, inputs, "--strict")["arm"] == len(payload["nodes"])

    @pytest.mark.parametrize(
        ("damage", "complaint"),
        [
            ("del data[-16:]", "it is cut short"),
            ("data[128:132] = bytes([255] * 4)", "an offset points outside its section"),
            (f"data[data.index({struct.pack('<I', 0x07230203)!r})] = 0", "its code is not SPIR-V"),
        ],
    )
    def test_a_damaged_file_runs_on_the_cpu(self, lutra, monkeypatch, damage, complaint):
        converter = lutra.folder / "model-converter"
        converter.write_text(
            f"#!{sys.executable}\n"
            "import pathlib, subprocess, sys\n"
            f"subprocess.check_call(['{ARM_TOOLS}/model-converter', *sys.argv[1:]])\n"
            "file = next(pathlib.Path(word) for word in sys.argv if word.endswith('.vgf'))\n"
            f"data = bytearray(file.read_bytes()); {damage}; file.write_bytes(data)\n"
        )
        converter.chmod(0o755)
        monkeypatch.setenv("PATH", f"{lutra.folder}{os.pathsep}{os.environ['PATH']}")
        model, inputs = int8_model(convolve(8, 3))
        lutra.compile(model, "--payload", "vgf")
        assert f"its payload is damaged: {complaint}" in expect_the_cpus_bits(lutra, inputs)


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("vgf", "no GPU has VK_ARM_data_graph"),
        ("tosa", "no NPU runs a 'tosa' payload"),
        (U55, "this device has no Ethos-U"),
    ],
)
def test_without_its_npu_a_payload_runs_on_the_cpu(lutra, target, reason):
    model, inputs = int8_model(convolve(8, 3))
    lutra.compile(model, "--payload", target)
    assert f"arm: {reason}" in expect_the_cpus_bits(lutra, inputs)
    flags = [*lutra.input_flags(inputs), "-o", "never", *ARM, "--strict"]
    assert reason in lutra.refuse("run", "p.lutra", *flags)


def test_a_stream_for_another_npu_runs_on_the_cpu(lutra, monkeypatch):
    model, inputs = int8_model(convolve(8, 3))
    lutra.compile(model, "--payload", U65)
    install_npu(monkeypatch, U85)
    assert f"is for {U65}, and this NPU is {U85}" in expect_the_cpus_bits(lutra, inputs)


# The fake NPU computes nothing, so these show only that the drivers' checks pass.
@pytest.mark.parametrize(
    ("network", "size", "target"),
    [
        *[(conv1d_net, 200, target) for target in (U55, U65, U85)],
        *[slow(net, 224, target) for net in (mobilenet_v2, resnet18) for target in (U55, U65, U85)],
    ],
)
def test_the_drivers_accept_velas_stream(lutra, monkeypatch, network, size, target):
    model, inputs = int8_model(network, size)
    lutra.compile(model, "--payload", target)
    # Linux has no driver for the U55.
    for driver, sram in [("core", 0), ("kernel", 0), ("kernel", 384 << 10)]:
        if target == U55 and driver == "kernel":
            continue
        install_npu(monkeypatch, target, driver, sram)
        assert placement(lutra, inputs, "--strict") == {"arm": len(lutra.operators())}


@pytest.mark.parametrize(
    ("network", "target", "remedy"),
    [
        (conv1d_net, U85, None),
        slow(mobilenet_v2, U85, "--disable-chaining"),
        slow(mobilenet_v2, U65, "--disable-cascading"),
        slow(resnet18, U65, "--disable-cascading"),
    ],
)
def test_what_the_first_kernels_refuse_runs_on_the_cpu(lutra, monkeypatch, network, target, remedy):
    model, inputs = int8_model(network, 224)
    lutra.compile(model, "--payload", target)
    install_npu(monkeypatch, target, "first-kernel")
    assert "arm: the kernel " in expect_the_cpus_bits(lutra, inputs)
    if remedy:
        lutra.compile(model, "--payload", target, f"--payload-arg={remedy}")
        assert list(placement(lutra, inputs, "--strict")) == ["arm"]
