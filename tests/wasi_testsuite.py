"""Runs the preview 1 programs of WebAssembly/wasi-testsuite through `hutch run`.

Give it a checkout of that repository's branch prod/testsuite-base:

    make wasi-testsuite SUITE=/path/to/wasi-testsuite
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HUTCH = Path(__file__).resolve().parent.parent / "build/bin/hutch"


def failure_of(module, scratch):
    config = module.with_suffix(".json")
    spec = json.loads(config.read_text()) if config.exists() else {}
    command = [HUTCH, "run", "--json", "--timeout", "60s", "--cache-dir", scratch / "cache"]
    if "root" in spec:
        work = Path(tempfile.mkdtemp(dir=scratch)) / "root"
        command += ["--work-dir", shutil.copytree(module.parent / spec["root"], work)]
    for name, value in spec.get("env", {}).items():
        command += ["--env", f"{name}={value}"]
    command += ["--", module, *spec.get("args", [])]
    result = json.loads(subprocess.run(command, capture_output=True, input=b"", check=False).stdout)
    expected = {"status": "exited", "exit_code": spec.get("exit_code", 0)}
    expected |= {stream: spec[stream] for stream in ("stdout", "stderr") if stream in spec}
    if all(result[key] == value for key, value in expected.items()):
        return None
    return f"{result['status']} {result['exit_code']}\n{result['stdout']}{result['stderr']}"


def main():
    modules = sorted(Path(sys.argv[1]).resolve().glob("tests/*/testsuite/wasm32-wasip1/*.wasm"))
    if not modules:
        sys.exit(f"{sys.argv[1]} holds no built programs; check out the branch prod/testsuite-base")
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for module in modules:
            if failure := failure_of(module, Path(scratch)):
                failed += 1
                print(f"FAILED {module.name}: {failure}")
    print(f"{len(modules) - failed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
