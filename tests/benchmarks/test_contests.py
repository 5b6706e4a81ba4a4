"""Real contests between Lutra and ONNX Runtime. No test depends on how long anything takes."""

import os
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import compare
import numpy as np
import onnx
import pytest
from peers import catalogue, contestants, environments, graphs
from peers.cache import REPOSITORY, UnavailableError, make_once
from peers.contest import Effort, Entry, Worker, hold
from peers.contestants import ONNX_RUNTIME, Contestant, Converted
from peers.errors import largest_error
from peers.workloads import OnnxFile, Operator

BUILD = Path(os.environ.get("LUTRA_BUILD") or REPOSITORY / "build/release")
UPSCALE = REPOSITORY / "examples/upscale/upscale.onnx"
TWO_ROUNDS = Effort(0, 2, 2)


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LUTRA_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def source():
    return catalogue.layer("conv", 6, 3).prepare()


@dataclass(frozen=True)
class GivenFile(Contestant):
    file: Path

    def model_file(self, source):
        return self.file


def test_both_runtimes_are_timed_and_agree(source):
    entries = [Entry(contestants.lutra(BUILD), source), Entry(ONNX_RUNTIME, source)]
    hold(entries, 2, TWO_ROUNDS)
    for entry in entries:
        assert entry.failure == ""
        assert len(entry.times) == 2
        assert len(entry.load_times) == 1
        assert entry.error < 1e-5


def test_peak_memory_has_the_output_but_not_the_input_or_python():
    entry = Entry(contestants.lutra(BUILD), Operator("relu", "Relu", (4096, 1024)).prepare())
    hold([entry], 1, TWO_ROUNDS)
    assert 15 < entry.peak_mib < 24


def test_peers_that_fail_are_given_reasons_and_the_rest_go_on(source, tmp_path):
    other = Operator("other", "Relu", (1, 6, 112, 112), channels_last=True).prepare()
    (tmp_path / "damaged.onnx").write_text("no model")
    files = [other.onnx, tmp_path / "damaged.onnx", source.onnx]
    entries = [Entry(GivenFile("onnxruntime", "Peer", "own", file), source) for file in files]
    hold(entries, 1, TWO_ROUNDS)
    wrong, damaged, sound = (entry.failure for entry in entries)
    assert wrong.startswith("disagrees")
    assert damaged.startswith("does not run")
    assert "INVALID_PROTOBUF" in damaged
    assert str(tmp_path) not in damaged
    assert sound == ""


def test_a_peer_that_cannot_be_installed_is_tried_once(source, monkeypatch):
    attempts = []

    def refuse(name, folder):
        attempts.append(name)
        raise UnavailableError("cannot be installed: no wheel")

    monkeypatch.setattr(environments, "install", refuse)
    entries = [Entry(Contestant("mnn", "MNN", "mnn"), source) for _ in range(2)]
    hold(entries, 1, TWO_ROUNDS)
    environments.installed.cache_clear()
    assert [entry.failure for entry in entries] == ["cannot be installed: no wheel"] * 2
    assert attempts == ["mnn"]


def test_a_failed_conversion_is_remembered(source, capsys):
    # This environment lacks the converter.
    peer = Converted("mnn", "MNN", "own", contestants.converters.to_mnn, "model.mnn")
    for _ in range(2):
        with pytest.raises(UnavailableError, match="does not convert: ModuleNotFoundError"):
            peer.model_file(source)
    assert capsys.readouterr().err.count("Converting") == 1


def test_a_worker_is_stopped_between_requests(source):
    with closing(Worker(Entry(ONNX_RUNTIME, source), 2)) as worker:
        worker.ask("load")
        status = Path(f"/proc/{worker._process.pid}/status")
        deadline = time.monotonic() + 30
        while "(stopped)" not in status.read_text():
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert not status.exists()


@pytest.mark.parametrize(
    ("output", "error"),
    [([[2, -4]], 0), ([2, -3], 0.25), ([np.nan, -4], np.inf), ([2, -4, 0], np.inf)],
)
def test_errors_are_relative_to_the_largest_output(output, error):
    assert largest_error([output], [np.array([[2, -4]], np.float32)]) == error


def test_a_folder_is_made_again_only_for_a_new_key_or_after_a_failure(tmp_path):
    made = []
    with pytest.raises(ZeroDivisionError):
        make_once(tmp_path / "folder", "a", lambda _: 1 / 0)
    for key in "aab":
        make_once(tmp_path / "folder", key, lambda _, key=key: made.append(key))
    assert made == ["a", "b"]


def test_flops_count_groups():
    dense, depthwise = (catalogue.layer(str(d), 6, 3, d).prepare() for d in (False, True))
    assert dense.read("flops") == 2 * 112 * 112 * 6 * 6 * 9
    assert depthwise.read("flops") == 2 * 112 * 112 * 6 * 9


def test_weights_listed_as_inputs_become_constants(tmp_path):
    arrays = {name: np.ones(3, np.float32) for name in "xw"}
    add = onnx.helper.make_node("Add", ["x", "w"], ["y"])
    model = graphs.make_model([add], arrays, {"w": arrays["w"]})
    onnx.save(onnx.shape_inference.infer_shapes(model), tmp_path / "add.onnx")
    assert OnnxFile("add", tmp_path / "add.onnx").prepare().read("inputs") == ["x"]


def test_the_command_writes_the_page_and_the_chart(tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- begin models -->\nstale\n<!-- end models -->\nAfter\n")
    compare.main([f"{UPSCALE}:1x3x16x16", "--rounds", "1", "--threads", "1", "--page", str(page)])
    text = page.read_text()
    assert text.startswith("Before\n")
    assert text.endswith("After\n")
    assert "stale" not in text
    assert "| upscale " in text
    assert "Goals" in capsys.readouterr().out
    assert "upscale" in ElementTree.parse(tmp_path / "peers.svg").getroot().itertext()


def test_a_filtered_run_only_prints(tmp_path, monkeypatch, capsys):
    page = tmp_path / "page.md"
    page.write_text("<!-- begin cliffs --><!-- end cliffs -->")
    monkeypatch.setattr(compare, "PAGE", page)
    compare.main(["cliffs", "--only", "conv1x1", "--threads", "1", "--rounds", "1"])
    assert "| conv1x1_30_channels " in capsys.readouterr().out
    assert page.read_text() == "<!-- begin cliffs --><!-- end cliffs -->"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.onnx"], "neither a file nor"),
        ([f"{UPSCALE}:1x3xwide"], "not a shape"),
        ([str(UPSCALE)], "has open sizes"),
        ([__file__], "Skipping test_contests"),
        (["models", "--only", "no_such_model"], "nothing to time"),
        (["models", "int8", "--only", "no_such_model"], "nothing to time"),
        (["models", "--build", "absent"], "build the targets"),
        (["models", "--page", str(REPOSITORY / "LICENSE")], "no region"),
    ],
)
def test_bad_arguments_are_explained(arguments, message, capsys):
    with pytest.raises(SystemExit) as stop:
        compare.main(arguments)
    assert message in f"{stop.value} {capsys.readouterr().err}"
