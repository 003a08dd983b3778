"""Privileges, system calls, other processes, sockets and the network."""

import errno
import os
import socket
import stat

import pytest
from harness import SECRET, remedies, write

pytestmark = [pytest.mark.behaviour, pytest.mark.needs("processes_of_the_host")]

SYSTEM_CALL = """
import ctypes, sys
libc = ctypes.CDLL(None, use_errno=True)
failed = libc.syscall(*(ctypes.c_long(int(word, 0)) for word in sys.argv[1:])) < 0
print(ctypes.get_errno() * failed)
"""

# Runs a script in a network namespace that has only its own loopback.
OWN_NETWORK = ["unshare", "--map-current-user", "--keep-caps", "--net", "sh", "-c"]
LOOPBACK_UP = 'ip link set lo up && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'


def in_own_network(hutch, script, *arguments):
    python = ["python3", "-c", "import socket, subprocess, sys" + script]
    return hutch.host(*OWN_NETWORK, LOOPBACK_UP, "-", *hutch.restricted, *python, *arguments)


def test_a_guest_has_no_privilege(hutch):
    status = dict(line.split(":\t") for line in hutch.ok("cat /proc/self/status").splitlines())
    # With no new privileges the bounding set gives nothing, and emptying it takes a namespace.
    sets = ["CapInh", "CapPrm", "CapEff", "CapAmb", *["CapBnd"] * (hutch.enforcer != "landlock")]
    assert {status[name] for name in sets} == {"0" * 16}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


@pytest.mark.needs("private_loopback", "hidden_process_ids")
def test_a_guest_has_namespaces_of_its_own(hutch):
    script = "cd /proc/self/ns; readlink user mnt pid net ipc uts"
    inside, outside = hutch.ok(script).split(), hutch.host("bash", "-c", script).stdout.split()
    assert len(inside) == 6
    assert not set(inside) & set(outside)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="these are x86-64's numbers")
@pytest.mark.parametrize(
    ("call", "refusal"),
    [
        pytest.param("272 0x10000000", errno.EPERM, id="unshare a user namespace"),
        pytest.param("435 0 0", errno.ENOSYS, id="clone3"),
        pytest.param("425 1 0", errno.ENOSYS, id="io_uring"),
        pytest.param("250 0 -3 0", errno.ENOSYS, id="keyctl"),
        pytest.param("323 1", errno.EPERM, id="userfaultfd"),
        pytest.param("321 99 0 0", errno.EPERM, id="bpf"),
        pytest.param("16 -1 0x5412 0", errno.EPERM, id="TIOCSTI"),
        pytest.param("16 -1 0x100005412 0", errno.EPERM, id="TIOCSTI with high bits"),
        pytest.param("41 16 3 15", errno.EAFNOSUPPORT, id="device events by netlink"),
        pytest.param("41 17 3 0", errno.EAFNOSUPPORT, id="a family past netlink"),
        pytest.param("302 99999999 7 1 0", errno.EPERM, id="another process's limits"),
        pytest.param("157 41 0 0 0 0", errno.EPERM, id="huge pages back on"),
        pytest.param("467 -1 0 0 0 0", errno.ENOSYS, id="a call newer than the review"),
    ],
)
def test_risky_system_calls_are_refused(hutch, call, refusal):
    argv = ["python3", "-c", SYSTEM_CALL, *call.split()]
    assert int(hutch.run(*argv).stdout) == refusal
    if int(hutch.host(*argv).stdout) == refusal:
        pytest.skip("this host refuses the call in the same way")


def test_a_guest_cannot_leave_a_setuid_program(hutch):
    hutch.sh("cp /bin/true a; chmod u+s a; chmod g+s .; install -m 4755 /bin/true b")
    assert not any((hutch.work / name).stat().st_mode & stat.S_ISUID for name in "ab")
    assert hutch.work.stat().st_mode & stat.S_ISGID


@pytest.mark.needs("guarded_files")
def test_chmod_gives_the_setgid_bit_to_folders_alone(hutch):
    by_descriptor = "import os; [os.fchmod(os.open(name, 0), 0o2750) for name in 'cC']"
    hutch.ok(
        "mkdir A B C; cp /bin/true a; touch c; chmod 2750 a A; install -m 2750 a b; "
        f'chmod 2750 "$PWD/B"; python3 -c "{by_descriptor}"; tar -cf all A; rmdir A; tar -xpf all'
    )
    modes = [stat.S_IMODE((hutch.work / name).stat().st_mode) for name in "abcABC"]
    assert modes == [0o750] * 3 + [0o2750] * 3
    before = hutch.outside.stat().st_mode
    assert hutch.sh(f"chmod g+s {hutch.outside}", "--allow-read", hutch.outside).exit_code == 1
    assert hutch.outside.stat().st_mode == before


def test_the_kernels_files_are_read_only_even_for_root(hutch):
    for script in (
        "chmod 666 /dev/null",
        "exec 3>> /proc/sys/kernel/domainname",
        "exec 3>> /proc/sys/vm/swappiness",
    ):
        assert hutch.sh(script).exit_code == 1, script
    assert hutch.sh("cat /proc/slabinfo /proc/timer_list /proc/vmallocinfo").stdout == ""
    hutch.ok("echo x > /dev/null; grep -q MemTotal /proc/meminfo")


def test_the_hosts_processes_are_out_of_sight(hutch):
    sleeper = hutch.start(["sleep", "100"])
    assert set(hutch.ok("ps -eo comm=; true").split()) == {"hutch-init", "bash", "ps"}
    assert hutch.sh(f"test {sleeper.pid} != $$ && kill -0 {sleeper.pid}").exit_code == 1
    hutch.host("kill", "-0", str(sleeper.pid))


def test_init_runners_workers_and_other_calls_cannot_be_traced_or_read(hutch):
    box = hutch.live()
    box.run(hutch.probe, "env")
    box.begin("sh", "-c", "touch started; until [ -e done ]; do sleep 0.01; done")
    code = """
import ctypes, os, subprocess, time
while not os.path.exists("started"):
    time.sleep(0.01)
child = subprocess.Popen(["sleep", "9"])
for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
    traced = ctypes.CDLL(None).ptrace(0x4206, pid, 0, 0) == 0
    opened = any(os.path.exists(f"/proc/{pid}/{name}") for name in ("fd/0", "root/usr"))
    if pid != os.getpid() and (traced or opened):
        print("child" if pid == child.pid else pid)
child.kill()
print(subprocess.getoutput("ps -eo comm=").count("hutch-wasm"))
open("done", "w")
"""
    box.begin("python3", "-c", code)
    assert box.next_result().stdout + box.next_result().stdout == "child\n1\n"


def test_init_holds_nothing_of_the_callers_environment(hutch):
    assert SECRET not in hutch.sh("cat /proc/*/environ /proc/1/cmdline", "--env=A=b").stdout
    assert SECRET in hutch.sh("cat /proc/*/environ", "--env=HOST_TOKEN").stdout


def test_the_callers_other_descriptors_stay_outside(hutch):
    script = f'exec 7< {hutch.secret}; "$0" run -- ls /proc/self/fd'
    assert hutch.host("bash", "-c", script, hutch.program).stdout.split() == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    "attack", ["kill -9 -1", "kill -STOP $PPID", "kill -9 1; kill -STOP 1; kill -9 0"]
)
def test_signals_from_a_guest_harm_only_its_own_call(hutch, attack):
    box = hutch.live()
    assert box.sh(attack).status in ("exited", "signaled")
    assert box.run("echo", "next").stdout == "next\n"


def test_no_spawn_refuses_children_and_allows_threads(hutch):
    code = """
import subprocess, threading
thread = threading.Thread(target=print, args=["thread"]); thread.start(); thread.join()
subprocess.run(["echo", "child"])
"""
    refused = hutch.python(code, "--no-spawn")
    assert (refused.stdout, refused.exit_code) == ("thread\n", 1)
    assert "--no-spawn" in refused.denials[0].reason
    assert "child" in hutch.python(code).stdout


def test_calls_of_one_sandbox_share_unix_sockets(hutch):
    box = hutch.live()
    server = """
import socket, tempfile
for path in (tempfile.gettempdir() + "/s", "in-work-dir"):
    listener = socket.socket(socket.AF_UNIX); listener.bind(path); listener.listen()
    listener.accept()[0].send(b"hello ")
"""
    client = """
import socket, tempfile, time
for path in (tempfile.gettempdir() + "/s", "in-work-dir"):
    for attempt in range(2000):
        peer = socket.socket(socket.AF_UNIX)
        if peer.connect_ex(path) == 0:
            break
        time.sleep(0.005)
    print(peer.recv(9).decode(), end="")
"""
    box.begin("python3", "-c", server)
    box.begin("python3", "-c", client)
    assert box.next_result().stdout + box.next_result().stdout == "hello hello "


def test_a_socket_of_the_host_needs_its_own_grant(hutch):
    connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    with socket.socket(socket.AF_UNIX) as outer, socket.socket(socket.AF_UNIX) as inner:
        for listener, path in ((outer, hutch.outside / "s"), (inner, hutch.work / "s")):
            listener.bind(str(path))
            listener.listen()
            granted = hutch.run("python3", "-c", connect, path, flags=["--allow-socket", path])
            assert granted.exit_code == 0
            refused = hutch.run(
                "python3", "-c", connect, path, flags=["--allow-read", hutch.outside]
            )
            assert (refused.exit_code, remedies(refused)) == (1, [f"--allow-socket {path}"])


def test_the_hosts_listeners_are_out_of_reach(hutch):
    client = """
import socket, subprocess
tables = subprocess.getoutput("cat /proc/net/tcp /proc/1/task/*/net/tcp")
print(socket.socket().connect_ex(("127.0.0.1", 4000)) == 0,
      socket.socket(socket.AF_UNIX).connect_ex("\\0name") == 0,
      ":0FA0 " in tables)
"""
    script = """
tcp = socket.create_server(("127.0.0.1", 4000))
abstract = socket.socket(socket.AF_UNIX); abstract.bind("\\0name"); abstract.listen()
for prefix in ([], [sys.argv[1], "run", "--"]):
    subprocess.run([*prefix, "python3", "-c", sys.argv[2]], check=True)
"""
    done = in_own_network(hutch, script, hutch.program, client)
    assert done.stdout == "True True True\nFalse False False\n"


@pytest.mark.needs("private_loopback")
def test_two_sandboxes_listen_on_one_port_and_have_only_a_loopback(hutch):
    guest = write(
        hutch.work / "guest.py",
        """
import os, socket, sys, time
listener = socket.create_server(("127.0.0.1", 4000))
open(sys.argv[1], "w")
for attempt in range(2000):
    time.sleep(0.005 * (not (os.path.exists("a") and os.path.exists("b"))))
socket.create_connection(("localhost", 4000)).send(sys.argv[1].encode())
has_route = len(open("/proc/net/route").readlines()) > 1
print(listener.accept()[0].recv(1).decode(), [name for _, name in socket.if_nameindex()], has_route)
""",
    )
    script = """
run = [sys.argv[1], "run", "--work-dir", ".", "--", "python3", sys.argv[2]]
for child in [subprocess.Popen([*run, name], stdout=subprocess.PIPE, text=True) for name in "ab"]:
    print(child.communicate()[0], end="")
"""
    done = in_own_network(hutch, script, hutch.program, guest)
    assert done.stdout == "a ['lo'] False\nb ['lo'] False\n"
