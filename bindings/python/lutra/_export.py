"""Exporting and verifying. PyTorch is imported only when a call needs it."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from lutra import _calibration, _native, _options, _tflite
from lutra._program import PathLike, Program

if TYPE_CHECKING:
    import torch


def export(
    module: object,
    example_inputs: object = None,
    dynamic_shapes: Any = None,
    *,
    example_kwargs: Mapping[str, Any] | None = None,
    shapes: _options.Shapes | None = None,
    dtypes: Mapping[str, object] | None = None,
    rename: Mapping[str, str] | None = None,
    image_inputs: _options.Images = (),
    image_outputs: _options.Images = (),
    state: Mapping[str, str] | None = None,
    metadata: Mapping[str, str] | None = None,
    optimize: bool = True,
    weights: str | None = None,
    dynamic_int8: bool = False,
    calibrate: object = None,
    payload: str | None = None,
    save_payload: PathLike | None = None,
    payload_args: Sequence[str] = (),
    compute_units: str | None = None,
    deployment_target: str | None = None,
    allow_low_precision: bool = False,
    pixel_buffers: bool = False,
) -> Program:
    """Compiles a PyTorch model, through `torch.export`, or a .tflite file.

    The program's inputs are the tensors among the examples, named after `forward`'s parameters.
    Its outputs are the tensors and numbers in the result, in order.

    Args:
        module: An `nn.Module`, a method of one, an `ExportedProgram`, or the path of a `.pt2`
            or `.tflite` file. A dict of these makes a program with a method for each key, and then
            the next three arguments are dicts with the same keys.
        example_inputs: A tuple of positional arguments, or a single tensor. An `ExportedProgram`
            and a file need none.
        dynamic_shapes: The sizes that stay open, as for `torch.export.export`.
        example_kwargs: Keyword arguments.
        shapes: By input, narrows what it accepts: `(1, 3, 224, 224)` or `"1x3x1:4000x1:4000"`.
        dtypes: By input or output, what the program takes or gives, through a plain cast.
        rename: From the name of an input or output to a new one.
        image_inputs: The names or positions of inputs that take a picture, or a dict from those
            to their settings: `{"x": {"fit": "crop", "mean": 0.5, "std": 0.5}}`.
        image_outputs: The same for outputs that are drawn as a picture.
        state: From an input to the output whose last value it takes. It starts as zeros, and the
            app no longer passes it. A buffer that the module changes is kept without this.
        metadata: Text to store for the app.
        optimize: Off, it keeps the graph as it is imported.
        weights: "fp16", "linear", "linear_symmetric" or "int4", to store weights in 16, 8 or 4
            bits. Int4 implies `dynamic_int8`.
        dynamic_int8: Gives linear layers and 1x1 convolutions int8 products. It needs no samples.
        calibrate: Samples, or a `Calibration` of them, to quantize as far as a floor of accuracy
            allows. With several methods, a dict from those to be calibrated.
        payload: Also compiles regions for "coreml", "tosa", "vgf" or an NPU such as
            "ethos-u55-128". `Program.payload_report` says which nodes stay on the CPU.
        save_payload: A folder in which to write each region as a file too.
        payload_args: Arguments for Arm's compiler, such as "--optimise=Size".
        compute_units: What Core ML may use: "cpu_only", "cpu_and_gpu", "cpu_and_ne" or, by
            default, "all".
        deployment_target: The oldest system for Core ML: "ios17", "ios18", "ios26" or, by default,
            "ios16".
        allow_low_precision: Has Core ML compute in half precision, as the Neural Engine needs.
        pixel_buffers: Has Core ML itself read and draw upright 32BGRA pixel buffers.

    Raises:
        Error: The model cannot be exported. One message lists every operator that is refused,
            with its submodule and source line.

    Warns:
        UserWarning: The module is in training mode, and is exported as in eval mode. Or its trace
            holds only for some of the open sizes, and the program refuses the others.
    """
    options = _options.parse(shapes, dtypes, rename, image_inputs, image_outputs, state, optimize)
    with _options.errors_name_keywords():
        payload_options = _native.payload_options(
            payload,
            os.fspath(save_payload or ""),
            [payload_args] if isinstance(payload_args, str) else list(payload_args),
            compute_units,
            deployment_target,
            allow_low_precision,
            pixel_buffers,
        )
    reports: dict[str, _calibration.CalibrationReport] = {}

    def options_by_method(names: list[str]) -> dict[str, _native.Options]:
        calibrations = {
            name: _calibration.to_native(name, calibration, reports.__setitem__)
            for name, calibration in _calibration.by_method(calibrate, names).items()
        }
        return {
            name: _native.with_quantization(
                _native.options_for(name, names, options),
                weights,
                dynamic_int8,
                calibrations.get(name),
            )
            for name in names
        }

    graphs = []
    described: dict[str, str] = {}
    if files := _tflite.methods(module):
        if not (example_inputs is example_kwargs is dynamic_shapes is None):
            raise _native.Error("a .tflite file takes no examples; `shapes` sets its sizes")
        for name, own in options_by_method(list(files)).items():
            with _options.errors_name_keywords():
                graph, texts = _native.compile_tflite(*files[name], name, own)
            graphs.append(graph)
            prefix = f"{name}." if len(files) > 1 else ""
            described |= {prefix + key: text for key, text in texts.items()}
    else:
        from lutra._torch import buffers, capture, translator

        with capture.methods(module, example_inputs, example_kwargs, dynamic_shapes) as methods:
            buffers.refuse_shared(methods)
            for name, own in options_by_method(list(methods)).items():
                graphs.append(translator.translate(name, methods[name], own))
    portable = _native.link(graphs, described | dict(metadata or {}))
    with _options.errors_name_keywords():
        program, payload_report = _native.with_payloads(portable, payload_options)
    return Program(program, reports, payload_report)


def verify(
    module: "torch.nn.Module",
    program: Program,
    inputs: object,
    *,
    kwargs: Mapping[str, Any] | None = None,
    method: str | None = None,
    tolerance: float = 1e-4,
) -> float:
    """Checks that a program gives what a module gives in eval mode.

    Args:
        module: The module that was exported.
        program: What `export` made of it. It must take and give tensors, not images.
        inputs: A tuple of positional arguments for the module, or a single tensor.
        kwargs: Its keyword arguments.
        method: The program's method. The first by default.
        tolerance: The largest error allowed, as a fraction of an output's range.

    Returns:
        The largest error, in the same unit.

    Raises:
        Mismatch: They differ. It names the first submodule whose result does.
    """
    from lutra._torch import verification

    return verification.verify(module, program, inputs, kwargs or {}, method, tolerance)
