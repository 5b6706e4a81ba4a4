"""The files that an emulated arm64 process sees: a Python, the peers' wheels and a phone's CPU."""

import sys
from functools import partial
from pathlib import Path

from peers.cache import cache_folder, call, fingerprint, make_once
from peers.environments import requirements_of

from estimator.cores import Machine

PYTHON_VERSION = "3.11"
UNPACK = Path(__file__).with_name("unpack-python")
# The package that runs a model, by the environment that pins its version.
RUNTIMES = {
    "ncnn": "ncnn",
    "mnn": "mnn",
    "litert": "ai-edge-litert",
    "opencv": "opencv-python-headless",
}
NEWEST_GLIBC = 36


def pin(environment: str, package: str) -> str:
    lines = requirements_of(environment).read_text().split()
    return next(line for line in lines if line.startswith(f"{package}=="))


def install(pins: list[str], folder: Path) -> None:
    print(f"Installing an arm64 Python into {folder}", file=sys.stderr)
    platforms = (f"--platform=manylinux_2_{n}_aarch64" for n in range(17, NEWEST_GLIBC + 1))
    target = ["--target=wheels", f"--python-version={PYTHON_VERSION}", *platforms]
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--only-binary=:all:"]
    for command in [[str(UNPACK), "root"], [*pip, *target, *pins]]:
        call(command, folder / "log", "the arm64 Python cannot be installed")


def installed() -> Path:
    pins = [pin("mnn", "numpy"), *(pin(*runtime) for runtime in RUNTIMES.items())]
    folder = cache_folder("estimator", "arm64")
    return make_once(folder, fingerprint(UNPACK, *pins), partial(install, pins))


def python() -> Path:
    return installed() / f"root/usr/bin/python{PYTHON_VERSION}"


def wheels() -> Path:
    return installed() / "wheels"


def root_for(machine: Machine) -> Path:
    """qemu looks here first for any file. It would otherwise show the host's x86 processor."""
    fields = {
        "processor": "0",
        "CPU implementer": "0x41",
        "CPU architecture": "8",
        "CPU variant": "0x0",
        "CPU part": f"{machine.part:#x}",
        "CPU revision": "0",
    }
    cpus = "sys/devices/system/cpu"
    files = {
        "proc/cpuinfo": "".join(f"{name}\t: {value}\n" for name, value in fields.items()) + "\n",
        **{f"{cpus}/{name}": "0\n" for name in ("kernel_max", "online", "possible", "present")},
    }

    def fill(folder: Path) -> None:
        for name in ("lib", "usr"):
            (folder / name).symlink_to(installed() / "root" / name)
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    return make_once(installed() / machine.name, fingerprint(repr(files)), fill)
