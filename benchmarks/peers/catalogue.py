"""The models, the single operators and the awkward sizes that are timed."""

import os
from dataclasses import replace
from pathlib import Path

from peers.cache import REPOSITORY
from peers.contestants import FRAMES
from peers.graphs import Shape
from peers.portrait import PortraitBlur
from peers.workloads import InFourBits, Network, OnnxFile, Operator, Workload

CASES = Path(os.environ.get("LUTRA_CASES") or REPOSITORY.parent / "shared/cases")
CLASSIFIERS = ["mobilenet_v2", "mobilenet_v3", "efficientnet_b0", "resnet18", "resnet50"]


def trained(name: str, height: int, width: int, input_range: tuple[float, float]) -> OnnxFile:
    file = CASES / "models" / name / "model.onnx"
    return OnnxFile(name, file, ((1, 3, height, width),), input_range=input_range)


NETWORKS = {
    **{name: Network(name, name) for name in [*CLASSIFIERS, "vit_s"]},
    "style_net": Network("style_net", "style_net", (512, 512)),
    "srvgg": Network("srvgg", "srvgg", (128, 128)),
}
STYLE_CANDY = trained("style_candy", 512, 512, (0, 255))
ULTRAFACE = trained("ultraface", 240, 320, (-1, 1))
YUNET = trained("yunet", 640, 640, (0, 255))
MODELS: list[Workload] = [
    *NETWORKS.values(),
    STYLE_CANDY,
    ULTRAFACE,
    YUNET,
    trained("adaint_enhance", 1080, 1920, (0, 1)),
]
PORTRAIT = PortraitBlur("portrait_blur")
QUANTIZED_MODELS: dict[str, dict[str, Workload]] = {
    "int8": {f"{name}_int8": NETWORKS[name] for name in ["mobilenet_v2", "resnet50"]},
    "dynamic": {"vit_s_dynamic": NETWORKS["vit_s"]},
    "int4": {"vit_s_int4": InFourBits("vit_s_int4", NETWORKS["vit_s"])},
}


def shrunk(name: str, side: int, **options: float) -> Network:
    return replace(NETWORKS[name], name=f"{name}_{side}", size=(side, side), options=options)


# These are small enough to emulate.
EMULATED_INT8: list[Workload] = [
    NETWORKS["mobilenet_v2"],
    NETWORKS["mobilenet_v3"],
    shrunk("efficientnet_b0", 128),
    shrunk("resnet18", 128),
    shrunk("resnet50", 64),
]
SHALLOW_SRVGG = shrunk("srvgg", 48, depth=8)
VIT_TINY = Network("vit_tiny", "vit_tiny")
EMULATED: list[Workload] = [
    *EMULATED_INT8,
    SHALLOW_SRVGG,
    VIT_TINY,
    shrunk("style_net", 64),
    replace(STYLE_CANDY, name="style_candy_64", shapes=((1, 3, 64, 64),)),
    ULTRAFACE,
    replace(YUNET, name="yunet_320", shapes=((1, 3, 320, 320),)),
]
EMULATED_BY_FORM: dict[str, list[Workload]] = {
    FRAMES: [PORTRAIT],
    "int8": EMULATED_INT8,
    "dynamic": [VIT_TINY],
    "int4": [InFourBits("vit_tiny_int4", VIT_TINY)],
}
# These are small enough for a software GPU.
ON_GPU = [NETWORKS["mobilenet_v2"], shrunk("resnet18", 128), SHALLOW_SRVGG]
VALIDATED = [*ON_GPU, VIT_TINY]


def instance_norm(channels: int, side: int) -> Operator:
    name, shape = f"instance_norm_{side}", (1, channels, side, side)
    return Operator(name, "InstanceNormalization", shape, ((channels,), (channels,)))


def upsample(name: str, mode: str) -> Operator:
    return Operator(name, "Resize", (1, 64, 128, 128), (None, [1.0, 1.0, 2.0, 2.0]), {"mode": mode})


OPERATORS = [
    Operator("gelu", "Gelu", (197, 3072), input_range=(-4, 4)),
    instance_norm(128, 128),
    instance_norm(64, 256),
    Operator(
        "resize_antialias",
        "Resize",
        (1, 3, 3000, 4000),
        (None, None, [1, 3, 336, 448]),
        # PyTorch gives no weight to what lies beyond the edges.
        {"mode": "linear", "antialias": 1, "exclude_outside": 1},
    ),
    Operator("prelu", "PRelu", (1, 64, 256, 256), ((64, 1, 1),), input_range=(-1, 1)),
    upsample("upsample_nearest", "nearest"),
    upsample("upsample_bilinear", "linear"),
]


def layouts(operator: Operator) -> list[Operator]:
    if len(operator.shape) != 4:
        return [operator]
    return [operator, replace(operator, name=f"{operator.name}_nhwc", channels_last=True)]


def at_odd_size(network: Network) -> tuple[Network, Network]:
    height, width = network.size[0] + 1, network.size[1] - 1
    return network, replace(network, name=f"{network.name}_{height}x{width}", size=(height, width))


def narrowed(name: str, channels: int, **options: float) -> tuple[Network, Network]:
    network = NETWORKS[name]
    return network, replace(network, name=f"{name}_{channels}_channels", options=options)


def layer(name: str, channels: int, taps: int, depthwise: bool = False) -> Operator:
    weight: Shape = (channels, 1 if depthwise else channels, taps, taps)
    return Operator(
        f"{name}_{channels}_channels",
        "Conv",
        (1, channels, 112, 112),
        (weight, (channels,)),
        {"pads": [taps // 2] * 4, "group": channels if depthwise else 1},
        channels_last=True,
    )


# A round size, and one next to it.
NEIGHBOURS: list[tuple[Workload, Workload]] = [
    *(at_odd_size(NETWORKS[name]) for name in [*CLASSIFIERS, "style_net", "srvgg"]),
    (STYLE_CANDY, replace(STYLE_CANDY, name="style_candy_513x511", shapes=((1, 3, 513, 511),))),
    narrowed("mobilenet_v2", 30, width_mult=30 / 32, round_nearest=2),
    narrowed("style_net", 30, width=30),
    narrowed("srvgg", 60, width=60),
    (layer("conv3x3", 32, 3), layer("conv3x3", 30, 3)),
    (layer("conv1x1", 32, 1), layer("conv1x1", 30, 1)),
    (layer("depthwise3x3", 32, 3, depthwise=True), layer("depthwise3x3", 30, 3, depthwise=True)),
]
