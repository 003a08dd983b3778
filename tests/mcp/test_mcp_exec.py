"""The exec tool over MCP."""

import base64

import pytest
from harness import wait_until, write
from wire import StdioServer, cancellation, text_of, tool_call

SALES = "region,month,units\r\nnorth,1,10\r\nnorth,2,30\r\nsouth,1,5\r\nsouth,2,20\r\n"


@pytest.mark.once
def test_a_pandas_analysis_with_a_plot_over_three_calls(hutch):
    write(hutch.work / "sales.csv", SALES)
    server = StdioServer(hutch)

    def cell(code):
        reply = server.call("exec", language="python", code=code, keep_state=True)
        assert not reply["result"]["isError"], text_of(reply)
        return reply

    loaded = cell("import pandas\nsales = pandas.read_csv('sales.csv')\nsales.shape")
    assert text_of(loaded) == "(4, 3)\n"
    summed = cell("totals = sales.groupby('region').units.sum()\ntotals.to_dict()")
    assert text_of(summed) == "{'north': 40, 'south': 25}\n"
    text, image = cell("totals.plot.bar(title='Units');")["result"]["content"]
    assert text["text"] == "[1 figure is attached]"
    assert (image["type"], image["mimeType"]) == ("image", "image/png")
    png = base64.b64decode(image["data"])
    assert png.startswith(b"\x89PNG") and len(png) > 2000
    assert [path.name for path in hutch.work.iterdir()] == ["sales.csv"]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import sys; print(1); print(2, file=sys.stderr); 3"),
        ("javascript", "console.log(1); console.error(2); 3"),
    ],
)
def test_a_cells_streams_keep_their_order(hutch, language, code):
    reply = StdioServer(hutch).call("exec", language=language, code=code, keep_state=True)
    assert text_of(reply) == "1\n2\n3\n"


def test_the_state_survives_a_cancelled_call_and_a_timeout(hutch):
    server = StdioServer(hutch)
    cell = {"language": "python", "keep_state": True}
    request = tool_call("exec", cell | {"code": "a = 1; open('began', 'w').close()\nwhile a: pass"})
    server.send(request)
    wait_until((hutch.work / "began").exists, "the call runs")
    server.send(cancellation(request))
    assert text_of(server.call("exec", code="a", **cell)) == "1\n"
    late = server.call("exec", code="while a: pass", timeout_secs=0.1, **cell)
    assert "the state survived" in text_of(late)
    assert late["result"]["structuredContent"]["state"] == "kept"


def test_cells_that_are_sent_together_run_in_order(hutch):
    server = StdioServer(hutch)
    codes = ["seen = []", *(f"seen.append({number})" for number in range(8)), "seen"]
    cell = {"language": "python", "keep_state": True}
    requests = [tool_call("exec", cell | {"code": code}) for code in codes]
    server.send(*requests)
    replies = {reply["id"]: reply for reply in (server.receive() for _ in requests)}
    assert text_of(replies[requests[-1]["id"]]) == f"{list(range(8))}\n"
