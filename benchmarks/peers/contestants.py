"""The runtimes, and how a model reaches each."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from peers import converters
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


@dataclass(frozen=True)
class Converted(Contestant):
    convert: Callable[[Source, Path], None]
    file_name: str
    # Where the converter's pins conflict with the runtime's.
    converter_environment: str = ""

    def model_file(self, source: Source) -> Path:
        super().model_file(source)
        environment = self.converter_environment or self.environment
        python = python_of(environment)

        def convert(folder: Path) -> None:
            print(f"Converting {folder.parent.name} for {self.title}", file=sys.stderr)
            file = folder / self.file_name
            command = [str(python), "-m", "peers.converters", self.convert.__name__]
            try:
                paths = [source.folder, file]
                call([*command, *paths], folder / "log", "does not convert", child_variables())
                if not file.exists():
                    raise UnavailableError("does not convert: the converter wrote no file")
            except UnavailableError as error:
                (folder / "failure").write_text(str(error))

        made_from = [source.folder / "key", requirements_of(environment)]
        if not source.weights.exists():
            made_from.append(PACKAGE / "onnx_in_torch.py")
        key = fingerprint(*made_from, inspect.getsource(self.convert))
        folder = make_once(source.folder.with_name(self.name), key, convert)
        if (folder / "failure").exists():
            raise UnavailableError((folder / "failure").read_text())
        return folder / self.file_name


@dataclass(frozen=True)
class Lutra(Contestant):
    build: Path
    # As in lutra_peer.cc.
    engine: str = ""

    def model_file(self, source: Source) -> Path:
        command = self.build / "bin/lutra"

        def compile_into(folder: Path) -> None:
            arguments = ["compile", str(source.onnx), "-o", "model.lutra"]
            call([command, *arguments], folder / "log", "does not compile")

        key = fingerprint(source.folder / "key", command)
        folder = source.folder.with_name(f"lutra-{fingerprint(str(self.build))[:8]}")
        return make_once(folder, key, compile_into) / "model.lutra"

    def variables(self) -> dict[str, str]:
        library = str(self.build / LUTRA_LIBRARY)
        return {
            **child_variables(),
            "LUTRA_PEER_LIBRARY": library,
            "LUTRA_PEER_ENGINE": self.engine,
        }


@dataclass(frozen=True)
class Eager(Contestant):
    def variables(self) -> dict[str, str]:
        # It allocates each result. With these, glibc reuses memory that is already touched.
        limits = dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], str(1 << 30))
        return {**child_variables(), **limits}


def lutra(build: Path) -> Lutra:
    return Lutra("lutra", LUTRA, OWN, build.resolve())


def xnnpack(build: Path) -> Lutra:
    """The system's, through Lutra's delegate, for the models that it can run whole."""
    return Lutra("lutra", "XNNPACK", OWN, build.resolve(), "delegate")


def plain_xnnpack(build: Path) -> Lutra:
    return Lutra("lutra", "Plain XNNPACK", OWN, build.resolve(), "plain")


LUTRA = "Lutra"
LUTRA_LIBRARY = "benchmarks/liblutra_peer.so"
ONNX_RUNTIME = Contestant("onnxruntime", "ONNX Runtime", OWN)
PYTORCH = Eager("pytorch", "PyTorch", "pytorch")
PEERS = [
    ONNX_RUNTIME,
    Converted("executorch", "ExecuTorch", "executorch", converters.to_executorch, "model.pte"),
    Converted("litert", "LiteRT", "litert", converters.to_litert, "model.tflite", "litert-torch"),
    Converted("mnn", "MNN", "mnn", converters.to_mnn, "model.mnn"),
    Converted("ncnn", "ncnn", "ncnn", converters.to_ncnn, "model.ncnn.param"),
    Converted("openvino", "OpenVINO", "openvino", converters.to_openvino, "model.xml"),
]
