"""The official clients drive every tool, on both transports and in both eras."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from canned import IMAGE, make_tool
from harness import write
from wire import LEGACY, MODERN, TOKEN, HttpServer

HERE = Path(__file__).parent
DRIVERS = {
    "typescript": [shutil.which("node"), HERE / "typescript_client.mjs"],
    "python": [sys.executable, HERE / "python_client.py"],
}

# In order: a tool, its parameters, and a part of its reply. Every listed tool needs a row.
CALLS = [
    ("bash", {"command": "echo $((6 * 7))", "background": True}, "job 1"),
    ("job", {"id": 1, "action": "wait"}, "42"),
    ("exec", {"language": "python", "code": "print(6 * 7)"}, "42"),
    ("skill", {"skill": "list"}, "code-review"),
    ("write", {"file_path": "notes.txt", "content": "grüne Wiese\n"}, "notes.txt"),
    ("edit", {"file_path": "notes.txt", "old_string": "Wiese", "new_string": "Aue"}, "Aue"),
    ("read", {"file_path": "notes.txt"}, "grüne Aue"),
    ("glob", {"pattern": "*.txt"}, "notes.txt"),
    ("grep", {"pattern": "gr.ne", "output_mode": "content"}, "grüne Aue"),
    ("jsexec", {"code": "console.log(6 * 7)"}, "42"),
    ("web-fetch", {"url": "file:///notes.txt"}, "use the read tool"),
    ("picture", {}, "A dot."),
]


@pytest.mark.once
@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize(("mode", "revision"), [("legacy", LEGACY), ("auto", MODERN)])
@pytest.mark.parametrize("sdk", DRIVERS)
def test_an_official_client_drives_every_tool(hutch, sdk, mode, revision, transport):
    hutch.user = None  # Another user may be unable to reach the SDKs.
    make_tool(hutch.outside, "picture", {"content": "A dot.", "images": [IMAGE]})
    write(hutch.work / "lock", "")
    flags = ["--tool-dir", str(hutch.outside)]
    plan = {
        "mode": mode,
        "calls": [row[:2] for row in CALLS],
        "prompt": {"name": "current-weather", "arguments": {"city": "Tromsø"}},
        "endless": "flock lock sleep 900",
        "afterwards": "flock --timeout 20 lock echo freed",
    }
    if transport == "http":
        server = HttpServer(hutch, *flags)
        enter = server.network.enter
        plan |= {"url": server.url, "headers": {"Authorization": f"Bearer {TOKEN}"}}
    else:
        enter = []
        plan |= {"command": str(hutch.program), "args": ["mcp", "--work-dir", ".", *flags]}
    seen = json.loads(hutch.host(*enter, *DRIVERS[sdk], stdin=json.dumps(plan)).stdout)

    assert seen["revision"] == revision
    assert str(hutch.work) in seen["instructions"]
    assert "Tromsø" in seen["prompt"]["messages"][0]["content"]["text"]
    assert sorted(seen["results"]) == sorted(seen["tools"])
    parts = {name: part for name, _, part in CALLS}
    for name, result in seen["results"].items():
        text = result["content"][0]["text"]
        assert parts[name] in text and result["isError"] == (name == "web-fetch"), result
        assert result["structuredContent"]["content"] == text
    assert seen["results"]["picture"]["content"][1]["data"] == IMAGE["data"]
    assert seen["afterwards"]["content"][0]["text"] == "freed\n"
