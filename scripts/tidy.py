"""Runs clang-tidy on every file of a build, and remembers those that passed.

A file is checked again only when it, a header that it includes, its flags, the configuration or
clang-tidy itself has changed.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG = "clang++-19"
# Since version 21 it skips system headers, which makes it several times as fast.
CLANG_TIDY = "clang-tidy-22"
# libFuzzer's come only with the compiler.
CLANG_HEADERS = subprocess.getoutput(f"{CLANG} -print-resource-dir") + "/include"


def flags_of(command: str) -> list[str]:
    words = shlex.split(command)
    return words[1 : words.index("-o")]


def fingerprint(source: str, flags: list[str], salt: str) -> str:
    configs = (folder / ".clang-tidy" for folder in Path(source).parents)
    salt += "".join(config.read_text() for config in configs if config.exists())
    rule = subprocess.check_output([CLANG, *flags, "-M", source], text=True)
    digest = hashlib.sha256((salt + shlex.join([source, *flags]).replace(str(ROOT), "")).encode())
    for dependency in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update(Path(dependency).read_bytes())
    return digest.hexdigest()


def passes(source: str, flags: list[str], salt: str, cache: Path) -> bool:
    stamp = cache / fingerprint(source, flags, salt)
    if stamp.exists():
        return True
    command = [CLANG_TIDY, "--quiet", source, "--", *flags, "-idirafter", CLANG_HEADERS]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    salt = subprocess.check_output([CLANG_TIDY, "--version"], text=True).splitlines()[0]
    entries = json.loads((options.build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [
            pool.submit(passes, entry["file"], flags_of(entry["command"]), salt, options.cache)
            for entry in entries
            if "site-packages" not in entry["file"]  # nanobind is built from its source.
        ]
    failures = sum(not job.result() for job in jobs)
    print(f"clang-tidy: {len(jobs) - failures} of {len(jobs)} files pass")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
