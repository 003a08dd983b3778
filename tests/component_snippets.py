"""The `snippet` fixture: runs Python in the component of guests/component."""

import fcntl
import json
import shutil
import subprocess

import pytest
from harness import write


@pytest.fixture(scope="session")
def compiled_snippets(installs, tmp_path_factory, worker_id):
    """A cache that holds the component. Compiling it is slow, so a run's workers share it."""
    own = tmp_path_factory.getbasetemp()
    cache = (own if worker_id == "master" else own.parent) / "snippets-cache"
    with cache.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run = [installs / "plain/bin/hutch", "run", "--cache-dir", cache]
        subprocess.run([*run, installs / "plain/tools/snippets.wasm", "pass"], check=True)
    return cache


class Snippet:
    def __init__(self, hutch, path):
        self.hutch, self.path = hutch, path

    def __call__(self, code, *arguments, **options):
        return self.hutch.run(self.path, code, *arguments, **options)

    def install_as_tool(self, name, **policy):
        folder = self.hutch.home / ".config/hutch/tools" / name
        manifest = {"name": name, "description": "A tool.", "input_schema": {"type": "object"}}
        write(folder / "tool.json", json.dumps(manifest | {"policy": policy}))
        shutil.copy(self.path, folder)


@pytest.fixture
def snippet(hutch, installs, compiled_snippets):
    shutil.copytree(compiled_snippets, hutch.home / ".cache/hutch")
    return Snippet(hutch, installs / "plain/tools/snippets.wasm")
