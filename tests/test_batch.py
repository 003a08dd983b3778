"""`hutch batch`: jobs, grading, bad lines and going on after an interruption."""

import base64
import json
import os
import signal

import pytest
from boxes import Terminal
from harness import SECRET, parse_result, wait_until, write
from test_exec import provide_toolchain

COMMAND = ["batch", "jobs.jsonl", "-o", "results.jsonl"]


def save(hutch, jobs):
    lines = [job if isinstance(job, str) else json.dumps(job) for job in jobs]
    return write(hutch.work / "jobs.jsonl", "".join(line + "\n" for line in lines))


def saved_results(hutch):
    lines = (hutch.work / "results.jsonl").read_text().splitlines()
    return sorted(map(parse_result, lines), key=lambda result: result.number)


def batch(hutch, jobs, *flags, exit_code=0):
    save(hutch, jobs)
    (hutch.work / "results.jsonl").unlink(missing_ok=True)
    done = hutch.cli(*COMMAND, *flags)
    assert done.returncode == exit_code, done.stderr
    results = saved_results(hutch)
    assert len(results) == len(jobs)
    return results


@pytest.mark.behaviour
def test_each_job_has_its_own_code_input_files_and_variables(hutch):
    code = "import os, sys, lib.near as n; print(input(), n.X, open('b', 'rb').read(), "
    code += "sys.argv[1:], os.environ['A'], os.environ['B'])"
    files = {"lib/near.py": "X = 4", "b": {"base64": base64.b64encode(b"\xff\0").decode()}}
    own = {"stdin": "hi", "files": files, "args": ["a b"], "env": {"A": "own"}}
    first, second, third = batch(
        hutch,
        [
            {"id": [2**70, "é"], "code": code, **own},
            {"language": "bash", "code": "ls; cat; echo $A; exit 3", "stdin": None},
            {"code": "x = bytearray(b'x') * (40 << 20); sum(range(10**6))"},
        ],
        "--env=A=all",
        "--env=B=all",
    )
    assert first.stdout == "hi 4 b'\\xff\\x00' ['a b'] own all\n"
    assert (first.number, first.id, first.passed) == (1, [2**70, "é"], True)
    assert (second.stdout, second.exit_code, second.passed) == ("all\n", 3, False)
    assert 40 << 20 < third.usage.peak_memory < 80 << 20 and third.usage.cpu_ms > 5


@pytest.mark.unsanitized
@pytest.mark.needs("private_tmp")
def test_a_job_that_runs_away_gets_its_status_and_harms_no_other(hutch):
    rows = [
        ("timeout", "import time; time.sleep(99)", {"timeout": "100ms"}),
        ("cpu", "while True: pass", {"max_cpu_time": 0.05}),
        ("memory", "x = b'x' * (1 << 30)", {}),
        ("memory", "x = b'x' * (40 << 20); import time; time.sleep(9)", {"max_memory": "32M"}),
        ("memory", "f = open('/tmp/a', 'wb')\nwhile True: f.write(bytes(1 << 20))", {}),
        ("signaled", "import os; os.abort()", {}),
        ("signaled", "import os; os.kill(0, 9)", {}),
    ]
    healthy = {"code": "x = b'x' * (40 << 20); print('fine')"}
    jobs = [job for _, code, limits in rows for job in ({"code": code, **limits}, healthy)]
    results = batch(hutch, jobs, "--max-memory=96M", "--workers=1")
    assert [result.status for result in results[::2]] == [status for status, _, _ in rows]
    assert {(result.passed, result.stdout) for result in results[1::2]} == {(True, "fine\n")}


@pytest.mark.behaviour
@pytest.mark.needs("files")
def test_a_job_cannot_read_the_jobs_or_the_results_though_their_folder_is_granted(hutch):
    write(hutch.work / "shared.txt", "shared")
    names = ["shared.txt", "jobs.jsonl", "results.jsonl"]
    jobs = [{"code": f"print(open({str(hutch.work / name)!r}).read())"} for name in names]
    shared, *hidden = batch(hutch, jobs, "--allow-read=.", "--workers=1")
    assert shared.stdout == "shared\n"
    assert [result.stdout.strip() for result in hidden] == ["", ""]


ADD = {
    "python": "print(sum(map(int, input().split())))",
    "c": '#include <stdio.h>\nint main() { int a, b; scanf("%d%d", &a, &b); printf("%d", a + b); }',
    "typescript": "const [a, b]: number[] = require('fs').readFileSync(0, 'utf8').split(' ')\n"
    "console.log(+a + +b)",
}


@pytest.mark.parametrize(
    "language", ["python", "c", pytest.param("typescript", marks=pytest.mark.once)]
)
def test_cases_are_judged_one_by_one_and_the_first_failure_is_shown(hutch, language):
    cases = [{"stdin": "1 2", "expected": "3"}, {"stdin": "2 2", "expected": "5"}]
    cases += [{"stdin": "3 3", "expected": "6\n"}]
    (result,) = batch(hutch, [{"code": ADD[language], "cases": cases}], "--lang", language)
    assert [case.passed for case in result.cases] == [True, False, True]
    assert (result.passed, result.stdout.strip()) == (False, "4")
    assert result.usage.cpu_ms == pytest.approx(sum(c.usage.cpu_ms for c in result.cases), abs=0.01)


@pytest.mark.needs("files")
def test_a_program_is_compiled_once_outside_its_limits_and_each_case_starts_afresh(hutch):
    code = '#include <stdio.h>\n#include "near.h"\n'
    code += 'int main() { printf("%d %s", !fopen("mark", "wx"), NAME); }'
    job = {"code": code, "files": {"near.h": '#define NAME "near"'}, "max_file_size": 0}
    good, broken = batch(
        hutch,
        [job | {"cases": [{"expected": "0 near"}] * 3}, {"code": "x", "cases": [{"expected": ""}]}],
        "--lang=c",
        "--audit-log=audit.jsonl",
    )
    assert good.passed and len(good.cases) == 3 and good.usage.compile_cpu_ms > 0
    assert (broken.passed, broken.step, broken.cases) == (False, "compile", [])
    assert (hutch.work / "audit.jsonl").read_text().count('"event":"result"') == 2 + 3


def test_output_is_compared_as_the_job_asks(hutch):
    long = "x" * 5000
    rows = [
        (None, "a  \nb\n\n", "a\r\nb", True),
        (None, "a\n\nb", "a\nb", False),
        (None, " a", "a", False),
        (None, "a\nb", "a", False),
        (None, "", "a", False),
        ("words", " a\n\tb ", "a b", True),
        ("words", "ab", "a b", False),
        ("exact", "a\n", "a\n", True),
        ("exact", "a\n", "a", False),
        (None, long + "a" + long, long + "a" + long, True),
        (None, long + "a" + long, long + "b" + long, False),
    ]
    jobs = [
        {"code": "cat", "compare": how, "cases": [{"stdin": output, "expected": expected}]}
        for how, output, expected, _ in rows
    ]
    jobs.append({"code": "exit 1", "fail_fast": True, "cases": [{"expected": ""}] * 2})
    *results, failed = batch(hutch, jobs, "--lang=bash", "--max-output=100")
    assert [result.passed for result in results] == [row[-1] for row in rows]
    assert (failed.passed, len(failed.cases)) == (False, 1)


UNIT_TEST = "import unittest\nclass T(unittest.TestCase):\n def test(_): assert f() == 1\n"
UNIT_TEST += "unittest.main()"
# The tests, and then a right solution, a wrong one, and one that exits with 0 when it is called.
GRADED = {
    "python": ("assert f() == 1", "def f(): return 1", "def f(): return 2", "def f(): exit(0)"),
    "python, unittest": (UNIT_TEST, "def f(): return 1", "def f(): return 2", "exit()"),
    "python, exit": (
        "exit(f() - 1)",
        "f = lambda: 1",
        "f = lambda: 2",
        "import os; f = lambda: os._exit(0)",
    ),
    "bash": ('[ "$(f)" = 1 ]', "f() { echo 1; }", "f() { echo 2; }", "exit 0"),
    "javascript": (
        "setTimeout(() => require('assert').equal(f(), 1))",
        *(f"const f = () => {value}" for value in (1, 2, "process.exit(0)")),
    ),
    "javascript, async": (
        "(async () => require('assert').equal(await f(), 1))()",
        "const f = async () => Promise.race([new Promise(() => {}), 1])",
        "const f = async () => 2",
        "const f = () => new Promise(() => {})",
    ),
    "typescript, then": (
        "f().then((n: number) => require('assert').equal(n, 1))",
        *(f"const f = () => new Promise(done => {body})" for body in ("done(1)", "done(2)", "0")),
    ),
    "javascript, node:test": (
        "require('node:test')('f', async () => require('assert').equal(await f(), 1))",
        *(f"const f = () => {value}" for value in (1, 2, "process.exit(0)")),
    ),
    "c": (
        "int main() { if (f() != 1) abort(); }",
        *(
            f"#include <stdlib.h>\nint f() {{ {body}; }}"
            for body in ("return 1", "return 2", "exit(0)")
        ),
    ),
    "rust": (
        "fn main() { assert_eq!(f(), 1) }",
        *(f"fn f() -> i32 {{ {value} }}" for value in (1, 2, "std::process::exit(0)")),
    ),
}


@pytest.mark.once
@pytest.mark.parametrize("name", GRADED)
def test_appended_tests_must_run_to_their_end(hutch, name):
    provide_toolchain(hutch, name)
    tests, *solutions = GRADED[name]
    jobs = [{"code": code, "tests": tests} for code in solutions]
    right, wrong, early = batch(hutch, jobs, "--lang", name.split(",")[0], "--max-output=0")
    assert (right.passed, right.tests_finished) == (True, True), right
    assert "\x1e" not in right.stderr
    assert not wrong.passed and wrong.exit_code
    assert (early.passed, early.exit_code, early.tests_finished) == (False, 0, False)


@pytest.mark.once
def test_code_that_is_cut_short_does_not_swallow_its_tests(hutch):
    jobs = [
        {"language": "python", "code": "def f():\n  return 1", "tests": "  assert 0"},
        {"language": "bash", "code": "true ||", "tests": "false"},
        {"language": "javascript", "code": "if (0)", "tests": "throw 1"},
        {"language": "python", "code": "print(1)", "cases": [{"expected": "\ufeff1"}]},
    ]
    assert [result.passed for result in batch(hutch, jobs)] == [False, False, False, True]


@pytest.mark.once
def test_results_of_other_jobs_are_noticed_when_jobs_come_by_a_pipe(hutch):
    def piped(lines):
        return hutch.cli("batch", "--lang", "bash", "-", "-o", "out.jsonl", stdin=lines)

    job = '{"code": "true"}\n'
    assert [piped(job * 2).returncode for _ in range(2)] == [0, 0]
    assert "not in -" in piped(job).stderr


BAD_LINES = [
    ('{"code": "1"', "a job is one JSON object on one line"),
    ("[1]", "a job is one JSON object"),
    ({"id": 1}, "a job needs code"),
    ({"code": 1}, "code takes a string"),
    ('{"code": "1", "Code": "2"}', "code is given twice"),
    ({"code": "", "test": ""}, "unknown key 'test'"),
    ({"code": "", "language": "cobol"}, "unknown language"),
    ({"code": "", "allow_read": ["/"]}, "belongs to the whole batch"),
    ({"code": "", "timeout": 99}, "cannot widen timeout"),
    ({"code": "", "max_memory": "none"}, "cannot widen max_memory"),
    ({"code": "import os; print(os.environ)", "env": ["HOST_TOKEN"]}, "env takes an object"),
    ({"code": "", "files": {"../a": ""}}, "within the job's work dir"),
    ({"code": "", "files": {"/tmp/a": ""}}, "within the job's work dir"),
    ({"code": "", "files": {"a": "", "a/b": ""}}, "cannot make the job's file 'a/b'"),
    ({"code": "", "stdin": {"base64": "*"}}, "not valid base64"),
    ({"code": "", "cases": []}, "at least one case"),
    ({"code": "", "cases": [{"stdin": "", "output": ""}]}, "case 1 must be"),
    ({"code": "", "tests": "", "language": "wasm"}, "cannot be appended"),
    ({"code": "", "\x1b[2J": 1}, "unknown key '\\x1b[2J'"),
]


def test_a_bad_line_is_reported_and_the_rest_run(hutch):
    save(hutch, [*(line for line, _ in BAD_LINES), {"code": "print(1)", "timeout": 9}])
    done = hutch.cli(*COMMAND, "--timeout=20s")
    *bad, good = saved_results(hutch)
    assert (done.returncode, good.stdout) == (1, "1\n")
    for number, (result, (_, words)) in enumerate(zip(bad, BAD_LINES, strict=True), 1):
        assert (result.status, result.passed) == ("error", False) and words in result.message
        assert f"jobs.jsonl:{number}: {result.message}\n" in done.stderr
    assert f"1 passed, 0 failed, {len(bad)} could not be run" in done.stderr
    assert SECRET not in str(bad)


def test_jobs_may_be_saved_on_windows_or_come_through_a_pipe_one_at_a_time(hutch):
    text = '\ufeff{"Code": "print(1)"}\r\n\r\n  {"code": "print(2)", "language": "PY",}'
    done = hutch.cli("batch", "-j1", write(hutch.work / "jobs.jsonl", text))
    results = map(parse_result, done.stdout.splitlines())
    assert [(result.number, result.stdout) for result in results] == [(1, "1\n"), (3, "2\n")]
    piped = hutch.start([hutch.program, "batch", "-"])
    for number in range(2):
        os.write(piped.stdin.fileno(), b'{"code": "print(%d)"}\n' % number)
        assert parse_result(piped.stdout.readline()).stdout == f"{number}\n"
    piped.stdin.close()
    assert piped.wait() == 0


@pytest.mark.needs("files")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_batch_goes_on_with_no_job_lost_or_doubled(hutch, number):
    go = hutch.outside / "go"
    waits = f"import os, time\nwhile not os.path.exists({str(go)!r}): time.sleep(.01)\n"
    save(hutch, [{"code": waits * (n % 5 == 4) + f"print({n})"} for n in range(20)])
    path, command = (
        hutch.work / "results.jsonl",
        [*COMMAND, "--workers=2", f"--allow-read={hutch.outside}"],
    )
    first = hutch.start(["env", "--default-signal", hutch.program, *command])
    wait_until(lambda: path.exists() and path.read_text().count("\n") == 8, "both workers wait")
    assert "another batch is writing" in hutch.cli(*command).stderr
    first.send_signal(number)
    assert first.wait() == -number
    before = path.read_text()
    write(path, before + before[:50])
    write(go, "")
    assert "20 passed, 0 failed (8 done earlier)" in hutch.cli(*command).stderr
    assert path.read_text().startswith(before)
    assert [result.stdout for result in saved_results(hutch)] == [f"{n}\n" for n in range(20)]


def test_a_mended_line_is_tried_again_and_other_jobs_results_are_never_mixed_in(hutch):
    path, good = hutch.work / "results.jsonl", {"code": "print(1)"}
    first, _ = batch(hutch, [good, "{"], exit_code=1)
    before = path.read_text()
    for jobs, words in [([{"code": "2"}, good], "another job"), (["", good], "that are not in")]:
        save(hutch, jobs)
        done = hutch.cli(*COMMAND)
        assert done.returncode == 125 and words in done.stderr and path.read_text() == before
    save(hutch, [good, good])
    for flag in ("--timeout=9s", "--env=A=b", "--lang=command"):
        done = hutch.cli(*COMMAND, flag)
        assert done.returncode == 125 and "other flags" in done.stderr
    assert path.read_text() == before
    assert hutch.cli(*COMMAND).returncode == 0
    write(path, path.read_text().rstrip())
    save(hutch, [good] * 3)
    assert hutch.cli(*COMMAND).returncode == 0
    assert saved_results(hutch)[0] == first
    assert [(r.number, r.passed) for r in saved_results(hutch)] == [(n, True) for n in (1, 2, 3)]
    assert sorted(os.listdir(hutch.work)) == ["jobs.jsonl", "results.jsonl"]


@pytest.mark.needs("files")
def test_mistakes_are_explained_and_no_file_is_harmed(hutch):
    jobs = save(hutch, [{"code": "1"}])
    notes = write(hutch.work / "notes", "a line without its end")
    write(hutch.work / "wide", jobs.read_text().encode("utf-16"))
    for words, message in [
        ([], "write 'hutch batch"),
        (["missing"], "cannot read missing"),
        (["."], "Is a directory"),
        (["wide"], "save it as UTF-8"),
        ([jobs, "-o", jobs], "is no result of a batch"),
        ([jobs, "-o", notes], "is no result of a batch"),
        ([jobs, "-o", "/dev/full"], "No space left"),
        ([jobs, "--work-dir=."], "each job has its own"),
        ([jobs, "--allow-read=missing"], "cannot grant"),
        ([jobs, "--workers=0"], "takes a number"),
        ([jobs, "--lang=cobol"], "unknown language"),
    ]:
        done = hutch.cli("batch", *words)
        assert done.returncode == 125 and message in done.stderr, words
    assert (jobs.read_text(), notes.read_text()) == ('{"code": "1"}\n', "a line without its end")


@pytest.mark.once
def test_workers_get_the_descriptors_that_they_need_or_are_refused(hutch):
    save(hutch, [{"language": "bash", "code": "cat; sleep .1", "stdin": "x"}] * 8)
    command = [hutch.program, *COMMAND, "--workers=8"]
    assert "ulimit -n" in hutch.host("prlimit", "--nofile=64:128", *command, check=False).stderr
    assert "8 passed" in hutch.host("prlimit", "--nofile=64:240", *command).stderr


@pytest.mark.once
def test_a_terminal_gets_a_progress_bar(hutch):
    save(hutch, [{"code": "1"}, {"code": "import time; time.sleep(99)"}])
    terminal = Terminal(hutch, hutch.program, *COMMAND)
    terminal.read_until("[##########          ] 1/2, 1 passed")
    terminal.type("\x03")
    terminal.read_until("the same command goes on from here")
    assert terminal.finish() == (-signal.SIGINT, 0)
