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
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG = "clang++-19"
# Since version 21 it skips system headers, which makes it several times as fast.
CLANG_TIDY = "clang-tidy-22"
# Its package brings this compiler, and it reads no other's precompiled headers.
PRECOMPILER = "clang++-22"
# libFuzzer's come only with the compiler.
CLANG_HEADERS = subprocess.getoutput(f"{CLANG} -print-resource-dir") + "/include"
# Parsing these is much of a file's time. A file gets a set only if it includes all of it anyway, so
# that a missing include is still an error.
COMMON_HEADERS = [
    ("algorithm", "array", "memory", "optional", "span", "string", "utility", "vector"),
    ("gmock/gmock.h",),
]
# Fewer files would not repay precompiling.
LEAST_SHARERS = 4


@dataclass(frozen=True)
class Prelude:
    flags: tuple[str, ...]
    headers: tuple[str, ...]

    def precompile(self, folder: Path) -> list[str]:
        """Gives the flags that use the result."""
        header = folder / f"{hash(self):x}.h"
        header.write_text("".join(f"#include <{name}>\n" for name in self.headers))
        output = f"{header}.pch"
        options = ["-fpch-instantiate-templates", "-x", "c++-header", str(header), "-o", output]
        subprocess.run([PRECOMPILER, *self.flags, *options], check=True)
        return ["-include-pch", output]


@dataclass(frozen=True)
class Job:
    source: str
    prelude: Prelude
    stamp: Path

    def passes(self, extra_flags: list[str]) -> bool:
        flags = [*self.prelude.flags, *extra_flags, "-idirafter", CLANG_HEADERS]
        command = [CLANG_TIDY, "--quiet", self.source, "--", *flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
        self.stamp.touch()
        return True


def flags_of(command: str) -> list[str]:
    words = shlex.split(command)
    return words[1 : words.index("-o")]


def dependencies_of(source: str, flags: list[str]) -> list[str]:
    rule = subprocess.check_output([CLANG, *flags, "-M", source], text=True)
    return shlex.split(rule.replace("\\\n", " "))[1:]


def fingerprint(source: str, flags: list[str], dependencies: list[str], salt: str) -> str:
    configs = (folder / ".clang-tidy" for folder in Path(source).parents)
    salt += "".join(config.read_text() for config in configs if config.exists())
    digest = hashlib.sha256((salt + shlex.join([source, *flags]).replace(str(ROOT), "")).encode())
    for dependency in dependencies:
        digest.update(Path(dependency).read_bytes())
    return digest.hexdigest()


def common_headers_in(dependencies: list[str]) -> tuple[str, ...]:
    def is_included(name: str) -> bool:
        return any(path.endswith(f"/{name}") for path in dependencies)

    return tuple(name for names in COMMON_HEADERS if all(map(is_included, names)) for name in names)


def job_for(entry: dict[str, str], salt: str, cache: Path) -> Job:
    source, flags = entry["file"], flags_of(entry["command"])
    dependencies = dependencies_of(source, flags)
    headers = common_headers_in(dependencies) if source.endswith(".cc") else ()
    stamp = cache / fingerprint(source, flags, dependencies, salt)
    return Job(source, Prelude(tuple(flags), headers), stamp)


def count_failures(jobs: list[Job], pool: ThreadPoolExecutor) -> int:
    sharers = Counter(job.prelude for job in jobs if job.prelude.headers)
    shared = [prelude for prelude, count in sharers.items() if count >= LEAST_SHARERS]
    with tempfile.TemporaryDirectory() as folder:
        results = pool.map(lambda prelude: prelude.precompile(Path(folder)), shared)
        extra_flags = dict(zip(shared, results, strict=True))
        verdicts = pool.map(lambda job: job.passes(extra_flags.get(job.prelude, [])), jobs)
        return sum(not passed for passed in verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    salt = subprocess.check_output([CLANG_TIDY, "--version"], text=True).splitlines()[0]
    entries = json.loads((options.build / "compile_commands.json").read_text())
    # nanobind is built from its source.
    entries = [entry for entry in entries if "site-packages" not in entry["file"]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = list(pool.map(lambda entry: job_for(entry, salt, options.cache), entries))
        failures = count_failures([job for job in jobs if not job.stamp.exists()], pool)
    print(f"clang-tidy: {len(jobs) - failures} of {len(jobs)} files pass")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
