"""Exports PyTorch modules to Lutra programs, and runs programs.

    program = lutra.export(module.eval(), (example,))
    program.save("model.lutra")
    result = lutra.load("model.lutra")(array)

Loading, running and exporting a .tflite file need only NumPy. The rest needs PyTorch.
"""

import importlib
from typing import TYPE_CHECKING

from lutra._calibration import Calibration, CalibrationReport
from lutra._color_table import ColorTable
from lutra._export import export, verify
from lutra._frame import Frame
from lutra._mismatch import Mismatch
from lutra._native import Error, __version__
from lutra._program import Executor, MemoryUse, Placement, Program, load
from lutra._signature import Input, Method
from lutra._transform import Transform

__all__ = [
    "Calibration",
    "CalibrationReport",
    "ColorTable",
    "Error",
    "Executor",
    "Frame",
    "Input",
    "MemoryUse",
    "Method",
    "Mismatch",
    "Placement",
    "Program",
    "Transform",
    "__version__",
    "export",
    "load",
    "verify",
]

if TYPE_CHECKING:
    from lutra import ops as ops
else:

    def __getattr__(name: str) -> object:
        if name == "ops":
            return importlib.import_module("lutra.ops")
        raise AttributeError(f"module 'lutra' has no attribute {name!r}")
