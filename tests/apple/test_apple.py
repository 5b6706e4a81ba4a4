"""Runs the Objective-C classes on GNUstep, and compiles them and the Core ML layer as for iOS."""

import subprocess

import pytest
from app_fixtures import make_fixtures
from harness import ROOT, Lutra


def test_on_gnustep(tmp_path):
    command = [ROOT / "build/gnustep/bin/objc_tests", "--gtest_brief=1"]
    folder = make_fixtures(Lutra(tmp_path))
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout[-9000:] + result.stderr[-999:]
    assert "autorelease called without pool" not in result.stderr


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [("[text dealloc]", "ARC forbids"), ("(void)(const void*)text", "bridged cast")],
)
def test_the_arc_check_finds_faults(tmp_path, statement, complaint):
    source = tmp_path / "faulty.mm"
    source.write_text(f"#import <Lutra/Lutra.h>\nvoid use(NSString* text) {{ {statement}; }}\n")
    result = subprocess.run([ROOT / "scripts/check-arc", source], capture_output=True, text=True)
    assert result.returncode != 0
    assert complaint in result.stderr
