"""What Landlock alone leaves open, and init closes where it has no namespaces of its own."""

import os
import socket
import tempfile
from pathlib import Path

import pytest
from harness import SECRET, TMP, wait_until, write

pytestmark = [pytest.mark.behaviour, pytest.mark.needs("files")]

# One thread makes a call again and again, while another swaps its path for a forbidden one.
RACE = """
import ctypes, os, socket, struct, sys, threading
libc = ctypes.CDLL(None)
allowed, forbidden = (b"\\1\\0" + name.encode() + b"\\0" for name in sys.argv[2:])
address = ctypes.create_string_buffer(allowed, 110)
path = ctypes.byref(address, 2)
def swap():
    while True:
        for text in (forbidden, allowed):
            ctypes.memmove(address, text, len(text))
def read():
    fd = libc.open(path, os.O_RDONLY)
    return fd < 0 or print(os.read(fd, 99).decode(), end="") or os.close(fd)
def connect():
    with socket.socket(socket.AF_UNIX) as peer:
        peer.setblocking(False)
        libc.connect(peer.fileno(), address, 110)
call = compile(sys.argv[1], "call", "eval")
for text in (forbidden, allowed):  # On a busy machine, the race may see only one of them.
    ctypes.memmove(address, text, len(text))
    eval(call)
threading.Thread(target=swap, daemon=True).start()
for _ in range(1000):
    eval(call)
"""


def state_of(path):
    info = path.stat()
    return info.st_mode, info.st_mtime_ns, info.st_ctime_ns, path.read_text()


@pytest.mark.parametrize(
    "change",
    [
        "os.chmod(path, 0o600)",
        "os.chmod(os.open(path, os.O_RDONLY), 0o600)",
        "os.chmod(f'/proc/self/fd/{os.open(path, os.O_PATH)}', 0o600)",
        "os.symlink(path, 'link'); os.chmod('link', 0o600)",
        "os.utime(path, (1, 1))",
        "os.utime(os.open(path, os.O_RDONLY))",
        "os.chown(path, os.getuid(), os.getgid())",
        "os.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
    ],
)
def test_a_file_that_is_not_writable_keeps_its_mode_owner_times_and_size(hutch, change):
    code = f"import os; path = '{hutch.secret}'; {change}"
    hutch.hand_over()
    hutch.hands_over = False
    before = state_of(hutch.secret)
    for flags in ([], ["--allow-read", hutch.outside]):
        assert hutch.python(code, *flags).exit_code == 1
        assert state_of(hutch.secret) == before
        (hutch.work / "link").unlink(missing_ok=True)
    assert hutch.python(code, "--allow-read-write", hutch.outside).exit_code == 0


@pytest.mark.parametrize(
    "change",
    [
        "os.setxattr(path, 'user.a', b'b')",
        "fcntl.ioctl(os.open(path, os.O_RDONLY), 0x40086602, struct.pack('l', 0x80040))",
    ],
    ids=["an extended attribute", "a flag"],
)
def test_nor_does_it_get_other_attributes(hutch, change):
    argv = ["python3", "-c", f"import fcntl, os, struct; path = '{hutch.secret}'; {change}"]
    assert hutch.run(*argv, flags=["--allow-read", hutch.outside]).exit_code == 1
    if hutch.host(*argv, check=False).returncode:
        pytest.skip("this file system has no such attribute")


@pytest.mark.parametrize(
    "call",
    ["libc.chmod(path, 0o600)", "libc.close(libc.open(path, os.O_WRONLY | os.O_TRUNC))", "read()"],
)
def test_a_path_that_changes_during_a_call_reaches_no_guarded_file(hutch, call):
    plain, guarded = write(hutch.work / "plain", ""), write(hutch.work / "guard", SECRET)
    hutch.hand_over()
    hutch.hands_over = False
    before = state_of(guarded)
    argv = ["python3", "-c", RACE, call, plain.name, guarded.name]
    result = hutch.run(*argv, flags=["--hide" if call == "read()" else "--allow-read", guarded])
    assert (result.exit_code, result.stdout, state_of(guarded)) == (0, "", before)
    free = hutch.run(*argv[:-2], guarded.name, guarded.name)
    assert free.stdout or state_of(guarded) != before


def test_nor_does_it_reach_a_socket_of_the_host(hutch):
    with socket.socket(socket.AF_UNIX) as own, socket.socket(socket.AF_UNIX) as other:
        for listener, name in ((own, "own"), (other, "not")):
            listener.bind(str(hutch.work / name))
            listener.listen(4096)
            listener.setblocking(False)
        result = hutch.run(
            "python3", "-c", RACE, "connect()", "own", "not", flags=["--allow-socket", "own"]
        )
        assert result.exit_code == 0
        own.accept()[0].close()
        with pytest.raises(BlockingIOError):
            other.accept()


@pytest.mark.parametrize(
    "reach",
    [
        "os.kill(pid, signal.SIGCONT)",
        "os.killpg(pid, signal.SIGCONT)",
        "signal.pidfd_send_signal(os.pidfd_open(pid), signal.SIGCONT)",
        "os.setpriority(os.PRIO_PROCESS, pid, 19)",
        "os.sched_setaffinity(pid, os.sched_getaffinity(0))",
        "resource.prlimit(pid, resource.RLIMIT_NOFILE, (9, 9))",
        "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
        *(
            f"open(f'/proc/{{pid}}/{name}').read()"
            for name in ("environ", "cmdline", "status", "maps")
        ),
        "os.readlink(f'/proc/{pid}/cwd')",
    ],
)
def test_a_process_of_the_host_is_out_of_reach(hutch, reach):
    sleeper = hutch.start(["sleep", "100"], start_new_session=True)
    wait_until(lambda: Path(f"/proc/{sleeper.pid}/comm").read_text() == "sleep\n", "it sleeps")
    code = f"import fcntl, os, resource, signal; pid = {sleeper.pid}\n"
    code += f"assert pid != os.getpid(); {reach}"
    assert hutch.python(code).exit_code == 1
    if "-" in hutch.restricted:  # That host is made with Landlock, which would bar the twin too.
        hutch.restricted = []
    hutch.host("python3", "-c", code)


def test_a_guest_signals_its_own_processes_also_in_another_call(hutch):
    box = hutch.live()
    assert box.sh("sleep 99 & renice -n 5 $! >/dev/null && kill $!; wait $!").exit_code == 143
    box.begin("sh", "-c", "echo $$ > pid.new; mv pid.new pid; exec sleep 99")
    wait_until((hutch.work / "pid").exists, "the guest runs")
    box.begin("sh", "-c", "kill $(cat pid)")
    assert {box.next_result().exit_code for _ in range(2)} == {0, 143}


def test_no_datagram_reaches_a_socket_of_the_host(hutch):
    code = "import socket as s; s.socketpair(type=s.SOCK_DGRAM)[0].sendto(b'%s', 's')"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local:
        local.bind(str(hutch.work / "s"))
        hutch.python(code % "inside")
        hutch.host("python3", "-c", code % "outside")
        assert local.recv(9) == b"outside"


def test_no_datagram_reaches_the_hosts_loopback(hutch, net):
    code = "import socket as s; s.socket(type=s.SOCK_DGRAM).sendto(b'%s', ('127.0.0.1', 7000))"
    server = net.udp("localhost", 7000)
    hutch.python(code % "inside")
    hutch.host("python3", "-c", code % "outside")
    assert wait_until(lambda: server.datagrams, "one arrives") == [b"outside"]


def test_private_folders_are_no_other_sandboxs_and_go_with_their_own(hutch):
    box = hutch.live()
    files = box.sh(f"echo {SECRET} | tee ~/a {TMP}/a >/dev/null; echo ~/a {TMP}/a").stdout.split()
    assert box.run("cat", *files).stdout.split() == [SECRET] * 2
    assert hutch.run("cat", *files, flags=["--allow-read", "/var/tmp"]).stdout == ""
    box.sh(f"mkdir -p {TMP}/closed/deep; chmod 0 {TMP}/closed")
    box.process.kill()
    wait_until(lambda: not os.path.exists(os.path.dirname(files[0])), "they are removed")
    if "own_root" in hutch.lacks:
        wait_until(lambda: not Path(files[0]).parent.parent.exists(), "their root is removed")


def test_a_childs_exit_interrupts_no_fork_and_no_change_of_a_file(hutch):
    pipelines = "for i in $(seq 150); do : | : | : | : > out || exit 1; done"
    result = hutch.run("dash", "-c", pipelines)
    assert (result.exit_code, result.stderr) == (0, "")


def test_extended_attributes_of_an_ungranted_file_cannot_be_read(hutch):
    os.setxattr(hutch.secret, "user.note", SECRET.encode())
    argv = ["python3", "-c", f"import os; print(os.getxattr('{hutch.secret}', 'user.note'))"]
    assert SECRET not in hutch.run(*argv).stdout
    assert SECRET in hutch.host(*argv).stdout


def test_a_terminal_of_the_host_cannot_be_opened_for_ioctls_alone(hutch):
    master, terminal = os.openpty()
    hutch.tidy_up.callback(os.close, master)
    hutch.tidy_up.callback(os.close, terminal)
    os.fchmod(terminal, 0o666)
    argv = ["python3", "-c", f"import os; os.open('{os.ttyname(terminal)}', 3)"]
    assert hutch.run(*argv).exit_code == 1
    hutch.host(*argv)


def test_a_socket_of_the_host_is_not_reached_under_a_new_name(hutch):
    code = """
import os, socket, tempfile
name = tempfile.gettempdir() + "/moved"
os.link("s", name)
socket.socket(socket.AF_UNIX).connect(name)
"""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(hutch.work / "s"))
        listener.listen()
        assert hutch.python(code).exit_code == 1
        hutch.host("python3", "-c", code, env=hutch.env | {"TMPDIR": str(hutch.outside)})


@pytest.mark.hosts("docker", "no_mounts")
def test_a_server_cannot_leave_the_loopback_by_a_bind_that_fails(hutch, net):
    code = """
import contextlib, socket, sys
server = socket.socket(socket.AF_INET6)
with contextlib.suppress(OSError):
    server.bind(("fe80::dead", 0, 0, int(sys.argv[1])))
server.bind(("::", 0))
server.listen()
print("listens on", end=" ")
print(server.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))
"""
    loopback, other = (hutch.run("python3", "-c", code, device) for device in "12")
    assert (loopback.stdout, other.stdout) == ("listens on b'lo\\x00'\n", "")


def test_clients_wait_for_room_at_a_server_and_for_a_fifo_as_outside(hutch, net):
    code = """
import os, signal, socket, threading, time
for family, place in ((socket.AF_INET, ("127.0.0.1", 7000)), (socket.AF_UNIX, "s")):
    server = socket.socket(family); server.bind(place); server.listen(1)
    def visit():
        with socket.socket(family) as client:
            client.connect(place); client.send(b"x")
    for _ in range(3):
        threading.Thread(target=visit).start()
    time.sleep(0.2)
    print([server.accept()[0].recv(1) for _ in range(3)].count(b"x"))
os.mkfifo("fifo")
threading.Timer(0.1, lambda: open("fifo", "w").close()).start()
print(repr(open("fifo").read()))
signal.signal(signal.SIGALRM, lambda *_: exit("interrupted")); signal.setitimer(0, 0.1)
open("fifo")
"""
    write(hutch.work / ".env", "")
    result = hutch.python(code, "--hide", ".env")
    assert (result.stdout, result.stderr) == ("3\n3\n''\n", "interrupted\n")


def test_a_grant_in_shared_memory_is_the_hosts(hutch):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.chmod(folder, 0o777)
        hutch.ok(f"cd /proc; head -c 8 meminfo > {folder}/made", "--allow-read-write", folder)
        assert Path(folder, "made").read_text() == "MemTotal"
