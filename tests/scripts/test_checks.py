"""The project's own checks must be able to fail."""

import subprocess

import pytest
from check_isa_symbols import outlined_lambdas, stray_symbols
from check_layers import find_faults


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("kernels/a.cc", "runtime/executor/kernel.h", True),
        ("runtime/executor/a.cc", "kernels/families.h", False),
        ("backends/a.cc", "kernels/families.h", False),
        ("include/lutra/a.h", "runtime/core/dims.h", False),
        ("compiler/emit/a.cc", "schema/program_generated.h", True),
        ("runtime/executor/a.cc", "schema/program_generated.h", False),
        ("kernels/a.cc", "iostream", False),
        ("tools/a.cc", "onnx/onnx_pb.h", False),
    ],
)
def test_layer_check(tmp_path, source, header, allowed):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f'#include "{header}"\n')
    assert len(list(find_faults(tmp_path))) == (0 if allowed else 1)


def test_symbol_check_finds_a_shared_template(tmp_path):
    (tmp_path / "a.cc").write_text(
        "#include <algorithm>\n"
        "namespace lutra::kernels::avx2 { int f(int a) { return std::max(a, 1); } }\n"
    )
    subprocess.run(["g++", "-c", "a.cc"], cwd=tmp_path, check=True)
    (stray,) = stray_symbols(tmp_path / "a.o", "avx2")
    assert "max" in stray


@pytest.mark.parametrize(("level", "count"), [("-O0", 1), ("-O2", 0)])
def test_inlining_check_finds_a_called_lambda(tmp_path, level, count):
    (tmp_path / "a.cc").write_text("int f(int a) { return [&] { return a + 1; }(); }")
    subprocess.run(["g++", level, "-c", "a.cc"], cwd=tmp_path, check=True)
    assert len(outlined_lambdas(tmp_path / "a.o", "avx2")) == count
