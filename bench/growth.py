"""Measures how CPU time and peak memory grow with each kind of input, and prints Markdown.

Each feature runs at a usual size, at ten times that, and at a hundred times. Arguments pick
features by a word of their name."""

import ctypes
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from compare import HUTCH

PR_SET_CHILD_SUBREAPER = 36
ROUNDS = 2
HERE = ["--work-dir", "."]
STAGED = [*HERE, "--stage", "s"]
LINE = "a line of text, of about the usual size\n"


@dataclass
class Trial:
    words: list[str]
    stdin: str = ""
    before: list[str] = field(default_factory=list)
    """The words of a run of Hutch that prepares each round."""
    exit_code: int = 0


def write(path: str, text: str = "") -> str:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return path


def plant(count: int, top: str = ".") -> list[str]:
    return [write(f"{top}/d{n // 50}/f{n}.txt", LINE) for n in range(count)]


def folders(count: int, top: str) -> list[str]:
    return [os.path.dirname(write(f"{top}/{n}/file")) for n in range(count)]


def lines_of(values: Iterable[object]) -> str:
    return "".join(json.dumps(value) + "\n" for value in values)


def run(*argv: str, **policy: object) -> Trial:
    path = write("../policy.json", json.dumps(policy))
    return Trial(["run", "--json", "--policy", path, *HERE, "--", *(argv or ["true"])])


def tool(name: str, *flags: str, **parameters: object) -> Trial:
    return Trial(["tool", *HERE, *flags, name], json.dumps(parameters))


def batch(jobs: Iterable[object]) -> Trial:
    return Trial(["batch", "--workers", "1", "-"], lines_of(jobs))


def after(_: object, trial: Trial) -> Trial:
    return trial


def staging(script: str) -> list[str]:
    return ["run", *STAGED, "--", "sh", "-ec", script]


def touching(count: int) -> list[str]:
    return staging(f"now=$(date +%N); for n in $(seq {count}); do echo $now >$n; done")


def secrets(count: int) -> Trial:
    os.environ["TOKEN"] = "a-dummy-secret"
    return run(secrets=[f"TOKEN@https://h{n}.test" for n in range(count)])


def denials(count: int) -> Trial:
    trial = run("cat", *map(os.path.abspath, plant(count, "../other")))
    trial.exit_code = 1
    return trial


def repository(path: str, config: str = "") -> str:
    for name in ("HEAD", "objects/file", "refs/file", "hooks/file.sample"):
        write(f"{path}/{name}", "ref: refs/heads/main\n")
    return write(f"{path}/config", config)


def branches(count: int) -> str:
    return "".join(f'[branch "b{n}"]\n\tremote = origin\n' for n in range(count))


def submodules(count: int) -> Trial:
    repository(".git")
    for n in range(count):
        repository(f".git/modules/m{n}")
        write(f"m{n}/.git", f"gitdir: ../.git/modules/m{n}\n")
    write(".gitmodules", "".join(f'[submodule "m{n}"]\n\tpath = m{n}\n' for n in range(count)))
    return run()


def staged_settings(count: int) -> Trial:
    repository(".git", branches(count))
    return Trial(["stage", "diff", "s"], before=staging("git config user.name a"))


def skills(count: int) -> Trial:
    for n in range(count):
        write(
            f"../skills/s{n}/SKILL.md", f"---\nname: s{n}\ndescription: Does things.\n---\n{LINE}"
        )
    return tool("skill", "--skill-dir", "../skills", skill="list")


def tools(count: int) -> Trial:
    for n in range(count):
        manifest = {"name": f"t{n}", "description": LINE, "input_schema": {"type": "object"}}
        write(f"../tools/t{n}/tool.json", json.dumps(manifest))
        write(f"../tools/t{n}/tool.wasm")
    return Trial(["tool", "--tool-dir", "../tools", "--list"])


def mcp(requests: Iterable[tuple[str, object]]) -> Trial:
    everything = [("initialize", {"protocolVersion": "2025-11-25"}), *requests]
    return Trial(
        ["mcp", *HERE],
        lines_of(
            {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            for number, (method, params) in enumerate(everything)
        ),
    )


def edit(text: str, old: str, exit_code: int = 0) -> Trial:
    trial = tool("edit", file_path="f", old_string=old, new_string="new", replace_all=True)
    trial.before = ["run", *HERE, "--", "cp", write("original", text), "f"]
    trial.exit_code = exit_code
    return trial


def ignoring(count: int) -> Trial:
    write(".gitignore", "".join(f"*.x{n}\n" for n in range(count)))
    return after(plant(200), tool("glob", pattern="**"))


def module(count: int) -> Trial:
    functions = "".join(f"(func (result i32) i32.const {n})" for n in range(count))
    text = f'(module {functions} (func (export "_start")))'
    return run(write("m.wat", text), max_cache_size=0)


def nulls(count: int) -> Trial:
    others = "".join(f'"k{n}": 0, "file": null, ' for n in range(count))
    return Trial(["tool", "skill"], f'{{{others} "skill": "list"}}')


FEATURES: dict[str, tuple[int, Callable[[int], Trial]]] = {
    "Grants to read": (40, lambda n: run(allow_read=folders(n, "../other"))),
    "Grants to write": (8, lambda n: run(allow_read_write=folders(n, "../other"))),
    "Hide globs": (40, lambda n: after(plant(500), run(hide=[f"*.x{i}" for i in range(n)]))),
    "Hidden files": (90, lambda n: after(plant(n), run(hide="*.txt"))),
    "Hidden files, and as many opened under `landlock`": (
        40,
        lambda n: after(plant(n), run("cat", *["file"] * n, hide="*.txt", enforcer="landlock")),
    ),
    "Hidden files, and as many made beside them": (
        40,
        lambda n: after(
            [write(f"{i}.key") for i in range(n)],
            run("sh", "-c", f"seq {n} | xargs touch; seq {n} | xargs rm", hide="*.key"),
        ),
    ),
    "Grants for a Wasm module": (
        30,
        lambda n: run(write("m.wat", "(module)"), allow_read=folders(n, "../other")),
    ),
    "Host rules": (40, lambda n: run(allowed_outbound_hosts=[f"h{i}.test" for i in range(n)])),
    "Secrets": (40, secrets),
    "Variables": (40, lambda n: run(env={f"VARIABLE_{i}": "x" for i in range(n)})),
    "Arguments": (500, lambda n: run("true", *["word"] * n)),
    "Denials": (20, denials),
    "Output, KiB": (500, lambda n: run("head", f"-c{n}K", "/dev/zero")),
    "Files in the work dir": (200, lambda n: after(plant(n), run())),
    "Git config sections": (200, lambda n: after(repository(".git", branches(n)), run())),
    "Submodules": (5, submodules),
    "Nested repositories": (
        5,
        lambda n: after([repository(f"r{i}/.git") for i in range(n)], run()),
    ),
    "Stage: files written": (100, lambda n: Trial(touching(n))),
    "Stage: files in a diff": (100, lambda n: Trial(["stage", "diff", "s"], before=touching(n))),
    "Stage: files applied": (100, lambda n: Trial(["stage", "apply", "s"], before=touching(n))),
    "Stage: lines in a diff": (
        2000,
        lambda n: after(
            write("f", "".join(f"{i}\n" for i in range(n))),
            Trial(["stage", "diff", "s"], before=staging(f"seq 0 2 {2 * n} >f")),
        ),
    ),
    "Stage: git config sections": (200, staged_settings),
    "Skills": (4, skills),
    "Tools": (10, tools),
    "Tool parameters that are null": (300, nulls),
    "MCP requests": (200, lambda n: mcp([("ping", {})] * n)),
    "MCP message, KiB": (100, lambda n: mcp([("ping", {"text": "x" * (n << 10)})])),
    "Batch jobs": (4, lambda n: batch([{"code": "pass"}] * n)),
    "Batch cases": (4, lambda n: batch([{"code": "pass", "cases": [{"expected": ""}] * n}])),
    "Batch files": (
        100,
        lambda n: batch([{"code": "pass", "files": {f"d/{i}": "" for i in range(n)}}]),
    ),
    "Snippet lines": (2000, lambda n: tool("exec", language="command", code="# a remark\n" * n)),
    "`bash` output, KiB": (500, lambda n: tool("bash", command=f"head -c{n}K /dev/zero")),
    "`write`, lines": (2000, lambda n: tool("write", file_path="f", content=LINE * n)),
    "`edit`, lines": (2000, lambda n: edit(LINE * n + "old", "old")),
    "`edit`, matches": (2000, lambda n: edit(LINE * n, "text")),
    "`edit`, matches in one line": (2000, lambda n: edit("old " * n, "old")),
    "`edit`, lines that nearly match": (2000, lambda n: edit(LINE * n, LINE * (n // 100) + "x", 1)),
    "`read`, one line, KiB": (
        200,
        lambda n: tool("read", file_path=write("f", "x" * (n << 10))),
    ),
    "`grep`, one line, KiB": (
        50,
        lambda n: tool(
            "grep", path=write("f", "word" * (n << 8)), pattern="w.rd", output_mode="content"
        ),
    ),
    "`grep`, files": (200, lambda n: after(plant(n), tool("grep", pattern="abs.nt"))),
    "`glob`, files": (200, lambda n: after(plant(n), tool("glob", pattern="**/*.txt"))),
    "`glob`, ignore rules": (50, ignoring),
    "`jsexec`, lines": (200, lambda n: tool("jsexec", code="console.log(1);\n" * n)),
    "Wasm shell, lines": (20, lambda n: tool("bash", "--shell", "wasm", command="echo a\n" * n)),
    "Wasm functions": (50, module),
}


def measure(trial: Trial) -> tuple[float, float]:
    """Milliseconds of CPU for all processes, and MiB for the largest."""
    if trial.before:
        measure(Trial(trial.before))
    # By way of a fork in setsid, or this process's own peak would count as Hutch's.
    script = f'"$@" || echo $? >{shlex.quote(write("../exit-code", "0"))}'
    with open(write("../stdin", trial.stdin)) as stdin, open("../output", "w") as output:
        argv = ["setsid", "--fork", "sh", "-c", script, "sh", HUTCH, *trial.words]
        subprocess.run(argv, stdin=stdin, stdout=output, stderr=output, check=True)
    usages = []
    try:
        while True:
            usages.append(os.wait3(0)[2])
    except ChildProcessError:
        assert int(Path("../exit-code").read_text()) == trial.exit_code, Path(
            "../output"
        ).read_text()[-500:]
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return cpu * 1000, max(usage.ru_maxrss for usage in usages) / 1024


def measure_at(size: int, make: Callable[[int], Trial]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        os.environ["HOME"] = os.path.dirname(write(f"{scratch}/home/file"))
        os.chdir(os.path.dirname(write(f"{scratch}/work/file")))
        trial = make(size)
        best = min(measure(trial) for _ in range(ROUNDS))
        os.chdir("/")
        return best


def main() -> None:
    # Init outlives `hutch run`, and its time counts too.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        del os.environ[name]
    print("| Feature | Usual size | CPU, ms | Ratios | Peak, MiB | Ratios |")
    print("| --- | --: | --: | --: | --: | --: |")
    for name, (usual, make) in FEATURES.items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        cells = [name, f"{usual:,}"]
        for a, b, c in zip(*(measure_at(usual * n, make) for n in (1, 10, 100)), strict=True):
            cells += [f"{a:.0f}, {b:.0f}, {c:.0f}", f"{b / a:.1f}, {c / b:.1f}"]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
