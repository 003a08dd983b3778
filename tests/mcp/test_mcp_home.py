"""An MCP server's home outlasts it."""

import subprocess

import pytest
from harness import write
from installations import wheel
from network import allow
from wire import StdioServer, text_of

PROJECT = {
    "requirements.txt": "greeter==1\n",
    ".gitignore": "__pycache__\n",
    "shop.py": "import greeter\n\n\ndef total(prices):\n    return max(prices)\n",
    "test_shop.py": "import shop\n\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n",
}


def test_each_work_dir_has_a_home_of_its_own(hutch):
    def serve(command, *flags):
        server = StdioServer(hutch, *flags)
        said = text_of(server.call("bash", command=command))
        server.end()
        return said

    twin = hutch.outside / hutch.work.name
    twin.mkdir()
    serve("echo kept-text > ~/note")
    assert "kept-text" in serve("cat ~/note", "--work-dir", hutch.work)
    assert hutch.ok("cat ~/note", "--home", "auto") == "kept-text\n"
    for flags in (["--work-dir", twin], ["--home", "none"]):
        assert "No such file" in serve("cat ~/note", *flags)


def git(folder, *words):
    identity = ["-c", "user.name=Author", "-c", "user.email=author@a.test"]
    return subprocess.check_output(["git", "-C", folder, *identity, *words], text=True)


@pytest.fixture
def origin(tmp_path):
    """A bare repository of a project whose test fails."""
    for name, text in PROJECT.items():
        write(tmp_path / "draft" / name, text)
    for words in ("init -q -b trunk", "add .", "commit -qm first", "clone -q --bare . ../shop"):
        git(tmp_path / "draft", *words.split())
    return tmp_path / "shop"


@pytest.mark.unsanitized
def test_an_agent_fixes_a_python_project_and_has_its_packages_after_a_restart(hutch, net, origin):
    net.git("git.test", origin.parent)
    package = wheel(origin.parent, 1)
    page = (200, {"Content-Type": "text/html"}, f'<a href="/{package.name}">greeter</a>')
    index = net.https("index.test", lambda r: package.read_bytes() if ".whl" in r.path else page)

    def call(name, **arguments):
        reply = server.call(name, **arguments)
        assert not reply["result"]["isError"], text_of(reply)
        return text_of(reply)

    def bash(command):
        return call("bash", command=f"{command} && echo succeeded")

    use = {"language": "python", "code": "import greeter; greeter.main()"}
    test = "python3 -m pytest -q -p no:cacheprovider"
    server = StdioServer(hutch, *allow("git.test", "index.test"))
    assert "succeeded" in bash("git clone https://git.test/shop .")
    assert "No module named 'greeter'" in text_of(server.call("exec", **use))
    assert "succeeded" in bash("pip install -i https://index.test/simple -r requirements.txt")
    assert "greeter 1" in call("exec", **use)
    assert "1 failed" in text_of(server.call("bash", command=test))
    assert "max(prices)" in call("read", file_path="shop.py")
    # Python trusts its bytecode while a file's size and second of change are the same.
    call("edit", file_path="shop.py", old_string="max(prices)", new_string="sum(prices, 0)")
    assert "1 passed" in bash(test)
    assert "succeeded" in bash("git commit -am 'Add the prices up' && git push")
    server.end()
    assert git(origin, "log", "-1", "--format=%an: %s") == "Test User: Add the prices up\n"
    assert "sum(prices, 0)" in git(origin, "show", "trunk:shop.py")

    # By now the repository is the user's, so its config is guarded.
    fetched = len(index.requests)
    server = StdioServer(hutch, *allow("git.test"))
    assert "1 passed" in bash(test)
    assert "greeter 1" in bash("greeter")
    assert "succeeded" in bash("git switch -c next && git push -u origin next")
    server.end()
    assert len(index.requests) == fetched
    assert hutch.host("git", "config", "branch.next.remote").stdout == "origin\n"
    assert git(origin, "rev-parse", "next") == git(origin, "rev-parse", "trunk")
    assert hutch.host("git", "status", "--short").stdout == ""
    assert hutch.host("python3", "-c", "import greeter", check=False).returncode == 1
