"""Runs the cmocka programs, with the leak check on in the sanitized build."""

import pytest
from harness import ROOT

SOURCES = sorted([*ROOT.glob("tests/unit/*.c"), *ROOT.glob("tests/api/*.c")])


@pytest.mark.parametrize("name", [f"{path.parent.name}_{path.stem}" for path in SOURCES])
@pytest.mark.needs("mounts")
def test_c_program(hutch, name):
    done = hutch.host(hutch.install / "tools" / name, hutch.probe, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASSED" in done.stderr
