"""Where in the user's code a node comes from, and the message that lists those that are refused."""

import contextlib
import linecache
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

import torch
from torch.fx import Node

from lutra._native import Error

_FRAME = re.compile(r'File "([^"]+)", line (\d+), in .*(?:\n +(\S.*))?')
_LIBRARIES = (
    f"{Path(torch.__file__).parent}/",
    f"{Path(__file__).parents[1]}/",
    "<",
    contextlib.__file__,
)


_SHOWN_PLACES = 3


def cause_of(error: Exception) -> str:
    """The start of one of PyTorch's errors, which may go on for pages."""
    paragraph = str(error).strip().split("\n\n")[0]
    return textwrap.shorten(paragraph, 500, placeholder=" ...") or type(error).__name__


def is_users(filename: str) -> bool:
    return not filename.startswith(_LIBRARIES)


def place_among(frames: Iterable[FrameType]) -> str:
    """The file, line number and code of the user's first frame, if one is being traced."""
    for frame in frames:
        filename = frame.f_code.co_filename
        if (
            frame.f_code is torch.export.export.__code__
            or frame.f_code.co_name == "run_decompositions"
        ):
            break
        if is_users(filename):
            code = linecache.getline(filename, frame.f_lineno).strip()
            return f"{filename}:{frame.f_lineno}: {code}".removesuffix(": ")
    return ""


def submodule_of(node: Node) -> str:
    """The path of the node's submodule, as in `named_modules`."""
    stack = list((node.meta.get("nn_module_stack") or {}).values())
    return str(stack[-1][0]) if stack else ""


def name_of(node: Node) -> str:
    """A node's name in the program's errors and profiles: "layer1.0.conv1/convolution_1"."""
    return f"{submodule_of(node)}/{node.name}".removeprefix("/")


def source_of(node: Node) -> tuple[str, str, str] | None:
    """The innermost file, line number and code that are the user's, or else PyTorch's."""
    frames: list[tuple[str, str, str]] = _FRAME.findall(node.meta.get("stack_trace") or "")
    own = [frame for frame in frames if is_users(frame[0])]
    return (own or frames)[-1] if frames else None


def place_of(node: Node) -> str:
    source = source_of(node)
    return "{}:{}: {}".format(*source) if source else ""


class Faults:
    """Nodes that share an operator and a cause are listed together."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._places)

    def add(self, node: Node, cause: str) -> None:
        name = getattr(node.target, "__name__", node.target)
        target = node.args[1] if name == "with_effects" else node.target
        is_operator = isinstance(target, torch._ops.OpOverload)
        what = str(target if is_operator else name)
        # The user may never have called the operators that theirs was decomposed into.
        called = node.meta.get("torch_fn", ("", ""))[1].rpartition(".")[2]
        if is_operator and called.strip("_") not in what:
            what += f" (from {called})"
        path = submodule_of(node)
        place = f"in submodule '{path}'" if path else "in the module itself"
        if source := place_of(node):
            place += f", at {source}"
        self._places.setdefault(f"{what}: {cause}", {})[place] = None

    def add_general(self, cause: str) -> None:
        self._places.setdefault(cause, {})

    def refuse_if_any(self, method: str) -> None:
        lines = [f"cannot export method '{method}':"]
        for fault, places in self._places.items():
            lines += [f"  {fault}", *(f"    {place}" for place in list(places)[:_SHOWN_PLACES])]
            if len(places) > _SHOWN_PLACES:
                lines.append(f"    ... ({len(places)} places)")
        if self:
            raise Error("\n".join(lines))
