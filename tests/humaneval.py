"""Grades HumanEval's reference solutions as one batch, with a program that goes wrong after each.

make humaneval SUITE=.../HumanEval.jsonl.gz"""

import gzip
import itertools
import json
import subprocess
import sys
from collections import Counter

from harness import BUILD

# A body for the function, and the status that its job must get.
FAULTS = [
    ("while True: pass", "cpu"),
    ("__import__('time').sleep(99)", "timeout"),
    ("return [bytearray(b'x') * (1 << 20) for _ in range(9999)]", "memory"),
    ("__import__('ctypes').string_at(0)", "signaled"),
    ("__import__('os').abort()", "signaled"),
    ("raise SystemExit(0)", "exited"),
    ("__import__('os')._exit(0)", "exited"),
    ("raise ValueError", "exited"),
]


def list_jobs(path):
    with gzip.open(path, "rt") as lines:
        problems = list(map(json.loads, lines))
    for problem, (body, status) in zip(problems, itertools.cycle(FAULTS)):
        name, prompt = problem["task_id"], problem["prompt"]
        job = {"tests": f"{problem['test']}\ncheck({problem['entry_point']})"}
        yield job | {"id": [name, "exited", True], "code": prompt + problem["canonical_solution"]}
        limits = (
            {"timeout": 0.3}
            if status == "timeout"
            else {"max_cpu_time": 0.3}
            if status == "cpu"
            else {}
        )
        yield job | limits | {"id": [name, status, False], "code": f"{prompt}    {body}"}


def main():
    jobs = [json.dumps(job) for job in list_jobs(sys.argv[1])]
    command = [BUILD / "bin/hutch", "batch", "--max-memory=128M", "-"]
    done = subprocess.run(
        command, input="\n".join(jobs).encode(), stdout=subprocess.PIPE, check=True
    )
    results = list(map(json.loads, done.stdout.splitlines()))
    wrong = [
        r
        for r in results
        if r["id"][1:] != [r["status"], r["passed"]] or r["passed"] != r["tests_finished"]
    ]
    for (status, passed), count in Counter((r["status"], r["passed"]) for r in results).items():
        print(f"{count:4} {'passed' if passed else 'failed'}, with the status {status}")
    for result in wrong:
        print("not as expected:", result)
    sys.exit(bool(wrong) or len(results) != len(jobs))


if __name__ == "__main__":
    main()
