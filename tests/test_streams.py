"""Stdin and output."""

import os

import pytest
from harness import write

pytestmark = pytest.mark.behaviour


def pipeline(hutch, script):
    return hutch.host("bash", "-c", script.replace("HUTCH", f"{hutch.program} run")).stdout


def test_large_output_keeps_its_head_and_tail(hutch):
    result = hutch.sh("seq 3000000; echo problem >&2")
    whole = "".join(f"{number}\n" for number in range(1, 3_000_001))
    assert (result.stdout_bytes, result.stderr_bytes, result.truncated) == (len(whole), 8, True)
    head, rest = result.stdout.split("\n[... ")
    left_out, tail = rest.split(" bytes left out ...]\n")
    assert len(result.stdout) == 1 << 20
    assert whole.startswith(head)
    assert whole.endswith(tail)
    assert len(head) + int(left_out) + len(tail) == len(whole)


def test_output_at_the_limit_is_whole(hutch):
    result = hutch.sh("printf 0123456789; printf 0123456789X >&2", "--max-output", "10")
    assert (result.stdout, result.stderr, result.truncated) == ("0123456789", "012346789X", True)
    assert not hutch.sh("printf 0123456789", "--max-output", "10").truncated


@pytest.mark.unsanitized
def test_endless_output_takes_bounded_memory(hutch):
    script = "ulimit -v 100000; HUTCH --json --timeout 1 -- yes | tail -c 400; true"
    shown = pipeline(hutch, script)
    assert '"truncated":true' in shown
    assert int(shown.split('"stdout_bytes":')[1].split(",")[0]) > 2 << 20  # Over what is kept.


def test_streamed_output_is_not_cut_and_keeps_its_order(hutch):
    assert pipeline(hutch, "HUTCH head -c 20M /dev/zero | wc -c") == f"{20 << 20}\n"
    script = "HUTCH sh -c 'for i in 1 2 3; do echo $i; echo e$i >&2; done' 2>&1"
    assert pipeline(hutch, script).split() == ["1", "e1", "2", "e2", "3", "e3"]


def test_json_is_valid_whatever_the_bytes(hutch):
    assert hutch.sh(r"printf 'a\377\0\033é'").stdout == "a\ufffd\0\x1bé"


def test_a_reader_that_leaves_ends_the_guest_quietly(hutch):
    assert pipeline(hutch, "exec 2>&1; HUTCH yes | head -n 1; echo ${PIPESTATUS[0]}") == "y\n141\n"


def test_output_that_cannot_be_written_is_an_error(hutch):
    shown = pipeline(hutch, "exec 2>&1; HUTCH echo lost > /dev/full; echo $?")
    assert shown.endswith("No space left on device\n125\n")


def test_large_input_arrives_whole(hutch):
    data = os.urandom(5 << 20)
    write(hutch.work / "data", data)
    expected = hutch.host("sha256sum", stdin=data).stdout
    assert hutch.run("sha256sum", stdin=data).stdout == expected
    assert pipeline(hutch, "HUTCH sha256sum < data") == expected
    assert pipeline(hutch, "HUTCH wc -c <&-; HUTCH wc -c < /dev/null") == "0\n0\n"


@pytest.mark.parametrize("loop", ["seq 4 | {}", "seq 4 > list; {} < list"])
def test_input_that_the_guest_leaves_is_still_there_for_the_caller(hutch, loop):
    body = "while read n; do HUTCH echo $n; HUTCH sh -c 'read m; echo inner $m'; done"
    assert pipeline(hutch, loop.format(body)) == "1\ninner 2\n3\ninner 4\n"


def test_a_guest_cannot_reach_the_files_behind_its_streams(hutch):
    log = write(hutch.outside / "log", "earlier\n")
    attempts = "echo planted > /dev/stdin; chmod 0 /dev/stdin /dev/stdout; : > /dev/stdout"
    pipeline(hutch, f"HUTCH sh -c '{attempts}' < {hutch.secret} >> {log}; true")
    assert (log.read_text(), "planted" in hutch.secret.read_text()) == ("earlier\n", False)
    assert log.stat().st_mode & hutch.secret.stat().st_mode & 0o400
    assert (
        pipeline(
            hutch,
            "(echo kept; sleep .3) | { HUTCH sh -c 'read line; echo planted > /dev/stdin'; cat; }",
        ).count("planted")
        == 0
    )
