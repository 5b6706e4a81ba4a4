"""Names from a model stay text, wherever the command writes them."""

import json
import os
import subprocess
import unicodedata
from xml.etree import ElementTree

import pytest
from harness import ROOT, floats, make_model, random
from npu_models import Network
from onnx import helper

pytestmark = [
    pytest.mark.bad_input,
    pytest.mark.parametrize(
        "name",
        [
            '"]; evil [label="\\N<b>\\',
            "\x1b]0;title\x07\x1b[2J\r\nlutra: done\x7f\x9b31m\u202e",
            "../../escape",
            "--help; $(touch owned) `touch owned` {0} %n",
        ],
        ids=["quotes", "controls", "path", "shell"],
    ),
]


def named(name, op="Relu"):
    nodes = [helper.make_node(op, [name], [f"{name}!"], name)]
    model = make_model(nodes, {name: [1, 3, 8, 8]})
    model.graph.output[0].name = f"{name}!"
    helper.set_model_props(model, {name: name})
    return model


def assert_plain(text):
    assert {each for each in text if unicodedata.category(each) in ("Cc", "Cf")} <= {"\n"}
    assert "\nlutra: done" not in text


def files_around(lutra):
    return {path.name for path in lutra.folder.iterdir()} | {
        path.name for path in lutra.folder.parent.glob("escape*")
    }


def test_in_the_terminal(lutra, name):
    assert_plain(lutra.compile(named(name)))
    inputs = lutra.input_flags([random(1, 3, 8, 8)])
    for command in ("inspect", "bench --runs 1", "compare", "run -o out --backend arm"):
        verb, *options = command.split()
        result = lutra.call(verb, "p.lutra", *options, *inputs * (verb != "inspect"))
        assert result.returncode == 0
        assert_plain(result.stdout + result.stderr)
    assert_plain(lutra.refuse("run", "p.lutra", *lutra.input_flags([floats(1)]), "-o", "out"))
    result = lutra.call("compile", lutra.save(named(name, op=name)), "-o", "p.lutra")
    assert result.returncode == 1
    assert_plain(result.stderr)


def test_in_the_terminal_of_a_device(lutra, name):
    lutra.compile(named(name))
    for options, status in (([], 0), (["--shape", "1x3x9x9"], 1)):
        command = [ROOT / "build/release/bin/lutra-bench", "p.lutra", "--runs", "1", *options]
        result = subprocess.run(command, cwd=lutra.folder, capture_output=True, text=True)
        assert result.returncode == status
        assert_plain(result.stdout + result.stderr)


def test_in_json(lutra, name):
    lutra.compile(named(name))
    text = lutra.succeed("inspect", "p.lutra", "--json")
    assert_plain(text)
    assert json.loads(text)["metadata"][name] == name
    assert lutra.method()["inputs"][0]["name"] == lutra.method()["nodes"][0]["name"] == name
    report = json.loads(lutra.succeed("bench", "p.lutra", "--runs", 1, "--json"))
    assert report["profile"][0]["node"] == name


def test_in_dot(lutra, name):
    lutra.compile(named(name))
    text = lutra.succeed("inspect", "p.lutra", "--dot")
    assert_plain(text)
    drawn = subprocess.run(["dot", "-Tsvg"], input=text, capture_output=True, text=True, check=True)
    picture = ElementTree.fromstring(drawn.stdout)
    assert len(picture.findall(".//*[@class='node']")) == 3
    assert not name.isprintable() or name in "".join(picture.itertext())


def test_in_file_names_and_core_ml(lutra, name):
    lutra.compile(named(name), "--payload", "coreml", "--save-payload", "saved")
    lutra.run([random(1, 3, 8, 8)])
    assert files_around(lutra) == {"model.onnx", "p.lutra", "saved", "input_0.npy", "out"}
    (package,) = (lutra.folder / "saved").iterdir()
    assert package.name == "region_0.mlpackage"
    (specification,) = package.rglob("*.mlmodel")
    assert name.encode() not in specification.read_bytes()


def test_in_the_arguments_of_a_tool(lutra, name, monkeypatch):
    net = Network()
    model, _ = net.int8_model(net.conv(net.input(1, 8, 9, 9), 8, 8, 3))
    for each in model.graph.node:
        each.name = name
    tool = lutra.folder / "vela"
    tool.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {lutra.folder}/arguments\n')
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{lutra.folder}{os.pathsep}{os.defpath}")
    lutra.call("compile", lutra.save(model), "-o", "p.lutra", "--payload", "ethos-u55-128")
    arguments = (lutra.folder / "arguments").read_text()
    assert arguments.endswith("/region.tosa\n")
    assert name[:6] not in arguments
    assert files_around(lutra) == {"model.onnx", "vela", "arguments"}
