"""Programs that use the Python package. test_python.py runs each in a process of its own."""

import asyncio
import contextlib
import itertools
import json
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import hutch

SECRET = Path("../outside/secret.txt").resolve()
SLEEP = "touch began; exec sleep 100"


def scenario(function):
    """Marks it for test_python.py."""
    return function


@contextlib.contextmanager
def raises(kind, words=""):
    caught = SimpleNamespace()
    try:
        yield caught
    except kind as error:
        assert words in str(error), error
        caught.error = error
    else:
        raise AssertionError(f"no {kind.__name__}")


def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.002)
    os.unlink(name)


def once_begun(action):
    thread = threading.Thread(target=lambda: (wait_for("began"), action()))
    thread.start()
    return thread


def is_sleeping(box):
    return box.run(["pgrep", "-x", "sleep"]).ok


def leftovers():
    tasks = Path("/proc/self/task").iterdir()
    children = "".join((task / "children").read_text() for task in tasks)
    return len(os.listdir("/proc/self/fd")), children


@scenario
def programs_snippets_and_tools_share_one_sandbox():
    with hutch.Sandbox(work_dir=Path(), env={"A": "b c", "N": 3}, timeout=30.5) as box:
        result = box.run(
            ["sh", "-c", 'echo "TODO $A $N $X" >/tmp/a; cat; exit 3'], stdin="é", env={"X": "y"}
        )
        assert (result.status, result.exit_code, result.stdout, result.ok) == (
            "exited",
            3,
            "é",
            False,
        )
        assert result.isolation.class_name == "os_enforced" and result.usage.peak_memory > 0
        assert box.exec("python", "print(open('/tmp/a').read(), end='')").stdout == "TODO b c 3 y\n"
        found = box.tool("grep", pattern="TODO", path=Path("/tmp/a"), output_mode="content")
        assert "TODO b c 3 y" in found.check().content
        assert (
            box.exec("python", "import sys; print(sys.argv[1:])", args=["a b"]).stdout
            == "['a b']\n"
        )
        box.exec("python", "x = 21", keep_state=True)
        assert box.exec("python", "x * 2", keep_state=True).stdout == "42\n"
        Path("empty.wat").write_text('(module (func (export "_start")))')
        assert box.run(["empty.wat"]).check().isolation.wasm
        assert pickle.loads(pickle.dumps(result)) == result


@scenario
def bytes_pass_unchanged():
    data = bytes(range(256)) * 2000
    with hutch.Sandbox() as box:
        result = box.run(["cat"], stdin=bytearray(data))
        assert result.raw_stdout == data and "\ufffd" in result.stdout
        assert box.run(["printf", "%s", b"\xff"]).raw_stdout == b"\xff"
        cut = box.run(["cat"], stdin=data, max_output="1K")
        assert cut.truncated and cut.stdout_bytes == len(data)
        assert box.run(["sh", "-c", "echo a; echo b >&2"], merge_output=True).stdout == "a\nb\n"


@scenario
def a_denial_carries_the_setting_that_lifts_it():
    Path("policy.json").write_text('{"timeout": "20s"}')
    with hutch.Sandbox("policy.json") as box, raises(hutch.CallError, "refused to read") as caught:
        box.run(["cat", SECRET]).check()
    error = pickle.loads(pickle.dumps(caught.error))
    assert error.remedy == f"--allow-read {SECRET}"
    with hutch.Sandbox(["policy.json"], **error.result.denials[0].settings) as box:
        assert box.run(["cat", SECRET]).stdout == SECRET.read_text()
        with raises(hutch.DeniedError, "timeout"):
            box.run(["true"], timeout=21)
        assert box.run(["sleep", "100"], timeout=0.01).status == "timeout"


@scenario
def bad_input_is_refused_with_a_remedy():
    before = leftovers()
    for settings in (
        {"workdir": "."},
        {"work_dir": "missing"},
        {"work_dir": [".", ".."]},
        {"timeout": "soon"},
        {"timeout": float("nan")},
        {"allow_read": [object()]},
        {"allow_read": {"a": "b"}},
        {"env": {"A=B": "c"}},
        {"env": {"A": None}},
        {"hide": "a\0b"},
    ):
        with raises(hutch.InvalidError) as caught:
            hutch.Sandbox(**settings)
        assert caught.error.remedy, caught.error
    with raises(hutch.InvalidError, "not open"):
        hutch.AsyncSandbox().tools()
    with hutch.Sandbox() as box:
        for words, attempt in {
            "list of words": lambda: box.run("ls -l"),
            "name of a program": lambda: box.run([]),
            "work_dir": lambda: box.run(["true"], work_dir="."),
            "cobol": lambda: box.exec("cobol", ""),
            "no tool": lambda: box.tool("nothing"),
            "no shape": lambda: box.tools("other"),
            "choose from": lambda: box.tools(only=["nothing"]),
            "no tool call": lambda: box.dispatch({"type": "text"}),
            "nothing": lambda: box.skill("nothing"),
        }.items():
            with raises(hutch.InvalidError, words):
                attempt()
        assert box.tool("read").is_error
    with raises(hutch.InvalidError, "closed"):
        box.run(["true"])
    box.close()
    hutch.Sandbox().run(["true"])
    assert leftovers() == before


@scenario
def output_streams_while_the_guest_runs():
    pieces = []

    def receive(piece):
        pieces.append(piece)
        Path("heard").touch()

    script = r"printf '\303'; until [ -e heard ]; do sleep .01; done; printf '\251\303'; echo e >&2"
    with hutch.Sandbox(work_dir=".") as box:
        result = box.run(["sh", "-c", script], on_output=receive)
        assert "".join(piece.text for piece in pieces if piece.stream == "stdout") == "é\ufffd"
        assert hutch.Output("stderr", b"e\n", "e\n") in pieces
        assert (result.stdout, result.stdout_bytes) == ("", 3)
        with raises(ZeroDivisionError):
            box.run(["sh", "-c", "echo; exec sleep 100"], on_output=lambda _: 1 / 0)
        assert not is_sleeping(box)
        assert box.run(["yes"], on_output=lambda _: box.close()).status == "cancelled"
    assert not leftovers()[1]


@scenario
def another_thread_cancels_or_closes():
    with hutch.Sandbox(work_dir=".") as box:
        token = hutch.Cancellation()
        once_begun(token.cancel)
        result = box.run(["sh", "-c", f"echo so far; {SLEEP}"], cancel=token)
        assert (result.status, result.stdout) == ("cancelled", "so far\n")
        assert box.tool("bash", command=SLEEP, cancel=token).status == "cancelled"
        assert not os.path.exists("began") and box.run(["true"]).ok
        closer = once_begun(box.close)
        assert box.exec("command", SLEEP).status == "cancelled"
        closer.join()
    assert not leftovers()[1]


@scenario
def ctrl_c_ends_the_call_and_keeps_the_sandbox():
    def press():
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with hutch.Sandbox(work_dir=".") as box:
        for attempt in (
            lambda: box.run(["sh", "-c", SLEEP]),
            lambda: box.run(["sh", "-c", "touch began; exec yes"]),
            lambda: box.exec("python", f"import os; os.system({SLEEP!r})"),
            lambda: box.tool("bash", command=SLEEP),
            lambda: list(
                hutch.map(
                    [f"import os; os.chdir({os.getcwd()!r}); os.system({SLEEP!r})"],
                    allow_read_write=".",
                )
            ),
        ):
            once_begun(press)
            with raises(KeyboardInterrupt):
                attempt()
            assert not is_sleeping(box)
        job = box.tool("bash", command="sleep 100", background=True).metadata["job"]
        began = time.monotonic()
        with raises(KeyboardInterrupt):
            threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
            box.tool("job", id=job, action="wait")
        assert time.monotonic() - began < 40, "the wait ran out by itself"


@scenario
def a_handler_that_does_not_raise_lets_the_call_go_on():
    signal.signal(signal.SIGUSR1, lambda *_: Path("handled").touch())
    with hutch.Sandbox(work_dir=".") as box:
        once_begun(lambda: os.kill(os.getpid(), signal.SIGUSR1))
        assert box.run(["sh", "-c", "touch began; until [ -e handled ]; do sleep .01; done"]).ok


def meeting(number, count):
    """Ends only if all of `count` calls run at once."""
    return [
        "sh",
        "-c",
        f"touch {number}; until [ $(ls | wc -l) = {count} ]; do sleep .05; done; echo {number}",
    ]


@scenario
def threads_call_at_once():
    with hutch.Sandbox() as box, ThreadPoolExecutor(8) as pool:
        said = pool.map(lambda n: box.run(meeting(n, 8)).stdout, range(8))
        assert list(said) == [f"{n}\n" for n in range(8)]


@scenario
def a_forked_child_leaves_its_parents_sandbox_alone():
    warnings.filterwarnings("ignore", ".*multi-threaded")
    with hutch.Sandbox(work_dir=".") as box, ThreadPoolExecutor() as pool:
        script = "touch began; until [ -e forked ]; do sleep .01; done"
        running = pool.submit(box.run, ["sh", "-c", script])
        results = hutch.map(["print(1)"])
        wait_for("began")
        if not (child := os.fork()):
            with raises(hutch.InvalidError, "forked"):
                box.run(["true"])
            with raises(hutch.InvalidError, "forked"):
                next(results)
            box.close()
            os._exit(hutch.Sandbox().run(["sh", "-c", "exit 7"]).exit_code)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        Path("forked").touch()
        assert running.result().ok and box.run(["true"]).ok and next(results).passed


@scenario
def python_may_exit_while_a_call_runs():
    box = hutch.Sandbox(work_dir=".")
    argv = ["sh", "-c", "touch began; exec yes"]
    threading.Thread(target=lambda: box.run(argv, on_output=len), daemon=True).start()
    wait_for("began")


@scenario
async def tasks_call_at_once_and_can_be_cancelled():
    async with hutch.AsyncSandbox() as box:
        results = await asyncio.gather(*(box.run(meeting(n, 12)) for n in range(12)))
        assert [result.stdout for result in results] == [f"{n}\n" for n in range(12)]
        heard = asyncio.Event()

        async def never_return(_):
            heard.set()
            await asyncio.Event().wait()

        for receive in (never_return, lambda _: heard.set()):
            heard.clear()
            task = asyncio.create_task(box.exec("command", "echo; sleep 100", on_output=receive))
            await heard.wait()
            task.cancel()
            with raises(asyncio.CancelledError):
                await task
            assert not (await box.run(["pgrep", "-x", "sleep"])).ok
        pieces = []
        await box.run(["seq", "100000"], on_output=pieces.append)
        assert "".join(piece.text for piece in pieces).split() == [
            str(n + 1) for n in range(100000)
        ]
        assert (await box.tool("bash", command="echo hi")).content == "hi\n"
        with raises(hutch.InvalidError, "list of words"):
            await box.run("ls", on_output=print)
        assert (await box.run(["yes"], on_output=lambda _: box.close())).status == "cancelled"


@scenario
def a_models_calls_are_answered_in_their_shape():
    def ask(name, arguments, **options):
        call = {"id": "c", "type": "function", "function": {"name": name, "arguments": arguments}}
        answer = box.dispatch(call, **options)
        assert (answer["role"], answer["tool_call_id"]) == ("tool", "c")
        return answer["content"]

    with hutch.Sandbox() as box:
        openai, anthropic = box.tools(), box.tools("anthropic")
        assert [tool["function"]["parameters"] for tool in openai] == [
            tool["input_schema"] for tool in anthropic
        ]
        assert [tool["name"] for tool in box.tools("openai-responses", only=["exec"])] == ["exec"]
        hello = {"command": "echo hi"}
        assert ask("bash", json.dumps(hello)) == "hi\n"
        assert "no tool 'bash'" in ask("bash", json.dumps(hello), only=["read"])
        assert "not valid JSON" in ask("bash", '{"command": "\ud800')
        assert "command" in ask("bash", "")
        assert box.dispatch(SimpleNamespace(type="tool_use", id="t", name="bash", input=hello)) == {
            "type": "tool_result",
            "tool_use_id": "t",
            "content": [{"type": "text", "text": "hi\n"}],
            "is_error": False,
        }
        call = {
            "type": "function_call",
            "call_id": "r",
            "name": "bash",
            "arguments": json.dumps(hello),
        }
        assert box.dispatch(call) == {
            "type": "function_call_output",
            "call_id": "r",
            "output": "hi\n",
        }
        assert "code-review" in box.skill() and "network" in box.instructions
        assert "Oslo" in box.skill("current-weather", city="Oslo")


@scenario
def map_gives_each_job_its_result_in_order():
    jobs = [
        {"code": "import time; time.sleep(100)", "timeout": 0.2},
        "print(6 * 7)",
        {"id": "b", "code": "print(open('a', 'rb').read())", "files": {"a": b"\xff"}},
        {"code": "print(input())", "cases": [{"stdin": "a", "expected": x} for x in "ab"]},
        {"code": "exit(0)", "tests": "assert False"},
        {"code": object()},
        None,
        {"language": "command", "code": "echo $A"},
    ]
    results = list(hutch.map(jobs, workers=2, env={"A": "a"}))
    assert [result.index for result in results] == list(range(8))
    assert [result.passed for result in results] == [
        False,
        True,
        True,
        False,
        False,
        False,
        False,
        True,
    ]
    assert [results[n].status for n in (0, 5, 6)] == ["timeout", "error", "error"]
    assert [results[n].stdout for n in (1, 2, 7)] == ["42\n", "b'\\xff'\n", "a\n"]
    assert [case.passed for case in results[3].cases] == [True, False]
    assert (results[2].id, results[4].tests_finished) == ("b", False)


@scenario
def map_reads_lazily_and_loses_no_result():
    def failing():
        yield from ("true", "false")
        raise LookupError

    before = leftovers()
    endless = iter(lambda: "true", None)
    jobs = itertools.chain(["sleep 100"], endless)
    with contextlib.closing(
        hutch.map(jobs, language="command", workers=2, ordered=False)
    ) as results:
        assert next(results).index == 1
    assert leftovers() == before
    results = hutch.map(failing(), language="command")
    assert [next(results).passed, next(results).passed] == [True, False]
    with raises(LookupError):
        next(results)
    with raises(hutch.InvalidError, "in a list"):
        hutch.map("print(1)")
    assert list(hutch.map([])) == []
    odd = [{"code": "true", (): 1}, {"code": "cat a", "files": {b"a": "x"}}]
    refused, named = hutch.map(odd, language="command")
    assert ("not JSON" in refused.message, named.stdout) == (True, "x")
    odd = [{"id": name, "code": "true", "stdin": float("nan")} for name in ("a", float("nan"))]
    assert [(one.id, one.status) for one in hutch.map(odd)] == [("a", "error"), (None, "error")]


if __name__ == "__main__":
    if asyncio.iscoroutine(outcome := globals()[sys.argv[1]]()):
        asyncio.run(outcome, debug=False)  # That would warn of a slow machine.
