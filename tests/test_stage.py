"""`--stage` holds writes back, and `hutch stage` shows, applies and undoes them."""

import json
import os
import pty
import shutil
import struct

import pytest
from boxes import Box
from harness import SECRET, wait_until, write
from stages import STAGE, changes, keep_times, on_host, refusal, snapshot, stage, store

pytestmark = pytest.mark.needs("stage")


def files(hutch, **contents):
    for name, content in contents.items():
        write(hutch.work / name.replace("__", "/"), content)
    keep_times(hutch)


def test_writes_of_every_kind_of_guest_are_held_back_and_last(hutch):
    files(hutch, old="old\n", dir__inner="inner\n")
    before = snapshot(hutch.work)
    hutch.ok("echo shell >> old", *STAGE)
    assert hutch.exec("python", "open('python', 'w').write('1')", *STAGE).exit_code == 0
    assert not hutch.tool("write", STAGE, file_path="tool", content="2")["is_error"]
    edit = {"file_path": "dir/inner", "old_string": "inner", "new_string": "3"}
    assert not hutch.tool("edit", STAGE, **edit)["is_error"]
    assert not hutch.tool("bash", [*STAGE, "--shell=wasm"], command="echo 4 > wasm")["is_error"]
    assert snapshot(hutch.work) == before
    seen = "cat old python tool dir/inner wasm"
    assert hutch.ok(seen, *STAGE) == "old\nshell\n123\n4\n"
    assert hutch.ok("ls", "--stage", "other") == "dir\nold\n"
    assert "Applied 5 changes" in stage(hutch, "apply", "s")
    assert on_host(hutch, seen) == "old\nshell\n123\n4\n"


def test_other_names_for_the_work_dir_are_staged_too(hutch):
    files(hutch, dir__a="a")
    flags = ["--map-dir", "dir::/alias", "--allow-read-write", hutch.outside]
    hutch.ok(f"echo 1 > /alias/b; test -e dir/b; echo 2 > {hutch.outside}/direct", *STAGE, *flags)
    assert list(changes(hutch)) == ["dir/b"] and os.listdir(hutch.work / "dir") == ["a"]
    assert (hutch.outside / "direct").exists()


def test_a_wider_grant_does_not_go_round_the_stage(hutch):
    hutch.ok("echo 1 > ../work/new", *STAGE, "--allow-read-write", hutch.scratch)
    assert os.listdir(hutch.work) == [] and list(changes(hutch)) == ["new"]
    peek = f"ls {store(hutch)}/layer"
    assert hutch.sh(peek, "--allow-read-write", hutch.scratch).exit_code != 0
    assert hutch.ok(peek, "--allow-read", store(hutch)) == "new\n"


def test_a_folder_is_renamed_by_any_call(hutch):
    files(hutch, a__deep__x="x", b__y="y", c__z="z")
    hutch.python("import os; os.rename('a/', 'a2')", *STAGE)
    hutch.ok("mv --no-clobber b b2", *STAGE)
    assert hutch.run(hutch.probe, "rename", "c", "c2", flags=STAGE).exit_code == 0
    stage(hutch, "apply", "s")
    assert sorted(snapshot(hutch.work)) == [
        "a2",
        "a2/deep",
        "a2/deep/x",
        "b2",
        "b2/y",
        "c2",
        "c2/z",
    ]


def test_a_hidden_file_stays_hidden_and_in_place(hutch):
    files(hutch, dir__key=SECRET)
    result = hutch.sh("cat dir/key; mv dir moved; cat moved/key", *STAGE, "--hide", "dir/key")
    assert SECRET not in result.stdout and changes(hutch) == {}
    assert hutch.ok("mv dir moved; cat moved/key", *STAGE) == SECRET


@pytest.mark.parametrize(
    "moves",
    [
        ["mv dir/key dir/key~"],
        ["mkdir -p a/b; mv dir/key a/b/c", "mv a/b other/d"],
        ["mv dir moved"],
        ["mv dir/key old; cp old dir/key", "mv dir/key older"],
        ["mv dir/key ../granted/key"],
        ["mv dir/key ../outside/key", "mv ../outside/key other/back"],
    ],
    ids=["renamed", "twice", "with its folder", "replaced", "to another grant", "out and back"],
)
def test_a_hidden_file_that_the_host_moves_stays_hidden(hutch, moves):
    write(hutch.scratch / "granted/plain", "plain")
    files(hutch, dir__key=SECRET, dir__plain="plain", other__plain="plain")
    box = hutch.live(stage="s", hide=["dir/key"], allow_read=["../granted"])
    for move in ["true", *moves]:
        on_host(hutch, move)
        seen = box.sh("find . ../granted -type f -exec cat {} +").stdout
        assert SECRET not in seen and seen.count("plain") >= 3, move


def test_the_diff_is_a_patch_that_git_applies(hutch):
    lines = "".join(f"line {n}\n" for n in range(30))
    files(hutch, edited=lines, gone="x\n", script="x\n", swapped="x\n", crlf="a\r\nb\r\n")
    shutil.copytree(hutch.work, hutch.scratch / "copy")
    hutch.hands_over = True
    script = r"""sed -i 's/^line 2$/two/; s/line 25/+x/' edited; rm gone; chmod +x script
        ln -sf edited swapped; printf 'a\r\nc' > crlf; touch empty; mkdir dir
        for name in 'with space' $'new\nline' $'\xff"\\' é; do echo odd > "dir/$name"; done"""
    hutch.ok(script, *STAGE)
    patch = stage(hutch, "diff", "s").encode(errors="surrogateescape")
    assert b"@@ -1,6 +1,6 @@\n line 0\n line 1\n-line 2\n+two\n" in patch
    hutch.host("git", "apply", stdin=patch, cwd=hutch.scratch / "copy")
    stage(hutch, "apply", "s")
    assert snapshot(hutch.scratch / "copy") == snapshot(hutch.work)


def test_stat_and_json_count_lines_and_name_binary_files(hutch):
    files(hutch, text="a\nb\n", same="same")
    hutch.ok(r"printf 'a\nc\nd\n' > text; printf 'x\0y' > blob; printf same > same", *STAGE)
    assert [line.split() for line in stage(hutch, "diff", "--stat").splitlines()] == [
        ["blob", "|", "Bin"],
        ["text", "|", "3", "++-"],
        ["2", "files", "changed,", "2", "insertions(+),", "1", "deletion(-)"],
    ]
    found = changes(hutch)
    assert found["blob"]["change"] == "added" and found["blob"]["binary"]
    assert "Binary files /dev/null and b/blob differ" in found["blob"]["patch"]
    assert (found["text"]["added_lines"], found["text"]["removed_lines"]) == (2, 1)
    assert list(changes(hutch, "text")) == ["text"]


def test_a_terminal_gets_colour_and_none_of_the_guests_controls(hutch):
    hutch.ok(r"printf 'evil\033[2K\rgood\n' > $'\033[8m'", *STAGE)
    ours, theirs = pty.openpty()
    stage(hutch, "diff", stdout=theirs)
    shown = os.read(ours, 4096).decode()
    os.close(ours), os.close(theirs)
    assert "\033[32m+evil\\x1b[2K\\x0dgood\033[m" in shown and "\033[8m" not in shown
    assert "+evil\033[2K\rgood\n" in stage(hutch, "diff")


def test_chosen_paths_are_applied_or_discarded_and_the_rest_stays_staged(hutch):
    files(hutch, redone__old="old", redone__kept="kept", edited="old")
    script = (
        "rm -r redone; mkdir -p redone new/dir; touch redone/{a,b} new/dir/{a,b}; echo > edited"
    )
    hutch.ok(script, *STAGE)
    stage(hutch, "apply", "s", "new/dir/a", "redone/a")
    stage(hutch, "discard", "s", "kept", "../edited", cwd=hutch.work / "redone")
    assert list(changes(hutch)) == ["new/dir/b", "redone/b", "redone/old"]
    on_host(hutch, "echo later > redone/a")
    assert hutch.ok("ls redone; cat redone/a edited", *STAGE) == "a\nb\nkept\nlater\nold"
    assert "nothing is staged at 'edited'" in refusal(hutch, "apply", "s", "edited")
    assert "not in the stage's work dir" in refusal(hutch, "apply", "s", "../outside")


CONFLICTS = {
    "both edit": ("echo guest > file", "echo host > file", "file"),
    "same size and time": (
        "echo guest > file",
        "cp -p file x; printf new > file; touch -r x file",
        "file",
    ),
    "host deletes": ("echo guest > file", "rm file", "file"),
    "guest deletes": ("rm file", "echo host > file", "file"),
    "host chmods": ("echo guest > file", "chmod +x file", "file"),
    "both create": ("echo guest > new", "echo host > new", "new"),
    "host adds to a deleted folder": ("rm -r dir", "echo host > dir/new", "dir/new"),
    "host links a folder out": ("echo guest > dir/new", "rm -r dir; ln -s ../outside dir", "dir"),
}


@pytest.mark.once
@pytest.mark.parametrize("case", CONFLICTS)
def test_a_conflict_applies_nothing_and_is_listed(hutch, case):
    guest, host, path = CONFLICTS[case]
    files(hutch, file="old", dir__inner="old")
    original_outside = snapshot(hutch.outside)
    hutch.ok(f"{guest}; touch other", *STAGE)
    on_host(hutch, host)
    hutch.ok("true", *STAGE)
    before = snapshot(hutch.work)
    assert refusal(hutch, "apply", "s").endswith(f": {path}\n")
    assert snapshot(hutch.work) == before and changes(hutch)[path]["conflict"]
    stage(hutch, "apply", "s", "--force")
    assert changes(hutch) == {} and snapshot(hutch.outside) == original_outside
    stage(hutch, "undo", "s")
    assert snapshot(hutch.work) == before


@pytest.mark.once
def test_what_loses_nothing_is_no_conflict(hutch):
    files(hutch, touched="old", opened="old", earlier="old", dir__a="old", left__a="old")
    hutch.ok("echo 1 | tee touched both dir/a; : 3<> opened; touch left/x; rm left/x", *STAGE)
    on_host(hutch, "touch touched; echo 1 > both; echo 2 | tee opened earlier dir/b; chmod 700 dir")
    on_host(hutch, "rm -r left")
    hutch.ok("echo 3 >> earlier", *STAGE)
    stage(hutch, "apply", "s")
    assert on_host(hutch, "cat touched opened earlier; stat -c %a dir") == "1\n2\n2\n3\n700\n"
    assert not (hutch.work / "left").exists()


@pytest.mark.once
def test_what_guests_changed_back_leaves_the_hosts_change_alone(hutch):
    files(hutch, file="old", dir__a="old")
    hutch.ok("echo new > file; printf old > file; mv dir away; mv away dir", *STAGE)
    on_host(hutch, "echo host | tee file dir/a")
    assert "nothing to apply" in stage(hutch, "apply")
    assert hutch.ok("cat file dir/a", *STAGE) == "host\nhost\n"


def test_an_open_stage_can_be_read_and_a_change_meanwhile_conflicts(hutch):
    files(hutch, file="old")
    box = hutch.live(stage="s")
    box.sh("echo guest > file")
    on_host(hutch, "echo host > file")
    box.sh("sed -i s/guest/again/ file")
    assert "+again" in stage(hutch, "diff") and "in use" in stage(hutch, "list")
    for message in (refusal(hutch, "apply"), hutch.sh("true", *STAGE).message):
        assert "is in use" in message
    box.process.kill()
    box.process.wait()
    assert refusal(hutch, "apply").endswith(": file\n")


MEANWHILE = {
    "host deletes": ("echo guest >> file", "rm file", "file"),
    "host deletes the folder": ("touch dir/new", "rm -r dir", "dir"),
    "host moves a folder into a deleted one": (
        "rm -r dir",
        "mv other dir/",
        "dir, dir/other, dir/other/inner",
    ),
    "host swaps folders": ("echo guest > dir/inner", "mv dir old; mv other dir", "dir/inner"),
    "host works beside it": (
        "mv file dir/moved; mv other dir/; echo guest > dir/inner; touch new",
        "touch mine dir/mine",
        None,
    ),
}


@pytest.mark.once
@pytest.mark.parametrize("case", MEANWHILE)
def test_what_the_host_moves_or_deletes_while_the_sandbox_is_open_conflicts(hutch, case):
    guest, host, paths = MEANWHILE[case]
    files(hutch, file="old", dir__inner="old", other__inner="mine")
    box = hutch.live(stage="s")
    assert box.sh(guest).exit_code == 0
    on_host(hutch, host)
    box.process.communicate()
    if paths:
        assert refusal(hutch, "apply").endswith(f": {paths}\n")
    else:
        stage(hutch, "apply")


def test_each_call_sees_the_hosts_present_files(hutch):
    files(hutch, saved="old", gone="old")
    box = hutch.live(stage="s")
    assert box.sh("cat saved gone new").stdout == "oldold"
    on_host(hutch, "echo 1 > draft; mv draft saved; rm gone; echo 2 > new")
    assert box.sh("cat saved gone new").stdout == "1\n2\n"


def test_a_name_that_the_host_makes_later_is_guarded(hutch):
    keep_times(hutch)
    box = hutch.live(stage="s", hide=["key", "dir/key"])
    on_host(hutch, f"echo {SECRET} > key; echo open > plain; echo {{}} > .mcp.json")
    assert box.sh("cat key plain; echo > .mcp.json").stdout == "open\n"
    box.begin(
        "sh", "-c", "touch began; until test -e dir/key; do sleep .01; done; sleep .1; cat dir/key"
    )
    wait_until((store(hutch) / "layer/began").exists, "the call runs")
    on_host(hutch, f"mkdir draft; echo {SECRET} > draft/key; mv draft dir")
    assert "Permission denied" in box.next_result().stderr
    assert list(changes(hutch)) == ["began"]


@pytest.mark.parametrize("is_live", [False, True], ids=["once", "live"])
def test_exec_runs_the_staged_version_of_its_file(hutch, is_live):
    files(hutch, edited="echo host", gone="echo host", dir__inner="echo host", kept="echo kept")
    script = f"echo echo staged | tee edited new; rm -r gone dir; mkdir dir; ln -s {hutch.secret} l"
    hutch.ok(script, *STAGE)

    flags = ["--in", Box(hutch).start(*STAGE).name] if is_live else ["--work-dir", ".", *STAGE]

    def run(name):
        return hutch.cli("exec", *flags, "--lang", "command", name)

    assert [run(name).stdout for name in ("edited", "new", "kept")] == ["staged\n"] * 2 + ["kept\n"]
    for name in ("gone", "dir/inner", "l"):
        assert "the stage 's' has deleted it, or put a link" in run(name).stderr


def test_the_hosts_attributes_outlast_apply_and_undo(hutch):
    files(hutch, edited="old", dir__gone="old")
    paths = [hutch.work / name for name in ("edited", "dir", "dir/gone")]
    # The owner may write; one more user may read; the group, though the mode says it may, may not.
    entries = [(1, 6, 0), (2, 4, os.stat(paths[0]).st_uid), (4, 0, 0), (16, 4, 0), (32, 0, 0)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    os.setxattr(paths[0], "system.posix_acl_access", acl)
    for path in paths:
        os.setxattr(path, "user.note", b"mine")

    def attributes(path):
        return {name: os.getxattr(path, name) for name in os.listxattr(path)}

    before = list(map(attributes, paths))
    hutch.python(
        "import os; open('edited', 'a').write('!'); os.setxattr('edited', 'user.x', b'')", *STAGE
    )
    hutch.ok("rm -r dir", *STAGE)
    stage(hutch, "apply")
    assert paths[0].read_text() == "old!" and attributes(paths[0]) == before[0]
    stage(hutch, "undo")
    assert list(map(attributes, paths)) == before


@pytest.mark.once
def test_holes_stay_holes(hutch):
    hutch.ok("truncate -s 4M big; echo middle >> big; truncate -s 8M big", *STAGE)
    stage(hutch, "apply")
    assert (hutch.work / "big").read_bytes() == (bytes(4 << 20) + b"middle\n").ljust(8 << 20, b"\0")
    assert (hutch.work / "big").stat().st_blocks * 512 < 1 << 20


def test_undo_checks_for_later_changes(hutch):
    files(hutch, file="old")
    hutch.ok("echo guest > file; mkdir dir; touch dir/a", *STAGE)
    stage(hutch, "apply")
    on_host(hutch, "echo host > file; touch dir/mine")
    before = snapshot(hutch.work)
    assert refusal(hutch, "undo").endswith(": dir/mine, file\n")
    assert snapshot(hutch.work) == before
    stage(hutch, "undo", "--force")
    assert on_host(hutch, "cat file; ls dir") == "oldmine\n"
    assert list(changes(hutch)) == ["dir/a", "file"]
    assert "nothing to undo" in stage(hutch, "undo")


def test_applied_files_are_new_to_make_and_keep_their_order(hutch):
    hutch.ok("touch -d 2001-01-01 z; touch -d 2002-01-01 a", *STAGE)
    on_host(hutch, "touch built")
    stage(hutch, "apply")
    assert on_host(hutch, "ls -rt") == "built\nz\na\n"


def test_apply_sets_no_privilege_bit_and_splits_hard_links(hutch):
    hutch.ok("echo x > program; ln program twin", *STAGE)
    keep_times(hutch)
    (store(hutch) / "layer/program").chmod(0o6755)
    stage(hutch, "apply")
    assert on_host(hutch, "stat -c '%a %h' program twin") == "755 1\n755 1\n"


def test_apply_writes_through_no_link(hutch):
    (hutch.work / "out").symlink_to(hutch.outside)
    (hutch.work / "secret").symlink_to(hutch.secret)
    before = snapshot(hutch.outside)
    script = f"rm out secret; mkdir out; echo x | tee secret out/secret.txt; ln -s {hutch.secret} l"
    hutch.ok(script, *STAGE)
    assert SECRET not in stage(hutch, "diff")
    for action in ("apply", "undo"):
        stage(hutch, action)
        assert snapshot(hutch.outside) == before
    assert (hutch.work / "out").is_symlink()


def test_list_and_discard(hutch):
    assert stage(hutch, "list") == ""
    hutch.ok("mkdir closed; touch closed/a; chmod 0 closed", *STAGE)
    assert json.loads(stage(hutch, "list", "--json")) == [
        {"name": "s", "work_dir": str(hutch.work), "state": "ready", "problem": None}
        | {"changes": 2, "undos": 0}
    ]
    stage(hutch, "discard")
    assert os.listdir(store(hutch).parent) == os.listdir(hutch.work) == []


def test_a_tree_past_the_limits_is_refused_and_can_be_mended_or_discarded(hutch):
    deep = "import os\nfor _ in range(300): os.mkdir('d'); os.chdir('d')"
    for name in ("s", "t"):
        hutch.python(deep, "--stage", name)
    assert "256 levels" in refusal(hutch, "apply", "s")
    hutch.ok("rm -r d; touch a", *STAGE)
    assert list(changes(hutch)) == ["a"]
    stage(hutch, "discard", "t")
    assert os.listdir(store(hutch).parent) == ["s"]


def test_bad_input_names_its_remedy(hutch):
    assert "--work-dir" in hutch.sh("true", *STAGE, work_dir=None).message
    assert "write a name" in hutch.sh("true", "--stage", "../x").message
    assert "XDG_DATA_HOME" in hutch.sh("true", *STAGE, work_dir=hutch.home).message
    assert "has no stage" in refusal(hutch, "diff")
    assert "no stage 'x'" in refusal(hutch, "diff", "x")
    assert "no stage's name" in refusal(hutch, "discard", "..")
    assert "write 'hutch stage" in refusal(hutch, "commit")
    hutch.ok("true", *STAGE)
    assert f"belongs to {hutch.work}" in hutch.sh("true", *STAGE, work_dir=hutch.outside).message
    hutch.ok("true", "--stage", "t")
    assert "more than one stage" in refusal(hutch, "apply")
    write(store(hutch) / "format", "2\n")
    for message in (hutch.sh("true", *STAGE).message, refusal(hutch, "apply", "s")):
        assert "upgrade Hutch" in message
    assert "broken" in stage(hutch, "list")
