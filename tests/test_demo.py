"""`make demo`, which the README promises."""

import os
import subprocess

import pytest
from harness import ROOT


@pytest.mark.parametrize("half", ["native", "wasm"])
def test_the_demo_does_real_work_and_shows_a_refusal(half, tmp_path):
    env = os.environ | {"HOME": str(tmp_path)}
    command = [ROOT / "examples/demo/run", half]
    shown = subprocess.run(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True
    ).stdout
    assert shown.count("into report.txt") == 2
    assert shown.count("nothing in the policy grants it; add --allow-read") == 1
