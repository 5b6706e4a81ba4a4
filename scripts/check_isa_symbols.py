"""Checks that code built for one instruction set exports nothing outside its namespace.

The linker keeps one copy of each inline function. If it keeps one built with AVX2, an older CPU
crashes in code that never asked for it. Only an unoptimised build shows every such function.

With --inlined it checks an optimised build instead, for a lambda that was left as a call. That
takes a register tile's address, and makes the kernel three times slower.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ISA_FLAG = re.compile(r"-DLUTRA_ISA_(\w+)")
OBJECT_FLAG = re.compile(r" -o (\S+)")


def stray_symbols(object_file: Path, isa: str) -> list[str]:
    listing = subprocess.check_output(
        ["nm", "--defined-only", "--extern-only", "--just-symbols", object_file], text=True
    )
    # Mangled names put the enclosing namespace first; demangled ones may start with a return type.
    own = re.compile(rf"_ZZ*N[KRO]*5lutra7kernels{len(isa)}{isa}")
    return [symbol for symbol in listing.split() if not own.match(symbol)]


def outlined_lambdas(object_file: Path, _isa: str) -> list[str]:
    listing = subprocess.check_output(
        ["nm", "--demangle", "--just-symbols", object_file], text=True
    )
    return [symbol for symbol in listing.splitlines() if "::operator()" in symbol]


def find_faults(build: Path, find_symbols: Callable[[Path, str], list[str]]) -> list[str]:
    faults = []
    checked = 0
    for entry in json.loads((build / "compile_commands.json").read_text()):
        isa, output = ISA_FLAG.search(entry["command"]), OBJECT_FLAG.search(entry["command"])
        if isa and output:
            checked += 1
            strays = find_symbols(build / output[1], isa[1].lower())
            faults += [f"{output[1]} has {symbol}" for symbol in strays]
    return faults if checked else [f"{build} has no microkernels"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--inlined", action="store_true")
    options = parser.parse_args()
    faults = find_faults(options.build, outlined_lambdas if options.inlined else stray_symbols)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
