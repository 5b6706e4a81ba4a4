"""Checks that includes point one way with no cycle, and keep libraries where they belong."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Each layer may include those of a lower level, and itself. A folder comes before its parent.
LEVELS = {
    "include": 0,
    "runtime/core": 1,
    "runtime/platform": 2,
    "runtime/ops": 3,
    "runtime/program": 4,
    "runtime/kernel": 5,
    "runtime/plan": 6,
    "runtime/tiling": 7,
    "runtime/delegate": 8,
    "runtime/executor": 9,
    "runtime": 0,  # A new folder of the runtime may include nothing until it has a level.
    "host": 2,
    "kernels": 6,
    "backends/arm/offline": 12,
    "backends/coreml/offline": 12,
    "backends": 10,
    "color": 11,
    "compiler": 12,
    "bindings/c/self_test": 13,
    "bindings/python": 15,
    "bindings": 12,
    "tools": 14,
}
HOST_LAYERS = (
    "backends/arm/offline",
    "backends/coreml/offline",
    "compiler",
    "host",
    "bindings/python",
    "tools",
)

# A header, and the only folders that may include it.
CONFINED = {
    r"runtime/tiling/budget/": (
        "runtime/tiling/budget",
        "runtime/tiling/planner.cc",
        "backends/vulkan",
    ),
    r"kernels/": ("kernels", "color", "compiler", "tools"),
    r"schema/": ("runtime/program", "compiler/emit"),
    r"flatbuffers/": (
        "runtime/program",
        "compiler/emit",
        "compiler/tflite",
        "backends/arm/offline",
    ),
    r"vulkan/": ("backends/vulkan", "include/lutra/vulkan.h"),
    r"CoreML/": ("backends/coreml/apple.mm",),
    r"xnnpack\.h": ("backends/xnnpack",),
    r"onnx/|google/protobuf/": ("compiler/onnx",),
    r"(iostream|[ifos]stream|stdexcept|filesystem)$|fmt/|nlohmann/|CLI/|host/": HOST_LAYERS,
}
INCLUDE = re.compile(r'\s*#\s*(?:include|import)\s*[<"]([^>"]+)')


def layer_of(path: str) -> str | None:
    if path.startswith("lutra/"):
        return "include"
    return next((layer for layer in LEVELS if path.startswith(f"{layer}/")), None)


def fault_in(source: str, header: str) -> str | None:
    for pattern, folders in CONFINED.items():
        if re.match(pattern, header) and not source.startswith(folders):
            return f"only {' and '.join(folders)} may include {header}"
    if header.startswith(("tests/", "benchmarks/", "examples/")) or ".." in header:
        return f"no layer may include {header}"
    user, used = layer_of(source), layer_of(header)
    if user and used and used != user and LEVELS[used] >= LEVELS[user]:
        return f"{user} may not include {used}"
    return None


def find_cycle(includes: dict[str, set[str]]) -> list[str]:
    """A header and its source count as one module, so a cycle through a source shows too."""
    modules: dict[str, set[str]] = {}
    for source, headers in includes.items():
        module = source.rpartition(".")[0]
        modules.setdefault(module, set()).update({h.rpartition(".")[0] for h in headers} - {module})
    try:
        TopologicalSorter(modules).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def find_faults(root: Path) -> Iterator[str]:
    runtime: dict[str, set[str]] = {}
    for layer in LEVELS:
        for path in sorted((root / layer).rglob("*")):
            source = path.relative_to(root).as_posix()
            if path.suffix not in (".h", ".cc", ".mm") or layer_of(source) != layer:
                continue
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if not (include := INCLUDE.match(line)):
                    continue
                if fault := fault_in(source, include[1]):
                    yield f"{source}:{number}: {fault}"
                if source.startswith("runtime/"):
                    runtime.setdefault(source, set()).add(include[1])
    if cycle := find_cycle(runtime):
        yield f"these include each other: {' -> '.join(cycle)}"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(__file__).parents[1])) or None)
