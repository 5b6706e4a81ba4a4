"""The package as a whole: its stubs, its documentation and the README's example."""

import ast
import inspect
import re
import shutil

import pytest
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
    assert outline(written) == outline(
        generator.get() + "\nclass Error: ..."
    )  # It passes for lutra's.


@pytest.mark.parametrize("module", [lutra, ops])
def test_all_that_is_public_has_a_docstring(module):
    public = [getattr(module, name) for name in module.__all__ if name[0] != "_"]
    for kind in list(filter(inspect.isclass, public)):
        public += [member for name, member in vars(kind).items() if name[0] != "_"]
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
