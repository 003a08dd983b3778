"""What a guest can read and write, and what `hutch check` says of it."""

import os
import tempfile

import pytest
from harness import SECRET, TMP, remedies, write

pytestmark = [pytest.mark.behaviour, pytest.mark.needs("files")]


def test_a_file_outside_is_refused_until_it_is_granted(hutch):
    refused = hutch.run("cat", hutch.secret)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert remedies(refused) == [f"--allow-read {hutch.secret}"]
    assert hutch.run("cat", hutch.secret, flags=remedies(refused)[0].split()).stdout == SECRET


def test_a_remedy_is_safe_to_paste_into_a_shell(hutch):
    odd = write(hutch.outside / "it's $(a)\x1b[2J name", "odd")
    (remedy,) = remedies(hutch.run("cat", odd))
    assert "\x1b" not in remedy
    pasted = hutch.host("bash", "-c", f'"$0" run {remedy} -- cat "$1"', hutch.program, odd)
    assert pasted.stdout == "odd"


CHANGES = [
    "echo new > $F",
    "truncate -s 0 $F",
    "chmod 600 $F",
    "touch $F",
    "rm $F",
    "mv $F $F.x",
    "touch $F.new",
]


@pytest.mark.parametrize("change", CHANGES)
def test_a_read_grant_allows_no_change(hutch, change):
    script = f"F={hutch.secret}; {change}"
    before = hutch.secret.stat()
    refused = hutch.sh(script, "--allow-read", hutch.outside)
    assert refused.exit_code != 0
    assert remedies(refused) == [f"--allow-read-write {hutch.secret}"]
    assert (hutch.secret.stat().st_mode, hutch.secret.stat().st_mtime_ns) == (
        before.st_mode,
        before.st_mtime_ns,
    )
    assert os.listdir(hutch.outside) == ["secret.txt"]
    hutch.ok(script, "--allow-read-write", hutch.outside)


def test_a_fifo_in_a_read_grant_cannot_be_written(hutch):
    os.mkfifo(hutch.outside / "pipe")
    script = f"exec 3<> {hutch.outside}/pipe"
    assert hutch.sh(script, "--allow-read", hutch.outside).exit_code == 1
    hutch.ok(script, "--allow-read-write", hutch.outside)


def test_a_sibling_whose_name_starts_with_the_work_dirs_is_outside(hutch):
    sibling = write(hutch.scratch / "work-other/file", SECRET)
    assert hutch.run("cat", sibling).stdout == ""
    assert hutch.cli("check", "--work-dir", ".", sibling).returncode == 1
    assert hutch.run("cat", sibling, work_dir=sibling.parent).stdout == SECRET


def test_links_and_dots_lead_nowhere_outside(hutch):
    (hutch.work / "link").symlink_to(hutch.secret)
    ways = [
        "link",
        "../outside/secret.txt",
        f"/..{hutch.secret}",
        f"/proc/1/root{hutch.secret}",
        f"/proc/1/cwd/host{hutch.secret}",
        f"/proc/$PPID/root{hutch.secret}",
    ]
    assert hutch.sh("cat " + " ".join(ways)).stdout == ""
    assert hutch.sh("cat " + " ".join(ways[:3]), "--allow-read", hutch.outside).stdout == SECRET * 3
    assert remedies(hutch.run("cat", "link")) == [f"--allow-read {hutch.secret}"]


def test_the_system_is_read_only_and_etc_is_sparse(hutch):
    for path in ("/usr/made", "/made", "/etc/made", "/etc/passwd", "/dev/made"):
        assert hutch.sh(f"echo x >> {path}").exit_code == 1, path
    assert hutch.sh("cat /etc/shells; ls /etc/apt || ls /var/log || ls /root").stdout == ""
    assert hutch.ok("ls /etc/apt", "--allow-read", "/etc/apt") != ""


@pytest.mark.needs("hidden_file_metadata")
def test_what_is_not_granted_does_not_exist(hutch):
    assert hutch.sh(f"test -e {hutch.secret}").exit_code == 1
    hutch.ok(f"test -e {hutch.secret}", "--allow-read", hutch.outside)


def test_the_home_tmp_and_shared_memory_are_private(hutch):
    name = hutch.scratch.name
    files = f"~/{name} {TMP}/{name} /dev/shm/{name}"
    assert hutch.ok(f"echo x | tee {files} >/dev/null; cat {files}") == "x\n" * 3
    assert hutch.ok(f"cat {files}; find {TMP} /dev/shm ~/* -mindepth 1 2>/dev/null || true") == ""
    assert not any(os.path.exists(f"{top}/{name}") for top in (hutch.home, "/tmp", "/dev/shm"))


@pytest.mark.needs("map_dirs")
def test_a_directory_is_mapped_under_another_name(hutch):
    assert hutch.ok("cat /data/in/secret.txt", "--map-dir", "../outside::/data/in::ro") == SECRET
    assert hutch.sh("touch /data/made", "--map-dir", "../outside::/data::ro").exit_code == 1
    assert hutch.sh(f"cat {hutch.secret}", "--map-dir", "../outside::/data").stdout == ""
    hutch.ok("touch /data/made", "--map-dir", "../outside::/data")
    assert (hutch.outside / "made").exists()


@pytest.mark.needs("map_dirs")
def test_a_mapping_leaves_no_placeholder(hutch):
    flags = ["--map-dir", f"../outside::{hutch.work}/inner"]
    assert "no placeholder" in hutch.run("true", flags=flags).message
    assert os.listdir(hutch.work) == []
    (hutch.work / "inner").mkdir()
    assert hutch.ok("cat inner/secret.txt", *flags) == SECRET


def test_the_innermost_grant_decides(hutch):
    write(hutch.work / "fixed/open/file", "")
    flags = ["--allow-read", "fixed", "--allow-read-write", "fixed/open"]
    assert hutch.sh("touch fixed/made", *flags).exit_code == 1
    assert hutch.sh("mv fixed moved", *flags).exit_code == 1
    hutch.ok("touch made fixed/open/made", *flags)


def test_a_grant_named_through_a_link_has_both_names(hutch):
    (hutch.scratch / "alias").symlink_to("outside")
    script = f"cat {hutch.scratch}/alias/secret.txt {hutch.secret}"
    assert hutch.ok(script, "--allow-read", "../alias") == SECRET * 2


def test_a_link_that_a_guest_could_have_made_does_not_steer_a_grant(hutch):
    hutch.ok(f"ln -s {hutch.outside} data")
    refused = hutch.run("true", flags=["--allow-read", "data"])
    assert refused.exit_code == 125
    assert f"leads out to {hutch.outside}" in refused.message
    assert hutch.ok("cat data/secret.txt", "--allow-read", hutch.outside) == SECRET


def test_the_whole_file_system_can_be_granted_for_reading(hutch):
    write(hutch.home / ".ssh/key", SECRET)
    result = hutch.sh(f"touch made; cat {hutch.secret} {hutch.home}/.ssh/key", "--allow-read", "/")
    assert result.stdout == SECRET
    assert (hutch.work / "made").exists()
    assert hutch.sh(f"touch {hutch.outside}/made", "--allow-read", "/").exit_code == 1


def test_a_relative_work_dir_may_not_be_the_home_or_the_root(hutch):
    for place in (hutch.home, "/"):
        refused = hutch.run("true", cwd=place)
        assert (refused.exit_code, "absolute path" in refused.message) == (125, True)
    assert hutch.run("true", work_dir=hutch.home).exit_code == 0


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["new.txt"], 0, "work_dir grants"),
        (["--write", "new.txt"], 0, "allowed: write"),
        (["/usr/bin/env"], 0, "read-only"),
        (["--write", "/usr/bin/env"], 1, "--allow-read-write /usr/bin/env"),
        (["../outside/secret.txt"], 1, "--allow-read /"),
        (["--allow-read", "../outside", "../outside/secret.txt"], 0, "allow_read grants"),
        (["--map-dir", "../outside::/data", "../outside"], 0, "as /data"),
        (["--hide", "*.key", "a.key"], 1, "--hide"),
        (["--write", ".mcp.json"], 1, "MCP client"),
        (["--map-dir", "../outside::/data", "/data/secret.txt"], 0, "outside/secret.txt"),
        (["--write", "/dev/null"], 0, "has its own"),
        (["https://a.test"], 1, "add --allow-host https://a.test"),
        ([], 125, "one path"),
    ],
)
def test_check_gives_the_verdict_and_its_rule(hutch, words, code, said):
    write(hutch.work / "a.key", "")
    done = hutch.cli("check", "--work-dir", ".", *words)
    assert done.returncode == code
    assert said in done.stdout + done.stderr


def test_a_write_beside_a_work_dir_under_tmp_is_refused_and_not_lost(hutch):
    with tempfile.TemporaryDirectory(dir="/tmp") as parent:
        os.chmod(parent, 0o777)
        os.mkdir(f"{parent}/work")
        refused = hutch.sh(f"touch {TMP}/own && echo x > ../out.txt", work_dir=f"{parent}/work")
        assert (refused.exit_code, remedies(refused)) == (1, [f"--allow-read-write {parent}"])
        hutch.ok("echo x > ../out.txt", *remedies(refused)[0].split(), work_dir=f"{parent}/work")
        assert os.path.exists(f"{parent}/out.txt")


@pytest.mark.needs("map_dirs")
def test_the_remedy_for_a_read_only_mapping_works(hutch):
    flags = ["--map-dir", "../outside::/data::ro"]
    (remedy,) = remedies(hutch.run("touch", "/data/new", flags=flags))
    hutch.ok("touch /data/new", *flags, *remedy.split())
