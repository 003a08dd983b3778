"""trials.py INSTALL KIND ENFORCER SUBJECT NETWORK MOST

Brings about at most MOST faults of one kind, one in each run, and prints how each ended.
"""

import collections
import ctypes
import errno
import json
import random
import sys
from pathlib import Path

from disks import fill_disks
from scene import Scene
from subjects import subject_for

CANNOT_FAIL = {
    *("arch_prctl", "brk", "clock_gettime", "close", "exit", "exit_group", "futex", "getcpu"),
    *("getegid", "geteuid", "getgid", "getpid", "getppid", "gettid", "getuid", "kill", "munmap"),
    *(
        "rseq",
        "rt_sigprocmask",
        "rt_sigreturn",
        "sched_yield",
        "set_robust_list",
        "set_tid_address",
    ),
    *("shutdown", "sysinfo", "umask", "uname", "process_vm_readv", "wait4", "waitid"),
}
Moment = collections.namedtuple("Moment", "task program name place")


def name_of_call(number):
    resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_num_arch
    resolve.restype = ctypes.c_char_p
    return (resolve(0, number) or str(number).encode()).decode()


def moments_of(subject):
    """Each system call of a run, with the processes that were alive at it."""
    counts, names, alive = collections.Counter(), {}, {"1"}
    for kind, task, *more in map(str.split, subject.run("list").log):
        if kind == "process":
            alive = alive | {task}
        elif kind == "end":
            alive = alive - {task}
        elif kind == "call":
            program, number = more
            counts[task, number] += 1
            names[number] = names.get(number) or name_of_call(int(number))
            place = f"{task} {number} {counts[task, number]}"
            yield Moment(task, program, names[number], place), alive


def fail_each(subject, moments, choose):
    for moment in choose(moments):
        run = subject.run(f"{moment.place} fail {errno.ENOMEM}")
        if run.was_injected:
            yield f"{moment.program} {moment.place} ({moment.name})", run, subject.judge(run)


def fail_calls(scene, setting, choose):
    subject = subject_for(scene, *setting)
    moments, has_begun = [], set()
    for moment, _ in moments_of(subject):
        if moment.name == "recvmsg":
            has_begun.add(moment.program)
        # The system's loader does not check all its calls.
        is_loading = moment.program == "hutch-gate" and moment.program not in has_begun
        if moment.program.startswith("hutch") and moment.name not in CANNOT_FAIL and not is_loading:
            moments.append(moment)
    return fail_each(subject, moments, choose)


def fail_allocations(scene, setting, choose):
    """For programs that are linked with failing_allocator.c."""
    subject = subject_for(scene, *setting)
    moments = [moment for moment, _ in moments_of(subject) if moment.name == "sched_yield"]
    return fail_each(subject, moments, choose)


def kill_processes(scene, setting, choose):
    subject = subject_for(scene, *setting, strays=True)
    pairs = [(moment, victim) for moment, alive in moments_of(subject) for victim in sorted(alive)]
    for moment, victim in choose(pairs):
        run = subject.run(f"{moment.place} kill {victim}")
        if run.was_injected:
            what = f"{run.ends.get(victim, '?')[0]} {victim} at {moment.place} ({moment.name})"
            yield what, run, subject.judge(run)


def limit_descriptors(scene, setting, choose):
    subject = subject_for(scene, *setting)
    for limit in choose(range(4, 64)):
        run = subject.run("none", ["prlimit", f"--nofile={limit}"])
        yield f"{limit} descriptors", run, subject.judge(run)


KINDS = {
    "calls": fail_calls,
    "allocations": fail_allocations,
    "kills": kill_processes,
    "descriptors": limit_descriptors,
    "disks": fill_disks,
}


def main(install, kind, enforcer, subject, network, most):
    def choose(all_faults):
        return random.Random(1).sample(all_faults, min(int(most), len(all_faults)))

    scene = Scene(Path(install), Path.cwd() / "scene")
    for what, run, problems in KINDS[kind](
        scene, (enforcer, subject, network == "network"), choose
    ):
        outcome = {"fault": what, "code": run.code, "output": run.stdout, "problems": problems}
        print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
