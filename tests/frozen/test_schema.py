"""The schema may grow, but what a release has published never changes."""

import subprocess
from pathlib import Path

import pytest
from harness import ROOT

HERE = Path(__file__).parent
SCHEMA = ROOT / "schema/program.fbs"


def conforms(schema, frozen):
    return (
        subprocess.run(["flatc", "--conform", frozen, schema], capture_output=True).returncode == 0
    )


@pytest.mark.parametrize("frozen", sorted(HERE.glob("v*/program.fbs")), ids=lambda p: p.parent.name)
def test_the_schema_conforms(tmp_path, frozen):
    assert conforms(SCHEMA, frozen)
    shifted = tmp_path / "program.fbs"
    shifted.write_text(SCHEMA.read_text().replace("table Node {", "table Node { first: int;"))
    assert not conforms(shifted, frozen)
