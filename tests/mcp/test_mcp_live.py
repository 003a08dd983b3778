"""An MCP server's sandbox is a live one."""

import json

from boxes import Box, listed
from wire import HttpServer, Sleeper, StdioServer, text_of, tool_call


def test_a_stdio_server_is_listed_shared_and_stopped(hutch):
    server = StdioServer(hutch)
    box = Box(hutch, f"mcp-{server.process.pid}")
    assert (box.row()["kind"], box.row()["work_dir"]) == ("mcp", str(hutch.work))
    box.sh("echo from outside > ~/note")
    assert text_of(server.call("bash", command="cat ~/note")) == "from outside\n"
    sleeper = Sleeper()
    server.send(tool_call("bash", {"command": sleeper.command}, era=server.era))
    sleeper.wait_for_start()
    assert hutch.cli("stop", box.name).returncode == 0
    assert (sleeper.is_alive(), listed(hutch)) == (False, {})
    server.end()


def test_the_owner_allows_a_host_that_the_model_was_refused(hutch, net):
    net.http("a.test")
    server = StdioServer(hutch, "--name", "agent")
    fetch = "curl -sS --max-time 20 http://a.test/"
    assert "--allow-host http://a.test" in text_of(server.call("bash", command=fetch))
    hutch.host(hutch.program, "allow", "agent", "--allow-host", "http://a.test")
    assert text_of(server.call("bash", command=fetch)) == "hello from a.test/\n"
    server.end()


def test_a_server_can_be_given_a_name(hutch):
    server = StdioServer(hutch, "--name", "agent")
    assert list(listed(hutch)) == ["agent"]
    second = hutch.cli("mcp", "--name", "agent")
    assert (second.returncode, "is in use" in second.stderr) == (125, True)
    server.end()
    assert listed(hutch) == {}


def test_an_http_server_is_listed_shared_and_stopped(hutch):
    server = HttpServer(hutch, "--name", "web")

    def cli(*words):
        return hutch.host(*server.network.enter, hutch.program, *words).stdout

    assert [row["pid"] for row in json.loads(cli("ps", "--json"))] == [server.process.pid]
    cli("run", "--in", "web", "sh", "-c", "echo from outside > ~/note")
    call = tool_call("bash", {"command": "cat ~/note"}, era=None)
    assert text_of(server.post(call, server.open_session()).body) == "from outside\n"
    assert '"kind":"mcp"' in cli("ps", "--json")
    assert "note" in cli("tool", "--in", "web", "bash", '{"command": "ls ~"}')
    cli("stop", "web")
    assert server.process.wait() == 0, server.process.stderr.read()
