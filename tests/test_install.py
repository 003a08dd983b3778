"""What `make install` lays out. `make package-proof` covers the packages."""

import json
import shlex
import subprocess

import pytest
from harness import ROOT

pytestmark = pytest.mark.once


def test_an_installation_works_after_a_move(hutch):
    subprocess.run([ROOT / "packaging/install", hutch.scratch / "first"], check=True, timeout=100)
    prefix = (hutch.scratch / "first").rename(hutch.scratch / "moved")
    found = hutch.host(prefix / "bin/hutch", "tool", "jsexec", '{"code": "console.log(6 * 7)"}')
    assert json.loads(found.stdout)["content"] == "42\n"
    assert not list(hutch.home.glob(".cache/hutch/*.cwasm")), "the tools came precompiled"
    notices = (prefix / "share/doc/hutch/NOTICES").read_text(errors="replace")
    assert all(name in notices for name in ("libgit2/COPYING", "crates/wasmtime-", "just-bash/"))

    env = hutch.env | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = shlex.split(hutch.host("pkg-config", "--cflags", "--libs", "hutch", env=env).stdout)
    source = (ROOT / "examples/embed/main.c").read_text()
    hutch.host("cc", "-xc", "-", *flags, f"-Wl,-rpath,{prefix}/lib", stdin=source)
    said = hutch.host("./a.out").stdout
    assert "42" in said and "--allow-read /var/log" in said


@pytest.mark.parametrize(
    ("topic", "words"),
    [
        ("man", ["hutch batch [POLICY]", "--max-memory SIZE", "'none'"]),
        ("policy-man", ["work_dir"]),
    ],
)
def test_man_pages_format_without_warnings(hutch, topic, words):
    shown = hutch.host(
        "groff", "-man", "-ww", "-Tascii", "-P-cbu", stdin=hutch.cli("help", topic).stdout
    )
    assert shown.stderr == ""
    assert all(word in shown.stdout for word in words), shown.stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("st", "stage start stop"),
        ("stage d", "diff discard"),
        ("exec --json --ke", "--keep-state"),
        ("run --max-m", "--max-memory"),
        ("allow box --", "--allow-host --publish"),
        ("ps --", "--json"),
        ("run -- ls --", ""),
    ],
)
def test_bash_completes(hutch, typed, offered):
    ask = f"COMP_WORDS=(hutch {typed}) COMP_CWORD={len(typed.split())}; "
    ask += '_hutch; echo "${COMPREPLY[*]}"'
    assert hutch.host("bash", stdin=hutch.cli("help", "bash").stdout + ask).stdout == offered + "\n"
