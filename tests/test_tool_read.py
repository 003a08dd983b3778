"""The `read` tool, and how all file tools find a path."""

import base64
import json
import os
import re

import pytest
from harness import SECRET, write

pytestmark = pytest.mark.once
TEXT = "café – 5 €\nnext\n"  # noqa: RUF001
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40


def test_pages_join_up_to_the_whole_file(hutch):
    lines = [f"{number} é" + "x" * (number % 150) for number in range(1, 5001)]
    write(hutch.work / "long.txt", "\r\n".join(lines))
    rows, offset = [], 1
    while offset:
        result = hutch.tool("read", file_path="long.txt", offset=offset)
        page, _, note = result["content"].partition("\n\n")
        rows += page.splitlines()
        offset = result["metadata"].get("next_offset")
        assert len(page) < 100_000
        assert f"offset={offset}" in note if offset else not note
    assert rows == [f"{number}\t{line}" for number, line in enumerate(lines, 1)]
    assert result["metadata"]["total_lines"] == 5000


def test_offset_and_limit_pick_lines(hutch):
    write(hutch.work / "a.txt", "one\ntwo\n\nfour\n")
    assert hutch.tool("read", file_path="a.txt", offset=2, limit=2)["content"].startswith(
        "2\ttwo\n3\t\n\n[Lines 2-3"
    )
    past = hutch.tool("read", file_path="a.txt", offset=5)
    assert past["is_error"] and "has 4 lines" in past["content"]


def test_a_huge_line_can_be_resumed(hutch):
    line = "".join(f"é{number}😀" for number in range(5000))
    write(hutch.work / "min.js", f"first\n{line}\nlast\n")
    content = hutch.tool("read", file_path="min.js")["content"]
    marker = "… [the line goes on: offset=2, column=2001]"
    assert content == f"1\tfirst\n2\t{line[:2000]}{marker}\n3\tlast\n"
    content = hutch.tool("read", file_path="min.js", offset=2, column=2001)["content"]
    assert content.startswith(f"2\t{line[2000:22000]}… [the line goes on: offset=2, column=22001]")
    content = hutch.tool("read", file_path="min.js", offset=2, column=22001)["content"]
    assert content == f"2\t{line[22000:]}\n3\tlast\n"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_marked_file_is_decoded(hutch, codec):
    write(hutch.work / "a.txt", f"\ufeff😀{TEXT}".encode(codec))
    first, second = TEXT.splitlines()
    assert hutch.tool("read", file_path="a.txt")["content"] == f"1\t😀{first}\n2\t{second}\n"


def test_lines_that_end_in_cr_alone_are_explained(hutch):
    write(hutch.work / "a.txt", "one\rtwo\r")
    assert hutch.tool("read", file_path="a.txt")["content"].startswith("1\tone\rtwo\r\n\n[A CR")


def test_latin1_is_decoded_and_named(hutch):
    write(hutch.work / "a.txt", TEXT.encode("cp1252"))
    content = hutch.tool("read", file_path="a.txt")["content"]
    assert TEXT.splitlines()[0] in content and "Not valid UTF-8" in content


@pytest.mark.parametrize(
    ("mime_type", "data"),
    [
        ("image/png", PNG),
        ("image/jpeg", b"\xff\xd8\xff\xe0\0\x10JFIF"),
        ("image/gif", b"GIF89a\1\0\1"),
        ("image/webp", b"RIFF\4\0\0\0WEBPVP"),
    ],
    ids=["png", "jpeg", "gif", "webp"],
)
def test_an_image_is_known_by_its_bytes(hutch, mime_type, data):
    write(hutch.work / "picture", data)
    module = hutch.install / "share/hutch/tools/read/read.wasm"
    reply = json.loads(hutch.run(module, stdin='{"file_path": "picture"}').stdout)
    assert reply["images"] == [{"mime_type": mime_type, "data": base64.b64encode(data).decode()}]


def test_what_is_not_text_gets_a_clear_reply(hutch):
    write(hutch.work / "program", b"\x7fELF\2\1\0\0")
    write(hutch.work / "unmarked", "text".encode("utf-16-le"))
    write(hutch.work / "huge.png", PNG * 400)
    write(hutch.work / "folder/empty", "")
    os.mkfifo(hutch.work / "pipe")
    for path, words in {
        "program": "binary file of 8 bytes",
        "unmarked": "UTF-16",
        "huge.png": "smaller copy",
        "folder": "is a directory",
        "pipe": "not a regular file",
        "missing": "does not exist",
        "program/x": "not a directory",
    }.items():
        result = hutch.tool("read", file_path=path)
        assert result["is_error"] and words in result["content"], path
    empty = hutch.tool("read", file_path="folder/empty")
    assert not empty["is_error"] and "is empty" in empty["content"]


def test_absolute_paths_reach_the_jail_and_then_the_work_dir(hutch):
    inside = write(hutch.work / "src/a.txt", "inside")
    write(hutch.work / "tmp/keep", "")
    (hutch.work / "link").symlink_to(inside)
    for path in (str(inside), "/src/a.txt", "src/../src/a.txt"):
        result = hutch.tool("read", file_path=path)
        assert (result["content"], result["metadata"]["path"]) == ("1\tinside\n", "src/a.txt")
    assert hutch.tool("read", file_path="link")["content"] == "1\tinside\n"
    assert hutch.tool("read", file_path="/a.txt")["is_error"]
    assert (
        hutch.tool("write", file_path="/src/b.txt", content="")["metadata"]["path"] == "src/b.txt"
    )
    assert (
        hutch.tool("write", file_path="/tmp/b.txt", content="")["metadata"]["path"] == "/tmp/b.txt"
    )


def test_a_hidden_file_shows_through_no_file_tool(hutch):
    hidden = write(hutch.work / "app/.env", f"KEY={SECRET}\n")
    write(hutch.work / "app/main.py", "KEY\n")
    (hutch.work / "link").symlink_to("app/.env")
    hide = ["--hide", "**/.env"]
    for name, parameters in [
        ("read", {"file_path": "app/.env"}),
        ("read", {"file_path": "link"}),
        ("grep", {"pattern": "KEY", "path": "app/.env", "output_mode": "content"}),
        ("edit", {"file_path": "app/.env", "old_string": "KEY =", "new_string": "K"}),
    ]:
        refused = hutch.tool(name, hide, **parameters)
        assert refused["is_error"] and "hides it" in refused["content"]
        assert SECRET not in json.dumps(refused)
        assert SECRET in hutch.tool(name, **parameters)["content"]
    walked = hutch.tool("grep", hide, pattern="KEY", output_mode="content")
    assert not walked["is_error"] and walked["content"].startswith("app/main.py:1:KEY\n\n")
    assert SECRET not in json.dumps(walked) and walked["metadata"]["unreadable"] == 1
    assert hutch.tool("write", hide, file_path="app/.env", content="")["is_error"]
    assert SECRET in hidden.read_text()


def test_a_sibling_named_like_the_work_dir_is_refused(hutch):
    sibling = write(hutch.scratch / "work-old/a.txt", SECRET)
    for name, parameters in [
        ("read", {"file_path": str(sibling)}),
        ("read", {"file_path": "../work-old/a.txt"}),
        ("glob", {"pattern": "../work-old/*"}),
        ("grep", {"pattern": "dummy", "path": str(sibling.parent)}),
        ("edit", {"file_path": str(sibling), "old_string": "dummy", "new_string": "a dummy"}),
        ("write", {"file_path": str(sibling), "content": "new"}),
    ]:
        before = sibling.read_text()
        refused = hutch.tool(name, **parameters)
        assert refused["is_error"] and SECRET not in json.dumps(refused), parameters
        assert sibling.read_text() == before
        granted = hutch.tool(name, ["--allow-read-write", sibling.parent], **parameters)
        assert not granted["is_error"] and granted["metadata"], parameters
    assert sibling.read_text() == "new"


def test_bad_input_gets_an_error_reply_without_the_schema_check(hutch):
    write(hutch.work / "a.txt", "text")
    module = hutch.install / "share/hutch/tools/read/read.wasm"
    for request, words in {
        "": "not JSON",
        "[]": "JSON object",
        "{}": "file_path is required",
        '{"file_path": 1}': "must be a string",
        '{"file_path": "a.txt\\u0000b"}': "NUL",
        '{"file_path": "a.txt", "offset": -1}': "whole number",
        '{"file_path": "a.txt", "offset": 1e30, "unknown": 1}': "past its end",
    }.items():
        result = hutch.run(module, stdin=request)
        reply = json.loads(result.stdout)
        assert result.exit_code == 0 and reply["is_error"] and words in reply["content"], request


def test_a_tilde_is_the_home_folder(hutch):
    flags = ["--env", f"HOME={hutch.work}/home"]
    notes = hutch.work / "home/notes.md"
    hutch.tool("write", flags, file_path="~/notes.md", content="old")
    hutch.tool("edit", flags, file_path="~/notes.md", old_string="old", new_string="new")
    assert notes.read_text() == "new"
    assert hutch.tool("read", flags, file_path="~/notes.md")["content"] == "1\tnew\n"
    assert hutch.tool("glob", flags, pattern="~/*.md")["content"] == "home/notes.md\n"
    found = hutch.tool("grep", flags, pattern="new", path="~/", glob="~/*.md")
    assert found["content"] == "home/notes.md\n"
    assert not hutch.tool("write", file_path="~/notes.md", content="private")["is_error"]
    assert not (hutch.work / "~").exists()


@pytest.mark.parametrize("codec", ["utf-8", "cp1252"])
def test_pages_fit_a_small_max_output(hutch, codec):
    flags = ["--env", "HUTCH_MAX_OUTPUT=1024", "--max-output", "1K"]
    lines = ["€" * size for size in (3, 50, 50, 50, 50, 700, 0, 9, 400)]
    write(hutch.work / "f", "\n".join(lines).encode(codec))
    seen, place = [""] * len(lines), {"offset": 1}
    while place["offset"]:
        result = hutch.tool("read", flags, file_path="f", **place)
        content, offset = result["content"], result["metadata"].get("next_offset")
        assert len(content.encode()) <= 1024
        assert not offset or f"Continue with offset={offset}." in content
        for number, text in re.findall(r"^(\d+)\t(€*)", content, re.MULTILINE):
            seen[int(number) - 1] += text
        cut = re.search(r"offset=(\d+), column=(\d+)", content)
        place = {"offset": int(cut[1]), "column": int(cut[2])} if cut else {"offset": offset}
    assert seen == lines
