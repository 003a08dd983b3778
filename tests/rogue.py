"""Puts rogue_worker.c in the Wasm workers' place, and writes the steps that it takes."""

import os
import re
import shutil
import struct
import tempfile
from pathlib import Path

from harness import ROOT, write
from test_filters import number_of

INIT, HERE = 0, -100
STDOUT, CODE = "#1", "#3"  # The call's descriptors.
SCRATCH, FIRST_INT, SECOND_INT = "&", "@0", "@1"  # 64 KiB of zeros, and what a step left there.
LAST = "$1"  # The last step's result; "$2" is the one before.
# The supervisor takes this byte of compiled code for the engine's mark of a component.
ROLES = {"module": " " * 64, "component": "#" * 64, "compiler": "compiler".ljust(64)}


def number_in(header, enum, name):
    body = re.search(rf"enum {enum}\s*{{(.*?)}}", (ROOT / header).read_text(), re.DOTALL)[1]
    return re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", body, flags=re.DOTALL)).index(name)


def word_of(value):
    if isinstance(value, (bytes, Path)):
        return "x" + os.fsencode(value).hex()
    return str(value if isinstance(value, str) else int(value))


def call(name, *arguments):
    return " ".join(map(word_of, [number_of(os.uname().machine, name), *arguments]))


def opening(path, flags=os.O_RDONLY):
    return call("openat", HERE, Path(path), flags, 0o600)


def packet(data, *descriptors, to=INIT):
    return " ".join(map(word_of, ["send", to, data, len(data), *descriptors]))


def message(kind, body=b"", *descriptors, spilled=0):
    number = number_in("src/jail/protocol.h", "message_type", f"MESSAGE_{kind}")
    return packet(struct.pack("II", number, spilled) + body, *descriptors)


def note(kind, text):
    number = number_in("src/jail/protocol.h", "note_kind", f"NOTE_{kind}")
    return message("NOTE", struct.pack("Q", number) + text)


def report(outcome=0, code=0, rest=0):
    return message("REPORT", struct.pack("3Q", outcome, rest, code) + struct.pack("Q", rest) * 16)


def install(hutch):
    """Into a copy of the installation, which `hutch` then uses."""
    copy = Path(hutch.tidy_up.enter_context(tempfile.TemporaryDirectory(dir=hutch.install.parent)))
    copy.chmod(0o755)
    for part in ("bin", "lib", "tools"):
        shutil.copytree(hutch.install / part, copy / part, symlinks=True, copy_function=os.link)
    for worker in (copy / "bin/hutch-wasm", copy / "bin/hutch-component"):
        worker.unlink()
        os.link(hutch.install.parent / "plain/tools/rogue_worker", worker)
    hutch.install, hutch.program = copy, copy / "bin/hutch"
    hutch.env["LD_LIBRARY_PATH"] = str(copy / "lib")


def module(hutch, steps, role="module"):
    """It has a name of its own, so that no earlier one is taken for it."""
    name = f"rogue-{len(list(hutch.scratch.glob('rogue-*')))}.wasm"
    return write(hutch.scratch / name, "\n".join([ROLES[role], *steps, ""]))


def runner_of(hutch, box):
    """Runs steps in a live sandbox, all by one module."""
    blank, file = module(hutch, []), hutch.work / "steps"
    return lambda steps: box.run(blank, write(file, "\n".join(["", *steps, ""])))


def results_of(text):
    return list(map(int, text.split()))
