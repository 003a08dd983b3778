"""Tool calls over stdio: results, concurrency, progress, cancellation and the server's end."""

import os
import signal
from pathlib import Path

import pytest
from canned import make_tool
from harness import PATIENCE, SECRET, wait_until, write
from wire import (
    LEGACY,
    MODERN,
    Sleeper,
    StdioServer,
    cancellation,
    encode,
    held_until,
    message,
    text_of,
    tool_call,
)

pytestmark = pytest.mark.behaviour

MAX_RUNNING_CALLS, MAX_PENDING_CALLS = 32, 256


def structure_of(reply):
    return reply["result"]["structuredContent"]


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [child for path in lists for child in path.read_text().split()]


@pytest.mark.needs("files")
def test_the_text_alone_and_the_structure_alone_tell_everything(hutch):
    server = StdioServer(hutch, "--max-output", "2K")
    reply = server.call("bash", command=f"echo first; seq 9999; cat {hutch.secret}; exit 3")
    text, structure = text_of(reply), structure_of(reply)
    for part in ("first\n", "9999\n", "exit code 3", "truncated", f"--allow-read {hutch.secret}"):
        assert part in text
    assert structure["content"] == text and SECRET not in text
    assert (structure["status"], structure["exit_code"]) == ("exited", 3)
    assert structure["truncated"] and structure["is_error"] and reply["result"]["isError"]
    assert [denial["target"] for denial in structure["denials"]] == [str(hutch.secret)]


def test_bad_parameters_are_a_result_that_the_model_sees(hutch):
    reply = StdioServer(hutch).call("bash", command=7)
    assert reply["result"]["isError"] and "command" in text_of(reply)


def test_a_guest_cannot_forge_or_swallow_messages(hutch):
    server = StdioServer(hutch)
    forged = '{"jsonrpc":"2.0","id":1,"result":{}}'
    reply = server.call("bash", command=rf"cat; printf '\n%s\n\xff\0é' '{forged}'")
    assert text_of(reply) == f"\n{forged}\n\ufffd\ufffdé"
    assert server.end() == []


def test_a_leftover_process_does_not_hold_the_call(hutch):
    sleeper = Sleeper()
    reply = StdioServer(hutch).call("bash", command=f"{sleeper.command} & echo done")
    assert text_of(reply).startswith("done\n") and "killed" in text_of(reply)
    assert not sleeper.is_alive()


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("flag", "command"),
    [
        ("--max-memory=64M", "python3 -c 'import time; a = b\"x\" * 2**28; time.sleep(30)'"),
        (
            "--max-processes=24",
            'python3 -c \'import subprocess as s; [s.Popen(["sleep", "9"]) for _ in range(60)]\'',
        ),
    ],
)
@pytest.mark.needs("process_limit")
def test_the_server_outlives_a_call_that_exhausts_a_limit(hutch, flag, command):
    server = StdioServer(hutch, flag)
    reply = server.call("bash", command=command)
    assert reply["result"]["isError"] and flag.split("=")[0] in text_of(reply)
    assert text_of(server.call("bash", command="echo alive")) == "alive\n"


def test_the_middle_of_long_output_can_be_paged(hutch):
    server = StdioServer(hutch)
    numbers = "".join(f"{n}\n" for n in range(1, 2_700_001))
    reply = server.call("bash", command="seq 2700000")
    text, metadata = text_of(reply), structure_of(reply)["metadata"]
    assert text.startswith(numbers[:1000]) and numbers[-1000:] in text and len(text) < 1 << 16
    assert metadata["total_bytes"] == len(numbers) > 20_000_000
    page = server.call("job", id=metadata["job"], offset=10_000_000)
    assert text_of(page).startswith(numbers[10_000_000:10_001_000])


@pytest.mark.once
def test_endless_output_leaves_the_server_small(hutch):
    server = StdioServer(hutch)
    structure = structure_of(server.call("bash", command="yes", timeout_secs=1))
    assert (structure["status"], structure["truncated"]) == ("timeout", True)
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(status.split("VmHWM:")[1].split()[0]) < 100 << 10


def test_a_background_job_runs_while_other_calls_proceed(hutch):
    server = StdioServer(hutch)
    started = server.call("bash", command=held_until("go"), background=True)
    job = structure_of(started)["metadata"]["job"]
    waiting = tool_call("job", {"id": job, "action": "wait"})
    server.send(waiting)
    assert text_of(server.call("bash", command="echo meanwhile")) == "meanwhile\n"
    write(hutch.work / "go", "")
    reply = server.receive()
    assert reply["id"] == waiting["id"] and "released" in text_of(reply)


def test_calls_sent_at_once_each_get_their_own_reply(hutch):
    server = StdioServer(hutch)
    server.send(*(tool_call("bash", {"command": f"echo {n}"}, id=n) for n in range(100)))
    replies = [server.receive() for _ in range(100)]
    assert {reply["id"]: text_of(reply) for reply in replies} == {n: f"{n}\n" for n in range(100)}
    assert server.end() == []


@pytest.mark.once
def test_calls_past_the_limits_wait_and_then_are_refused(hutch):
    server = StdioServer(hutch)
    command = "touch $(mktemp -u started.XXXXXXXX); exec sleep 900"
    calls = [tool_call("bash", {"command": command}) for _ in range(MAX_PENDING_CALLS + 1)]
    server.send(*calls)
    refusal = server.receive()
    assert (refusal["id"], refusal["error"]["code"]) == (calls[-1]["id"], 429)

    def started():
        return len(list(hutch.work.glob("started.*")))

    wait_until(lambda: started() >= MAX_RUNNING_CALLS, "the first calls run")
    assert server.request("ping")["result"] == {}
    assert started() == MAX_RUNNING_CALLS
    server.send(*map(cancellation, calls[:MAX_RUNNING_CALLS]))
    wait_until(lambda: started() > MAX_RUNNING_CALLS, "a waiting call gets its turn")
    assert server.end() == []


@pytest.mark.parametrize("era", [LEGACY, MODERN])
def test_a_cancelled_call_ends_in_silence_and_spares_the_others(hutch, era):
    server = StdioServer(hutch, era=era)
    doomed, spared, hasty = Sleeper(), Sleeper(), Sleeper()
    call = tool_call("bash", {"command": f"{doomed.command} & wait"}, era=era, id=7)
    server.send(call, tool_call("bash", {"command": spared.command}, era=era, id="7"))
    doomed.wait_for_start()
    spared.wait_for_start()
    server.send(cancellation(call))
    doomed.wait_for_end()

    call = tool_call("bash", {"command": hasty.command}, era=era)
    server.send(call, cancellation(call))
    assert text_of(server.call("bash", command="echo alive")) == "alive\n"
    hasty.wait_for_end()
    assert spared.is_alive()
    assert server.end() == []


@pytest.mark.once
def test_heartbeats_rise_and_go_only_to_a_call_that_asked(hutch):
    server = StdioServer(hutch)
    command = {"command": held_until("go")}
    token = 'a "token"\n'
    asking = tool_call("bash", command, meta={"progressToken": token})
    server.send(tool_call("bash", command), asking)
    beats = [server.receive() for _ in range(2)]
    assert {beat["method"] for beat in beats} == {"notifications/progress"}
    assert {beat["params"]["progressToken"] for beat in beats} == {token}
    assert beats[0]["params"]["progress"] < beats[1]["params"]["progress"]
    write(hutch.work / "go", "")
    while server.receive().get("id") != asking["id"]:
        pass
    assert not any(b"notifications/progress" in line for line in server.end())


@pytest.mark.parametrize("ending", ["end of input", "SIGTERM", "SIGINT"])
def test_the_end_of_the_server_ends_every_call_job_and_sandbox(hutch, ending):
    server = StdioServer(hutch)
    call, job = Sleeper(), Sleeper()
    server.call("bash", command=job.command, background=True)
    server.send(tool_call("bash", {"command": call.command}))
    call.wait_for_start()
    job.wait_for_start()
    helpers = children_of(server.process.pid)
    if ending != "end of input":
        server.process.send_signal(signal.Signals[ending])
        server.process.wait(PATIENCE)
    assert server.end() == []
    assert not call.is_alive() and not job.is_alive()
    assert helpers and not any(Path("/proc", pid).exists() for pid in helpers)


@pytest.mark.parametrize("client", ["stops reading", "closes its end"])
def test_a_client_that_takes_no_replies_cannot_keep_the_server(hutch, client):
    process = hutch.start([hutch.program, "mcp"])
    if client == "closes its end":
        process.stdout.close()
    process.stdin.write((encode(message("tools/list", era=MODERN)) + b"\n") * 200)
    process.stdin.flush()
    if client == "stops reading":
        process.stdout.read(1)
        process.terminate()
    assert process.wait(PATIENCE) == 0


@pytest.mark.once
def test_tools_are_listed_without_compiling_and_a_damaged_entry_is_rebuilt(hutch):
    make_tool(hutch.outside, "hello", {"content": "Hello."})
    cache = hutch.home / ".cache/hutch"

    def list_then_call():
        before = {entry: entry.read_bytes() for entry in cache.glob("*")}
        server = StdioServer(hutch, "--tool-dir", hutch.outside)
        assert "hello" in [tool["name"] for tool in server.request("tools/list")["result"]["tools"]]
        assert {entry: entry.read_bytes() for entry in cache.glob("*")} == before
        assert text_of(server.call("hello")) == "Hello."
        server.end()

    list_then_call()
    (entry,) = cache.iterdir()
    good = entry.read_bytes()
    entry.write_bytes(good[:100])
    list_then_call()
    assert entry.read_bytes() == good


@pytest.mark.once
def test_jobs_that_have_ended_hold_no_descriptors(hutch):
    server = StdioServer(hutch)

    def descriptors_after(jobs):
        for _ in range(jobs):
            started = server.call("bash", command="true", background=True)
            server.call("job", id=structure_of(started)["metadata"]["job"], action="wait")
        return len(os.listdir(f"/proc/{server.process.pid}/fd"))

    assert descriptors_after(1) + 9 > descriptors_after(10)
