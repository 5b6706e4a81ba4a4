"""Loading, running and saving programs."""

import contextlib
import fcntl
import functools
import os
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lutra import _inputs, _native, _signature
from lutra._calibration import CalibrationReport
from lutra._frame import Frame, describe
from lutra._native import Error
from lutra._signature import Method
from lutra._transform import Transform

PathLike: TypeAlias = str | os.PathLike[str]


class Placement(NamedTuple):
    """Where one node runs.

    Attributes:
        reason: Why the backends that come earlier in the list do not run it.
        settled: False while a backend is still being checked for it.
    """

    op: str
    node: str
    backend: str
    reason: str
    settled: bool


class MemoryUse(NamedTuple):
    """What a run takes.

    Attributes:
        arena_bytes: Outputs, other tensors and scratch.
        working_bytes: What the budget counts: the arena, less the outputs.
        work: An estimate of the arithmetic, over that of a run with no tiles.
    """

    arena_bytes: int
    working_bytes: int
    work: float


class Executor:
    """Runs one method, and owns the threads and working memory for that.

    `Program.executor` makes one. Calls from several threads take turns.
    """

    def __init__(
        self,
        native: _native.Executor,
        method: Method,
        draws: bool,
        on_progress: Callable[[float], object] | None,
    ) -> None:
        self._draws = draws
        self._native = native
        self._method = method
        # It is held here, since the garbage collector could not see a cycle through C++.
        self._on_progress = on_progress

    @property
    def placement(self) -> list[Placement]:
        """Where each node runs now."""
        return [Placement(*node) for node in self._native.placement()]

    def plan(self, /, *inputs: object, **named_inputs: object) -> MemoryUse:
        """Gives what a run on these inputs would take, without touching that memory.

        Raises:
            Error: An input does not suit the method, or the budget is too small.
        """
        given = _inputs.in_order(self._method, inputs, named_inputs)
        return MemoryUse(*self._native.plan(self._read(given)[1]))

    def to_picture(self, input: int | str = 0) -> Transform:
        """Maps pixels of what the model last saw to those of an image input's upright picture."""
        names = [each.name for each in self._method.inputs]
        if input not in (*names, *range(len(names))):
            raise Error(f"there is no input {input!r}; the inputs are {', '.join(names)}")
        return Transform(
            *self._native.to_picture(input if isinstance(input, int) else names.index(input))
        )

    def cancel(self) -> None:
        """Makes the run in progress, if there is one, soon raise Error. Any thread may call it."""
        self._native.cancel()

    def release_memory(self) -> None:
        """Frees the working memory, until the next run."""
        self._native.release_memory()

    def reset_state(self) -> None:
        """Returns what the method carries from run to run to its first values."""
        self._native.reset_state()

    def __call__(self, /, *inputs: object, **named_inputs: object) -> Any:
        """Runs the method, with the GIL released.

        Inputs are NumPy arrays, torch tensors, PIL images, frames, numbers or lists. A contiguous
        array or tensor is read in place.

        Returns:
            The output, or a tuple if there are several. They are torch tensors if any input is,
            and otherwise NumPy arrays. They are the caller's to keep.

        Raises:
            Error: An input does not suit the method.
        """
        given = _inputs.in_order(self._method, inputs, named_inputs)
        values, described = self._read(given)
        if self._draws:
            results = self._run_drawing(given, values, described)
        else:
            results = self._native.run(described, [], self._on_progress)
        outputs = _as_given(given, results)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _run_drawing(self, given: list[Any], values: list[Any], described: list[Any]) -> list[Any]:
        """Makes a frame like the first image input for each image output."""
        images = ((a, b) for a, b in zip(given, values, strict=True) if isinstance(b, Frame))
        picture, source = next(images, (None, None))
        frames = [_frame_for(picture, source, *each) for each in self._native.drawings(described)]
        pictures = (frame.planes[0] for frame in frames)
        results = self._native.run(described, list(map(describe, frames)), self._on_progress)
        return [next(pictures) if each is None else each for each in results]

    def draw(self, frames: Frame | Sequence[Frame], /, *inputs: object, **named: object) -> Any:
        """Runs the method, and draws its image outputs into frames of any format.

        Returns:
            A tuple of the other outputs.
        """
        frames = [frames] if isinstance(frames, Frame) else frames
        if not all(plane.flags.writeable for frame in frames for plane in frame.planes):
            raise Error("a frame to draw into is read-only")
        given = _inputs.in_order(self._method, inputs, named)
        results = self._native.run(
            self._read(given)[1], list(map(describe, frames)), self._on_progress
        )
        return tuple(_as_given(given, [each for each in results if each is not None]))

    def _read(self, given: Sequence[object]) -> tuple[list[NDArray[Any] | Frame], list[Any]]:
        """The inputs as arrays and frames, and as the native executor takes those."""
        values = list(map(_inputs.to_input, given, self._method.inputs))
        return values, list(map(_inputs.to_native, values, self._method.inputs))


def _as_given(given: Sequence[object], outputs: list[Any]) -> list[Any]:
    for each in given:
        if type(each) is not np.ndarray and _inputs.is_torch_tensor(each):
            return list(map(sys.modules["torch"].from_numpy, outputs))
    return outputs


def _frame_for(
    given: object,
    source: Frame | None,
    height: int,
    width: int,
    makes_alpha: bool,
    passes_alpha: bool,
    needs_input_space: bool,
) -> Frame:
    """A result is as deep as the first image input, and has the space that a `Frame` named."""
    if source is None:
        return Frame.of(np.empty((height, width, 4 if makes_alpha else 3), np.uint8))
    is_deep = source.planes[0].itemsize > 1 or source.format.endswith("1010102")
    dtype = np.float16 if source.format == "rgba-half" else np.uint16 if is_deep else np.uint8
    gives_alpha = source.format.startswith(("rgba", "bgra")) and source.alpha != "opaque"
    has_alpha = makes_alpha or (passes_alpha and gives_alpha) or dtype is np.float16
    space = source.space if needs_input_space or given is source else "srgb"
    return Frame.of(np.empty((height, width, 4 if has_alpha else 3), dtype), space=space)


class Program:
    """A compiled model, from `export` or `load`. Any number of threads may use it at once."""

    def __init__(
        self,
        native: _native.Program,
        calibration: Mapping[str, CalibrationReport] | None = None,
        payload_report: str = "",
    ) -> None:
        self._native = native
        self._calibration = dict(calibration or {})
        self._payload_report = payload_report
        self._methods = [_signature.describe(native, at) for at in range(len(native.methods()))]
        self._idle: list[Executor] = []

    @property
    def methods(self) -> Mapping[str, Method]:
        """The methods by name, in order."""
        return MappingProxyType({method.name: method for method in self._methods})

    @property
    def metadata(self) -> Mapping[str, str]:
        """The text that was stored with the program."""
        return MappingProxyType(self._native.metadata())

    @property
    def calibration(self) -> Mapping[str, CalibrationReport]:
        """What `export` found while calibrating each method. A file does not keep it."""
        return MappingProxyType(self._calibration)

    @property
    def payload_report(self) -> str:
        """The regions that `export` compiled, and why other nodes stay on the CPU, as text.

        It is empty without `payload`, and a file does not keep it.
        """
        return self._payload_report

    @property
    def sha256(self) -> str:
        """The digest that identifies the graph and the weights."""
        return self._native.sha256()

    @functools.cached_property
    def _keeps_state(self) -> bool:
        """Noise counts its runs in one slot, but no caller depends on which count it gets."""
        ops = [op for op, *_ in self._native.nodes(0)]
        return ops.count("write_state") > ("noise" in ops)

    def __repr__(self) -> str:
        methods = (
            f"{method.name}({', '.join(each.name for each in method.inputs)})"
            f" -> {', '.join(method.outputs)}"
            for method in self._methods
        )
        return f"<lutra.Program {'; '.join(methods)}>"

    def __call__(self, /, *inputs: object, **named_inputs: object) -> Any:
        """Runs the first method, as an `Executor` does. Calls from several threads overlap."""
        if self._keeps_state:
            raise Error("the method keeps state from run to run; call `program.executor()` instead")
        try:
            executor = self._idle.pop()
        except IndexError:
            executor = self.executor()
        try:
            return executor(*inputs, **named_inputs)
        finally:
            self._idle.append(executor)

    def executor(
        self,
        method: str | None = None,
        *,
        threads: int | None = None,
        economy: bool = False,
        isa: str | None = None,
        fp16: bool = False,
        memory_budget: int | None = None,
        arena: NDArray[Any] | None = None,
        on_progress: Callable[[float], object] | None = None,
        backends: Sequence[str] = (),
        strict: bool = False,
        checked: bool = False,
        cache_folder: PathLike | None = None,
    ) -> Executor:
        """Makes an executor.

        Args:
            method: The first by default.
            threads: One for each performance core by default. It never changes a result.
            economy: Saves power rather than time, with few threads that keep to efficient cores.
            isa: "reference", "sse2", "avx2", "avx512" or "neon". The fastest by default.
            fp16: Lets the network compute in half precision, where the device has it.
            memory_budget: The most bytes beyond inputs, outputs, state and weights. A picture
                that needs more runs in tiles.
            arena: A contiguous array to work in, which nothing else may then touch.
            on_progress: Is given the share of a run that is done. If it raises, so does the run.
            backends: "xnnpack", "vulkan", "arm" or "coreml", best first. The CPU runs the rest.
            strict: Fails, rather than falling back to the CPU.
            checked: Starts on the CPU, and moves to a backend only where that agrees and is faster.
            cache_folder: An existing folder in which to keep compiled GPU shaders.
        """
        options = _native.ExecutorOptions()
        settings = {"threads": threads, "isa": isa, "fp16": fp16, "memory_budget": memory_budget}
        settings |= {"economy": economy, "strict": strict, "checked": checked}
        if arena is not None and not (arena.flags.c_contiguous and arena.flags.writeable):
            raise Error("the arena must be contiguous and writable")
        for backend in [backends] if isinstance(backends, str) else backends:
            options.add_backend(backend, os.fspath(cache_folder or ""))
        for name, value in settings.items():
            try:
                if value is not None:
                    setattr(options, name, value)
            except TypeError:
                raise Error(f"{name} cannot be {value!r}") from None
        position = self._position_of(method)
        native = _native.Executor(self._native, position, options, arena, on_progress is not None)
        draws = any(dtype == "image" for _, dtype, _ in self._native.outputs(position))
        return Executor(native, self._methods[position], draws, on_progress)

    def save(self, path: PathLike, *, weights_file: PathLike | None = None) -> None:
        """Writes the program, whole or not at all.

        Args:
            path: The .lutra file. Its folder is created if need be.
            weights_file: Keeps the weights in this file, which other programs can share. If it
                exists, it gains those that it lacks.
        """
        if weights_file is None:
            _write_together({Path(path): _native.whole_file(self._native)})
            return
        weights = Path(weights_file)
        if weights.resolve() == Path(path).resolve():
            raise Error(f"{weights}: the program and its weights need a file each")
        with _locked(weights.resolve().parent):
            existing = weights.read_bytes() if weights.exists() else b""
            try:
                program, grown = _native.split_files(self._native, weights.name, existing)
            except Error as error:
                raise Error(f"{weights}: {error}") from None
            # The weights go first, so that no program is ever there without them.
            _write_together({weights: grown, Path(path): program})

    def _position_of(self, method: str | None) -> int:
        names = list(self.methods)
        if method is not None and method not in names:
            raise Error(f"the program has no method '{method}'; it has {', '.join(names)}")
        return 0 if method is None else names.index(method)


def load(
    path: PathLike,
    *,
    weights_file: PathLike | None = None,
    verify_weights: bool = True,
    cache: PathLike | None = None,
) -> Program:
    """Maps a .lutra file, and verifies it.

    Args:
        path: The file.
        weights_file: Its separate weights, if it has any and they are not beside it.
        verify_weights: Checks the weights against their SHA-256, which reads all of them once.
        cache: A folder in which to keep packed weights, so that later starts are faster.

    Raises:
        Error: The file is missing, damaged or too new.
    """
    return Program(
        _native.load(
            os.fspath(path), os.fspath(weights_file or ""), verify_weights, os.fspath(cache or "")
        )
    )


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Takes turns with the other threads and processes that add to a weights file in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as cleanup:
        descriptor = os.open(folder, os.O_RDONLY)
        cleanup.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        # Closing would not release the lock while a forked child has the descriptor too.
        cleanup.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        yield


def _write_together(files: Mapping[Path, NDArray[Any]]) -> None:
    """Renaming also leaves the old bytes to any program that has them mapped."""
    with contextlib.ExitStack() as cleanup:
        staged = {}
        for path, content in files.items():
            if path.exists() and not path.is_file():  # Renaming would replace a device or a pipe.
                path.write_bytes(content.data)
                continue
            target = path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            staged[target] = target.with_name(f".lutra-{uuid.uuid4().hex}.partial")
            cleanup.callback(staged[target].unlink, missing_ok=True)
            staged[target].touch(0o600 if target.exists() else 0o666)
            staged[target].write_bytes(content.data)
            if target.exists():
                shutil.copymode(target, staged[target])
        for target, temporary in staged.items():
            temporary.replace(target)
