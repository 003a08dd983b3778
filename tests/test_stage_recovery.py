"""Stages against direct runs on random operations, and applies that are cut short."""

import os
import random
from pathlib import Path

import pytest
from harness import write
from stages import STAGE, Disks, changes, refusal, snapshot, stage

pytestmark = pytest.mark.needs("stage")

OPERATIONS = (Path(__file__).parent / "random_operations.py").read_text()
# `make stage-proof` asks for more of both.
SEEDS = range(int(os.environ.get("HUTCH_TEST_SEEDS", "1")))
KILLS = int(os.environ.get("HUTCH_TEST_KILLS", "24"))

ORIGINAL = """
    mkdir -p kept/inner gone/inner moved/inner becomes-file locked
    for f in kept/inner/a gone/inner/b gone/c moved/inner/d becomes-file/e becomes-dir locked/f \\
        edited chmodded; do seq 3000 | sed "s|^|$f|" > $f; done
    ln -s edited link; chmod 555 locked"""
CHANGES = """
    echo more >> edited; echo more >> kept/inner/a; rm -r gone; mv moved arrived
    rm -r becomes-file; seq 9000 > becomes-file; rm becomes-dir; mkdir becomes-dir
    seq 9000 > becomes-dir/g; chmod 700 chmodded kept; ln -sf kept link; echo more >> locked/f
    mkdir -p new/empty; head -c 300000 /dev/urandom > new/binary"""


def operate(hutch, seed, count, *flags, **options):
    result = hutch.run("python3", "-Sc", OPERATIONS, str(seed), str(count), flags=flags, **options)
    assert result.exit_code == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.parametrize("seed", SEEDS)
def test_stage_and_apply_equal_a_direct_run_and_undo_gives_the_original(hutch, seed, request):
    seed = f"{seed}-{request.node.callspec.params['hutch']}"
    direct = hutch.scratch / "direct"
    direct.mkdir()
    disks = Disks(hutch, hutch.work, hutch.home)
    work = disks.path(hutch.work)
    for folder in (hutch.work, direct):
        operate(hutch, seed, 120, work_dir=folder)
    history = [snapshot(work)]

    def run_both_ways(number):
        expected = operate(hutch, f"{seed}-{number}", 50, work_dir=direct)
        assert operate(hutch, f"{seed}-{number}", 50, *STAGE) == expected
        assert snapshot(work) == history[-1]

    run_both_ways(1)
    paths = sorted(path for path in changes(hutch) if "\ufffd" not in path)
    stage(hutch, "apply", "s", "--", *random.Random(seed).sample(paths, len(paths) // 4 + 1))
    history.append(snapshot(work))
    run_both_ways(2)
    for _ in range(2):
        stage(hutch, "apply", "s")
        assert snapshot(work) == snapshot(direct)
        assert changes(hutch) == {}
        while True:
            stage(hutch, "undo", "s")
            assert snapshot(work) == history[-1]
            if len(history) == 1:
                break
            history.pop()


@pytest.fixture
def staged(hutch):
    """The disks, the work dir as the test sees it, and its contents before and after an apply."""
    disks = Disks(hutch, hutch.work, hutch.home)
    work = disks.path(hutch.work)
    hutch.ok(ORIGINAL)
    hutch.ok(CHANGES, *STAGE)
    before = snapshot(work)
    stage(hutch, "apply", "s")
    after = snapshot(work)
    stage(hutch, "undo", "s")
    assert snapshot(work) == before != after
    return disks, work, before, after


def run_killed(hutch, point, action):
    kill_at = hutch.install / "tools/kill_at"
    return hutch.host(kill_at, str(point), hutch.program, "stage", action, "s", check=False)


def count_calls(hutch, action):
    return int(run_killed(hutch, 0, action).stdout.split()[-1])


def assert_no_file_is_torn(now, before, after):
    for path, found in now.items():
        assert found in (before.get(path), after.get(path)) or ".hutch-draft-" in path, path


@pytest.mark.once
def test_an_apply_killed_at_random_points_is_finished_or_undone(hutch, staged):
    _, work, before, after = staged
    calls = count_calls(hutch, "apply")
    stage(hutch, "undo", "s")
    halfway = 0
    for number, point in enumerate(random.Random(7).sample(range(1, calls - 20), KILLS)):
        assert run_killed(hutch, point, "apply").returncode == 137
        now = snapshot(work)
        assert_no_file_is_torn(now, before, after)
        halfway += now not in (before, after)
        if number % 2:
            stage(hutch, "apply", "s")
            assert snapshot(work) == after, point
        stage(hutch, "undo", "s")
        assert snapshot(work) == before, point
    assert halfway
    stage(hutch, "apply", "s")
    assert snapshot(work) == after


@pytest.mark.once
def test_an_undo_that_is_killed_is_finished_by_the_next(hutch, staged):
    _, work, before, after = staged
    stage(hutch, "apply", "s")
    calls = count_calls(hutch, "undo")
    for point in random.Random(7).sample(range(1, calls - 20), KILLS // 2):
        stage(hutch, "apply", "s")
        assert snapshot(work) == after
        assert run_killed(hutch, point, "undo").returncode == 137
        assert_no_file_is_torn(snapshot(work), before, after)
        stage(hutch, "undo", "s")
        assert snapshot(work) == before, point


def leave_room(disks, folder, pages):
    usage = os.statvfs(disks.path(folder))
    disks.resize(folder, (usage.f_blocks - usage.f_bfree + pages) * usage.f_bsize)


@pytest.mark.unsanitized
@pytest.mark.parametrize("full", ["work", "home"])
def test_an_apply_on_a_full_disk_is_finished_or_undone(hutch, staged, full):
    disks, work, before, after = staged
    folder = getattr(hutch, full)
    for number, pages in enumerate([0, 0, 2, 2, 8, 8]):
        leave_room(disks, folder, pages)
        message = refusal(hutch, "apply", "s")
        assert "No space left" in message and "free some space" in message
        assert_no_file_is_torn(snapshot(work), before, after)
        assert not [path for path in snapshot(work) if ".hutch-draft-" in path]
        if number % 2:
            disks.resize(folder, "64M")
            stage(hutch, "apply", "s")
            assert snapshot(work) == after
        stage(hutch, "undo", "s")
        assert snapshot(work) == before


def test_an_interrupted_stage_says_what_to_do_and_keeps_the_users_later_edit(hutch, staged):
    disks, work, _, after = staged
    leave_room(disks, hutch.work, 0)
    assert "Nothing is lost" in refusal(hutch, "apply", "s")
    disks.resize(hutch.work, "64M")
    assert "interrupted" in stage(hutch, "list")
    for message in (hutch.sh("true", *STAGE).message, refusal(hutch, "discard", "s")):
        assert "hutch stage apply s" in message and "hutch stage undo s" in message
    write(work / "edited", "mine")
    for action in ("apply", "undo"):
        assert refusal(hutch, action, "s").endswith(": edited\n")
    assert (work / "edited").read_text() == "mine"
    stage(hutch, "apply", "s", "--force")
    assert snapshot(work) == after
