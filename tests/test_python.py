"""The Python package, on the system's Python."""

import ast
import functools
import shutil
import subprocess

import pytest
from harness import FINDS_RACES, ROOT

SCENARIOS = ROOT / "tests/python_scenarios.py"
NAMES = [
    node.name
    for node in ast.parse(SCENARIOS.read_text()).body
    if any(ast.unparse(mark) == "scenario" for mark in getattr(node, "decorator_list", ()))
]


@functools.cache
def sanitizer_library():
    name = "libtsan.so" if FINDS_RACES else "libasan.so"
    return subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()


@pytest.fixture
def python(hutch):
    def run(*words, **options):
        env = hutch.env | {"PYTHONPATH": str(hutch.install / "python")}
        if hutch.install.name == "sanitized":
            env |= {"LD_PRELOAD": sanitizer_library(), "ASAN_OPTIONS": "detect_leaks=0"}
        return hutch.host("/usr/bin/python3", "-X", "dev", *words, env=env, **options)

    return run


@pytest.mark.parametrize("name", NAMES)
def test_scenario(hutch, python, name):
    assert python(shutil.copy(SCENARIOS, hutch.scratch), name).stderr == ""


@pytest.mark.once
def test_a_host_is_allowed_from_its_denial(hutch, net, python):
    net.https("a.test")
    code = """if True:
        import hutch
        with hutch.Sandbox(allowed_outbound_hosts="b.test") as box:
            refused = box.run(["curl", "-s", "https://a.test/"])
            assert not refused.ok
            box.allow(**refused.denials[0].settings)
            print(box.run(["curl", "-s", "https://a.test/"]).stdout, end="")"""
    assert python("-c", code).stdout == "hello from a.test/\n"


@pytest.mark.once
@pytest.mark.parametrize("flags", [[], ["--allow-host", "http://a.test"]], ids=["closed", "open"])
def test_the_example_agent_with_a_scripted_endpoint(hutch, net, python, flags):
    site = net.http("a.test")
    folder = shutil.copytree(ROOT / "examples/agent", hutch.scratch / "agent")
    url = hutch.start(["python3", folder / "scripted_endpoint.py"]).stdout.readline().strip()
    words = ["--base-url", url, "--model", "scripted", "--work-dir", ".", *flags, "Sum squares"]
    said = python(folder / "agent.py", *words).stdout
    assert "# Analyse data" in said and said.endswith("The sum is 338350\n")
    assert (hutch.work / "squares.py").exists()
    assert ("hello from a.test" in said, site.connections) == (bool(flags), bool(flags))
    assert ("--allow-host" in said.partition("call: exec")[2]) != bool(flags), said
