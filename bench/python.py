"""Measures a call from Python against the PyPI packages that do the same, and prints Markdown.

Each side prepares all that it can ahead, and captures the output."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import compare
import hutch
import nono_py
import sandlock
import wasmtime

import mcp

SYSTEM = ["/usr", "/lib", "/lib64", "/bin", "/etc"]
ECHO = ["/bin/echo", "42"]
Call = Callable[[], bytes]


def timed(call: Call) -> mcp.Sample:
    def sample() -> float:
        start = time.perf_counter_ns()
        output = call()
        taken = mcp.milliseconds_since(start)
        assert b"42" in output, output
        return taken

    return sample


def by_wasmtime(work: str) -> Call:
    engine = wasmtime.Engine()
    linker = wasmtime.Linker(engine)
    linker.define_wasi()
    prepared = linker.instantiate_pre(wasmtime.Module.from_file(engine, f"{work}/head.wasm"))

    def call() -> bytes:
        output, errors = bytearray(), bytearray()
        wasi = wasmtime.WasiConfig()
        wasi.argv = ["head.wasm", "lines.txt"]
        wasi.preopen_dir(work, "/")
        wasi.stdout_custom, wasi.stderr_custom = output.extend, errors.extend
        with wasmtime.Store(engine) as store:
            store.set_wasi(wasi)
            prepared.instantiate(store).exports(store)["_start"](store)
        return bytes(output)

    return call


def by_sandlock(work: str) -> Call:
    box = sandlock.Sandbox(fs_readable=SYSTEM, fs_writable=[work])
    return lambda: box.run(ECHO).stdout


def nono_grants(work: str) -> nono_py.CapabilitySet:
    grants = nono_py.CapabilitySet()
    for folder in SYSTEM:
        grants.allow_path(folder, nono_py.AccessMode.READ)
    grants.allow_path(work, nono_py.AccessMode.READ_WRITE)
    grants.block_network()
    return grants


def by_nono(work: str) -> Call:
    grants = nono_grants(work)
    return lambda: nono_py.sandboxed_exec(grants, ECHO, cwd=work).stdout


def in_new_sandbox(work: str) -> bytes:
    with hutch.Sandbox(work_dir=work) as box:
        return box.run(ECHO).raw_stdout


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
            os.environ[variable] = f"{scratch}/{variable.lower()}"
        os.mkdir(work := f"{scratch}/work")
        Path(work, "lines.txt").write_text("42\n" * 100)
        compare.build_wasm("head", Path(work))
        head = ["./head.wasm", "lines.txt"]
        with hutch.Sandbox(work_dir=work) as box:
            wasm, native = (lambda: box.run(head).raw_stdout), (lambda: box.run(ECHO).raw_stdout)
            rows = [
                ("Wasm reads a file", wasm, "wasmtime", by_wasmtime, 0.5, 2000),
                ("`/bin/echo`", native, "sandlock", by_sandlock, 0.5, 300),
                ("`/bin/echo`", native, "nono-py", by_nono, 0.5, 300),
                (
                    "The same, in a new sandbox",
                    lambda: in_new_sandbox(work),
                    "sandlock",
                    by_sandlock,
                    None,
                    100,
                ),
                (
                    "The same, in a new sandbox",
                    lambda: in_new_sandbox(work),
                    "nono-py",
                    by_nono,
                    None,
                    100,
                ),
            ]
            print(compare.TABLE_HEAD)
            for name, ours, peer, prepare, target, rounds in rows:
                case = mcp.Case(name, timed(ours), peer, timed(prepare(work)), target, rounds)
                print(mcp.measure(case), flush=True)


if __name__ == "__main__":
    main()
