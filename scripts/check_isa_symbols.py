"""Checks that code built for one instruction set exports nothing outside its namespace.

The linker keeps one copy of each inline function. If it keeps one built with AVX2, an older CPU
crashes in code that never asked for it. Only an unoptimised build shows every such function.

    check_isa_symbols.py BUILD_FOLDER
"""

import json
import re
import subprocess
import sys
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


def find_faults(build: Path) -> list[str]:
    faults = []
    checked = 0
    for entry in json.loads((build / "compile_commands.json").read_text()):
        isa, output = ISA_FLAG.search(entry["command"]), OBJECT_FLAG.search(entry["command"])
        if isa and output:
            checked += 1
            strays = stray_symbols(build / output[1], isa[1].lower())
            faults += [f"{output[1]} exports {symbol}" for symbol in strays]
    return faults if checked else [f"{build} has no microkernels"]


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(sys.argv[1]))) or None)
