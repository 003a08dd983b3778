"""An MCP server's home outlasts it."""

from wire import StdioServer, text_of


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
