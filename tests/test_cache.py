"""The compile cache."""

import os

import pytest
from harness import write


def exiting_with(code):
    exit_call = '(import "wasi_snapshot_preview1" "proc_exit" (func (param i32)))'
    return f'(module {exit_call} (func (export "_start") (call 0 (i32.const {code}))))'


def entries(hutch):
    return sorted((hutch.home / ".cache/hutch").iterdir())


def test_entries_are_keyed_by_the_bytes_and_the_engines_settings(hutch):
    hutch.wat(exiting_with(1))
    (entry,) = entries(hutch)
    first = entry.stat().st_ino, entry.stat().st_mtime_ns
    copy = write(hutch.work / "copy.wat", exiting_with(1))
    assert hutch.run(copy, flags=["--max-stack=2M"]).exit_code == 1
    assert (entries(hutch), (entry.stat().st_ino, entry.stat().st_mtime_ns)) == ([entry], first)
    assert (
        hutch.wat(exiting_with(2)).exit_code,
        hutch.wat(exiting_with(1), "--fuel=99").exit_code,
    ) == (2, 1)
    assert len(entries(hutch)) == 3


@pytest.mark.parametrize("damage", ["emptied", "cut", "flipped", "swapped", "a link", "shared"])
def test_a_damaged_or_planted_entry_is_rebuilt(hutch, damage):
    hutch.wat(exiting_with(2))
    (other,) = entries(hutch)
    hutch.wat(exiting_with(1))
    (entry,) = set(entries(hutch)) - {other}
    good = entry.read_bytes()
    flipped = good[:4096] + bytes([good[4096] ^ 1]) + good[4097:]
    contents = {
        "emptied": b"",
        "cut": good[:-100],
        "flipped": flipped,
        "swapped": other.read_bytes(),
    }
    if damage in contents:
        entry.write_bytes(contents[damage])
    elif damage == "a link":
        entry.unlink()
        entry.symlink_to(write(hutch.outside / "planted", good))
    else:
        entry.chmod(0o666)
    assert hutch.wat(exiting_with(1)).exit_code == 1
    assert (entry.read_bytes(), entry.lstat().st_mode) == (good, 0o100600)


def test_many_runs_may_fill_one_entry_at_once(hutch):
    module = write(hutch.work / "m.wat", exiting_with(5))
    hutch.hand_over()
    hutch.hands_over = False
    runs = [hutch.start([hutch.program, "run", module]) for _ in range(12)]
    assert [run.wait() for run in runs] == [5] * 12
    assert len(entries(hutch)) == 1


def test_the_least_recently_used_entries_are_evicted(hutch):
    made = []
    for code in (1, 2, 3):
        hutch.wat(exiting_with(code))
        made += set(entries(hutch)) - set(made)
        os.utime(made[-1], (code * 1000, code * 1000))
    users_own = write(made[0].parent / "notes.txt", "x" * 100_000)
    hutch.wat(exiting_with(1))
    hutch.wat(exiting_with(4), "--max-cache-size", str(made[0].stat().st_size * 3 + 99))
    assert [path.exists() for path in (*made, users_own)] == [True, False, True, True]


def test_a_cache_that_cannot_be_written_only_costs_time(hutch):
    assert hutch.wat(exiting_with(1), "--cache-dir", hutch.secret / "cache").exit_code == 1


@pytest.mark.parametrize("own", [False, True], ids=["the usual cache", "one in the work dir"])
def test_no_guest_can_write_an_entry(hutch, own):
    cache = hutch.work / "deep/cache" if own else hutch.home / ".cache/hutch"
    flags = ["--allow-read-write", hutch.home, "--cache-dir", hutch.work / "deep/cache"]
    for attempt in (f"mkdir -p {cache}; touch {cache}/a", f"mv {cache.parent} {cache.parent}.old"):
        assert hutch.sh(attempt, *flags).exit_code == 1
    assert hutch.run(hutch.probe, "write", cache / "a", "x", flags=flags).exit_code == 1
    assert "compile cache" in hutch.sh("true", *flags, "--allow-read-write", cache).message
    hutch.ok(f"touch {cache.parent}/beside", *flags)
