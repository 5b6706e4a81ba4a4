"""A Python environment for each file in requirements/.

They are installed with uv, which links equal files, so that several can share one PyTorch.
"""

import os
import sys
from functools import cache, partial
from pathlib import Path

from peers.cache import (
    PACKAGE,
    REPOSITORY,
    UnavailableError,
    cache_folder,
    call,
    fingerprint,
    make_once,
)

# The one that runs the benchmark. It has ONNX Runtime.
OWN = "own"
EXCLUDED = PACKAGE / "requirements/excluded.txt"


def requirements_of(name: str) -> Path:
    if name == OWN:
        return REPOSITORY / "requirements-dev.txt"
    return PACKAGE / f"requirements/{name}.txt"


def child_variables() -> dict[str, str]:
    return {
        **os.environ,
        "PYTHONPATH": str(PACKAGE.parent),
        # uv installs no bytecode, and without it each import of PyTorch takes many seconds.
        "PYTHONDONTWRITEBYTECODE": "",
        # NumPy's own threads would only get in the way.
        "OPENBLAS_NUM_THREADS": "1",
    }


def install(name: str, folder: Path) -> None:
    print(f"Installing {name} into {folder}", file=sys.stderr)
    tools = folder.with_name("uv")
    uv = [str(tools / "bin/uv"), "--cache-dir", str(folder.with_name("downloads"))]
    packages = ["--requirements", str(requirements_of(name)), "--excludes", str(EXCLUDED)]
    for command in [
        [str(REPOSITORY / "scripts/make-venv"), str(tools), str(requirements_of("uv"))],
        [*uv, "venv", "--python", sys.executable, "venv"],
        [*uv, "pip", "install", "--python", "venv", *packages],
    ]:
        call(command, folder / "log", "cannot be installed")


@cache
def installed(name: str) -> Path | UnavailableError:
    """A failure is remembered too, but only for this run."""
    key = fingerprint(requirements_of(name), EXCLUDED, sys.version)
    try:
        return make_once(cache_folder("peer-environments", name), key, partial(install, name))
    except UnavailableError as error:
        return error


def python_of(name: str) -> Path:
    if name == OWN:
        return Path(sys.executable)
    folder = installed(name)
    if isinstance(folder, UnavailableError):
        raise folder
    return folder / "venv/bin/python"
