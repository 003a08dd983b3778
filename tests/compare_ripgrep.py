"""Checks that glob and grep find the same files and lines as ripgrep.

python3 tests/compare_ripgrep.py TREE...
"""

import base64
import json
import subprocess
import sys
from pathlib import Path

HUTCH = Path(__file__).resolve().parent.parent / "build/bin/hutch"
# The tools' documented departures from ripgrep's defaults.
RIPGREP = ["rg", "--no-config", "--hidden", "--no-require-git", "--no-ignore-global", "-g", "!.git"]
LONGEST_WHOLE_LINE = 500

GLOBS = [
    "*",
    "*.md",
    "**/*.{c,h,go,rs}",
    "*_test.*",
    "**/test*/**",
    "*/*/*.json",
    "[A-Z]*",
    "[!a-m]*.??",
    ".*",
    "???.*",
    "**/{doc,src,net}/**/*s*",
    "!*.go",
    "*[0-9][0-9]*",
    ".github/**/*.yml",
]
SEARCHES = [
    ("TODO", {}),
    ("no such text anywhere", {}),
    ("Copyright 2015", {"context": 2}),
    ("deprecated", {"case_insensitive": True}),
    ("checksum", {"case_insensitive": True, "context": 1}),
    ("(?i)fixme|xxx", {}),
    ("timeout|deadline|cancel", {}),
    (r"\bassert\w*\(", {}),
    (r"^(func|fn|def) \w*[pP]arse\w*\(", {}),
    (r"^\s*(import|use) .*(os|io)\b", {}),
    (r"https?://[a-z.]+\.org/\w+", {}),
    (r"colou?r", {}),
    (r"(un)?link(at)?\(", {}),
    (r"\d{4}-\d{2}-\d{2}", {}),
    (r"\b[A-Z]{12,}\b", {}),
    (r"0x[0-9a-f]{16}\b", {"glob": "*.{s,c,rs}"}),
    (r"[ \t]+$", {"glob": "*.md"}),
    (r"^$", {"glob": "README*"}),
    (r"\p{sc=Han}+", {}),
    (r"[β-ω]{2}", {}),
    ("é", {}),
    ("É", {"case_insensitive": True}),
    ("世界|—", {}),
    (r"e{3,}d", {}),
    (r"\.\.\./", {}),
    (r"\$\{\w+:-", {}),
    (r"open.*read.*close", {"case_insensitive": True}),
    (r"(?:get|set)(?:env|uid)", {}),
    (r"[[:upper:]]_[[:digit:]]{3}\b", {}),
    (r"(?P<word>mutex)\.", {}),
    ("static", {"type": "c"}),
    ("self", {"type": "py"}),
    ("license", {"glob": "!*.go", "case_insensitive": True}),
    (r"else \{\n\s+(break|continue)", {"multiline": True}),
    (r"^/\*\n.{0,200}?\*/", {"multiline": True}),
    (r"^#!.*sh$", {"context": 3}),
]


def ripgrep(tree, *words):
    done = subprocess.run(
        [*RIPGREP, *words], cwd=tree, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    assert done.returncode < 2, done.stderr
    return done.stdout.decode().split("\n")[:-1]


def tool(tree, name, **parameters):
    """The rows of every page."""
    rows, offset = [], 0
    while offset is not None:
        request = json.dumps(parameters | {"head_limit": 0, "offset": offset})
        command = [HUTCH, "tool", "--json", "--work-dir", tree, name, request]
        result = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        assert not result["is_error"], result
        if result["metadata"]["count"]:
            rows += result["content"].split("\n\n[")[0].removesuffix("\n").split("\n")
        offset = result["metadata"].get("next_offset")
    return rows


def files_of(tree, *words):
    """ripgrep's -g overrides ignore files, and the tools' globs do not."""
    return set(ripgrep(tree, "--files", *words)) & set(ripgrep(tree, "--files"))


def expected_rows(tree, pattern, options):
    """Maps each row's `path:line:` or `path-line-` to its text, or to None if that may differ."""
    flags = [f"--context={options.get('context', 0)}", "--crlf"]
    flags += ["-i"] if options.get("case_insensitive") else []
    flags += ["-U", "--multiline-dotall"] if options.get("multiline") else []
    files = files_of(
        tree, *(f"--{key}={options[key]}" for key in ("glob", "type") if key in options)
    )
    # The tools see a CRLF as an LF, which --crlf gives only to ^ and $.
    pattern = pattern.replace(r"\n", r"\r?\n")
    rows = {}
    for event in map(json.loads, ripgrep(tree, "--json", *flags, "-e", pattern)):
        data, mark = event["data"], {"match": ":", "context": "-"}.get(event["type"])
        if not mark or data["path"]["text"] not in files:
            continue
        is_utf8 = "text" in data["lines"]
        raw = (
            data["lines"]["text"].encode() if is_utf8 else base64.b64decode(data["lines"]["bytes"])
        )
        lines = raw.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n")
        for number, line in enumerate(lines, data["line_number"]):
            text = line.decode() if is_utf8 and len(line) <= LONGEST_WHOLE_LINE else None
            rows[data["path"]["text"], mark, number] = text
    return rows


def compare_search(tree, pattern, options):
    """Returns how many rows ripgrep has, and what only one side has."""
    expected = expected_rows(tree, pattern, options)
    rows = {f"{path}{mark}{line}{mark}": text for (path, mark, line), text in expected.items()}
    whole = {label + text for label, text in rows.items() if text is not None}
    loose = tuple(label for label, text in rows.items() if text is None)
    found = set(tool(tree, "grep", pattern=pattern, output_mode="content", **options)) - {"--"}
    windows = {row for row in found - whole if row.startswith(loose)}
    differences = (found - windows) ^ whole
    differences |= {label for label in loose if not any(row.startswith(label) for row in windows)}
    files = {path for path, _, _ in expected}
    return len(rows), differences | (set(tool(tree, "grep", pattern=pattern, **options)) ^ files)


def compare_glob(tree, pattern):
    expected = files_of(tree, "-g", pattern, "-g", "!.git")
    return len(expected), set(tool(tree, "glob", pattern=pattern)) ^ expected


def main(trees):
    cases = [(compare_glob, pattern) for pattern in GLOBS]
    cases += [(compare_search, *search) for search in SEARCHES]
    failures = 0
    for tree in trees:
        agreed = total = 0
        for compare, *arguments in cases:
            count, differences = compare(tree, *arguments)
            total += count
            agreed += not differences
            if differences:
                print(f"{arguments}: {len(differences)} differ, such as {sorted(differences)[:3]}")
        print(f"{tree}: {agreed} of {len(cases)} patterns agree, over {total} results")
        failures += len(cases) - agreed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
