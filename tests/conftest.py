"""Runs every test that takes `hutch` as root, as an ordinary user, and under the sanitizers."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from component_snippets import compiled_snippets, snippet  # noqa: F401
from harness import BUILD, ORDINARY_USER, PATIENCE, Hutch
from network import Network

IS_ROOT = os.geteuid() == 0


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
        for name, build in (("plain", BUILD), ("sanitized", BUILD / "sanitized")):
            for source in (build / "bin", build / "lib", build / "tools", BUILD / "share"):
                if source.exists():
                    shutil.copytree(source, Path(folder, name, source.name), symlinks=True)
        shutil.copy(BUILD / "tools/probe.wasm", folder)
        yield Path(folder)


@pytest.fixture(params=["root", "user", "sanitized"])
def hutch(request, installs):
    if request.param == "root" and not IS_ROOT:
        pytest.skip("run the tests as root to cover root too")
    user = ORDINARY_USER if IS_ROOT and request.param != "root" else None
    install = installs / ("sanitized" if request.param == "sanitized" else "plain")
    # Not under /tmp, where a refused write would land in the sandbox's private /tmp.
    scratch = Path(tempfile.mkdtemp(prefix="hutch-test-", dir="/var/tmp")).resolve()
    harness = Hutch(install, scratch, user)
    yield harness
    harness.clean_up()


@pytest.fixture
def net(hutch):
    """Moves all that `hutch` starts into a network of the test's own, whose authority it trusts."""
    with Network(hutch.scratch / "network") as network:
        hutch.network = network
        hutch.env |= network.trust
        yield network


def pytest_collection_modifyitems(items):
    """Leaves out the variants that a test's markers rule out, so that a skip means something."""

    def is_wanted(item):
        variant = getattr(item, "callspec", None) and item.callspec.params.get("hutch")
        if variant and item.get_closest_marker("once"):
            return variant == "user"
        return variant != "sanitized" or not item.get_closest_marker("unsanitized")

    items[:] = filter(is_wanted, items)
