"""Runs every test that takes `hutch` as on some of the hosts in hosts.py."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from component_snippets import compiled_snippets, snippet  # noqa: F401
from harness import BUILD, FINDS_RACES, ORDINARY_USER, PATIENCE, Hutch
from hosts import HOSTS, LACKS, prepare_hosts
from network import Network

IS_ROOT = os.geteuid() == 0
SANITIZED = BUILD / ("races" if FINDS_RACES else "sanitized")
CHOSEN_HOSTS = os.environ.get("HUTCH_TEST_HOSTS", "").split()
OTHER_BUILD = os.environ.get("HUTCH_TEST_BUILD")  # Its programs stand in for those of both builds.


@pytest.fixture(autouse=True)
def watchdog():
    """Fails a test that hangs."""

    def give_up(*_):
        pytest.fail(f"the test took over {PATIENCE} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE)
    yield
    signal.alarm(0)


@pytest.fixture(scope="session")
def installs():
    """Copies of both builds that any user can reach, wherever the checkout is."""
    with tempfile.TemporaryDirectory(prefix="hutch-builds-") as folder:
        os.chmod(folder, 0o755)
        for name, build in (("plain", BUILD), ("sanitized", SANITIZED)):
            parts = [build / part for part in ("bin", "lib", "tools", "python")]
            for source in (*parts, BUILD / "share"):
                if source.exists():
                    shutil.copytree(source, Path(folder, name, source.name), symlinks=True)
            if OTHER_BUILD:
                others = [Path(OTHER_BUILD, part) for part in ("bin", "lib", "tools")]
                subprocess.run(["cp", "-a", *others, Path(folder, name)], check=True)
        shutil.copy(BUILD / "tools/probe.wasm", folder)
        prepare_hosts(Path(folder))
        yield Path(folder)


@pytest.fixture(params=HOSTS)
def hutch(request, installs):
    host = HOSTS[request.param]
    if request.param == "root" and not IS_ROOT:
        pytest.skip("run the tests as root to cover root too")
    user = ORDINARY_USER if IS_ROOT and not host.as_root else None
    install = installs / ("sanitized" if host.sanitized else "plain")
    # Not under /tmp, where a refused write would land in the sandbox's private /tmp.
    scratch = Path(tempfile.mkdtemp(prefix="hutch-test-", dir="/var/tmp")).resolve()
    harness = Hutch(install, scratch, user)
    harness.enforcer, harness.lacks = host.enforcer, LACKS[host.enforcer]
    harness.restricted = host.prefix(installs)
    if host.enforcer == "subprocess":
        harness.program = installs / "hutch-subprocess"
    yield harness
    harness.clean_up()


@pytest.fixture
def net(hutch):
    """Moves all that `hutch` starts into a network of the test's own, whose authority it trusts."""
    with Network(hutch.scratch / "network") as network:
        hutch.network = network
        hutch.env |= network.trust
        yield network


def hosts_for(item):
    """CI has time for the jail's behaviour under each enforcer, and for the rest under one."""
    if chosen := item.get_closest_marker("hosts"):
        return chosen.args
    if CHOSEN_HOSTS:
        return CHOSEN_HOSTS
    others = (
        ["docker", "no_mounts", "only_bwrap", "subprocess"]
        if item.get_closest_marker("behaviour")
        else []
    )
    if item.get_closest_marker("once"):
        return ["user", *others[:1]]
    return [
        "root" if IS_ROOT else "user",
        "user" if item.get_closest_marker("unsanitized") else "sanitized",
        *others,
    ]


def pytest_collection_modifyitems(items):
    """Leaves out the hosts that a test's markers rule out, so that a skip means something."""

    def is_wanted(item):
        name = getattr(item, "callspec", None) and item.callspec.params.get("hutch")
        if not name:
            return True
        host, needs = (
            HOSTS[name],
            {need for mark in item.iter_markers("needs") for need in mark.args},
        )
        if needs & LACKS[host.enforcer] or (
            host.sanitized and item.get_closest_marker("unsanitized")
        ):
            return False
        return name in hosts_for(item) and name in (CHOSEN_HOSTS or HOSTS)

    items[:] = filter(is_wanted, items)
