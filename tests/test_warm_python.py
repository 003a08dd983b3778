"""The fork server: in a live sandbox, a Python snippet behaves as `python3 script.py` does."""

import re

import pytest
from harness import write

SERVER = "import os; print(os.getppid(), open(f'/proc/{os.getppid()}/cmdline').read())"

SCRIPTS = {
    "main": "import sys, __main__\n"
    "print(__name__, sorted(globals()), vars(__main__) is globals(), sys.argv == [__file__])",
    "traceback": "def fail():\n    return 1 / 0\nprint('before')\nfail()",
    "chained traceback": "try:\n    {}[1]\nexcept KeyError as e:\n    raise OSError('x') from e",
    "syntax error": "print(1)\nx = = 2",
    "exit code": "raise SystemExit(300)",
    "exit text": "exit('why')",
    "interrupt": "import os, time\nos.kill(os.getpid(), 2)\ntime.sleep(9)",
    "signal": "import os\nos.kill(os.getpid(), 15)",
    "hook": "import sys\nsys.excepthook = lambda *_: print('hook')\n1 / 0",
    "atexit": "import atexit\natexit.register(print, 'last')\nprint('first')",
    "finalizer": "class A:\n    def __del__(self): print('gone')\na = A()",
    "unclosed file": "file = open('/dev/stdout', 'w')\nfile.write('flushed')",
    "thread": "import threading, time\n"
    "threading.Thread(target=lambda: (time.sleep(0.05), print('joined'))).start()\n"
    "threading.Thread(target=time.sleep, args=[99], daemon=True).start()",
    "pools": "import multiprocessing, concurrent.futures as futures\n"
    "def square(n): return n * n\n"
    "if __name__ == '__main__':\n"
    "    with multiprocessing.get_context('spawn').Pool(1) as pool: print(pool.map(square, [2]))\n"
    "    with futures.ProcessPoolExecutor(2) as pool: print(*pool.map(square, [3]))",
    "child": "import os\nos.system('ls /proc/self/fd; grep -E \"Sig(Blk|Ign)\" /proc/self/status')",
    "descriptors": "import os\nprint(os.listdir('/proc/self/fd'))",
    "encoding": "# coding: latin-1\nprint(ascii('é'))",
    "replaced stdout": "import sys\nprint('kept')\nsys.stdout = None",
    "closed stdout": "import os\nprint('lost')\nos.close(1)",
}


@pytest.fixture
def box(hutch):
    return hutch.live()


def shown(box, code, **options):
    result = box.exec("python", code, **options)
    assert (result.exit_code, result.stderr) == (0, ""), result
    return result.stdout


def test_a_snippet_behaves_as_a_script_does(hutch, box):
    def outcome(result):
        errors = re.sub(r'"\S+\.py"', "FILE", result.stderr)
        return result.status, result.exit_code, result.stdout, errors

    server = shown(box, SERVER)
    for why, script in SCRIPTS.items():
        path = write(hutch.work / "script.py", script)
        assert outcome(box.exec("python", script)) == outcome(box.run("python3", path)), why
    assert shown(box, SERVER) == server and "fork_server" in server


def test_nothing_of_one_call_is_left_for_the_next(box):
    shown(box, "import json, os, sys; json.mark = sys.mark = 1; os.chdir('/'); os.putenv('A', '')")
    check = "import json, os, sys; print(hasattr(json, 'mark'), hasattr(sys, 'mark'))"
    check += "; print(os.getcwd() == '/')"
    assert shown(box, check) == "False False\nFalse\n"
    assert shown(box, "print(input())", stdin="one\nunread\n") == "one\n"
    assert shown(box, "print(input())", stdin="two\n") == "two\n"


def test_leftovers_are_killed_and_the_server_lives_on(box):
    server = shown(box, SERVER)
    result = box.exec("python", "import os; os.system('setsid sleep 999 &')")
    assert "killed" in result.notices[0] and box.run("pgrep", "sleep").exit_code == 1
    assert shown(box, SERVER) == server


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("code", "limit", "status"),
    [
        ("import time; time.sleep(99)", {"timeout": "500ms"}, "timeout"),
        ("while True: pass", {"max_cpu_time": "200ms"}, "cpu"),
        ("kept = b'x' * (1 << 30)", {}, "memory"),
        ("import os; os.killpg(0, 9)", {}, "signaled"),
    ],
)
def test_the_call_after_a_bad_end_works(hutch, code, limit, status):
    box = hutch.live(max_memory="128M")
    shown(box, "")
    result = box.exec("python", f"print('so far', flush=True)\n{code}", **limit)
    assert (result.status, result.stdout) == (status, "so far\n")
    assert shown(box, "print(1)") == "1\n"


def test_cpu_time_is_that_of_the_call_alone(box):
    busy = box.exec("python", "import time\nwhile time.process_time() < 0.3: pass")
    idle = box.exec("python", "", max_cpu_time="200ms")
    assert (idle.status, idle.usage.cpu_ms < 200, busy.usage.cpu_ms >= 280) == (
        "exited",
        True,
        True,
    )


def test_calls_run_at_once(box):
    box.sh("mkfifo meeting")
    box.begin_snippet("python", "print(open('meeting').read())")
    box.begin_snippet("python", "open('meeting', 'w').write('met')")
    assert {box.next_result().stdout for _ in range(2)} == {"met\n", ""}


def test_a_call_that_narrows_the_policy_or_sets_pythons_variables_is_obeyed(box):
    fork = "import os\nif os.fork(): print('forked')"
    assert shown(box, fork) == "forked\n"
    assert "PermissionError" in box.exec("python", fork, allow_process_spawn="false").stderr
    large = "open('large', 'w').write('x' * 99999)"
    assert "too large" in box.exec("python", large, max_file_size="8K").stderr
    assert shown(box, large) == ""
    assert shown(box, "print(__debug__)", env="PYTHONOPTIMIZE=1") == "False\n"
    assert shown(box, "print(__debug__)") == "True\n"


def test_a_package_that_was_installed_a_call_ago_is_found_and_preloaded(hutch):
    box = hutch.live(preload=["late"])
    missing = box.exec("python", "import late")
    assert "cannot preload late" in missing.stderr and missing.exit_code == 1
    install = 'site=$(python3 -m site --user-site); mkdir -p "$site"; cd "$site"; rm -f late.py; '
    for version in (1, 22):
        box.sh(f"{install} echo 'import os; pid, version = os.getpid(), {version}' > late.py")
        code = "import late, os; print(late.version, late.pid == os.getppid())"
        assert shown(box, code) == f"{version} True\n"


@pytest.mark.once
def test_each_call_has_fresh_random_seeds_though_the_modules_are_preloaded(hutch):
    box = hutch.live(preload=["numpy", "numpy.random", "random"])
    assert shown(box, "import sys; print('numpy' in sys.modules)") == "True\n"
    code = """import numpy, random
ones = numpy.ones((300, 300))
print(random.random(), numpy.random.rand(), (ones @ ones).max())"""
    first, second = (shown(box, code).split() for _ in range(2))
    assert first[0] != second[0] and first[1] != second[1] and first[2] == second[2] == "300.0"


def test_the_work_dirs_modules_win_over_those_that_the_server_needs(hutch, box):
    write(hutch.work / "resource.py", "number = 42")
    assert [shown(box, "import resource; print(resource.number)") for _ in range(2)] == ["42\n"] * 2


def test_what_a_preloaded_module_prints_through_c_is_flushed(hutch):
    box = hutch.live(preload=["ctypes"])
    assert shown(box, "import ctypes; ctypes.CDLL(None).printf(b'from C')") == "from C"
