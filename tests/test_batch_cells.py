"""Python jobs fork into cells, which must be as good as a sandbox for each."""

import os

import pytest
from harness import SECRET, remedies, wait_until, write
from test_batch import COMMAND, batch, save, saved_results

pytestmark = pytest.mark.needs("mounts")

IS_FORKED = "print('--cells' in open('/proc/self/cmdline').read())"


@pytest.fixture(params=["cell", "sandbox"])
def flags(request, hutch):
    """A writable grant rules cells out."""
    more = [f"--allow-read-write={hutch.outside}"] if request.param == "sandbox" else []
    return ["--workers=1", *more]


def run(hutch, codes, *flags):
    return batch(
        hutch, [code if isinstance(code, dict) else {"code": code} for code in codes], *flags
    )


def test_a_job_is_forked_unless_it_needs_an_interpreter_of_its_own(hutch):
    own = [
        {},
        {"env": {"A": "1"}},
        {"env": {"PYTHONHASHSEED": "1"}},
        {"allow_process_spawn": False},
    ]
    own += [{"max_memory": "200M"}] * 2 + [{"max_processes": 8}] * 2
    results = run(hutch, [{"code": IS_FORKED} | more for more in own], "--workers=1")
    assert [result.stdout[0] for result in results] == list("TTFFFTFF")


LEAVES_TRACES = """
import ctypes, json, os, socket, subprocess
json.mark = os.environ['MARK'] = 'x'
for folder in ('.', '/tmp', '/dev/shm', os.environ['HOME']):
    open(folder + '/mark', 'w').close()
    os.chmod(folder, 0o500)
os.chmod('/dev/pts/ptmx', 0)
assert ctypes.CDLL(None).shmget(7, 4096, 0o1600) >= 0
server = socket.create_server(('127.0.0.1', 8000))
client = socket.create_connection(('localhost', 8000))
server.accept()[0].close()
subprocess.Popen(['setsid', 'sleep', '99'])
"""
LOOKS_AROUND = """
import json, os
print(hasattr(json, 'mark'), sorted(os.environ.items()), __file__, os.getpid())
for folder in ('.', '/tmp', '/dev/shm', os.environ['HOME'], '/dev/pts', '/hutch-code'):
    print(sorted(os.listdir(folder)), os.stat(folder).st_mode)
print(os.stat('/dev/pts/ptmx').st_mode, [name for name in os.listdir('/proc') if name.isdigit()])
for table in ('sysvipc/shm', 'net/tcp', 'net/dev'):
    print(open('/proc/' + table).read())
"""


def test_a_job_sees_nothing_of_an_earlier_one(hutch, flags):
    before, traces, after = run(hutch, [LOOKS_AROUND, LEAVES_TRACES, LOOKS_AROUND], *flags)
    assert before.passed and traces.passed, (before, traces)
    assert "killed 1 leftover" in traces.notices[0]
    assert after.stdout == before.stdout


ORDINARY = """
import multiprocessing, os, pty, re, subprocess, sys
print(sorted(os.listdir('/proc/self/fd')), os.getcwd(), sys.path[0], os.getpgid(0) == os.getpid())
print(re.findall('(?:Cap...|NoNewPrivs|Seccomp|SigBlk):.*', open('/proc/self/status').read()))
with multiprocessing.Pool(1) as pool:
    print(pool.map(abs, [-1]), os.ttyname(pty.openpty()[1]), os.write(os.memfd_create('a'), b'a'))
for path in ('/a', '/etc/passwd', '/dev/a', __file__, '/proc/sys/kernel/hostname', '/dev/null'):
    try:
        open(path, 'a').close()
        print(path, 'is writable')
    except OSError:
        pass
print(open(os.path.expanduser('~/.gitconfig')).read(), flush=True)
subprocess.Popen(['sh', '-c', 'echo late'])
"""


def test_a_job_in_a_cell_can_do_just_what_one_in_a_sandbox_can(hutch):
    (in_cell,) = run(hutch, [ORDINARY])
    (alone,) = run(hutch, [ORDINARY], f"--allow-read-write={hutch.outside}")
    assert (in_cell.stdout, in_cell.stderr) == (alone.stdout, "")
    assert in_cell.stdout.count("is writable") == 1 and in_cell.stdout.endswith("late\n")
    assert in_cell.stdout.count("\\t0000000000000000") == 6


@pytest.mark.unsanitized
def test_limits_reach_orphans_and_shared_memory(hutch):
    orphan = "import os, time\nif os.fork(): time.sleep(9)\nif os.fork(): os._exit(0)\n"
    shared = (
        "import ctypes as c, time; libc = c.CDLL(None); libc.shmat.restype = c.c_void_p\n"
        "for _ in range(64):\n at = libc.shmat(libc.shmget(0, 4 << 20, 0o600), None, 0)\n"
        " c.memset(at, 1, 4 << 20); libc.shmdt(c.c_void_p(at))\ntime.sleep(9)"
    )
    spins = {"code": orphan + "while True: pass", "max_cpu_time": "100ms"}
    codes = [spins, orphan + "x = b'x' * (200 << 20); time.sleep(9)", shared, IS_FORKED]
    results = run(hutch, codes, "--max-memory=64M", "--workers=1")
    assert [result.status for result in results] == ["cpu", "memory", "memory", "exited"]
    assert results[-1].stdout == "True\n"


def test_an_orphans_time_counts_for_its_own_job_alone(hutch):
    code = (
        "import os, time\nwait, end = os.pipe()\nif os.fork(): os.close(end); os.read(wait, 1)\n"
        "elif not os.fork():\n while time.process_time() < 0.15: pass"
    )
    busy, idle = run(hutch, [code, ""], "--workers=1")
    assert busy.usage.cpu_ms > 100 > idle.usage.cpu_ms


def test_a_refused_host_is_named_in_each_jobs_own_result(hutch, net, flags):
    code = "import socket; socket.create_connection(('{}.test', 443))"
    results = run(hutch, [code.format("a"), code.format("b"), ""], *flags)
    assert list(map(remedies, results)) == [
        ["--allow-host https://a.test"],
        ["--allow-host https://b.test"],
        [],
    ]


def test_a_hidden_file_that_the_host_replaces_stays_hidden_from_a_running_job(hutch):
    go, shown = hutch.outside / "go", write(hutch.outside / "shown", "")
    code = (
        f"import os, time\nwhile not os.path.exists({str(go)!r}): time.sleep(.01)\n"
        f"while not os.system('grep -qs . {hutch.secret}'): pass\n"
        f"os.system('cat {shown} {hutch.secret}'); {IS_FORKED}"
    )
    save(hutch, [{"code": ""}, *[{"code": code, "timeout": 10}] * 2])
    flags = ["--workers=1", f"--allow-read={hutch.outside}", f"--hide={hutch.secret}"]
    running = hutch.start([hutch.program, *COMMAND, *flags])
    results = hutch.work / "results.jsonl"
    wait_until(lambda: results.exists() and results.read_text(), "the second job has its cell")
    os.rename(write(hutch.outside / "new", SECRET), hutch.secret)
    os.rename(write(hutch.outside / "new", "shown "), shown)
    write(go, "")
    assert running.wait() == 0
    assert [result.stdout for result in saved_results(hutch)] == ["", *["shown True\n"] * 2]


def test_modules_are_preloaded_and_each_job_has_its_own_random_numbers(hutch):
    code = "import sys; print('random' in sys.modules); import random; print(random.random())"
    first, second = run(hutch, [code] * 2, "--preload=random", "--workers=1")
    assert first.stdout.startswith("True\n") and first.stdout != second.stdout
