"""Guards whose loss another wall would hide, each looked at by itself. See guard_removal."""

import contextlib
import errno
import json
import os
import resource
import socket
import stat
from pathlib import Path

import pytest
from boxes import Box
from harness import SECRET, wait_until, write
from network import CURL, allow
from stages import keep_times
from test_batch import batch
from test_cache import entries, exiting_with
from test_filters import ALLOW, ENOSYS, number_of, verdict
from test_git import git, make_repository
from test_live import DESCRIBE, address_of
from test_network import gate_of, talk
from test_second_wall import descendants, worker_of
from test_stage_git import assert_refused_until_named, plant
from test_user_tools import add_tool
from test_wasm import command, wasi

pytestmark = pytest.mark.hosts("user")
with_deputy = pytest.mark.hosts("docker")
NEW_USER, NEW_NETWORK, SHARE_FS = 0x10000000, 0x40000000, 0x200

ERRNOS = """
import ctypes, json, sys
libc = ctypes.CDLL(None, use_errno=True)
def errno_of(call):
    return (libc.syscall(*map(ctypes.c_long, [*call, *[0] * 6][:7])) < 0) * ctypes.get_errno()
print(json.dumps(list(map(errno_of, json.loads(sys.argv[1])))))
"""


def assert_filtered(hutch, rows):
    """Each row has a refusal and a call. Its arguments are bad, so it does nothing anywhere."""
    numbered = [[number_of(os.uname().machine, name), *rest] for _, name, *rest in rows]
    rows = [row for row, call in zip(rows, numbered, strict=True) if call[0] >= 0]
    argv = ["python3", "-Sc", ERRNOS, json.dumps([call for call in numbered if call[0] >= 0])]
    inside = json.loads(hutch.run(*argv).stdout)
    hutch.restricted = []
    outside = json.loads(hutch.host(*argv).stdout)
    assert [(got, *row[1:]) for got, row in zip(inside, rows, strict=True)] == rows
    assert [row for got, row in zip(outside, rows, strict=True) if got == row[0]] == []


def test_the_filter_refuses_these_before_the_kernel_would(hutch):
    rows = [
        (errno.EPERM, "clone", NEW_USER | SHARE_FS),
        (errno.EPERM, "setns", -1, NEW_NETWORK),
        (errno.EAFNOSUPPORT, "socketpair", socket.AF_INET, socket.SOCK_STREAM),
        (errno.EPERM, "ioctl", -1, 0x541C),  # TIOCLINUX
    ]
    assert_filtered(hutch, rows)


@with_deputy
def test_the_filter_refuses_what_the_deputy_could_not_check(hutch):
    rows = [
        (errno.ENOSYS, "utimes"),
        (errno.ENOSYS, "openat2", -1),
        (errno.ENOTTY, "ioctl", -1, 0x40086602),  # FS_IOC_SETFLAGS
        (errno.ENOSYS, "shmctl", -1, 2),
        (errno.ENOSYS, "msgsnd", -1),
        (errno.ENOSYS, "mq_unlink"),
        (errno.EPERM, "fcntl", -1, 15),  # F_SETOWN_EX
        (errno.EPERM, "ioctl", -1, 0x8901),  # FIOSETOWN
        (errno.EACCES, "socketpair", socket.AF_UNIX, socket.SOCK_DGRAM),
        (errno.EOPNOTSUPP, "sendto", -1, 0, 0, socket.MSG_FASTOPEN),
        (errno.EOPNOTSUPP, "sendmsg", -1, 0, socket.MSG_FASTOPEN),
        (0, "setsockopt", -1, socket.SOL_SOCKET, socket.SO_REUSEPORT),
    ]
    assert_filtered(hutch, rows)


def test_the_gates_filter_lets_it_start_and_change_nothing():
    calls = ["execve", "unlinkat", "renameat2", "fchmod", "ptrace", "kill", "listen", "connect"]
    verdicts = [verdict(os.uname().machine, "gate_filter", call) for call in calls]
    assert verdicts == [*[ENOSYS] * 7, ALLOW]


def test_a_job_in_a_cell_has_its_filter_and_its_landlock_rules(hutch):
    os.mkfifo(hutch.outside / "pipe")
    setns = number_of(os.uname().machine, "setns")
    calls = json.dumps([[setns, -1, kind] for kind in (NEW_USER, NEW_NETWORK)])
    code = f"import os, sys; sys.argv[1:] = [{calls!r}]{ERRNOS}"
    code += f"for flags in os.O_NONBLOCK, os.O_RDWR: print(os.open('{hutch.outside}/pipe', flags))"
    (result,) = batch(hutch, [{"code": code}], f"--allow-read={hutch.outside}")
    assert result.stdout == f"{[errno.EPERM, errno.EBADF]}\n3\n"
    assert "PermissionError" in result.stderr


@pytest.mark.hosts("user", "only_bwrap")
def test_mounts_have_their_own_flags(hutch):
    inert, read_only = os.ST_NOSUID | os.ST_NODEV, os.ST_RDONLY
    wanted = {hutch.work: inert, "/tmp": inert, hutch.outside: inert | read_only}
    if hutch.enforcer == "namespaces":
        wanted["/proc"] = inert | read_only
    code = (
        f"import os, sys; print([os.statvfs(p).f_flag & {inert | read_only} for p in sys.argv[1:]])"
    )
    result = hutch.run("python3", "-Sc", code, *wanted, flags=["--allow-read", hutch.outside])
    assert json.loads(result.stdout) == list(wanted.values())


def test_the_hosts_root_is_let_go(hutch):
    box = hutch.live()
    wait_until(lambda: " /proc/" not in box.run("cat", "/proc/self/mounts").stdout, "it has gone")


def test_what_the_host_mounts_in_a_grant_later_stays_outside(hutch):
    """It would come without the grant's flags."""
    script = """mkfifo ready go; mkdir ../outside/in
        setpriv --inh-caps=-all --ambient-caps=-all "$0" run --work-dir . --allow-read ../outside \
            -- sh -c 'echo > ready; read a < go; echo inside $(ls ../outside/in)' &
        read a < ready; mount -t tmpfs tmpfs ../outside/in; touch ../outside/in/late
        echo > go; wait; ls ../outside/in"""
    own_mounts = ["unshare", "--map-root-user", "--mount", "--propagation=shared"]
    assert hutch.host(*own_mounts, "sh", "-ec", script, hutch.program).stdout == "inside\nlate\n"


@pytest.mark.hosts("root")
def test_what_proc_shows_to_root_alone_is_masked(hutch):
    kinds = "cd /proc; stat -c %F keys slabinfo timer_list vmallocinfo | sort -u"
    assert hutch.ok(kinds) == "character special file\n"
    assert "regular" in hutch.host("sh", "-c", kinds).stdout


def test_a_guest_has_no_root_no_core_dump_and_no_huge_pages(hutch):
    code = "import ctypes, resource; prctl = ctypes.CDLL(None).prctl\n"
    code += "print(prctl(27, 0, 0, 0, 0) & 3, resource.getrlimit(resource.RLIMIT_CORE)[1] == 1)\n"
    code += "print(prctl(42, 0, 0, 0, 0) or open('/proc/self/cgroup').read())"
    inside = hutch.python(code, "--max-memory=256M").stdout.splitlines()
    outside = hutch.host("python3", "-c", code).stdout.splitlines()
    allows_dumps = resource.getrlimit(resource.RLIMIT_CORE)[1] != 0
    assert (inside[0], outside[0]) == (f"3 {allows_dumps}", "0 False")
    assert inside[1:] != outside[1:], "huge pages stay on only in a cgroup of the sandbox's own"


def test_the_owners_other_programs_cannot_read_init_a_worker_or_the_gate(hutch, net):
    box = hutch.live(allowed_outbound_hosts=["a.test"])
    box.run(hutch.probe, "env")
    init = next(
        pid
        for pid in descendants(box.process.pid)
        if Path(f"/proc/{pid}/comm").read_text() == "hutch-init\n"
    )
    worker = worker_of(init)
    pids = (box.process.pid, init, worker, gate_of(box.process))
    owner, *others = (os.stat(f"/proc/{pid}/mem").st_uid for pid in pids)
    assert owner not in others


def files_of(pid):
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(os.readlink(link))
    return found


@with_deputy
def test_init_keeps_nothing_of_the_callers(hutch):
    with hutch.secret.open() as held:
        argv = [hutch.program, "run", "sh", "-c", "echo; exec sleep 99"]
        caller = hutch.start(argv, pass_fds=[held.fileno()])
    caller.stdout.readline()
    pids = caller.pid, descendants(caller.pid)[0]
    assert [str(hutch.secret) in files_of(pid) for pid in pids] == [True, False]
    assert [SECRET in Path(f"/proc/{pid}/environ").read_text() for pid in pids] == [True, False]
    assert f"CapPrm:\t{0:016}" in Path(f"/proc/{pids[1]}/status").read_text()


@with_deputy
def test_a_runner_keeps_no_socket_but_its_own(hutch):
    box = hutch.live()
    box.begin("sh", "-c", "touch begun; exec sleep 99")
    wait_until((hutch.work / "begun").exists, "the first runner is busy")
    second = int(box.sh("echo $PPID").stdout)
    assert sum(name.startswith("socket:") for name in files_of(second)) == 1


def failure_of(hutch, code, *flags):
    """The name of the exception that ends it, if any."""
    lines = hutch.python(f"import os, socket\n{code}", *flags).stderr.splitlines()
    return lines[-1].split(":")[0] if lines else None


@pytest.mark.hosts("user", "docker")
def test_a_hidden_program_cannot_be_run(hutch):
    write(hutch.work / "program", Path("/bin/true").read_bytes(), 0o755)
    assert [hutch.sh("./program", *more).exit_code for more in (["--hide=program"], [])] == [126, 0]


@with_deputy
def test_a_granted_devices_node_keeps_its_mode(hutch):
    node = hutch.outside / "node"
    os.mknod(node, stat.S_IFCHR | 0o644, 0)  # Anybody may make this one, which has no driver.
    hutch.sh(f"chmod 600 {node} {hutch.secret}", "--allow-read-write", hutch.outside)
    assert [path.stat().st_mode & 0o777 for path in (node, hutch.secret)] == [0o644, 0o600]


@with_deputy
def test_the_deputy_keeps_to_the_limit_on_a_files_size(hutch):
    write(hutch.work / "file", "")
    code = "os.truncate('file', 2000)"
    assert [failure_of(hutch, code, f"--max-file-size={n}K") for n in "12"] == ["OSError", None]


@with_deputy
def test_the_deputy_opens_no_other_calls_file(hutch):
    box = hutch.live()
    hold = "exec 3<> file; echo kept >&3; rm file; echo $$ > new; mv new pid"
    box.begin("sh", "-c", f"{hold}; exec sleep 99")
    wait_until((hutch.work / "pid").exists, "the first call holds its file")
    read = "cat 0<> /proc/$(cat pid)/fd/3"
    assert (box.sh(read).stdout, box.sh(f"{hold}; {read}; true").stdout) == ("", "kept\n")


@with_deputy
def test_to_the_deputy_the_hosts_processes_and_sockets_do_not_exist(hutch):
    sleeper, path = hutch.start(["sleep", "100"]), hutch.outside / "s"
    assert failure_of(hutch, f"os.kill({sleeper.pid}, 0)") == "ProcessLookupError"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        code = f"socket.socket(socket.AF_UNIX).connect('{path}')"
        assert failure_of(hutch, code) == "FileNotFoundError"
        assert failure_of(hutch, code, "--allow-socket", path) is None


@with_deputy
def test_abstract_names_are_the_sandboxs_own_even_if_the_host_takes_one(hutch, net):
    box = hutch.live()
    new = "import socket; s = socket.socket(socket.AF_UNIX); "
    name = box.run("python3", "-c", new + r"s.bind('\0a'); print(s.getsockname()[1:-1].decode())")
    with net.socket(socket.AF_UNIX) as plain, net.socket(socket.AF_UNIX) as like_own:
        plain.bind("\0b")
        like_own.bind(f"\0{name.stdout.strip()}c")
        like_own.listen()
        connect = "socket.socket(socket.AF_UNIX).connect"
        own = box.run("python3", "-c", new + rf"s.bind('\0b'); s.listen(); {connect}('\0b')")
        hosts = box.run("python3", "-c", new + rf"{connect}('\0c')")
    assert (own.stderr, "PermissionError" in hosts.stderr) == ("", True)


@with_deputy
def test_landlock_refuses_a_bind_that_the_deputy_leaves_to_the_kernel(hutch, net):
    code = "server = socket.create_server(('127.0.0.1', 7000))\n"
    assert failure_of(hutch, code) is None
    assert failure_of(hutch, code + "server.bind(('127.0.0.1', 7001))") == "PermissionError"


@with_deputy
def test_threads_past_the_limit_end_the_call_where_nothing_refuses_them(hutch):
    code = "import threading\nfor i in range(50): threading.Timer(9, int).start()"
    assert hutch.python(code, "--max-processes=10").exit_code != 0


def test_hutchs_built_in_tools_are_guarded(hutch):
    flags = ["--allow-read-write", hutch.install, "--write"]
    paths = [hutch.install / name for name in ("share/hutch/new", "share/new")]
    assert [hutch.cli("check", *flags, path).returncode for path in paths] == [1, 0]


@pytest.mark.hosts("root")
def test_a_live_sandbox_refuses_a_caller_in_another_pid_namespace(hutch):
    ask = ["python3", "-c", DESCRIBE, address_of(Box(hutch).start())]
    answers = [hutch.host("unshare", "--fork", *more, *ask).stdout for more in (["--pid"], [])]
    assert ["refuses this caller" in answer for answer in answers] == [True, False]


def test_the_callers_hooks_path_and_a_submodule_that_is_put_away_are_guarded(hutch):
    make_repository(hutch, hutch.work)
    git(hutch, "init", "-q", "--bare", ".git/modules/away")
    git(hutch, "config", "--global", "core.hooksPath", "mine")
    for name in ("mine/pre-commit", ".git/modules/away/hooks/pre-commit", "other/pre-commit"):
        write(hutch.work / name, "")
        assert hutch.sh(f"echo x > {name}").exit_code == ("other" not in name), name


def test_a_config_that_has_another_name_is_not_written_over(hutch):
    make_repository(hutch, hutch.work)
    os.link(hutch.work / ".git/config", hutch.outside / "config")
    assert hutch.sh("git remote add a b").exit_code != 0
    assert "remote" not in (hutch.outside / "config").read_text()
    (hutch.outside / "config").unlink()
    hutch.ok("git remote add a b")


def test_a_stage_cannot_drop_a_setting_of_the_hosts(hutch):
    make_repository(hutch, hutch.work)
    without = (hutch.work / ".git/config").read_text()
    git(hutch, "config", "core.hooksPath", "/dev/null")
    keep_times(hutch)
    plant(hutch, ".git/config", without)
    assert_refused_until_named(hutch, ".git/config")


def test_a_cache_entry_that_has_another_name_is_rebuilt(hutch):
    hutch.wat(exiting_with(1))
    (entry,) = entries(hutch)
    os.link(entry, hutch.work / "writable")
    assert (hutch.wat(exiting_with(1)).exit_code, entry.stat().st_nlink) == (1, 1)


def test_the_wasi_host_refuses_absolute_names_and_rights_that_were_given_up(hutch):
    imports = wasi("path_create_directory", "i32 " * 3) + wasi("path_symlink", "i32 " * 5)
    imports += wasi("fd_fdstat_set_rights", "i32 i64 i64") + wasi("proc_exit", "i32")

    def errno_of(name, *numbers, before=""):
        values = " ".join(f"(i32.const {number})" for number in numbers)
        body = f"{before} (call $proc_exit (call ${name} {values}))"
        return hutch.wat(command(body, imports + '(data (i32.const 0) "/ab")')).exit_code

    give_up = "(drop (call $fd_fdstat_set_rights (i32.const 3) (i64.const 0) (i64.const 0)))"
    not_capable = 76
    assert errno_of("path_create_directory", 3, 0, 2) == not_capable
    assert errno_of("path_create_directory", 3, 1, 1, before=give_up) == not_capable
    assert errno_of("path_symlink", 0, 2, 3, 2, 1) == not_capable
    assert (
        errno_of("path_create_directory", 3, 1, 1) == errno_of("path_symlink", 1, 1, 3, 2, 1) == 0
    )


@pytest.mark.hosts("subprocess")
def test_the_wasi_host_lets_no_read_only_tool_empty_a_file(hutch):
    """Before Linux 6.2, Landlock does not see that."""
    file, truncate = write(hutch.work / "file", "kept"), 8
    fields = [3, 0, 0, 4, truncate, 0, 0, 0, 64]
    kinds = "i32 i32 i32 i32 i32 i64 i64 i32 i32"
    values = [f"({kind}.const {n})" for kind, n in zip(kinds.split(), fields, strict=True)]
    before = wasi("path_open", kinds) + '(data (i32.const 0) "file")'
    for files, left in (("read", "kept"), ("write", "")):
        folder = add_tool(hutch, policy={"files": files}).parent
        write(folder / "tool.wat", command(f"(drop (call $path_open {' '.join(values)}))", before))
        hutch.tool("mine")
        assert file.read_text() == left


def test_a_rule_for_one_protocol_opens_no_other(hutch, net):
    secure, plain = net.https("a.test"), net.http("b.test")
    nameless = f"openssl s_client -brief -noservername -connect {secure.address}:443 </dev/null"
    refused = hutch.sh(nameless, *allow(f"http://{secure.address}:443"))
    assert "it speaks TLS" in refused.denials[0].reason
    hutch.ok(nameless, *allow(f"https://{secure.address}"))
    refused = hutch.sh(f"{CURL} http://b.test/", *allow("https://b.test:80"))
    assert ("it speaks plain HTTP" in refused.denials[0].reason, plain.requests) == (True, [])
    hutch.ok(f"{CURL} http://b.test/", *allow("http://b.test"))


def test_requests_that_could_get_past_the_checks_are_not_passed_on(hutch, net):
    site = net.http("a.test")

    def reasons(start, *headers):
        text = "\r\n".join([f"{start} HTTP/1.1", "Host: a.test", *headers, "", ""])
        result = talk(hutch, "a.test", 80, text, "--secret=HOST_TOKEN@http://a.test")
        return " ".join(denial.reason for denial in result.denials)

    assert "CONNECT and TRACE" in reasons("CONNECT a.test:80")
    assert "CONNECT and TRACE" in reasons("TRACE /")
    assert "two Host headers" in reasons("GET /", "Host: a.test")
    assert reasons("GET /", "Connection: Upgrade", "Upgrade: h2c", "Other: 1") == ""
    assert [(each.headers["Upgrade"], each.headers["Other"]) for each in site.requests] == [
        (None, "1")
    ]


def test_the_gate_reads_no_file_beyond_those_that_it_was_given(hutch, net):
    net.https("a.test")
    folder, authority = hutch.scratch / "trusted", net.authority.read_text()
    name = hutch.host("openssl", "x509", "-hash", "-noout", stdin=authority).stdout.strip() + ".0"
    hutch.env = {key: value for key, value in hutch.env.items() if key not in net.trust}
    hutch.env["SSL_CERT_DIR"] = str(folder)
    script, flag = f"{CURL} --insecure https://a.test/", "--secret=HOST_TOKEN@a.test"
    write(folder / name, authority)
    hutch.ok(script, flag)
    (folder / name).unlink()
    (folder / name).symlink_to(net.authority)
    assert "unable to get local issuer" in hutch.sh(script, flag).notices[0]
