"""The audit log records what happened, holds no secret, and is beyond guests' reach."""

import json
import os
import stat

import pytest
from harness import SECRET, write
from network import CURL, allow


def read_log(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def fields(lines, event, *names):
    return [tuple(line.get(name) for name in names) for line in lines if line["event"] == event]


def test_it_records_calls_verdicts_connections_and_exchanges(hutch, net):
    plain, _ = net.http("a.test", lambda _: (201, {}, SECRET)), net.https("b.test")
    log = hutch.scratch / "audit.jsonl"
    script = f"""
        {CURL} -H 'Authorization: {SECRET}' -d {SECRET} 'http://me:{SECRET}@a.test/p?key={SECRET}'
        {CURL} https://b.test/; {CURL} https://c.test/; cat {hutch.secret}"""
    flags = [*allow("http://a.test", "b.test"), "--audit-log", log, "--env", f"TOKEN={SECRET}"]
    assert hutch.sh(script, *flags).exit_code == 1
    lines = read_log(log)
    assert SECRET not in log.read_text()
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert {(line["version"], line["sandbox"]) for line in lines} == {(1, lines[0]["sandbox"])}
    assert {line["call"] for line in lines[1:]} == {1}
    assert fields(lines, "call", "program") == [("bash",)]
    assert fields(lines, "result", "status", "exit_code") == [("exited", 1)]
    assert fields(lines, "allowed", "target", "reason") == [
        ("http://a.test:80", "allowed_outbound_hosts has http://a.test"),
        ("https://b.test:443", "allowed_outbound_hosts has b.test"),
    ]
    assert fields(lines, "refused", "operation", "target") == [
        ("connect", "https://c.test:443"),
        ("read", str(hutch.secret)),
    ]
    assert fields(lines, "http", "method", "url", "status", "bytes_sent", "bytes_received") == [
        ("POST", "http://a.test/p", 201, len(SECRET), len(SECRET))
    ]
    first, second = sorted(fields(lines, "connection", "target", "address", "bytes_received"))
    assert (first[:2], second[2] > 0) == (("http://a.test:80", plain.address), True)


def test_a_refusal_is_recorded_where_there_is_no_gate(hutch, net):
    log = hutch.scratch / "audit.jsonl"
    hutch.sh(f"{CURL} https://a.test/", "--audit-log", log)
    assert fields(read_log(log), "refused", "remedy") == [("--allow-host https://a.test",)]


def test_sandboxes_append_whole_lines_and_text_stays_text(hutch):
    log = write(hutch.scratch / "audit.jsonl", '{"event": "earlier"}\n{"cut sho')
    name = 'no\n{"event": "forged"}\udcff'
    runs = [hutch.start([hutch.program, "run", "--audit-log", log, "--", name]) for _ in range(8)]
    assert [run.wait() for run in runs] == [127] * 8
    earlier, cut, *rest = filter(None, log.read_text().splitlines())
    assert (earlier, cut) == ('{"event": "earlier"}', '{"cut sho')
    lines = list(map(json.loads, rest))
    assert sorted(line["event"] for line in lines) == sorted(["opened", "call", "result"] * 8)


def test_tools_are_recorded_by_name(hutch):
    log = hutch.scratch / "audit.jsonl"
    hutch.tool("write", ["--audit-log", log], file_path="a", content=SECRET)
    assert fields(read_log(log), "tool", "name") == [("write",)]
    assert SECRET not in log.read_text()


@pytest.mark.parametrize(
    "change", ["echo x >>{}", ": >{}", "rm {}", "mv {} other", "mv logs moved"]
)
def test_a_guest_cannot_change_it(hutch, change):
    log = hutch.work / "logs/audit.jsonl"
    log.parent.mkdir()
    assert hutch.sh(change.format(log), "--audit-log", log).exit_code == 1
    assert [line["event"] for line in read_log(log)][:2] == ["opened", "call"]
    assert hutch.sh(change.format(log)).exit_code == 0


def test_a_link_or_fifo_that_a_guest_left_is_not_written_through(hutch):
    hutch.ok(f"ln -s {hutch.secret} link.jsonl; mkfifo fifo.jsonl")
    for name, said in (("link.jsonl", "the real path"), ("fifo.jsonl", "a regular file")):
        assert said in hutch.sh("true", "--audit-log", name).message
    assert hutch.secret.read_text() == SECRET
    (hutch.scratch / "own.jsonl").symlink_to("real.jsonl")
    hutch.ok("true", "--audit-log", hutch.scratch / "own.jsonl")
    assert read_log(hutch.scratch / "real.jsonl")


def test_a_call_does_not_run_if_it_cannot_be_recorded(hutch):
    refused = hutch.sh("touch ran", "--audit-log", hutch.scratch / "missing/audit.jsonl")
    assert (refused.exit_code, "cannot write the audit log" in refused.message) == (125, True)

    log = hutch.scratch / "audit.jsonl"
    box = hutch.live(audit_log=str(log))
    assert box.sh("touch first").exit_code == 0
    hutch.host("prlimit", f"--pid={box.process.pid}", f"--fsize={log.stat().st_size}")
    box.begin("touch", "ran")
    assert (
        b"cannot write the audit log" in box.process.stdout.readline() + box.process.stderr.read1()
    )
    assert os.listdir(hutch.work) == ["first"]
