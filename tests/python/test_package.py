"""The package as a whole: its stubs, its documentation and the README's example."""

import ast
import graphlib
import inspect
import re
import shutil

import numpy as np
import pytest
import torch
from harness import CAT, ROOT
from nanobind.stubgen import StubGen

import lutra
from lutra import _native, ops


def test_the_stubs_match_the_extension_module():
    """nanobind knows each function's parameters and types, and writes a stub of its own."""

    def outline(text):
        found = {}
        for node in ast.parse(text).body:
            members = node.body if isinstance(node, ast.ClassDef) else []
            for each in (node, *members):
                name = getattr(each, "name", None) or getattr(getattr(each, "target", 0), "id", "")
                is_call = isinstance(each, ast.FunctionDef) and not each.decorator_list
                if name == "__init__" or name[:1].isalpha():
                    signature = (
                        (ast.unparse(each.args), ast.unparse(each.returns)) if is_call else ()
                    )
                    found[getattr(node, "name", ""), name] = [
                        simplified(part) for part in signature
                    ]
        return found

    def simplified(text):
        text = re.sub(r"Annotated\[NDArray, dict\(.*?\)\]|NDArray\[Any\]", "NDArray", text)
        attribute = "int | float | str | Sequence[int] | Sequence[float] | Sequence[str]"
        return text.replace(attribute, "_Attribute")

    generator = StubGen(_native)
    generator.put(_native)
    written = (ROOT / "bindings/python/lutra/_native.pyi").read_text()
    assert len(outline(written)) > 30
    # Error passes for lutra's. The stub leaves out the options, which are set by name.
    actual = outline(generator.get() + "\nclass Error: ...")
    assert outline(written) == {
        name: signature
        for name, signature in actual.items()
        if name[0] != "ExecutorOptions" or name[1] == name[0] or signature
    }


def test_no_module_imports_itself_through_others():
    """Imports count inside functions and under TYPE_CHECKING too."""
    root = ROOT / "bindings/python"
    files = {
        ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): file
        for file in (root / "lutra").rglob("*.py*")
        if file.suffix in (".py", ".pyi")
    }

    def imports_of(file):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                yield from (name if name in files else node.module for name in names)

    imports = {module: set(imports_of(file)) for module, file in files.items()}
    assert "lutra._torch.verification" in imports["lutra._export"]
    graphlib.TopologicalSorter(imports).prepare()  # A CycleError lists the modules.


@pytest.mark.parametrize("module", [lutra, ops])
def test_all_that_is_public_has_a_docstring(module):
    public = [getattr(module, name) for name in module.__all__ if name[0] != "_"]
    for kind in list(filter(inspect.isclass, public)):
        # A dataclass's own docstring describes its fields.
        fields = getattr(kind, "__dataclass_fields__", ())
        members = vars(kind).items()
        public += [member for name, member in members if name[0] != "_" and name not in fields]
    assert [each for each in public if not each.__doc__] == []


def test_the_readme_names_the_cat(tmp_path, monkeypatch, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "examples").mkdir()
    shutil.copy(CAT, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    labels = capsys.readouterr().out.splitlines()
    assert len(labels) == 5
    assert labels[0] == "Egyptian cat"
    assert labels[1].startswith("tabby")


def test_the_manuals_samples_run(tmp_path, monkeypatch):
    class Detector(torch.nn.Module):
        def forward(self, image, threshold):
            return image.mean() * threshold, image.amax()

    monkeypatch.chdir(tmp_path)
    image = torch.rand(1, 3, 8, 8)
    module = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3, padding=1))
    module.forward = lambda image: module[0](image)
    names = {
        "lutra": lutra,
        "Dim": torch.export.Dim,
        "module": module,
        "samples": [image, 1 - image],
        "np": np,
        "buffer": np.full(3840 * 2160 * 3 // 2, 512 << 6, np.uint16),
    }
    corners = (f"{at & 1} {at >> 1 & 1} {at >> 2}\n" for at in range(8))
    (tmp_path / "dusk.cube").write_text("LUT_3D_SIZE 2\n" + "".join(corners))
    names |= dict.fromkeys(["example", "array", "image"], image)
    pages = "".join((ROOT / "docs" / page).read_text() for page in ("python.md", "quantization.md"))
    first, *others = re.findall(r"```python\n(.*?)```", pages, re.DOTALL)
    exec(first, names)
    assert names["result"].shape == (1, 4, 8, 8)
    methods = {"forward": Detector().eval(), "decode": module}
    examples = {"forward": (image, torch.tensor(0.5)), "decode": (image,)}
    lutra.export(methods, examples).save("model.lutra")
    for code in others:
        exec(code, names)
