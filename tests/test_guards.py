"""Hidden files, and the files that the host acts on without being asked."""

import ctypes
import os
import select

import pytest
from harness import SECRET, remedies, wait_until, write

pytestmark = [pytest.mark.behaviour, pytest.mark.needs("guarded_files")]

TAMPERING = [
    "echo x >> $F",
    "rm -rf $F",
    "mv $F moved",
    "mv ${F%/*} moved",
    "ln $F hard && echo x >> hard",
]


def replace(path, content):
    """Saves as editors and git do."""
    fresh = write(path.with_name("fresh"), content)
    os.chown(fresh, path.parent.stat().st_uid, -1)
    fresh.rename(path)


@pytest.mark.parametrize(
    ("pattern", "hidden"),
    [
        (".env", {".env"}),
        ("**/.env", {".env", "a/.env", "a/b/.env"}),
        ("*/.env", {"a/.env"}),
        ("a/**/*.pem", {"a/b/k.pem"}),
        ("*.pem", {"a/b/k.pem"}),
        ("a/b", {"a/b/.env", "a/b/k.pem"}),
        ("a/b/", {"a/b/.env", "a/b/k.pem"}),
        ("./a/b/**", {"a/b/.env", "a/b/k.pem"}),
        ("[id].txt", {"[id].txt"}),
    ],
)
def test_hide_covers_what_it_names_and_no_more(hutch, pattern, hidden):
    names = {".env", "a/.env", "a/b/.env", "a/b/k.pem", "[id].txt"}
    for name in names:
        write(hutch.work / name, name + "\n")
    assert set(hutch.run("cat", *names, flags=["--hide", pattern]).stdout.split()) == names - hidden


def test_a_hidden_file_shows_through_no_other_way(hutch):
    write(hutch.work / "app/.env", SECRET)
    (hutch.work / "link").symlink_to("app/.env")
    flags = ["--hide", "**/.env"]
    again = "app/.env" if "map_dirs" in hutch.lacks else "/again/app/.env"
    flags += [] if "map_dirs" in hutch.lacks else ["--map-dir", ".::/again"]
    ways = (
        f"cat link {again}; chmod 644 app/.env; cp app/.env c; ln app/.env h; "
        "mv app/.env m; mv app b; cat app/.env b/.env c h m"
    )
    assert SECRET not in hutch.sh(ways, *flags).stdout
    assert SECRET not in hutch.run(hutch.probe, "cat", "app/.env", flags=flags).stdout
    assert (hutch.work / "app/.env").read_text() == SECRET
    assert hutch.ok(f"cat link {again}", *flags[2:]) == SECRET * 2


def test_a_folder_that_a_guest_closed_does_not_slip_past_a_later_glob(hutch):
    write(hutch.work / "app/.env", SECRET)
    hutch.ok("chmod 0 app", "--hide", "**/.env")
    assert hutch.sh("chmod 700 app; cat app/.env", "--hide", "**/.env").stdout == ""
    assert hutch.ok("chmod 700 app; cat app/.env") == SECRET


def test_files_still_move_in_and_out_of_a_folder_that_holds_a_guard(hutch):
    write(hutch.work / "app/.env", SECRET)
    code = "import os; open('a', 'w'); os.rename('a', 'app/a'); os.link('app/a', 'b')"
    assert hutch.python(code, "--hide", "app/.env").exit_code == 0


def test_a_list_in_a_glob_is_refused_rather_than_hiding_nothing(hutch):
    assert "one --hide for each" in hutch.run("true", flags=["--hide", "*.{pem,key}"]).message


@pytest.mark.parametrize("store", [".ssh/id", ".aws/credentials", ".netrc", ".config/gh/hosts.yml"])
def test_credentials_stay_hidden_in_a_granted_home_unless_named(hutch, store):
    path = write(hutch.home / store, SECRET)
    beside = write(hutch.home / ".ssh/other", "other")
    for flag in ("--allow-read", "--allow-read-write"):
        refused = hutch.run("cat", path, flags=[flag, hutch.home])
        assert (refused.stdout, "credential store" in refused.denials[0].reason) == ("", True)
    named = hutch.run(
        "cat", path, beside, flags=["--allow-read-write", hutch.home, "--allow-read", path]
    )
    assert named.stdout == SECRET


@pytest.mark.parametrize(
    "name",
    [
        "home/.bashrc",
        "home/.gitconfig",
        "home/.config/fish/config.fish",
        "home/.config/hutch/tools/note",
        "home/.local/share/hutch/note",
        "work/.mcp.json",
        "work/.claude/settings.json",
        "work/.claude/settings.team.json",
        "work/.codex/config.toml",
        "work/.cursor/mcp.json",
        "work/.vscode/mcp.json",
        "work/conf/policy.json",
    ],
)
def test_what_the_host_acts_on_is_read_only_unless_named(hutch, name):
    write(hutch.work / "conf/policy.json", "{}")
    path = write(hutch.scratch / name, "{}")
    flags = ["--allow-read-write", hutch.scratch, "--policy", "conf/policy.json"]
    assert hutch.ok(f"cat {path}", *flags) == "{}"
    for attempt in TAMPERING:
        assert hutch.sh(f"F={path}; {attempt}", *flags).exit_code == 1, attempt
        assert path.read_text() == "{}"
    hutch.ok(f"echo >> {path}", *flags, "--allow-read-write", path)


def test_a_start_up_file_that_links_into_the_work_dir_is_guarded_there(hutch):
    write(hutch.work / "bashrc", "")
    hutch.ok("echo x >> bashrc")
    (hutch.home / ".bashrc").symlink_to(hutch.work / "bashrc")
    assert remedies(hutch.sh("echo x >> ./bashrc")) == [f"--allow-read-write {hutch.work}/bashrc"]


def test_a_guarded_link_cannot_be_swapped(hutch):
    write(hutch.work / "shared.json", "{}")
    (hutch.work / ".mcp.json").symlink_to("shared.json")
    assert hutch.sh("ln -sfn other .mcp.json || echo x > shared.json").exit_code == 1
    assert (hutch.work / ".mcp.json").read_text() == "{}"


@pytest.mark.parametrize(
    "script",
    ["echo {} > .mcp.json", "mkdir .cursor; echo {} > .cursor/mcp.json", "ln -s /tmp .vscode"],
)
def test_a_guarded_name_that_a_guest_makes_is_reported(hutch, script):
    (notice,) = hutch.sh(script).notices
    assert "appeared during the call" in notice
    assert hutch.sh("mkdir .claude; touch .claude/notes").notices == []


def test_a_hidden_file_that_the_host_saves_stays_hidden(hutch):
    path = write(hutch.work / "app/.env", "old")
    box = hutch.live(hide=["**/.env", "later"])
    for _ in range(20):
        replace(path, SECRET)
        assert box.run("cat", "app/.env").stdout == ""
    path.rename(hutch.work / "app/backup")
    write(path, SECRET)
    write(hutch.work / "later", SECRET)
    write(hutch.work / ".env", SECRET)
    assert box.run("cat", "app/.env", "app/backup", "later", ".env").stdout == ""
    (hutch.work / "app").rename(hutch.work / "old")
    write(path, SECRET)
    write(hutch.work / "app/plain", "plain")
    assert box.run("cat", "app/.env", "app/plain").stdout == "plain"


def test_a_guard_comes_back_while_a_call_runs(hutch):
    path = write(hutch.work / ".env", "old")
    box = hutch.live(hide=[".env"])
    box.begin("sh", "-c", "touch waiting; until [ -e go ]; do sleep .01; done; sleep .2; cat .env")
    wait_until((hutch.work / "waiting").exists, "the guest runs")
    replace(path, SECRET)
    write(hutch.work / "go", "")
    assert box.next_result().stdout == ""


def test_a_config_that_the_host_adds_between_calls_is_guarded(hutch):
    box = hutch.live()
    write(hutch.work / ".claude/settings.json", "{}")
    hutch.hand_over()
    result = box.sh("echo x > .claude/settings.json || mv .claude gone")
    assert (result.exit_code, result.notices) == (1, [])


@pytest.mark.once
def test_calls_into_a_large_tree_do_not_search_it_again(hutch):
    hutch.hand_over()
    hutch.hands_over = False
    for folder in range(100):
        (hutch.work / str(folder)).mkdir()
        for file in range(1000):
            os.mknod(hutch.work / f"{folder}/{file}.txt", 0o644)
    write(hutch.work / "7/deep/k.kind3", SECRET)
    libc = ctypes.CDLL(None)
    events = libc.inotify_init1(os.O_CLOEXEC)
    any_open = 0x20
    libc.inotify_add_watch(events, bytes(hutch.work / "50"), any_open)

    box = hutch.live(hide=[f"**/*.kind{number}" for number in range(15)])
    assert os.read(events, 4096), "opening the sandbox walks the tree"
    for _ in range(20):
        assert box.run("cat", "7/deep/k.kind3").stdout == ""
    assert select.select([events], [], [], 0)[0] == []
    os.close(events)


@pytest.mark.needs("map_dirs")
def test_a_mapped_file_is_hidden_by_its_guest_name(hutch):
    flags = ["--map-dir", "../outside::/data"]
    for pattern in ("/data/secret.txt", "/data/*.txt"):
        assert hutch.sh("cat /data/secret.txt", *flags, "--hide", pattern).stdout == ""
    assert hutch.ok("cat /data/secret.txt", *flags) == SECRET


def test_a_config_that_appeared_is_guarded_from_the_next_call_on(hutch):
    box = hutch.live()
    assert box.sh("echo { > .mcp.json; sleep 0.05; echo } >> .mcp.json").exit_code == 0
    assert box.sh("echo x > .mcp.json").exit_code == 1


@pytest.mark.once
def test_each_of_hutchs_programs_is_guarded(hutch):
    def may_write(name):
        flags = ["--allow-read-write", hutch.install, "--write"]
        return hutch.cli("check", *flags, hutch.install / "bin" / name).returncode == 0

    programs = [*os.listdir(hutch.install / "bin"), "../lib/libhutch.so.0"]
    assert list(filter(may_write, [*programs, "other"])) == ["other"]
