"""Lays real programs out as version managers do, and makes small packages to install."""

import json
import os
import shutil
import zipfile
from pathlib import Path

from harness import BUILD, SECRET, write

SYSTEM_PYTHON = Path("/usr/bin/python3").resolve()
PREFIX = "import sys; print(sys.prefix)"
# Without the variable, Debian's Python would install in PREFIX/local, as no manager's does.
RUN_PIP = """import os, runpy
os.environ["DEB_PYTHON_INSTALL_LAYOUT"] = "deb"
runpy.run_module("pip", run_name="__main__")
"""


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


def copy(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, path))


def put_first_on_path(hutch, *folders):
    hutch.env["PATH"] = os.pathsep.join([*map(str, folders), hutch.env["PATH"]])


def python_at(prefix):
    """A copy of the system's Python that takes `prefix` for its own."""
    name = SYSTEM_PYTHON.name
    copy(SYSTEM_PYTHON, prefix / "bin" / name)
    for alias in ("python", "python3"):
        link(prefix / "bin" / alias, name)
    for library in (name, "python3"):
        link(prefix / "lib" / library, f"/usr/lib/{library}")
    write(prefix / "bin/pip", f"#!{prefix}/bin/{name}\n{RUN_PIP}", 0o755)
    return prefix


def node_at(prefix):
    """With a global command, `greet`, and a token where npm keeps one."""
    write(prefix / "bin/node", '#!/bin/bash\nexec -a "$0" /usr/bin/node "$@"\n', 0o755)
    script = "#!/usr/bin/env node\nconsole.log(process.argv0)\n"
    write(prefix / "lib/node_modules/greet/cli.js", script, 0o755)
    link(prefix / "bin/greet", "../lib/node_modules/greet/cli.js")
    write(prefix / "etc/npmrc", f"//a.test/:_authToken={SECRET}\n")
    return prefix


def shims_at(hutch, folder, *names):
    """Running one of them, on the host or inside, leaves a mark and fails."""
    for name in names:
        write(folder / name, f"#!/bin/sh\ntouch {hutch.work}/shim-ran\nexit 1\n", 0o755)
    put_first_on_path(hutch, folder)


def pyenv(hutch, *versions):
    """The first version is the global one."""
    root = hutch.home / ".pyenv"
    shims_at(hutch, root / "shims", "python", "python3", "pip")
    write(root / "version", f"{versions[0]}\n")
    return [python_at(root / "versions" / version) for version in versions]


def rustup(hutch, *channels):
    """The first channel is the default. Each `rustc` says where it lies."""
    shims_at(hutch, hutch.home / ".cargo/bin", "rustup")
    for name in ("rustc", "cargo"):
        link(hutch.home / ".cargo/bin" / name, "rustup")
    prefixes = [
        hutch.home / f".rustup/toolchains/{channel}-x86_64-unknown-linux-gnu"
        for channel in channels
    ]
    for prefix in prefixes:
        write(prefix / "lib/rustlib/components", str(prefix))
        write(prefix / "bin/rustc", f"#!/bin/sh\ncat {prefix}/lib/rustlib/components\n", 0o755)
    write(hutch.home / ".rustup/settings.toml", f'default_toolchain = "{prefixes[0].name}"\n')
    return prefixes


def venv_at(hutch, path, *options, python=SYSTEM_PYTHON):
    """Its pip is a link to the system's, since installing one takes seconds."""
    hutch.host(python, "-m", "venv", "--without-pip", *options, path)
    link(site_packages(path) / "pip", "/usr/lib/python3/dist-packages/pip")
    write(path / "bin/pip", f"#!{path}/bin/python\n{RUN_PIP}", 0o755)
    return path


def site_packages(venv):
    return venv / "lib" / SYSTEM_PYTHON.name / "site-packages"


def install_uv(hutch):
    copy(BUILD / "deps/test-tools/bin/uv", hutch.home / ".local/bin/uv")
    put_first_on_path(hutch, hutch.home / ".local/bin")


def wheel(folder, version):
    """The module and the command `greeter`, which prints its version."""
    info = f"greeter-{version}.dist-info"
    files = {
        "greeter.py": f"def main():\n    print('greeter {version}')\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: greeter\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\ngreeter = greeter:main\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    path = folder / f"greeter-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def npm_package(folder):
    manifest = {"name": "greeter", "version": "1.0.0", "bin": {"greeter": "cli.js"}}
    write(folder / "package.json", json.dumps(manifest))
    write(folder / "cli.js", "#!/usr/bin/env node\nconsole.log('greeter 1')\n", 0o755)


def crate(folder):
    write(folder / "Cargo.toml", '[package]\nname = "greeter"\nversion = "1.0.0"\n')
    write(folder / "src/main.rs", 'fn main() { println!("greeter 1"); }\n')


def go_module(folder):
    write(folder / "go.mod", "module a.test/greeter\n\ngo 1.19\n")
    write(folder / "main.go", 'package main\n\nfunc main() { println("greeter 1") }\n')
