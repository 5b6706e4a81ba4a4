"""The translations of PyTorch's operators. Importing a family registers it."""

from lutra._torch.aten import (  # noqa: F401
    activations,
    algebra,
    arithmetic,
    checks,
    creation,
    fourier,
    histograms,
    indexing,
    layers,
    movement,
    noise,
    norms,
    photo,
    pooling,
    quantized,
    recurrent,
    reductions,
    resampling,
    search,
)
from lutra._torch.aten.registry import arguments, find

__all__ = ["arguments", "find"]
