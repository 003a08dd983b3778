"""The `edit` and `write` tools."""

import json
import os
import stat
import struct

import pytest
from harness import SECRET, write

once = pytest.mark.once


def edit(hutch, old, new, path="a.txt", flags=(), **more):
    return hutch.tool("edit", flags, file_path=path, old_string=old, new_string=new, **more)


def utf16(text, order="le"):
    return f"\ufeff{text}".encode(f"utf-16-{order}", "surrogatepass")


EDITS = {
    "crlf": (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
    "crlf spelled out": (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
    "mixed lines keep their ends": (
        b"a\r\nb\nc\r\nd",
        "a\nb\nc\nd",
        "A\nb\nc\nD",
        b"A\r\nb\nc\r\nD",
    ),
    "a new line follows its neighbour": (b"a\r\nb\nc\r\n", "b", "b\nB", b"a\r\nb\nB\nc\r\n"),
    "a last line without an end": (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
    "a deleted line": (b"a\nb\r\nc\n", "b\n", "", b"a\nc\n"),
    "a lone cr": (b"a\rb\n", "b", "c", b"a\rc\n"),
    "ascii in latin-1": (b"caf\xe9 = 1 \x81\xff\n", "= 1", "= 2", b"caf\xe9 = 2 \x81\xff\n"),
    "accents in latin-1": (b"caf\xe9\n", "café", "thè €", b"th\xe8 \x80\n"),
    "a stray byte in utf-8": (
        b"\xc3\xa9\xc3\xa9\xff x",
        "x",
        "é",
        b"\xc3\xa9\xc3\xa9\xff \xc3\xa9",
    ),
    "characters that share bytes": ("éĩ".encode(), "éĩ", "èũ", "èũ".encode()),
    "utf-8 mark": (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
    "utf-16": (utf16("😀é\r\nb\r\n"), "é\nb", "è\n🙂\nb", utf16("😀è\r\n🙂\r\nb\r\n")),
    "damaged utf-16": (utf16("\ud800a", "be") + b"\1", "a", "b", utf16("\ud800b", "be") + b"\1"),
}


@once
@pytest.mark.parametrize(("before", "old", "new", "after"), EDITS.values(), ids=EDITS)
def test_only_the_edited_bytes_change(hutch, before, old, new, after):
    file = write(hutch.work / "a.txt", before)
    result = edit(hutch, old, new)
    assert not result["is_error"], result
    assert file.read_bytes() == after


REFUSALS = {
    "white space": (
        b"x\n\tif a:\n\t\tgo()\n",
        "  if a:\n    go()",
        "copy it exactly:\n2\t\tif a:\n3",
    ),
    "a wrong end": (b"x\ntotal = price * 2\n", "total = price * 3", "is:\n2\ttotal = price * 2"),
    "a wrong start": (b"x\nsum = price * 2\n", "tot = price * 2", "is:\n2\tsum = price * 2"),
    "a split accent": ("Zoe\u0308".encode(), "Zoë", "has U+0065 and old_string has U+00EB"),
    "line numbers": (b"one\n", "1\tone", "Leave out the number"),
    "done already": ("x\nnew 世界\n".encode(), "old", "already at line 2"),
    "nothing alike": (b"", "anything", "Nothing like it"),
    "several": (b"a = 1\nb\na = 2\n", "a =", "replace_all. They start at:\n1\ta = 1\n3\ta = 2"),
    "overlapping": (b"aaa", "aa", "2 matches"),
    "empty": (b"a", "", "must not be empty"),
    "no change": ("new 世界".encode(), "new 世界", "are the same"),
    "binary": (b"a\0b", "a", "binary"),
    "not in latin-1": (b"caf\xe9", "caf", "lacks U+4E16"),
}


@once
@pytest.mark.parametrize(("content", "old", "words"), REFUSALS.values(), ids=REFUSALS)
def test_a_refused_edit_changes_nothing_and_says_why(hutch, content, old, words):
    file = write(hutch.work / "a.txt", content)
    result = edit(hutch, old, "new 世界")
    assert result["is_error"] and words in result["content"], result
    assert file.read_bytes() == content


@once
def test_the_diff_is_one_that_git_applies(hutch):
    before = "".join(f"{n} {'old old' if n in (1, 9, 11, 30) else 'same'}\n" for n in range(1, 31))
    file = write(hutch.work / "a.txt", before)
    result = edit(hutch, "old", "new\nline", replace_all=True)
    assert result["metadata"]["replacements"] == 8
    assert file.read_text() == before.replace("old", "new\nline")
    copy = write(hutch.work / "copy", before)
    patch = "--- a/copy\n+++ b/copy\n" + result["content"].partition("\n")[2]
    hutch.host("git", "apply", "--unidiff-zero", stdin=patch)
    assert copy.read_text() == file.read_text()


@once
def test_the_diff_stays_short(hutch):
    write(hutch.work / "a.txt", "x" * 50_000 + "old" + "y" * 50_000 + "\n" + "old\n" * 1000)
    content = edit(hutch, "old", "new", replace_all=True)["content"]
    assert "xoldy" in content and "xnewy" in content and "996 more replacements" in content
    assert len(content) < 1500


WRITES = {
    "crlf": (b"a\r\nb\r\n", "x\ny\n", b"x\r\ny\r\n"),
    "line ends that are spelled out": (b"a\r\n", "x\r\ny\n", b"x\r\ny\n"),
    "latin-1": (b"\xe9", "è", b"\xe8"),
    "beyond latin-1": (b"\xe9", "é世", "é世".encode()),
    "utf-8 mark": (b"\xef\xbb\xbfa", "\ufeffb", b"\xef\xbb\xbfb"),
    "utf-16": (utf16("a\r\n"), "😀\n", utf16("😀\r\n")),
    "binary": (b"\0\xe9\r\n", "é\0\n", "é\0\n".encode()),
    "nothing": (b"a", "", b""),
}


@once
@pytest.mark.parametrize(("before", "content", "after"), WRITES.values(), ids=WRITES)
def test_write_keeps_the_style_of_a_file(hutch, before, content, after):
    file = write(hutch.work / "a.txt", before)
    assert not hutch.tool("write", file_path="a.txt", content=content)["is_error"]
    assert file.read_bytes() == after


@once
def test_write_makes_missing_folders(hutch):
    result = hutch.tool("write", file_path="a/b/ü.txt", content="new\n")
    assert result["content"] == "Created a/b/ü.txt (4 bytes)."
    assert (hutch.work / "a/b/ü.txt").read_text() == "new\n"
    for path in ("a/b", "c/"):
        assert "is a directory" in hutch.tool("write", file_path=path, content="")["content"]


@pytest.fixture(params=["edit", "write"])
def change(request, hutch):
    """Turns a file that holds "old" into "new", with either tool."""
    texts = {"old_string": "old", "new_string": "new"} if request.param == "edit" else {}
    return lambda path, *flags: hutch.tool(
        request.param, flags, file_path=path, **texts or {"content": "new"}
    )


def test_modes_survive_and_a_read_only_file_is_refused(hutch, change):
    for mode, after in ((0o755, "new"), (0o600, "new"), (0o444, "old")):
        file = write(hutch.work / oct(mode), "old", mode)
        assert change(file.name)["is_error"] == (after == "old")
        assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (after, mode)


@pytest.mark.behaviour
@once
def test_who_may_read_a_file_stays_the_same_and_so_do_its_attributes(hutch, change):
    # One more user may read; the group, though the mode says it may, may not.
    entries = [(1, 7, 0), (2, 4, 1), (4, 0, 0), (16, 4, 0), (32, 0, 0)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    files = [write(hutch.work / name, "old") for name in ("acl", "noted", "shared/plain")]
    os.setxattr(files[0], "system.posix_acl_access", acl)
    os.setxattr(files[1], "user.note", b"mine")
    os.setxattr(files[2].parent, "system.posix_acl_default", acl)
    for file in files:
        before = {name: os.getxattr(file, name) for name in os.listxattr(file)}
        assert not change(str(file))["is_error"] and file.read_text() == "new"
        assert {name: os.getxattr(file, name) for name in os.listxattr(file)} == before


@pytest.mark.once
def test_a_file_that_cannot_be_replaced_is_not_changed_under_another_name(hutch, change):
    stored = write(hutch.outside / "stored", "old")
    os.setxattr(stored, "user.note", b"mine")
    os.link(stored, hutch.work / "linked")
    assert "other hard links" in change("linked")["content"] and stored.read_text() == "old"
    stored.unlink()
    assert not change("linked")["is_error"]


def test_links_stay_links_and_lead_nowhere_new(hutch, change):
    target, outside = write(hutch.work / "target", "old"), write(hutch.outside / "file", "old")
    for name, destination in {"near": "target", "far": outside, "loop": "loop"}.items():
        (hutch.work / name).symlink_to(destination)
    assert not change("near")["is_error"] and target.read_text() == "new"
    assert "form a loop" in change("loop")["content"]
    assert change("far")["is_error"] and outside.read_text() == "old"
    assert not change("far", "--allow-read-write", hutch.outside)["is_error"]
    assert outside.read_text() == "new" and hutch.secret.read_text() == SECRET
    assert all((hutch.work / name).is_symlink() for name in ("near", "far", "loop"))


@once
def test_a_guarded_file_is_refused_with_the_remedy(hutch, change):
    file = write(hutch.work / ".mcp.json", "old")
    refused = change(".mcp.json")
    assert refused["is_error"] and "read-only" in refused["content"] and refused["denials"]
    assert file.read_text() == "old"
    assert not change(".mcp.json", "--allow-read-write", file)["is_error"]
    assert file.read_text() == "new"


@once
@pytest.mark.parametrize(("size", "first_word"), [(10, "new"), (200_000, "old")])
def test_a_full_disk_leaves_the_file_whole(hutch, size, first_word):
    script = """mount -t tmpfs -o size=64k disk "$PWD" && cd "$PWD" && echo old end >a.txt &&
        { "$0" tool --json --work-dir . edit; ls -A; cat a.txt; }"""
    request = {"file_path": "a.txt", "old_string": "old", "new_string": "new" + " " * size}
    done = hutch.host(
        "unshare", "-Urm", "bash", "-c", script, hutch.program, stdin=json.dumps(request)
    )
    reply, *rest = done.stdout.splitlines()
    assert ("the disk is full" in reply) == (first_word == "old"), reply
    assert " ".join(rest).split() == ["a.txt", first_word, "end"]


@once
def test_a_killed_edit_leaves_the_file_whole(hutch):
    body = b"filler line\n" * 1_000_000
    request = json.dumps({"file_path": "a.txt", "old_string": "old", "new_string": "new"})
    file = hutch.work / "a.txt"
    for moments in (0, 3, 6, 12, 24):
        write(file, b"old" + body)
        process = hutch.start([hutch.program, "tool", "--work-dir", ".", "edit", request])
        for _ in range(moments):
            assert file.read_bytes() in (b"old" + body, b"new" + body)
        process.kill()
        process.communicate()
        assert file.read_bytes() in (b"old" + body, b"new" + body)
    assert not edit(hutch, file.read_text()[:3], "end")["is_error"]


@once
def test_repetitive_text_is_edited(hutch):
    size = 3_000_000
    file = write(hutch.work / "a.txt", "a" * size + "\r\n")
    assert "at least 100 matches" in edit(hutch, "a" * 20_000, "b")["content"]
    assert "is not in" in edit(hutch, "a" * 200_000 + "b", "b", replace_all=True)["content"]
    result = edit(hutch, "a" * 10, "b\n", replace_all=True)
    assert result["metadata"]["replacements"] == size // 10
    assert file.read_bytes() == b"b\r\n" * (size // 10) + b"\r\n"
