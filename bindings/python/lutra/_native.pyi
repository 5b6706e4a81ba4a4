"""The C++ runtime and compiler. Methods go by position, and a graph's values by number."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

__version__: str

_Attribute: TypeAlias = int | float | str | Sequence[int] | Sequence[float] | Sequence[str]

class Error(Exception): ...

class Program:
    def sha256(self) -> str: ...
    def metadata(self) -> dict[str, str]: ...
    def methods(self) -> list[str]: ...
    def inputs(self, method: int) -> list[tuple[str, str, list[tuple[list[int], list[int]]]]]:
        """Each input's name and dtype, and the least and greatest shape of each of its ranges."""

    def outputs(self, method: int) -> list[tuple[str, str, int]]:
        """Each output's name, dtype and value."""

    def nodes(self, method: int) -> list[tuple[str, str, list[int], list[int]]]:
        """Each node's operator, name, inputs and outputs."""

    def with_every_output(self, method: int) -> Program:
        """A program of that method alone, which gives every output of every node."""

class ExecutorOptions:
    """Has an attribute for each row of the table in bindings/common/options.h."""

    def __init__(self) -> None: ...
    def add_backend(self, name: str, cache_folder: str) -> None: ...

class Frame:
    def __init__(
        self,
        planes: Sequence[NDArray[Any]],
        format: str,
        space: str,
        alpha: str,
        encoding: str,
        siting: str,
        crop: tuple[int, int, int, int] | None,
        orientation: int,
        dither: bool,
    ) -> None: ...

class ColorTable:
    def size(self) -> int: ...
    def entries(self) -> NDArray[Any]: ...
    def title(self) -> bytes: ...
    def to_cube(self) -> bytes: ...
    def to_program(self, tetrahedral: bool, space: str | None) -> Program: ...

class Executor:
    def __init__(
        self,
        program: Program,
        method: int,
        options: ExecutorOptions,
        arena: NDArray[Any] | None,
        reports_progress: bool,
    ) -> None: ...
    def cancel(self) -> None: ...
    def plan(self, inputs: Sequence[Frame | NDArray[Any]]) -> tuple[int, int, float]: ...
    def release_memory(self) -> None: ...
    def reset_state(self) -> None: ...
    def placement(self) -> list[tuple[str, str, str, str, bool]]: ...
    def drawings(
        self, inputs: Sequence[Frame | NDArray[Any]]
    ) -> list[tuple[int, int, bool, bool, bool]]:
        """Each image output's height and width, and the fields of runtime/program/drawing.h."""

    def to_picture(self, input: int) -> list[tuple[float, float]]: ...
    def run(
        self,
        inputs: Sequence[Frame | NDArray[Any]],
        frames: Sequence[Frame],
        on_progress: object | None,
    ) -> list[NDArray[Any] | None]:
        """An output that is an image gives None, and goes to the next of `frames`."""

class Options: ...
class Declaration: ...
class Graph: ...
class PayloadOptions: ...

class Calibration:
    percentile: float | None
    keep_float: list[str]
    min_cosine: float | None
    ranks_layers: bool
    checks_only_halves: bool
    min_metric: float | None
    def add_floor(self, text: str) -> None: ...

class Accuracy:
    metric: float | None
    def outputs(self) -> list[tuple[str, str, list[tuple[str, float]], float | None]]: ...
    def cosines(self) -> tuple[float, float] | None: ...

class CalibrationReport:
    samples: int
    held_out: int
    int8_layers: int
    int4_layers: int
    dynamic_layers: list[str]
    float_layers: list[str]
    half_nodes: int
    float32_nodes: list[str]
    accuracy: Accuracy
    half_accuracy: Accuracy | None
    def ranking(self) -> list[tuple[str, str, float, bool]]: ...

class Assembler:
    def __init__(
        self,
        method: str,
        inputs: Sequence[Declaration],
        outputs: Sequence[Declaration],
        options: Options,
    ) -> None: ...
    def inputs(self) -> list[int]: ...
    def name_nodes(self, name: str) -> None: ...
    def constant(self, array: NDArray[Any]) -> int: ...
    def describe(self, value: int) -> tuple[str, list[int], bool]:
        """A value's dtype, its shape with -1 for an open size, and whether it is a constant."""

    def elements(self, value: int) -> NDArray[Any] | None: ...
    def placeholder(self, like: Declaration) -> int:
        """A value in place of one that was refused, so that later faults can be found."""

    def add(
        self,
        op: str,
        inputs: Sequence[int | None],
        attributes: Mapping[str, _Attribute],
        output_count: int,
    ) -> list[int]: ...
    def branch(
        self,
        condition: int,
        if_true: Callable[[], Sequence[int]],
        if_false: Callable[[], Sequence[int]],
    ) -> list[int]: ...
    def loop(
        self, condition: int, first: Sequence[int], body: Callable[[Sequence[int]], Sequence[int]]
    ) -> list[int]:
        """The body gives the next carried values, and then whether to go on."""

    def tied_inputs(self) -> list[str]: ...
    def keep(self, input: str, output: str, first: NDArray[Any]) -> None:
        """Makes an input and an output a buffer of the module."""

    def finish(self, outputs: Sequence[int]) -> Graph: ...

def load(path: str, weights_path: str, verify_weights: bool, cache: str) -> Program: ...
def load_cube(path: str) -> ColorTable: ...
def parse_cube(text: bytes) -> ColorTable: ...
def table_from_entries(entries: NDArray[Any]) -> ColorTable: ...
def table_from_picture(picture: Frame, layout: str) -> ColorTable: ...
def fit_table(
    before: Frame, after: Frame, size: int, smoothness: float, adaptive: bool
) -> ColorTable: ...
def space_of_profile(profile: bytes) -> str | None:
    """The name of the colour space that an ICC profile stands for, if Lutra has it."""

def picture_axes(shape: Sequence[int]) -> list[int] | None:
    """The axes that hold the height, the width and the channels."""

def parse_options(
    shapes: Mapping[str, str],
    dtypes: Mapping[str, str],
    renames: Mapping[str, str],
    image_inputs: Sequence[str],
    image_outputs: Sequence[str],
    state: Mapping[str, str],
    optimize: bool,
) -> Options: ...
def options_for(method: str, methods: Sequence[str], options: Options) -> Options: ...
def make_calibration(
    read: Callable[
        [Sequence[tuple[str, str, Sequence[tuple[Sequence[int], Sequence[int]]]]]],
        Sequence[Sequence[Frame | NDArray[Any]]],
    ],
    write: Callable[[CalibrationReport], None],
    metric: Callable[[Sequence[NDArray[Any]], Sequence[NDArray[Any]]], float] | None,
) -> Calibration:
    """`read` gives every sample for these inputs, and `write` takes the report."""

def with_quantization(
    options: Options, weights: str | None, dynamic_int8: bool, calibration: Calibration | None
) -> Options: ...
def declare(
    name: str, dtype: str | None, min: Sequence[int], max: Sequence[int]
) -> Declaration: ...
def is_tflite(path: str) -> bool: ...
def tflite_methods(path: str, name: str, is_alone: bool) -> list[str]: ...
def compile_tflite(
    path: str, position: int, method: str, options: Options
) -> tuple[Graph, dict[str, str]]:
    """The finished method, and the metadata that the file gives it."""

def link(graphs: Sequence[Graph], metadata: Mapping[str, str]) -> Program: ...
def payload_options(
    target: str | None,
    folder: str,
    tool_arguments: Sequence[str],
    compute_units: str | None,
    deployment_target: str | None,
    allow_low_precision: bool,
    pixel_buffers: bool,
) -> PayloadOptions: ...
def with_payloads(program: Program, options: PayloadOptions) -> tuple[Program, str]:
    """The program with payloads for the options' target, if they name one, and the report."""

def whole_file(program: Program) -> NDArray[Any]: ...
def split_files(program: Program, name: str, existing: bytes) -> tuple[NDArray[Any], NDArray[Any]]:
    """The program, and the file of weights with this name once it has been added to."""
