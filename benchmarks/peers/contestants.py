"""The runtimes, and how a model reaches each."""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from peers import converters, quantizers, samples
from peers.cache import PACKAGE, UnavailableError, call, fingerprint, make_once
from peers.environments import OWN, child_variables, python_of, requirements_of
from peers.source import Source


@dataclass(frozen=True)
class Contestant:
    """Reads the ONNX file as it is."""

    # Of its module in runtimes/.
    name: str
    title: str
    environment: str

    def model_file(self, source: Source) -> Path:
        if own := source.read("own_operators"):
            raise UnavailableError(f"the model needs Lutra's own {' and '.join(own)}")
        return source.onnx

    def variables(self) -> dict[str, str]:
        """Of its worker's environment."""
        return child_variables()


def write_once(file: Path, key: str, title: str, command: Sequence[Path | str]) -> Path:
    """By a command that takes the file as its last argument. A failure is remembered too."""

    def write(folder: Path) -> None:
        print(f"Converting {folder.parent.name} for {title}", file=sys.stderr)
        try:
            call([*command, file], folder / "log", "does not convert", child_variables())
            if not file.exists():
                raise UnavailableError("does not convert: the converter wrote no file")
        except UnavailableError as error:
            (folder / "failure").write_text(str(error))

    failure = make_once(file.parent, key, write) / "failure"
    if failure.exists():
        raise UnavailableError(failure.read_text())
    return file


@dataclass(frozen=True)
class Converted(Contestant):
    convert: Callable[[Source, Path], None]
    file_name: str
    # Where the converter's pins conflict with the runtime's.
    converter_environment: str = ""

    def model_file(self, source: Source) -> Path:
        super().model_file(source)
        environment = self.converter_environment or self.environment
        command = [str(python_of(environment)), "-m", "peers.converters", self.convert.__name__]
        made_from = [source.folder / "key", requirements_of(environment)]
        if not source.weights.exists():
            made_from.append(PACKAGE / "onnx_in_torch.py")
        key = fingerprint(*made_from, inspect.getsource(self.convert))
        file = source.folder.with_name(self.name) / self.file_name
        return write_once(file, key, self.title, [*command, source.folder])


@dataclass(frozen=True)
class NcnnOnGpu(Converted):
    def variables(self) -> dict[str, str]:
        return {**child_variables(), "LUTRA_NCNN_ON_GPU": "1"}


@dataclass(frozen=True)
class Derived(Contestant):
    """A peer whose model is another contestant's, rewritten by one of converters.py."""

    original: Contestant
    rewrite: Callable[[Source, Path], None]
    rewriter_environment: str

    def model_file(self, source: Source) -> Path:
        original, name = self.original.model_file(source), self.rewrite.__name__
        command = [str(python_of(self.rewriter_environment)), "-m", "peers.converters", name]
        key = fingerprint(original.with_name("key"), inspect.getsource(self.rewrite))
        file = source.folder.with_name(name) / original.name
        return write_once(file, key, self.title, [*command, source.folder])


@dataclass(frozen=True)
class Quantized(Contestant):
    """A quantized peer, which starts from that peer's float model."""

    in_float: Contestant
    quantize: Callable[[quantizers.Calibration, Path], None]
    quantizer_environment: str
    form: str

    def model_file(self, source: Source) -> Path:
        float_file, inputs = self.in_float.model_file(source), samples.folder_for(source)
        python = python_of(self.quantizer_environment)
        command = [str(python), "-m", "peers.quantizers", self.quantize.__name__]
        key = fingerprint(
            float_file.with_name("key"),
            inputs / "key",
            requirements_of(self.quantizer_environment),
            inspect.getsource(self.quantize),
        )
        file = source.folder.with_name(f"{self.name}-{self.form}") / float_file.name
        paths = [source.folder, inputs, float_file]
        return write_once(file, key, f"{self.title}, {self.form}", [*command, *paths])


@dataclass(frozen=True)
class Unable(Contestant):
    reason: str

    def model_file(self, source: Source) -> Path:
        raise UnavailableError(self.reason)


@dataclass(frozen=True)
class Lutra(Contestant):
    build: Path
    # As in lutra_peer.cc.
    engine: str = ""
    # One of FORMS.
    form: str = "float32"

    def model_file(self, source: Source) -> Path:
        command = self.build / "bin/lutra"
        inputs = samples.folder_for(source) if self.form == "int8" else source.folder
        options = [word.format(samples=inputs) for word in FORMS[self.form]]

        def compile_into(folder: Path) -> None:
            arguments = ["compile", str(source.onnx), "-o", "model.lutra", *options]
            call([command, *arguments], folder / "log", "does not compile")

        key = fingerprint(inputs / "key", command)
        name = f"lutra-{fingerprint(str(self.build))[:8]}-{self.form}"
        return make_once(source.folder.with_name(name), key, compile_into) / "model.lutra"

    def variables(self) -> dict[str, str]:
        library = str(self.build / LUTRA_LIBRARY)
        return {
            **child_variables(),
            "LUTRA_PEER_LIBRARY": library,
            "LUTRA_PEER_ENGINE": self.engine,
        }


@dataclass(frozen=True)
class LutraOnFrames(Lutra):
    """Only the C API takes images."""

    def variables(self) -> dict[str, str]:
        library = str(self.build / "lib/liblutra.so")
        return {**child_variables(), "LUTRA_LIBRARY": library, "LUTRA_ISA": ""}


@dataclass(frozen=True)
class Eager(Contestant):
    def variables(self) -> dict[str, str]:
        # It allocates each result. With these, glibc reuses memory that is already touched.
        limits = dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], str(1 << 30))
        # Cached scraps would keep a freed result's block too small for the next aligned one.
        tunables = "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"
        return {**child_variables(), **limits, "GLIBC_TUNABLES": tunables}


def lutra(build: Path, form: str = "float32") -> Lutra:
    return Lutra("lutra", LUTRA, OWN, build.resolve(), form=form)


def lutra_in_float(build: Path) -> Lutra:
    """As a peer of its own quantized forms."""
    return Lutra("lutra", "Lutra in float32", OWN, build.resolve())


def xnnpack(build: Path, form: str = "float32") -> Lutra:
    """The system's, through Lutra's delegate, for the models that it can run whole."""
    return Lutra("lutra", "XNNPACK", OWN, build.resolve(), "delegate", form)


def lutra_on_gpu(build: Path) -> Lutra:
    return Lutra("lutra", LUTRA, OWN, build.resolve(), "vulkan")


def lutra_on_frames(build: Path) -> Lutra:
    return LutraOnFrames("lutra_c_api", LUTRA, OWN, build.resolve(), form=FRAMES)


def plain_xnnpack(build: Path) -> Lutra:
    return Lutra("lutra", "Plain XNNPACK", OWN, build.resolve(), "plain")


def quantized(
    peer: Contestant,
    quantize: Callable[[quantizers.Calibration, Path], None],
    environment: str = "",
    form: str = "int8",
) -> Quantized:
    """The quantizer runs in the peer's own environment, unless another is named."""
    return Quantized(
        peer.name,
        peer.title,
        peer.environment,
        peer,
        quantize,
        environment or peer.environment,
        form,
    )


FRAMES = "frames"
# The options of `lutra compile`. With no floor every layer is int8, as the peers' layers are.
FORMS = {
    "float32": [],
    "int8": ["--calibrate", "{samples}", "--floor", "none"],
    "dynamic": ["--dynamic-int8"],
    "int4": ["--weights", "int4"],
    FRAMES: ["--image-input", "frame:fit=none", "--image-output", "picture"],
}
LUTRA = "Lutra"
LUTRA_LIBRARY = "benchmarks/liblutra_peer.so"
ONNX_RUNTIME = Contestant("onnxruntime", "ONNX Runtime", OWN)
OPENCV = Contestant("opencv", "OpenCV", "opencv")
PYTORCH = Eager("pytorch", "PyTorch", "pytorch")
EXECUTORCH = Converted(
    "executorch", "ExecuTorch", "executorch", converters.to_executorch, "model.pte"
)
LITERT = Converted(
    "litert", "LiteRT", "litert", converters.to_litert, "model.tflite", "litert-torch"
)
MNN = Converted("mnn", "MNN", "mnn", converters.to_mnn, "model.mnn")
NCNN = Converted("ncnn", "ncnn", "ncnn", converters.to_ncnn, "model.ncnn.param")
NCNN_ON_GPU = NcnnOnGpu(**vars(NCNN))
OPENVINO = Converted("openvino", "OpenVINO", "openvino", converters.to_openvino, "model.xml")
PEERS = [ONNX_RUNTIME, EXECUTORCH, LITERT, MNN, NCNN, OPENVINO]
INT8_PEERS = [
    quantized(ONNX_RUNTIME, quantizers.for_onnxruntime),
    quantized(EXECUTORCH, quantizers.for_executorch),
    quantized(LITERT, quantizers.for_litert, "litert-torch"),
    quantized(MNN, quantizers.for_mnn),
    Unable(NCNN.name, NCNN.title, NCNN.environment, "its packages on PyPI have no quantizer"),
    quantized(OPENVINO, quantizers.for_openvino, "nncf"),
]
QUANTIZED_PEERS: dict[str, Sequence[Contestant]] = {
    "int8": INT8_PEERS,
    "dynamic": [
        quantized(ONNX_RUNTIME, quantizers.dynamic_for_onnxruntime, form="dynamic"),
        quantized(LITERT, quantizers.dynamic_for_litert, "litert-torch", "dynamic"),
    ],
    "int4": [quantized(ONNX_RUNTIME, quantizers.int4_for_onnxruntime, form="int4")],
}
