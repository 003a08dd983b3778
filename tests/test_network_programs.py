"""Package managers, git and psql work against the test's own servers, and say what they lack."""

import base64
import hashlib
import io
import json
import os
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, remedies, wait_until, write
from network import allow

pytestmark = pytest.mark.once


def works_only_when_allowed(hutch, script, pattern, server):
    refused = hutch.sh(script)
    assert (refused.exit_code != 0, server.connections) == (True, 0)
    assert remedies(refused) == [f"--allow-host {pattern}"]
    return hutch.ok(script, *allow(pattern))


def test_pip_installs_from_an_index(hutch, net):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("tiny.py", "print('tiny works')")
        files.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        files.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr("tiny-1.dist-info/RECORD", "")
    page = (200, {"Content-Type": "text/html"}, '<a href="/tiny-1-py3-none-any.whl">tiny</a>')
    index = net.https("index.test", lambda r: wheel.getvalue() if ".whl" in r.path else page)
    script = """python3 -m pip install -q -i https://index.test/simple --target lib tiny &&
                PYTHONPATH=lib python3 -m tiny"""
    assert works_only_when_allowed(hutch, script, "https://index.test", index) == "tiny works\n"


def test_npm_installs_from_a_registry(hutch, net):
    tarball, manifest = io.BytesIO(), {"name": "tiny", "version": "1.0.0"}
    with tarfile.open(fileobj=tarball, mode="w:gz") as files:
        for name, text in (("package.json", json.dumps(manifest)), ("index.js", "exports.n = 42")):
            files.add(write(hutch.outside / name, text), f"package/{name}")
    digest = base64.b64encode(hashlib.sha512(tarball.getvalue()).digest()).decode()
    manifest["dist"] = {"tarball": "https://packages.test/t.tgz", "integrity": f"sha512-{digest}"}
    page = json.dumps({"name": "tiny", "versions": {"1.0.0": manifest}})
    registry = net.https(
        "packages.test", lambda r: tarball.getvalue() if ".tgz" in r.path else page
    )
    write(hutch.work / ".npmrc", f"cafile={net.authority}\n")
    script = """npm install --silent --registry https://packages.test tiny &&
                node -p 'require("tiny").n'"""
    assert works_only_when_allowed(hutch, script, "https://packages.test", registry) == "42\n"


@pytest.fixture
def origin(tmp_path):
    """A repository of the test's own user, who runs its servers."""
    write(tmp_path / "project/README", "cloned\n")
    git = "git -c user.name=Test -c user.email=user@a.test"
    subprocess.run(
        f"git init -q && git add . && {git} commit -qm first",
        shell=True,
        cwd=tmp_path / "project",
        check=True,
    )
    return tmp_path / "project"


def test_git_clones_over_https(hutch, net, origin):
    server = net.git("git.test", origin.parent)
    script = "git clone -q https://git.test/project && cat project/README"
    assert works_only_when_allowed(hutch, script, "https://git.test", server) == "cloned\n"


def test_git_clones_over_ssh(hutch, net, origin, tmp_path):
    key, host_key = hutch.work / "key", tmp_path / "host_key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    subprocess.run(
        ["dropbearkey", "-t", "ed25519", "-f", host_key], check=True, capture_output=True
    )
    write(tmp_path / ".ssh/authorized_keys", key.with_suffix(".pub").read_text())
    accounts = {
        "PATH": os.defpath,
        "LD_PRELOAD": "libnss_wrapper.so",
        "NSS_WRAPPER_PASSWD": write(
            tmp_path / "passwd", f"git:*:{os.geteuid()}:{os.getegid()}::{tmp_path}:/bin/sh\n"
        ),
        "NSS_WRAPPER_GROUP": write(tmp_path / "group", f"git:*:{os.getegid()}:\n"),
    }

    def log_in(client):
        command = ["/usr/sbin/dropbear", "-i", "-s", "-r", host_key]
        subprocess.run(command, stdin=client, stdout=client, env=accounts, check=False)

    server = net.tcp("git.test", 22, log_in)
    script = """export GIT_SSH_COMMAND='ssh -i key -o StrictHostKeyChecking=accept-new'
                git clone -q git@git.test:project && cat project/README"""
    assert works_only_when_allowed(hutch, script, "tcp://git.test:22", server) == "cloned\n"


@pytest.fixture
def database(net, tmp_path):
    programs = next(Path(BUILD, "deps/postgresql").resolve().glob("usr/lib/postgresql/*/bin"))
    not_root = ["unshare", "--map-user=65534", "--map-group=65534"]  # Which PostgreSQL refuses.
    data = tmp_path / "data"
    subprocess.run(
        [
            *not_root,
            programs / "initdb",
            "--no-sync",
            "--locale=C",
            "-U",
            "me",
            "-A",
            "trust",
            data,
        ],
        check=True,
        capture_output=True,
    )
    write(data / "pg_hba.conf", "host all all all trust\n")
    command = [*not_root, programs / "postgres", "-D", data, "-h", "0.0.0.0", "-k", "", "--jit=off"]
    with subprocess.Popen(net.command(command, "/"), stderr=subprocess.DEVNULL) as server:
        status = data / "postmaster.pid"
        try:
            wait_until(lambda: status.exists() and "ready" in status.read_text(), "it is ready")
            yield
        finally:
            server.terminate()


@pytest.mark.parametrize("host", ["db.test", "localhost"])
def test_psql_queries_a_server(hutch, net, database, host):
    net.address_of(host)
    script = f"psql -h {host} -U me -At -c 'select 6 * 7' postgres"
    refused = hutch.sh(script)
    assert (refused.exit_code, remedies(refused)) == (2, [f"--allow-host tcp://{host}:5432"])
    assert hutch.ok(script, *allow(f"tcp://{host}:5432")) == "42\n"
