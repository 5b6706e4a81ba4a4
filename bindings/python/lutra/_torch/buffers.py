"""The buffers that a module changes, which a program keeps as state."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import OutputKind
from torch.fx import Node

from lutra._native import Error
from lutra._torch.interface import Trace

_CHANGES = (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION)


class Buffer(NamedTuple):
    """The placeholder that reads a buffer, and the node that gives its next value."""

    name: str
    placeholder: Node
    next: Any
    first: torch.Tensor

    @property
    def ports(self) -> tuple[str, str]:
        """Names for an input and an output, which no parameter of `forward` can have."""
        return f"self.{self.name}", f"new self.{self.name}"


def _placeholders(exported: ExportedProgram) -> dict[str, Node]:
    nodes = exported.graph.find_nodes(op="placeholder")
    specs = exported.graph_signature.input_specs
    return {spec.target: node for node, spec in zip(nodes, specs, strict=True) if spec.target}


def changed(exported: ExportedProgram) -> list[Buffer]:
    stored: dict[str, Any] = {**exported.state_dict, **exported.constants}
    placeholders = _placeholders(exported)
    results: Any = exported.graph.output_node().args[0]
    return [
        Buffer(spec.target, placeholders[spec.target], result, stored[spec.target])
        for result, spec in zip(results, exported.graph_signature.output_specs, strict=True)
        if spec.kind in _CHANGES and spec.target
    ]


def refuse_shared(methods: Mapping[str, Trace]) -> None:
    """An executor runs one method, so no other method would see the change."""
    for writer, trace in methods.items():
        for buffer in changed(trace.exported):
            for reader, other in methods.items():
                if reader != writer and _uses(other.exported, buffer):
                    raise Error(
                        f"method '{writer}' changes '{buffer.name}', which '{reader}' uses too, "
                        "and each method keeps its own state; make that an input and an output"
                    )


def _uses(exported: ExportedProgram, buffer: Buffer) -> bool:
    stored: dict[str, Any] = {**exported.state_dict, **exported.constants}
    written = {each.name for each in changed(exported)}
    return any(
        (node.users or name in written)
        and isinstance(stored.get(name), torch.Tensor)
        and stored[name].data_ptr() == buffer.first.data_ptr()
        for name, node in _placeholders(exported).items()
    )


@contextlib.contextmanager
def restored(module: torch.nn.Module) -> Iterator[None]:
    """Undoes what a run does to the module's buffers."""
    saved = [
        (owner, name, buffer, buffer.clone())
        for owner in module.modules()
        for name, buffer in owner.named_buffers(recurse=False)
    ]
    try:
        yield
    finally:
        for owner, name, buffer, elements in saved:
            if not torch.equal(buffer, elements):
                buffer.detach().copy_(elements)
            setattr(owner, name, buffer)
