"""Runs the macOS sources on Linux, where tests/macos stands in for the kernel and confines nothing.

So these show what the profiles say and that all around them works, not what a Mac makes of them.
"""

import json
import os
import pty
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ORDINARY_USER, SECRET, Hutch, wait_until, write
from seatbelt import allows, parse

READ, WRITE, REMOVE, CREATE = (
    "file-read-data",
    "file-write-data",
    "file-write-unlink",
    "file-write-create",
)


@pytest.fixture(scope="module")
def install():
    with tempfile.TemporaryDirectory(prefix="hutch-macos-") as folder:
        os.chmod(folder, 0o755)
        for name in ("bin", "tools"):
            shutil.copytree(BUILD / "macos-on-linux" / name, Path(folder, name))
        shutil.copytree(BUILD / "share", Path(folder, "share"))
        yield Path(folder)


@pytest.fixture
def mac(install):
    write(install / "leak", "")
    write(install / "profile.sb", "", 0o666)
    scratch = Path(tempfile.mkdtemp(prefix="hutch-test-", dir="/var/tmp")).resolve()
    harness = Hutch(install, scratch, ORDINARY_USER if os.geteuid() == 0 else None)
    yield harness
    harness.clean_up()


def last_profile(mac):
    return parse((mac.install / "profile.sb").read_bytes().decode())


def profile_of(mac, *flags):
    result = mac.run("true", flags=flags)
    assert (result.status, result.isolation.enforcer) == ("exited", "seatbelt")
    return last_profile(mac)


def access(rules, path):
    return "r" * allows(rules, READ, path) + "w" * allows(rules, WRITE, path)


def is_running(pid):
    try:
        return ") Z" not in Path(f"/proc/{int(pid)}/stat").read_text()
    except OSError:
        return False


def test_files_are_closed_unless_granted(mac):
    paths = [mac.secret, mac.home / ".gitconfig", mac.work / "new", f"{mac.work}2", "/usr/bin/env"]
    for flags, expected in [
        ([], ["", "", "rw", "", "r"]),
        (["--allow-read", mac.outside], ["r", "", "rw", "", "r"]),
        (["--allow-read-write", mac.secret], ["rw", "", "rw", "", "r"]),
    ]:
        rules = profile_of(mac, *flags)
        assert [access(rules, path) for path in paths] == expected
        assert allows(rules, "process-exec", mac.secret) == bool(flags)


def test_the_sandbox_has_folders_of_its_own_which_go_with_it(mac):
    home, tmp = map(Path, mac.sh('mkdir -m 0 ~/closed; echo "$HOME" "$TMPDIR"').stdout.split())
    rules = last_profile(mac)
    paths = [home / "a", tmp / "a", home.parent / "hutch-code/a", home.parent / "a", "/tmp/a"]
    assert [access(rules, path) for path in paths] == ["rw", "rw", "r", "", ""]
    assert not allows(rules, REMOVE, home)
    wait_until(lambda: not home.parent.exists(), "the folders have gone")


def test_guards_and_hidden_files_hold_as_hutch_check_says(mac):
    mac.host("git", "init", "-q")
    key = write(mac.home / ".ssh/id", SECRET)
    hidden = write(mac.work / "deep/er/.env", SECRET)
    flags = ["--allow-read-write", mac.home, "--hide", hidden]
    rules = profile_of(mac, *flags)
    expected = {
        key: "",
        hidden: "",
        mac.home / "Library/Keychains/login.keychain-db": "",
        mac.home / "Library/LaunchAgents/a.plist": "r",
        mac.home / ".zshrc": "r",
        mac.home / "notes": "rw",
        mac.work / ".git/config": "r",
        mac.work / ".git/hooks/pre-commit": "r",
        mac.work / ".git/index": "rw",
        mac.work / ".mcp.json": "r",
        mac.work / "deep/er/other": "rw",
    }
    assert {path: access(rules, path) for path in expected} == expected
    for path, may in expected.items():
        assert (mac.cli("check", "--work-dir", ".", *flags, path).returncode == 0) == ("r" in may)
        assert allows(rules, "file-clone", path) == ("r" in may)
        for operation in (CREATE, REMOVE, "file-link", "file-write-mode"):
            assert allows(rules, operation, path) == ("w" in may)
    assert not allows(rules, "file-clone", mac.work / "deep", "DIRECTORY")
    for folder in (".", ".git", "deep", "deep/er", ".vscode"):
        assert not allows(rules, REMOVE, mac.work / folder)
        assert not allows(rules, CREATE, mac.work / folder)
    assert access(profile_of(mac, *flags, "--allow-read", key), key) == "r"


def test_a_grant_of_the_root_leaves_out_the_second_name_of_the_users_files(mac):
    rules = profile_of(mac, "--allow-read", "/")
    assert access(rules, mac.secret) == "r"
    assert not access(rules, f"/System/Volumes/Data{mac.home}/.ssh/id")


@pytest.mark.parametrize(
    "name", ['a")) (allow default) ;', "back\\", 'both\\"', "line\n(allow default)", "é #|"]
)
def test_a_path_stays_text(mac, name):
    hidden = write(mac.scratch / name / name, SECRET)
    rules = profile_of(mac, "--allow-read", hidden.parent, "--hide", hidden.parent / "*")
    assert access(rules, hidden.parent / "other") == "r"
    assert not access(rules, hidden)
    assert not access(rules, mac.secret)
    assert ["allow", "default"] not in rules


def test_the_network_and_the_host_are_closed_but_for_a_granted_socket(mac):
    path = mac.work / "agent"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        for flags in ([], ["--allow-socket", path]):
            rules = profile_of(mac, *flags)
            assert allows(rules, "network-outbound", path, "unix-socket") == bool(flags)
    for operation, subject, kind in [
        ("network-outbound", "localhost:80", "ip"),
        ("network-bind", "localhost:80", "ip"),
        ("network-outbound", "/private/var/run/mDNSResponder", "unix-socket"),
        ("mach-lookup", "com.apple.SecurityServer", ""),
        ("sysctl-read", "kern.procargs2", ""),
        ("process-info-pidinfo", "others", ""),
        ("signal", "others", ""),
    ]:
        assert not allows(rules, operation, subject, kind)
    assert allows(rules, "signal", "same-sandbox")


def test_spawning_is_denied_unless_granted(mac):
    assert allows(profile_of(mac), "process-fork")
    assert not allows(profile_of(mac, "--no-spawn"), "process-fork")


@pytest.mark.parametrize(
    ("leak", "fault"),
    [
        ("all", "could read a file that was not granted"),
        ("profile", "refused the profile (unbound variable)"),
        ("marker", "could not be told from the other processes"),
        ("write free", "could not write a granted file"),
        ("write outside", "could write a file that was not granted"),
        ("chmod outside", "could change the mode"),
        ("read hidden", "could read a hidden file"),
        ("write guarded", "could write a guarded file"),
        ("link guarded", "could link to a guarded file"),
        ("rename folder", "could move a guarded file's folder"),
        ("connect loopback", "could connect"),
        ("fork process", "could start a process"),
        ("signal process", "could signal"),
        ("inspect process", "could read the environment"),
    ],
)
def test_nothing_runs_if_the_profile_does_not_bite(mac, leak, fault):
    write(mac.install / "leak", leak)
    done = mac.cli("run", "--work-dir", ".", "touch", "ran")
    assert done.returncode == 125
    assert fault in done.stderr
    assert not (mac.work / "ran").exists()


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["run", "--allow-host", "a.test", "true"], "no network gate"),
        (["run", "--publish", "8000", "true"], "no network gate"),
        (["run", "--work-dir", ".", "--stage", "a", "true"], "cannot keep stage"),
        (["run", "--map-dir", ".::/data", "true"], "cannot keep map_dirs"),
        (["run", "--enforcer", "subprocess", "true"], "needs Linux"),
        (["exec", "--lang", "typescript", "-c", "1"], "need Linux"),
        (["mcp", "--http", "0"], "needs Linux"),
        (["start", "a"], "need Linux"),
        (["stage", "list"], "need Linux"),
    ],
)
def test_what_cannot_work_there_is_refused(mac, words, advice):
    done = mac.cli(*words)
    assert done.returncode == 125
    assert advice in done.stderr


def test_a_call_has_its_streams_its_variables_and_its_exit_code(mac):
    script = 'wc -c; echo "${#1} <$HOST_TOKEN>" >&2; ls /proc/$$/fd; exit 3'
    result = mac.run("sh", "-c", script, "sh", "a" * 100_000, stdin="b" * 300_000)
    assert (result.exit_code, result.stderr) == (3, "100000 <>\n")
    assert result.stdout.split() == ["300000", "0", "1", "2"]
    assert "No such file or directory" in mac.run("./missing").message
    assert "chmod +x" in mac.run(write(mac.work / "plain", "")).message
    snippet = mac.cli("exec", "--lang", "python", "-c", "print(6 * 7)")
    assert snippet.stdout == "42\n"


def test_a_call_may_use_its_own_terminal_only(mac):
    master, slave = pty.openpty()
    with os.fdopen(master, "rb", 0) as screen, os.fdopen(slave) as terminal:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        assert mac.start(["setsid", "-wc", mac.program, "run", "tty"], **streams).wait() == 0
        own, rules = screen.readline().decode().strip(), last_profile(mac)
        assert (access(rules, own), access(rules, os.ttyname(slave))) == ("rw", "")


def test_limits_end_a_call(mac):
    # Linux would count the threads of other tests against the limit that is meant for macOS.
    mac.restricted = ["unshare", "--map-current-user"]
    hog = ["python3", "-c", "import time; a = b'a' * (90 << 20); time.sleep(60)"]
    three = ["sh", "-c", "sleep 60 & sleep 60 & wait"]
    for flags, argv, status in [
        (["--timeout", "100ms"], ["sleep", "60"], "timeout"),
        (["--max-cpu-time", "50ms"], ["sh", "-c", "while :; do :; done"], "cpu"),
        (["--max-memory", "64M"], hog, "memory"),
        (["--max-processes", "2"], three, "signaled"),
        (["--max-processes", "3", "--timeout", "200ms"], three, "timeout"),
    ]:
        assert mac.run(*argv, flags=flags).status == status


@pytest.mark.parametrize("end", [None, signal.SIGTERM, signal.SIGKILL])
def test_a_process_that_left_its_session_ends_with_the_call(mac, end):
    script = f"setsid sleep 60 & echo $!; {'wait' if end else ''}"
    process = mac.start([mac.program, "run", "sh", "-c", script])
    pid = process.stdout.readline()
    if end:
        assert is_running(pid)
        process.send_signal(end)
    wait_until(lambda: not is_running(pid), "it has been killed")


def test_wasm_is_compiled_kept_and_run(mac):
    write(mac.work / "spin.wat", '(module (func (export "_start") (loop (br 0))))')
    for _ in range(2):
        assert mac.run("spin.wat", flags=["--fuel", "1000"]).status == "fuel"
    assert len(list((mac.home / ".cache/hutch").iterdir())) == 1
    assert mac.run("spin.wat", flags=["--timeout", "1s"]).status == "timeout"


def test_the_supervisor_loads_no_hidden_module(mac):
    write(mac.work / "empty.wat", '(module (func (export "_start")))')
    assert mac.run("./empty.wat").status == "exited"
    assert mac.run("./empty.wat", flags=["--hide", "empty.wat"]).status == "error"


def test_a_batch_runs_its_jobs(mac):
    jobs = [json.dumps({"id": str(number), "code": f"print({number})"}) for number in range(5)]
    write(mac.work / "jobs.jsonl", "\n".join(jobs))
    mac.host(mac.program, "batch", "jobs.jsonl", "-o", "results.jsonl")
    results = map(json.loads, (mac.work / "results.jsonl").read_text().splitlines())
    assert sorted(int(result["stdout"]) for result in results) == list(range(5))


def test_a_private_folder_lasts_as_long_as_its_init(mac):
    def start():
        process = mac.start([mac.program, "run", "sh", "-c", "echo $PPID $HOME; exec cat"])
        init, home = process.stdout.readline().split()
        return int(init), Path(os.fsdecode(home))

    (_, kept), (init, abandoned) = start(), start()
    os.kill(init, signal.SIGKILL)
    wait_until(lambda: mac.run("true") and not abandoned.exists(), "a later sandbox has swept it")
    assert kept.exists()


def test_tools_work_over_mcp(mac):
    write(mac.work / "sub/file", "old\n", 0o751)
    server = mac.start([mac.program, "mcp", "--work-dir", "."])

    def ask(method, **params):
        line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        server.stdin.write(line.encode() + b"\n")
        server.stdin.flush()
        return json.loads(server.stdout.readline())["result"]

    def call(name, **arguments):
        return ask("tools/call", name=name, arguments=arguments)["content"][0]["text"]

    ask("initialize", protocolVersion="2025-06-18", capabilities={})
    call("edit", file_path="sub/file", old_string="old", new_string="new")
    assert access(last_profile(mac), mac.work / "sub/file") == "rw"
    assert "sub/file" in call("grep", pattern="new")
    assert access(last_profile(mac), mac.work / "sub/file") == "r"
    call("bash", command="cd sub")
    assert "751 ./file\n" in call("bash", command="find . -type f -printf '%m %p\n'")
    call("bash", command="echo later", background=True)
    assert "later" in call("job", id="1", action="wait")
    server.stdin.close()
    assert server.wait() == 0


def test_openat2_resolves_as_the_kernels_does(mac):
    for folder in (mac.work, mac.work / "dir"):
        write(folder / "file", "")
        links = {
            "up": "..",
            "absolute": "/dir",
            "to_dir": "dir/",
            "to_file": "file",
            "loop": "loop",
        }
        for name, target in links.items():
            (folder / name).symlink_to(target)
    *differences, counts = mac.host(mac.install / "tools/compare_openat2").stdout.splitlines()
    assert not differences
    assert min(map(int, counts.split())) > 1000


def test_doctor_sees_that_the_stand_in_confines_no_guest(mac):
    done = mac.cli("doctor")
    assert done.returncode == 1
    assert "a guest read a file that was not granted" in done.stdout


@pytest.mark.once
def test_linux_refuses_it_and_shows_its_column(hutch):
    done = hutch.cli("run", "--enforcer", "seatbelt", "true")
    assert done.returncode == 125
    for said in (done.stderr, hutch.cli("doctor").stdout):
        assert "needs macOS, where it has never been run" in said
    assert "`seatbelt` |" in hutch.cli("help", "enforcers").stdout
