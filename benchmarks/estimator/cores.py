"""The cores that are modelled, and the CPUs that qemu emulates in their place."""

from dataclasses import dataclass

KIB = 1 << 10
MIB = 1 << 20
LINE_BYTES = 64


@dataclass(frozen=True)
class Architecture:
    # As qemu and LLVM both spell it.
    name: str
    llvm_flags: tuple[str, ...]
    clock_gettime: int
    # The bytes and the mnemonic of an instruction that no program runs.
    trap: tuple[bytes, str]
    # llvm-mca gives a call 100 cycles, but a trace holds the callee. So these become a jump.
    calls: tuple[str, ...]
    jump: str


ARM64 = Architecture(
    "aarch64", ("-mattr=+all",), 113, (bytes(4), "udf"), ("bl", "blr", "svc"), "b #0"
)
X86_64 = Architecture("x86_64", (), 228, (b"\xf4", "hlt"), ("callq", "retq", "syscall"), "jmp 0")


@dataclass(frozen=True)
class Level:
    """A data cache, and how fast the next level or the memory refills it."""

    size: int
    bytes_per_cycle: float


@dataclass(frozen=True)
class Core:
    title: str
    architecture: Architecture
    # The name of its scheduling model in LLVM.
    model: str
    # Instructions in a cycle. LLVM's models limit only micro-operations, and allow many more.
    decode_width: int
    in_order: bool
    caches: tuple[Level, ...]


def levels(*pairs: tuple[int, float]) -> tuple[Level, ...]:
    return tuple(Level(*pair) for pair in pairs)


# Chips differ in their caches and memory. These sizes and rates are assumed as typical of a phone.
A55 = Core(
    "A55", ARM64, "cortex-a55", 2, True, levels((32 * KIB, 16), (128 * KIB, 8), (2 * MIB, 4))
)
A76 = Core(
    "A76", ARM64, "neoverse-n1", 4, False, levels((64 * KIB, 32), (256 * KIB, 16), (2 * MIB, 6))
)
X3 = Core("X3", ARM64, "neoverse-v2", 8, False, levels((64 * KIB, 32), (MIB, 16), (8 * MIB, 8)))
ARM_CORES = (A55, A76, X3)
ZEN = Core("Zen", X86_64, "znver4", 8, False, levels((48 * KIB, 32), (MIB, 16), (32 * MIB, 8)))


@dataclass(frozen=True)
class Machine:
    name: str
    architecture: Architecture
    qemu_cpu: str
    # The part number that an Arm CPU reports, by which runtimes choose their kernels.
    part: int = 0

    @property
    def cache_sizes(self) -> list[int]:
        """Every size that a core of its architecture has, so that one trace serves them all."""
        cores = (core for core in (*ARM_CORES, ZEN) if core.architecture == self.architecture)
        return sorted({level.size for core in cores for level in core.caches})


DOTPROD = Machine("dotprod", ARM64, "cortex-a76", 0xD0B)
# Phones leave SVE off.
I8MM = Machine("i8mm", ARM64, "max,sve=off,sme=off,pauth=off", 0xD4E)
# qemu would show a `rep movsb` as a loop over single bytes.
AVX2 = Machine("avx2", X86_64, "max,-erms,-fsrm")


def machine_for(core: Core, precision: str) -> Machine:
    if core.architecture == X86_64:
        return AVX2
    return I8MM if core == X3 and precision in ("int8", "dynamic", "int4") else DOTPROD
