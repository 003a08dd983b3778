"""The `glob` and `grep` tools."""

import re

import pytest
from harness import write

pytestmark = pytest.mark.once
SMALL_OUTPUT = ["--env", "HUTCH_MAX_OUTPUT=1024", "--max-output", "1K"]


def plant(hutch, *paths, content="needle\n"):
    for path in paths:
        write(hutch.work / path, content)


def rows(hutch, name, **parameters):
    result = hutch.tool(name, **parameters)
    assert not result["is_error"], result
    return result["content"].split("\n\n[")[0].splitlines() if result["metadata"]["count"] else []


def lines(hutch, pattern, **parameters):
    return rows(hutch, "grep", pattern=pattern, output_mode="content", **parameters)


def test_globs_pick_files(hutch):
    every = [".ci/run", "a.c", "b.h", "src/[id].ts", "src/a.c", "src/deep/é.c"]
    plant(hutch, *every, ".git/config")
    (hutch.work / "link.c").symlink_to("a.c")
    (hutch.work / "src/loop").symlink_to("..")
    for pattern, path, expected in [
        ("**", ".", every),
        ("*.c", ".", ["a.c", "src/a.c", "src/deep/é.c"]),
        ("./*.{c,h}", ".", ["a.c", "b.h"]),
        ("src/*.c", ".", ["src/a.c"]),
        ("src/**/?.c", ".", ["src/a.c", "src/deep/é.c"]),
        ("{.ci/*,**/de{e,a}p/**}", ".", [".ci/run", "src/deep/é.c"]),
        ("[!a].[a-h]", ".", ["b.h", "src/deep/é.c"]),
        (r"\[id\].ts", ".", ["src/[id].ts"]),
        ("deep/", ".", ["src/deep/é.c"]),
        ("!src", ".", every[:3]),
        ("deep/*", "src", ["src/deep/é.c"]),
        ("src/*.c", "src", ["src/a.c"]),
        ("../*.h", "src", ["b.h"]),
        (f"{hutch.work}/src/*.c", ".", ["src/a.c"]),
        ("*.rs", ".", []),
    ]:
        assert rows(hutch, "glob", pattern=pattern, path=path) == expected, pattern
    assert "fewer" in hutch.tool("glob", pattern="{a,b}" * 30)["content"]


def test_both_tools_ignore_what_git_ignores(hutch):
    hutch.host("git", "init", "-q")
    rules = "# note\n*.log\n!keep.log\n/top\nbuild/\ndoc/*.tmp\n**/gen/**\n!**/gen/mine\nspace  \n"
    write(hutch.work / ".gitignore", rules + "\\#hash\n[ab].o\n!build/back\n!spared\na/**/z\n")
    write(hutch.work / "sub/.gitignore", "\ufeff!again.log\r\n/local\r\nend\\ ")
    write(hutch.work / ".git/info/exclude", "private\nspared\n")
    names = (
        "x.log keep.log again.log top build/back lib/build doc/a.tmp doc/in/a.tmp gen/a gen/mine"
    )
    names += " space #hash a.o c.o local in/local private spared a/z a/b/c/z"
    plant(hutch, *(folder + name for folder in ("", "sub/") for name in [*names.split(), "end "]))
    for path in (".", "sub", "sub/doc"):
        listed = hutch.host("git", "ls-files", "-zo", "--exclude-standard", path).stdout
        expected = sorted(listed.split("\0")[:-1])
        assert sorted(rows(hutch, "glob", pattern="*", path=path)) == expected
        assert sorted(rows(hutch, "grep", pattern=".", path=path)) == expected


def test_inner_repositories_and_worktrees_have_their_own_rules(hutch):
    hutch.host("sh", "-c", "git init -q && git commit -qm 1 --allow-empty && git init -q inner")
    hutch.host("git", "worktree", "add", "-q", "linked")
    write(hutch.work / ".gitignore", "a.x\n")
    write(hutch.work / ".git/info/exclude", "b.x\n")
    write(hutch.work / ".ignore", "c.x\n")
    plant(hutch, *(f"{folder}/{name}.x" for folder in ("inner", "linked", "z") for name in "abc"))
    assert rows(hutch, "glob", pattern="*.x") == ["inner/a.x", "inner/b.x", "linked/a.x"]


@pytest.mark.parametrize(("name", "pattern"), [("glob", "*.js"), ("grep", "needle")])
def test_a_reply_says_that_ignored_paths_were_skipped(hutch, name, pattern):
    write(hutch.work / ".gitignore", "dist\n")
    plant(hutch, "dist/app.js")
    content = hutch.tool(name, pattern=pattern)["content"]
    assert "include_ignored" in content and "app.js" not in content
    assert hutch.tool(name, pattern=pattern, include_ignored=True)["content"] == "dist/app.js\n"
    assert hutch.tool(name, pattern=pattern, path="dist")["content"] == "dist/app.js\n"


@pytest.mark.parametrize(("name", "pattern"), [("glob", "*"), ("grep", "needle")])
def test_results_are_paged(hutch, name, pattern):
    paths = [f"{number:04}-{'x' * 30}" for number in range(1100)]
    plant(hutch, *paths)
    first = hutch.tool(name, pattern=pattern)
    offset = first["metadata"]["next_offset"]
    assert first["truncated"] and f"offset={offset}" in first["content"]
    assert rows(hutch, name, pattern=pattern, offset=offset, head_limit=2) == paths[offset:][:2]
    assert rows(hutch, name, pattern=pattern, head_limit=0) == paths


def test_modes_and_filters(hutch):
    plant(hutch, "a.py", "b.c", "lib/c.py", content="x\nneedle needle\nNeedle\n")
    plant(hutch, "binary.py", content="needle\0")
    assert rows(hutch, "grep", pattern="needle", type="py") == ["a.py", "lib/c.py"]
    assert rows(hutch, "grep", pattern="needle", type="py", glob="!lib/**") == ["a.py"]
    write(hutch.work / "long", "z" * 100 + "1")
    assert rows(hutch, "grep", pattern="z" * 100 + "1") == ["long"]
    assert rows(hutch, "grep", pattern="z" * 100 + "2") == []
    assert lines(hutch, "N", path="b.c", context=1) == ["b.c-2-needle needle", "b.c:3:Needle"]
    counted = {"output_mode": "count", "case_insensitive": True, "glob": "*.c"}
    assert rows(hutch, "grep", pattern="needle", **counted) == ["b.c:2"]
    for parameters, words in [
        ({"pattern": "f("}, "missing closing parenthesis"),
        ({"pattern": r"a\nb"}, "Set multiline"),
        ({"pattern": "a", "type": "snake"}, "py python"),
        ({"pattern": "a", "path": "binary.py"}, "binary"),
        ({"pattern": "a", "path": "missing"}, "does not exist"),
    ]:
        result = hutch.tool("grep", **parameters)
        assert result["is_error"] and words in result["content"], parameters


def test_the_prefilter_loses_no_match(hutch):
    texts = ["ac", "abc", "abbc", "color", "colour", "a{b}", "a]c", "foo", "bar", "FOO", "a|b", ""]
    texts += ["Ünï", "ünÏ", "\u212aey", "cla\u017f\u017f", "a\tb", "x.y", "ad", "aa", "éé", "A"]
    write(hutch.work / "f", "".join(f"{text}\n" for text in texts))
    for pattern in [
        *("ab?c", "ab*c", "ab+c", "ab{0,2}c", "ab{2}c", "a{b}", "colou??r", "é{2}", "aé?c", "^$"),
        *("foo|bar", "foo|", "foo|[A]", "(foo)?bar", "a(bb|d)", "a(bb|)c", "(?:fo)+o", r"a\|b"),
        *("a[]b]c", r"a[\]|]", "[(]|ad", "a(?!bc)", "(?<!foo)bar", r"(a)\1", r"\x41", r"a\tb"),
        *("(?i)foo", "(?i:F)oo", "(?i)ÜNÏ", "(?i)key", "(?i)class", "(?x) f o o", r"^\w{3}$"),
    ]:
        expected = [f"f:{n}:{text}" for n, text in enumerate(texts, 1) if re.search(pattern, text)]
        assert expected and lines(hutch, pattern) == expected, pattern


def test_context_and_numbers_hold_through_a_large_file(hutch):
    hits = {n for n in range(1, 6001) if n % 9 == 0 or n % 31 == 0}
    texts = {n: ("hit" if n in hits else "-") + "." * (n % 97) for n in range(1, 6001)}
    write(hutch.work / "f", "\n".join(texts.values()))
    expected = hutch.host("grep", "-Hn", "-C3", "hit", "f").stdout.splitlines()
    for multiline in (False, True):
        assert lines(hutch, "hit", context=3, head_limit=0, multiline=multiline) == expected


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_grep_matches_what_read_shows(hutch, codec):
    write(hutch.work / "f", "un café\r\ndeux\r\ntrois\r\n".encode(codec))
    for pattern in ("café", r"^un \w{4}$", r"é\r"):
        assert lines(hutch, pattern) == ["f:1:un café"], pattern
    assert lines(hutch, r"é\nd.*x$", multiline=True) == ["f:1:un café", "f:2:deux"]


def test_a_large_class_keeps_a_range_that_crosses_latin1(hutch):
    """PCRE2 10.46 without Debian's fixes loses that range's upper part."""
    write(hutch.work / "f", "\u0101\n\u0105\n")
    others = "".join(map(chr, range(0x8000, 0x8010, 2)))
    assert lines(hutch, f"[\xff-\u0104{others}]") == ["f:1:\u0101"]


def test_packed_data_is_not_taken_for_latin1(hutch):
    write(hutch.work / "f", b"\x01\xe9 tag\n\xe9\n")
    assert lines(hutch, "é") == ["f:2:é"]
    assert lines(hutch, "ta+g") == ["f:1:\x01é tag"]


def test_a_match_in_a_minified_file_gets_a_window(hutch):
    line = "é;" * 200_000 + "needle(1)" + "ü;" * 100_000 + "needle(2)" + ";" * 1000
    write(hutch.work / "min.js", line)
    for pattern in ("needle", r"ne+dle\(\d"):
        found = lines(hutch, pattern)
        assert len(found) == 2
        for number, row in enumerate(found, 1):
            column, window = re.fullmatch(r"min\.js:1:\[column (\d+)\] …(.{,300})…", row).groups()
            assert f"needle({number})" in window and line.startswith(window, int(column) - 1)


def test_backtracking_is_bounded_and_reported(hutch):
    write(hutch.work / "short", "a" * 60 + "!\naa\n")
    result = hutch.tool("grep", pattern="^(a+)+$", output_mode="content")
    assert result["content"].startswith("short:2:aa\n") and "backtracks" in result["content"]
    write(hutch.work / "long", "ab" * 200_000)
    assert "backtracks" in hutch.tool("grep", pattern=r"a.*b\d", path="long")["content"]
    write(hutch.work / "short", ("a" * 60 + "!\n") * 10_000)
    result = hutch.tool("grep", pattern="^(a+)+$", path="short")
    assert result["is_error"] and "stopped early" in result["content"]


def test_an_unreadable_folder_is_skipped_and_named(hutch):
    plant(hutch, "closed/a", "open/a")
    (hutch.work / "closed").chmod(0)
    content = hutch.tool("grep", pattern="needle")["content"]
    assert content.startswith("open/a\n") and "cannot be read, such as closed/" in content


def test_binary_files_that_may_match_are_counted(hutch):
    write(hutch.work / "late.log", "filler\n" * 30_000 + "needle\n\0")
    write(hutch.work / "other.bin", "\0")
    content = hutch.tool("grep", pattern="needle")["content"]
    assert "1 binary file that may match, such as late.log" in content


def test_the_glob_of_grep_may_be_absolute_and_says_when_it_selects_nothing(hutch):
    plant(hutch, "a.c", "src/b.c", "src/b.h")
    for glob, path, expected in [
        (f"{hutch.work}/*.c", ".", ["a.c"]),
        (f"{hutch.work}/src/*.c", ".", ["src/b.c"]),
        (f"!{hutch.work}/src/*.c", "src", ["src/b.h"]),
    ]:
        assert rows(hutch, "grep", pattern="needle", glob=glob, path=path) == expected, glob
    content = hutch.tool("grep", pattern="needle", glob="*.c,*.h")["content"]
    assert "glob selected no file" in content and "*.{c,h}" in content
    assert hutch.tool("grep", pattern="absent", glob="*.c")["content"] == "No matches."


def test_brackets_also_spell_a_name_except_in_ignore_files(hutch):
    write(hutch.work / ".gitignore", "[[...all]].tsx\n")
    plant(hutch, "app/[id]/[[...all]].tsx", "app/i/a.tsx", "app/x/a.tsx")
    expected = ["app/[id]/[[...all]].tsx", "app/i/a.tsx"]
    assert rows(hutch, "glob", pattern="app/[id]/*.tsx") == expected
    assert rows(hutch, "grep", pattern="needle", glob="[[...all]].tsx") == expected[:1]


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("glob", {"pattern": "*"}),
        ("grep", {"pattern": "needle"}),
        ("grep", {"pattern": "needle", "output_mode": "content", "context": 1}),
        ("grep", {"pattern": "needle", "output_mode": "content", "context": 50}),
    ],
)
def test_pages_fit_a_small_max_output(hutch, name, parameters):
    paths = [f"{number:02}{'x' * 100}" for number in range(12)]
    plant(hutch, *paths, content="context\n" * 20 + "needle\n" + "context\n" * 20)
    write(hutch.work / paths[5], ("needle" + "€" * 490).encode("cp1252"))
    seen, offset = [], 0
    while offset is not None:
        result = hutch.tool(name, SMALL_OUTPUT, offset=offset, **parameters)
        content, offset = result["content"], result["metadata"].get("next_offset")
        assert len(content.encode()) <= 1024
        assert offset is None or f"offset={offset}." in content
        seen += re.findall(r"^(\d\dx+)(?::|$)", content, re.MULTILINE)
    assert seen == paths
