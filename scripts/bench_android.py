#!/usr/bin/env python3
"""Pushes lutra-bench and some programs to a phone with adb, and prints a table of their times.

If the build has the kernel benchmarks, it runs those too. Options after -- go to lutra-bench.
ANDROID_SERIAL chooses among several phones.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

REMOTE = "/data/local/tmp/lutra-bench"
HEADS = [
    "Program",
    "Threads",
    "Cold, ms",
    "Median, ms",
    "p99, ms",
    "Slowdown",
    "Peak, MiB",
    "On a backend",
]


def adb(*arguments: str | Path) -> str:
    try:
        result = subprocess.run(
            ["adb", *arguments], capture_output=True, text=True, errors="replace"
        )
    except FileNotFoundError:
        sys.exit("error: adb is not on the PATH; it is in Android's platform tools")
    if result.returncode != 0:
        sys.exit(f"error: {(result.stderr or result.stdout).strip()}")
    return result.stdout


def on_phone(*command: str) -> str:
    # adb joins its arguments, and a shell on the phone splits them again.
    return adb("shell", shlex.join(command))


def push(file: Path, name: str) -> str:
    adb("push", file.resolve(), f"{REMOTE}/{name}")
    on_phone("chmod", "755", f"{REMOTE}/{name}")
    return f"{REMOTE}/{name}"


def row_for(program: Path, output: str) -> list[str]:
    report = json.loads(output)
    cold = report["load_ms"] + report["create_ms"] + report["first_run_ms"]
    backends = [node["backend"] for node in report["placement"]]
    return [
        program.stem,
        str(report["threads"]),
        *(f"{time:.2f}" for time in (cold, report["median_ms"], report["p99_ms"])),
        f"{report['slowdown']:.2f}x" if report["periods"] else "",
        f"{report['resident_bytes'] / 2**20:.1f}",
        f"{len(backends) - backends.count('cpu')} of {len(backends)} nodes",
    ]


def measure(options: argparse.Namespace, extra: list[str]) -> None:
    bench = push(options.build / "bin/lutra-bench", "lutra-bench")
    print(f"| {' | '.join(HEADS)} |\n|---|{'--:|' * (len(HEADS) - 1)}")
    for program in options.programs:
        for weights in program.parent.glob("*.weights"):
            push(weights, weights.name)
        output = on_phone(bench, push(program, "program.lutra"), "--json", *extra)
        print(f"| {' | '.join(row_for(program, output))} |", flush=True)
    kernels = options.build / "bin/kernel_benchmarks"
    if kernels.exists() and options.kernels:
        flags = ("--benchmark_counters_tabular=true", f"--benchmark_filter={options.kernels}")
        print(f"\n{on_phone(push(kernels, kernels.name), *flags)}")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build/android"))
    parser.add_argument("--kernels", default="neon", help="a pattern for them; empty runs none")
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:end])
    for file in [options.build / "bin/lutra-bench", *options.programs]:
        if not file.is_file():
            sys.exit(f"error: {file} does not exist")
    print(f"{on_phone('getprop', 'ro.product.model').strip()}\n")
    on_phone("mkdir", "-p", REMOTE)
    try:
        measure(options, arguments[end + 1 :])
    finally:
        on_phone("rm", "-r", REMOTE)


if __name__ == "__main__":
    main(sys.argv[1:])
