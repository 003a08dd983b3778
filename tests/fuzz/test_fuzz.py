"""Replays each fuzz target's seeds, and always the same mutations of them, under ASan and UBSan."""

import os
import random
import re
import tempfile
from pathlib import Path

import pytest
from run import run_confined, write_inputs
from seeds import SEEDS

MUTATIONS = 200
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


def mutated(seeds, dice):
    content = bytearray(dice.choice(seeds))
    for _ in range(dice.randint(1, 3)):
        other = dice.choice(seeds)
        start, place = dice.randrange(len(other)), dice.randint(1, len(content))
        added = dice.choice([b"", dice.randbytes(1), other[start : start + dice.randint(1, 24)]])
        content[place : place + dice.choice([0, 1, len(added)])] = added
    return bytes(content)


def replay(program, inputs):
    with tempfile.TemporaryDirectory(prefix="hutch-fuzz-") as folder:
        os.chmod(folder, 0o755)
        write_inputs(Path(folder), inputs)
        names = [f"/inputs/{number}" for number in range(len(inputs))]
        done = run_confined(program, names, folder, capture_output=True)
    return done.returncode, done.stderr.decode(errors="replace").split("Running: ")[1:]


@pytest.mark.parametrize("name", SEEDS)
def test_properties_hold_on_seeds_and_their_mutations(installs, name):
    if name == "stage" and KERNEL < (6, 6):
        pytest.skip("a stage needs extended attributes, which tmpfs has since Linux 6.6")
    dice = random.Random(name)
    inputs = SEEDS[name] + [mutated(SEEDS[name], dice) for _ in range(MUTATIONS)]
    code, runs = replay(installs / f"sanitized/tools/fuzz_{name}", inputs)
    assert (code, len(runs)) == (0, len(inputs)), (runs[-1:], inputs[len(runs) - 1])
