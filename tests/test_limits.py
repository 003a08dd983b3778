"""Time, memory, processes and file size, for a call's whole tree."""

import pytest
from harness import remedies, write

pytestmark = pytest.mark.behaviour

MEBIBYTE = 1 << 20
SMALL = ["--max-memory", "256M"]
IN_MEMORY = pytest.mark.needs("private_tmp")  # Otherwise the private folders are on a disk.

# Each process counts what it has touched in a shared file, so the test needs no word from Hutch.
HOG = """
import mmap, os, struct, sys, time
processes, kind = int(sys.argv[1]), sys.argv[2]
with open("counts", "w+b") as file:
    file.truncate(8 * processes)
    counts = mmap.mmap(file.fileno(), 0)
index = next((number for number in range(1, processes) if os.fork() == 0), 0)
fd = os.memfd_create("hog") if kind == "memfd" else None
fd = os.open("/tmp/hog", os.O_CREAT | os.O_WRONLY) if kind == "tmp" else fd
flags = mmap.MAP_SHARED if kind == "shared" else mmap.MAP_PRIVATE
piece, kept = b"x" * (1 << 20), []
for taken in range(1, 1025):
    if fd:
        os.write(fd, piece)
    else:
        kept.append(mmap.mmap(-1, len(piece), flags=flags))
        kept[-1].write(piece)
    struct.pack_into("Q", counts, 8 * index, taken)
"""

FORK_UNTIL_REFUSED = """
import os, time
for count in range(1, 200):
    try:
        if os.fork() == 0:
            time.sleep(100)
    except BlockingIOError:
        break
print(count, flush=True)
time.sleep(0.3)
"""


def test_a_timeout_ends_the_whole_tree_and_keeps_the_output(hutch):
    box = hutch.live(timeout="1s")
    nap = f"sleep 100.{hutch.scratch.stat().st_ino}"
    result = box.sh(f"echo so far; setsid {nap} & (trap '' TERM; {nap}) & {nap} | cat")
    assert (result.status, result.exit_code, result.stdout) == ("timeout", 124, "so far\n")
    assert "1s" in result.message
    assert result.duration_ms >= 1000
    assert nap not in hutch.host("ps", "-eo", "args=").stdout


def test_a_timeout_holds_while_nobody_reads_the_output(hutch):
    script = "(sleep 2; touch survived) & yes"
    process = hutch.start(
        [hutch.program, "run", "--work-dir=.", "--timeout=300ms", "sh", "-c", script]
    )
    hutch.host("sleep", "2.5")
    process.stdout.read()
    assert (process.wait(), (hutch.work / "survived").exists()) == (124, False)


@pytest.mark.parametrize(
    "script",
    [
        "while :; do :; done",
        "for i in 1 2 3; do (while :; do :; done) & done; wait",
        "while :; do (for i in $(seq 9000); do :; done); done",
        "python3 -c 'import os, signal, time\nsignal.signal(signal.SIGCHLD, signal.SIG_IGN)\n"
        "while os.fork():\n try: os.wait()\n except OSError: pass\n"
        "while time.process_time() < 0.1: pass'",
    ],
    ids=["alone", "at once", "in turn", "never waited for"],
)
def test_cpu_time_is_counted_over_the_tree(hutch, script):
    result = hutch.sh(script, "--max-cpu-time", "400ms", "--timeout", "60")
    assert (result.status, result.exit_code) == ("cpu", 124)
    assert result.usage.cpu_ms >= 400


def test_cpu_time_is_per_call_and_not_spent_by_sleep(hutch):
    box = hutch.live(max_cpu_time="500ms")
    burn = "import time\nwhile time.process_time() < 0.3: pass"
    assert [box.run("python3", "-c", burn).status for _ in range(2)] == ["exited"] * 2
    result = box.run("sleep", "0.6")
    assert (result.status, result.usage.cpu_ms < 300) == ("exited", True)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("processes", "kind"),
    [
        (1, "private"),
        (20, "private"),
        (1, "shared"),
        *(pytest.param(1, kind, marks=IN_MEMORY) for kind in ("tmp", "memfd")),
    ],
)
def test_memory_of_every_kind_is_limited(hutch, processes, kind):
    result = hutch.run("python3", "-c", HOG, str(processes), kind, flags=SMALL)
    assert "--max-memory" in (result.message or remedies(result)[0])
    touched = sum(memoryview((hutch.work / "counts").read_bytes()).cast("Q"))
    # How far it overshoots depends on the machine's load, so the benchmark measures that.
    assert 150 < touched < 1024


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "code",
    [
        "kept = b'x' * (150 << 20)\nfor i in range(8): os.fork() or (time.sleep(0.3), os._exit(0))",
        "fd = os.memfd_create('m'); os.truncate(fd, 150 << 20); m = mmap.mmap(fd, 0)\n"
        "for i in range(150): m.write(b'x' * (1 << 20))",
        "reserved = mmap.mmap(-1, 8 << 30, flags=mmap.MAP_PRIVATE)",
    ],
    ids=["shared by forks", "a mapped file", "only reserved"],
)
def test_memory_is_not_counted_twice(hutch, code):
    result = hutch.python(f"import mmap, os, time\n{code}\ntime.sleep(0.4)", *SMALL)
    assert (result.status, result.exit_code) == ("exited", 0)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "code",
    [
        "kept = bytearray(b'x' * (100 << 20)); os.fork(); os.fork(); time.sleep(0.2)\n"
        "for i in range(0, len(kept), 4096): kept[i] = 1",
        "ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); kept = b'x' * (600 << 20)",
        "threading.Timer(0.1, lambda: (b'x' * (600 << 20), time.sleep(20))).start()\n"
        "ctypes.CDLL(None).pthread_exit(0)",
        pytest.param(
            "libc = ctypes.CDLL(None); libc.shmat.restype = ctypes.c_void_p\nfor i in range(60):\n"
            "    at = libc.shmat(libc.shmget(0, 10 << 20, 0o600), 0, 0)\n"
            "    ctypes.memset(at, 1, 10 << 20); libc.shmdt(ctypes.c_void_p(at))",
            marks=pytest.mark.needs("sysv"),
        ),
    ],
    ids=["written after a fork", "not dumpable", "first thread gone", "detached SysV"],
)
def test_memory_that_is_hard_to_see_is_counted(hutch, code):
    result = hutch.python(f"import ctypes, os, threading, time\n{code}\ntime.sleep(20)", *SMALL)
    assert (result.status, result.exit_code) == ("memory", 137)


@pytest.mark.unsanitized
def test_the_sandbox_goes_on_after_a_call_exhausts_its_memory(hutch):
    box = hutch.live(max_memory="128M")
    box.begin("sh", "-c", "until [ -e done ]; do sleep 0.05; done; echo bystander")
    hog = box.run("python3", "-c", "kept = b'x' * (1 << 30)")
    assert (hog.status, "128M" in hog.message) == ("memory", True)
    write(hutch.work / "done", "")
    assert box.next_result().stdout == "bystander\n"
    if "private_tmp" not in hutch.lacks:
        assert box.sh("head -c 1G /dev/zero > /tmp/full").exit_code != 0
        assert box.sh("sleep 0.1; rm /tmp/full && echo removed").stdout == "removed\n"
    assert box.run("python3", "-c", "kept = b'x' * (64 << 20)").usage.peak_memory > 64 * MEBIBYTE


@pytest.mark.needs("process_limit")
def test_the_process_limit_is_exact_and_is_named(hutch):
    box = hutch.live(max_processes=20)
    for _ in range(2):
        result = box.run("python3", "-c", FORK_UNTIL_REFUSED)
        assert remedies(result) == ["--max-processes 40"]
        assert result.stdout == "20\n"
    free = hutch.python(FORK_UNTIL_REFUSED)
    assert (free.stdout, free.denials) == ("199\n", [])


@pytest.mark.needs("process_limit")
def test_the_process_limit_holds_where_the_kernel_has_no_private_pid_max(hutch):
    old_kernel = ["setarch", "--uname-2.6", hutch.program, "run", "--max-processes=20"]
    done = hutch.host(*old_kernel, "python3", "-c", FORK_UNTIL_REFUSED, check=False)
    assert "--max-processes" in done.stderr
    assert done.stdout == "20\n"


@pytest.mark.needs("process_limit")
def test_threads_count_as_processes(hutch):
    code = "import threading\nfor i in range(50): threading.Timer(1, int).start()"
    assert remedies(hutch.python(code, "--max-processes", "10")) == ["--max-processes 20"]
    assert hutch.python(code, "--max-processes", "60").exit_code == 0


@pytest.mark.needs("process_limit")
def test_processes_that_keep_forking_are_all_ended(hutch):
    box = hutch.live(max_processes=100, timeout="500ms")
    code = """
import mmap, os
born = memoryview(mmap.mmap(-1, 8)).cast("Q")
while born[0] < 500:  # Keeps the machine alive if the limit fails.
    try:
        if not os.fork():
            born[0] += 1
            os.setsid()
    except OSError:
        pass
"""
    assert box.run("python3", "-c", code).status in ("timeout", "signaled")
    assert set(box.run("ps", "-eo", "comm=").stdout.split()) == {"hutch-init", "ps"}


def test_files_are_limited_in_size(hutch):
    result = hutch.run(
        "dd", "if=/dev/zero", "of=big", "bs=1M", "count=2", flags=["--max-file-size=1M"]
    )
    assert (result.status, "--max-file-size" in result.message) == ("signaled", True)
    assert (hutch.work / "big").stat().st_size == MEBIBYTE
    assert remedies(hutch.sh("truncate -s 5G huge; exit")) == ["--max-file-size 8G"]
    hutch.ok("truncate -s 5G huge", "--max-file-size", "none")
