"""Puts each thing that Hutch writes on a disk with little or no room. Once there is room again, the
same command must work, with nothing lost."""

import json
import os
import re
import shutil

from scene import OWN_ROOTS, Run, mount_tmpfs
from subjects import subject_for

FULL_DISK = re.compile("No space left|the disk is full")
PAGE, PLENTY, REMOUNT = 4096, 1 << 16, 32
ROOMS = [(pages, PLENTY) for pages in (0, 1, 2, 3, 4, 8, 16, 32)]
ROOMS += [(PLENTY, files) for files in range(16)]


def leave_room(folder, pages, files):
    usage = os.statvfs(folder)
    # A size of zero would mean no limit.
    size = max(usage.f_blocks - usage.f_bfree + pages, 1) * PAGE
    mount_tmpfs(folder, f"size={size},nr_inodes={usage.f_files - usage.f_ffree + files}", REMOUNT)


def run_without_room(folder, room, run):
    leave_room(folder, *room)
    done = run()
    leave_room(folder, PLENTY, PLENTY)
    return done


def clear(disk):
    for path in disk.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (disk / "ballast").write_text("kept")


def try_probe(probe, folder, room):
    run = run_without_room(folder, room, lambda: probe.run("none"))
    problems = probe.judge(run)
    if run.code and not FULL_DISK.search(run.stdout):
        problems.append(f"the error does not name the cause: {run.stdout}")
    again = probe.run("none")
    return run, problems + probe.judge(again) + [f"then: {again.stdout}"] * bool(again.code)


def fill_cache(scene, setting, rooms):
    enforcer, _, network = setting
    probe = subject_for(scene, enforcer, "wasm", network, flags=["--cache-dir", scene.disk / "c"])
    for room in rooms:
        clear(scene.disk)
        run, problems = try_probe(probe, scene.disk, room)
        yield room, run, problems + ["it needed the cache"] * bool(run.code)


def fill_home(scene, setting, rooms):
    (scene.folder / "home/.local").mkdir(exist_ok=True)
    (scene.folder / "home/.local/share").symlink_to(scene.disk)
    probe = subject_for(scene, *setting, flags=["--home", "kept"])
    for room in rooms:
        clear(scene.disk)
        yield room, *try_probe(probe, scene.disk, room)
    (scene.folder / "home/.local/share").unlink()


def fill_private_folders(scene, setting, rooms):
    probe = subject_for(scene, *setting)
    for room in rooms if setting[0] == "landlock" else ():
        yield room, *try_probe(probe, OWN_ROOTS, room)


def events_in(text):
    return sorted(json.loads(line)["event"] for line in text.splitlines() if line.endswith("}"))


def fill_audit_log(scene, setting, rooms):
    log = scene.disk / "audit.jsonl"
    probe = subject_for(scene, *setting, flags=["--audit-log", log])
    log.unlink()
    probe.run("none")
    usual = events_in(log.read_text())
    for room in rooms:
        # The disk ends this many bytes into the run's lines.
        spare = ROOMS.index(room) * 60
        log.write_text(earlier := "x" * (PAGE - spare - 1) + "\n")
        run = run_without_room(scene.disk, (0, PLENTY), lambda: probe.run("none"))
        problems, written = probe.judge(run), log.read_text()
        if "audit log" not in run.stdout and events_in(written) != usual:
            problems.append(f"lines are missing in silence: {events_in(written)}")
        if (scene.folder / "work/output").exists() and '"call"' not in written:
            problems.append("the guest ran without a record")
        probe.run("none")
        later = log.read_text()
        if not later.startswith(earlier) or events_in(later[len(written) :]) != usual:
            problems.append("the log is spoilt")
        yield spare, run, problems


def fill_results(scene, setting, rooms):
    results = scene.disk / "results.jsonl"
    command = [scene.hutch, "batch", "--enforcer", setting[0], "-j", "2", "-", "-o", results]
    jobs = "".join(json.dumps({"code": f"print('{n}' * 3000)"}) + "\n" for n in range(1, 5))
    for room in rooms:
        clear(scene.disk)
        run = run_without_room(scene.disk, room, lambda: Run(scene, "none", command, jobs))
        problems = scene.harm_of(run)
        if run.code and (run.code != 125 or not FULL_DISK.search(run.stderr)):
            problems.append(f"no clear error: {run.stderr}")
        if run.code:
            Run(scene, "none", command, jobs)
        outputs = sorted(json.loads(line)["stdout"] for line in results.read_text().splitlines())
        if (
            outputs != [str(n) * 3000 + "\n" for n in range(1, 5)]
            or len(os.listdir(scene.disk)) != 2
        ):
            problems.append("the results are not each there once, and alone")
        yield room, run, problems


def fill_work_dir(scene, setting, rooms):
    old, new = "old\n", "new\n" * 2500
    calls = [("write", {"content": new}), ("edit", {"old_string": old, "new_string": new})]
    command = [scene.hutch, "tool", "--json", "--enforcer", setting[0], "--work-dir", scene.disk]
    for room in rooms:
        for name, arguments in calls:
            clear(scene.disk)
            (scene.disk / "file").write_text(old)
            words = [*command, name, json.dumps(arguments | {"file_path": "file"})]
            run = run_without_room(scene.disk, room, lambda words=words: Run(scene, "none", words))
            problems = scene.harm_of(run)
            if run.code and not FULL_DISK.search(run.stdout):
                problems.append(f"no clear error: {run.stdout}")
            is_whole = (scene.disk / "file").read_text() == (old if run.code else new)
            if not is_whole or len(os.listdir(scene.disk)) != 2:
                problems.append("the file is not whole, or not alone")
            yield room, run, problems


def fill_disks(scene, setting, choose):
    for fill in (
        fill_cache,
        fill_home,
        fill_private_folders,
        fill_audit_log,
        fill_results,
        fill_work_dir,
    ):
        clear(scene.disk)
        for room, run, problems in fill(scene, setting, choose(ROOMS)):
            yield f"{fill.__name__} with room for {room}", run, problems
