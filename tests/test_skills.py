"""Loading and rendering skills, through `hutch skill` and the C API."""

import ctypes
import os
import re

import pytest
from harness import BUILD, ROOT, SECRET, write

BUILT_IN = [
    "code-review",
    "css-refactor-advisor",
    "current-weather",
    "front-component-generator",
    "weather-forecast",
]
INVALID, DENIED, LIMIT = 1, 2, 3
KIB = 1024


def document(name, body="Do it.", more="", description="Helps."):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"


def add(folder, name, **parts):
    return write(folder / name / "SKILL.md", document(name, **parts)).parent


def listed(hutch, *flags, **options):
    """The description of each skill by its name, and the warnings."""
    done = hutch.cli("skill", "list", *flags, **options)
    assert done.returncode == 0, done.stderr
    return dict(re.findall(r"^(\S.*?): (.*)$", done.stdout, re.MULTILINE)), done.stderr


def show(hutch, *words):
    return hutch.cli("skill", "show", "--skill-dir", ".", *words)


def body(hutch, *words):
    done = show(hutch, *words)
    assert done.returncode == 0, done.stderr
    return done.stdout.rpartition("\n\nThis skill's files are in ")[0]


def assert_refused(done, *phrases):
    assert (done.returncode, done.stdout) == (125, "")
    for phrase in phrases:
        assert phrase in done.stderr


def warning_about(warnings, name):
    return "".join(line for line in warnings.splitlines() if f"/{name}/SKILL.md: " in line)


def test_only_the_built_in_skills_load_unasked(hutch):
    for folder in (".", "skills", ".claude/skills", ".agents/skills"):
        add(hutch.work / folder, "planted")
    skills, warnings = listed(hutch, "--work-dir", ".")
    assert (list(skills), warnings) == (BUILT_IN, "")
    assert "planted" in listed(hutch, "--skill-dir", ".claude")[0]


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.once
def test_a_built_in_skill_keeps_to_the_format_and_places_its_arguments(hutch, name):
    front = (ROOT / "skills" / name / "SKILL.md").read_text().split("---\n")[1]
    keys = set(re.findall(r"^([\w-]+):", front, re.MULTILINE))
    assert keys <= {"name", "description", "compatibility", "metadata"}
    arguments = re.findall(r"^  args\.(\w+):", front, re.MULTILINE)
    text = hutch.cli("skill", "show", name, *(f"{key}=<{key}>" for key in arguments)).stdout
    assert arguments and all(f": <{key}>" in text for key in arguments)
    assert "{{" not in text and "\nArguments: " not in text


def test_a_later_source_wins(hutch):
    def winner(*flags, **options):
        skills, warnings = listed(hutch, *flags, **options)
        assert (list(skills), warnings) == (BUILT_IN, "")
        return skills["code-review"]

    for source in (".config/hutch/skills", "xdg/hutch/skills", "a", "b"):
        add(hutch.home / source, "code-review", description=source)
    assert winner() == ".config/hutch/skills"
    assert winner(env=hutch.env | {"XDG_CONFIG_HOME": f"{hutch.home}/xdg"}) == "xdg/hutch/skills"
    assert winner("--skill-dir", "~/a", "--skill-dir", "~/b") == "b"
    write(hutch.work / "policy.json", '{"skill_dirs": ["~/a/code-review"]}')
    assert winner("--policy", "policy.json") == "a"


def test_flags_count_before_and_after_the_subcommand(hutch):
    for name in "ab":
        add(hutch.work, name)
    done = hutch.cli("skill", "--skill-dir", "a", "list", "--skill-dir=b")
    assert done.stdout.startswith("a: Helps.\nb: Helps.\n")
    done = hutch.cli("skill", "show", "a", "--skill-dir", "a", "--", "--text")
    assert done.stdout.startswith("Do it.\n\nArguments: --text\n")
    for words in ([], ["show"], ["list", "a"], ["run", "a"]):
        assert_refused(hutch.cli("skill", *words), "'list' or 'show NAME")


def test_a_named_dir_must_be_a_folder(hutch):
    assert_refused(hutch.cli("skill", "list", "--skill-dir", "mine"), "'mine'", "No such file")
    (hutch.work / "mine").mkdir()
    assert "no SKILL.md" in listed(hutch, "--skill-dir", "mine")[1]
    add(hutch.work, "mine")
    assert "mine" in listed(hutch, "--skill-dir", "mine")[0]
    assert_refused(hutch.cli("skill", "list", "--skill-dir", "mine/SKILL.md"), "Not a directory")


def test_the_search_is_bounded_and_follows_links(hutch):
    add(hutch.work / "1/2/3/4", "deep")
    add(hutch.work / "1/2/3/4/5", "too-deep")
    add(add(hutch.work, "outer"), "inner")
    add(hutch.work / "node_modules", "dependency")
    add(hutch.work / ".git", "object")
    (hutch.work / "loop").symlink_to(".")
    (hutch.work / "linked").symlink_to(add(hutch.outside, "linked"))
    skills, warnings = listed(hutch, "--skill-dir", ".")
    assert (set(skills) - set(BUILT_IN), warnings) == ({"deep", "outer", "linked"}, "")
    assert f"files are in {hutch.outside}/linked " in show(hutch, "linked").stdout


def test_the_home_cannot_be_a_skill(hutch):
    write(hutch.home / "SKILL.md", document("home"))
    skills, warnings = listed(hutch, "--skill-dir", "~")
    assert "home" not in skills and "your whole home" in warnings
    assert "home" in listed(hutch, "--skill-dir", add(hutch.home, "home"))[0]


@pytest.mark.once
def test_counts_past_their_limits_are_reported(hutch):
    for number in range(500 - len(BUILT_IN)):
        add(hutch.work, f"s{number}")
    skills, warnings = listed(hutch, "--skill-dir", ".")
    assert (len(skills), warnings) == (500, "")
    add(hutch.work, "surplus")
    assert "at most 500 skills" in warning_about(listed(hutch, "--skill-dir", ".")[1], "surplus")
    for number in range(2000):
        (hutch.work / f"empty{number}").mkdir()
    assert "first 2000 folders" in listed(hutch, "--skill-dir", ".")[1]


def test_every_way_of_saving_gives_the_same_skill(hutch):
    ways = {
        "crlf": lambda text: text.replace("\n", "\r\n"),
        "cr": lambda text: text.replace("\n", "\r"),
        "bom": lambda text: "\ufeff" + text,
        "blank-lines": lambda text: "\n \n" + text + "\n\n",
        "padded-fences": lambda text: text.replace("---\n", "--- \t\n"),
        "no-last-newline": str.rstrip,
        "utf-16le": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16le"),
        "utf-16be": lambda text: ("\ufeff" + text).encode("utf-16be"),
    }
    text = "Grüße 🌦\n\n  indented"
    for name, save in ways.items():
        write(hutch.work / name / "SKILL.md", save(document(name, text, description="Café")))
    write(hutch.work / "case/Skill.MD", document("case", text, description="Café"))
    skills, warnings = listed(hutch, "--skill-dir", ".")
    assert warnings == ""
    for name in [*ways, "case"]:
        assert (skills[name], body(hutch, name)) == ("Café", text), name


def test_descriptions_are_yaml_with_stray_colons_tolerated(hutch):
    rows = {
        "colon": ("Use when: it's late: very", "Use when: it's late: very"),
        "last-colon": ("Use when:", "Use when:"),
        "wrapped": ("One\n  two: three\nlicense: see: file", "One two: three"),
        "beyond-ascii": ("Café\n作成者の注: see: file", "Café"),
        "folded": (">\n  One\n  two", "One two"),
        "literal": ("|\n  One\n  ---\n  two", "One --- two"),
        "quoted": ('"a: \\u00e9" # why', "a: é"),
        "alias": ("old\nx: &text Shared\ndescription: *text", "Shared"),
    }
    for name, (written, _) in rows.items():
        add(hutch.work, name, description=written)
    skills, warnings = listed(hutch, "--skill-dir", ".")
    assert warnings == ""
    assert {name: skills[name] for name in rows} == {name: row[1] for name, row in rows.items()}


def test_a_doubtful_name_loads_with_a_warning(hutch):
    rows = {
        "folder": ("other", "other", "not its folder's"),
        "nameless": ("", "nameless", "has no name"),
        "Big_Name": ("Big_Name", "Big_Name", "lower-case"),
        "n" * 65: ("n" * 65, "n" * 65, "up to 64"),
        "list": ("list", "list", "request to list"),
    }
    for folder, (written, _, _) in rows.items():
        write(hutch.work / folder / "SKILL.md", document(written))
    add(hutch.work, "météo-2", description="First.")
    add(hutch.work / "copy", "météo-2")
    skills, warnings = listed(hutch, "--skill-dir", ".")
    for folder, (_, name, cause) in rows.items():
        assert name in skills and cause in warning_about(warnings, folder)
    assert skills["météo-2"] == "First." and "another skill" in warning_about(warnings, "météo-2")
    assert len(warnings.splitlines()) == len(rows) + 1


def test_a_broken_skill_is_skipped_with_its_cause(hutch):
    rows = {
        "empty": ("", "no front matter"),
        "unended": ("---\nname: x\n", "never ends"),
        "keyless": ("---\n---\n", "has no keys"),
        "undescribed": (document("x", description=""), "no description"),
        "syntax": ("\n" + document("x", more="a: b\n\tc: d\n"), "line 6"),
        "tab": (document("x", more="args:\n\t- a\n"), "not tabs"),
        "pasted": (document("x").replace(" ", "\u00a0"), "no-break spaces"),
        "alias": (document("x", more="a: &a [*a]\n"), "names no anchor"),
        "latin": (document("x", "café").encode("latin-1"), "not UTF-8"),
        "unmarked": (document("x").encode("utf-16le"), "UTF-16 without"),
        "cut": (document("x").encode("utf-16")[:-1], "UTF-16"),
        "args-text": (document("x", more="args: city\n"), "must be a list"),
        "args-nameless": (document("x", more="args: [{default: 1}]\n"), "has no name"),
        "args-name": (document("x", more="args: [a b]\n"), "cannot name an argument"),
        "args-flag": (document("x", more="args: [{name: a, required: ja}]\n"), "true or false"),
    }
    for name, (content, _) in rows.items():
        write(hutch.work / name / "SKILL.md", content)
    add(hutch.work, "sound")
    (hutch.work / "fifo").mkdir()
    os.mkfifo(hutch.work / "fifo/SKILL.md")
    skills, warnings = listed(hutch, "--skill-dir", ".")
    assert set(skills) == {*BUILT_IN, "sound"}
    assert "not a regular file" in warning_about(warnings, "fifo")
    for name, (_, cause) in rows.items():
        assert cause in warning_about(warnings, name), name


def test_a_file_loads_up_to_each_limit(hutch):
    def doubling(count):
        return "a0: &a0 x\n" + "".join(
            f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, count)
        )

    rows = {
        "size": ("body", lambda n: "x" * n * KIB, 255, "256 KiB"),
        "front": ("more", lambda n: f"x: {'x' * n * KIB}\n", 31, "32 KiB"),
        "nesting": ("more", lambda n: f"x: {'[' * n}{']' * n}\n", 15, "16 deep"),
        "anchors": ("more", doubling, 64, "64 anchors"),
        "args": ("more", lambda n: f"args: {[f'a{i}' for i in range(n)]}\n", 32, "32 arguments"),
    }
    for name, (part, make, most, _) in rows.items():
        add(hutch.work, name, **{part: make(most)})
        add(hutch.work, f"over-{name}", **{part: make(most + 1)})
    skills, warnings = listed(hutch, "--skill-dir", ".")
    assert set(skills) == {*BUILT_IN, *rows}
    for name, (*_, limit) in rows.items():
        assert limit in warning_about(warnings, f"over-{name}")


DECLARATIONS = {
    "list": "args:\n- name: city\n  description: Where: a town\n  required: true\n"
    "- name: days\n  default: 3\n- note\n",
    "metadata": "metadata:\n  author: me\n  args.city: 'Where: a town'\n"
    "  args.city.required: 'true'\n  args.days.default: '3'\n  args.note: ''\n",
}


@pytest.mark.parametrize("declaration", DECLARATIONS)
def test_named_arguments_fill_their_placeholders(hutch, declaration):
    add(hutch.work, "s", body="{{city}}|{{ days }}|{{note}}|{{x}}", more=DECLARATIONS[declaration])
    rows = [
        (["city=Oslo"], "Oslo|3||{{x}}"),
        (["days=1", "city=a=b", "note=n", "x=y"], "a=b|1|n|y"),
        (["New", "York", "days="], "New York|3||{{x}}"),
        (["city={{days}} $ARGUMENTS"], "{{days}} $ARGUMENTS|3||{{x}}"),
        (["city=Oslo", "be brief", "z=1"], "Oslo|3||{{x}}\n\nArguments: be brief z=1"),
    ]
    for words, expected in rows:
        assert body(hutch, "s", *words) == expected
    for words in ([], ["city="], ["town=Oslo"]):
        assert_refused(show(hutch, "s", *words), "add city=VALUE", "Where: a town")
    listing = hutch.cli("skill", "list", "--skill-dir", ".").stdout
    assert "s: Helps.\n    city=... (required)  Where: a town\n    days=3\n" in listing


def test_all_arguments_fill_the_general_placeholder(hutch):
    add(hutch.work, "s", body="[$ARGUMENTS] $5 {{{ {{}} [$ARGUMENTS]")
    assert body(hutch, "s") == "[] $5 {{{ {{}} []"
    assert body(hutch, "s", "a=1", "$ARGUMENTS") == "[a=1 $ARGUMENTS] $5 {{{ {{}} [a=1 $ARGUMENTS]"
    assert_refused(show(hutch, "s", b"\xff"), "UTF-8")
    assert_refused(show(hutch, "z"), "no skill 'z'", "code-review, ")


def test_rendered_text_is_bounded(hutch):
    add(hutch.work, "s", body="$ARGUMENTS" * KIB)
    assert len(body(hutch, "s", "x" * 1000)) == 1000 * KIB
    assert_refused(show(hutch, "s", "x" * KIB), "over 1 MiB")


def test_control_characters_never_reach_the_terminal(hutch):
    text = document('"s\\e"', "a\x1b[2J\x9b\tb", description='"\\e]0;title\\a"')
    write(hutch.work / "s\x07/SKILL.md", text)
    listing, shown = hutch.cli("skill", "list", "--skill-dir", "."), show(hutch, "s\x1b")
    assert "s\\x1b: \\x1b]0;title\\x07\n" in listing.stdout and "s\\x07/" in listing.stderr
    assert shown.stdout.startswith("a\\x1b[2J\\xc2\\x9b\tb\n")
    assert not re.search("[\x07\x1b\x9b]", listing.stdout + shown.stdout + shown.stderr)


class Error(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("message", ctypes.c_char * 1024))


@pytest.fixture
def call_library(tmp_path, monkeypatch):
    """Calls a function of libhutch on the skill `s`, and gives its status and text or message."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    add(tmp_path / "hutch/skills", "s", more=DECLARATIONS["list"])
    library = ctypes.CDLL(str(BUILD / "lib/libhutch.so"))
    library.hutch_policy_new.restype = ctypes.c_void_p
    policy, skills = ctypes.c_void_p(library.hutch_policy_new()), ctypes.c_void_p()
    assert library.hutch_skills_load(policy, ctypes.byref(skills), None) == 0
    library.hutch_policy_free(policy)

    def call(function, *texts):
        text, error = ctypes.c_char_p(), Error()
        status = library[function](
            skills, *map(os.fsencode, texts), ctypes.byref(text), ctypes.byref(error)
        )
        answer = (error.message if status else text.value).decode()
        ctypes.CDLL(None).free(text)
        return status, answer

    yield call
    library.hutch_skills_free(skills)


def test_the_summary_names_every_skill_and_its_arguments(call_library):
    status, text = call_library("hutch_skills_summary")
    assert status == 0
    assert re.findall(r"^- (\S+):", text, re.MULTILINE) == sorted([*BUILT_IN, "s"])
    assert "- s: Helps. Arguments: city (required), days, note.\n" in text


def test_only_text_files_beneath_a_skill_can_be_read(call_library, tmp_path):
    folder = tmp_path.resolve() / "hutch/skills/s"
    secret = write(folder.parent / "secret", SECRET)
    notes = write(folder / "references/notes.md", "é\r\n")
    (folder / "inward").symlink_to("references/notes.md")
    (folder / "outward").symlink_to("../secret")
    write(folder / "image.png", b"\x89PNG\r\n\x1a\n\0\0")
    write(folder / "most", "x" * 256 * KIB)
    write(folder / "huge", "x" * (256 * KIB + 1))
    os.mkfifo(folder / "pipe")

    for file in ("references/notes.md", "references/../inward", notes):
        assert call_library("hutch_skills_read_file", "s", file) == (0, "é\n")
    assert call_library("hutch_skills_read_file", "s", "most") == (0, "x" * 256 * KIB)
    rows = [
        ("../secret", DENIED, "out of the skill's folder"),
        ("outward", DENIED, "out of the skill's folder"),
        (secret, DENIED, "out of the skill's folder"),
        ("image.png", INVALID, "binary"),
        ("huge", LIMIT, "256 KiB"),
        ("references", INVALID, "a folder"),
        ("pipe", INVALID, "not a regular file"),
        ("missing", INVALID, "No such file"),
    ]
    for file, kind, cause in rows:
        status, message = call_library("hutch_skills_read_file", "s", file)
        assert status == kind and cause in message, file
