"""Folders that are made once, and again only when what they were made from changes."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

PACKAGE = Path(__file__).parent
REPOSITORY = PACKAGE.parents[1]
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
EXCEPTION = re.compile(r"[\w.]*(Error|Exception): ")
LONGEST_REASON = 160


class UnavailableError(Exception):
    """Why a runtime has no result, in words that fit a table's footnote."""


def cache_folder(*parts: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("LUTRA_CACHE") or Path(home, "lutra"), *parts)


def fingerprint(*parts: Path | str) -> str:
    """Of each path's contents and each string."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.read_bytes() if isinstance(part, Path) else part.encode())
    return digest.hexdigest()


def make_once(folder: Path, key: str, make: Callable[[Path], object]) -> Path:
    """The key is written last, so a folder that was left half made is made again."""
    stamp = folder / "key"
    if not stamp.exists() or stamp.read_text() != key:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        stamp.write_text(key)
    return folder


def reason_in(log: str, status: int) -> str:
    """The line that best says why a process failed, with no paths of this machine."""
    if status < 0:
        return f"stopped by signal {-status}"
    lines = [line.strip() for line in COLOUR_CODE.sub("", log).splitlines() if line.strip()]
    telling = [line for line in lines if EXCEPTION.match(line)] or lines or [f"status {status}"]
    return re.sub(r"(?<!\w)(/[\w.+-]+)+/", "", telling[-1])[:LONGEST_REASON]


def call(
    command: Sequence[Path | str], log: Path, failure: str, env: Mapping[str, str] | None = None
) -> None:
    """Runs a command in the folder of its log."""
    with log.open("a") as output:
        done = subprocess.run(command, stdout=output, stderr=output, cwd=log.parent, env=env)
    if done.returncode:
        reason = reason_in(log.read_text(errors="replace"), done.returncode)
        raise UnavailableError(f"{failure}: {reason}")
