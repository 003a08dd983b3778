"""Measures one-line snippets in a live sandbox against bubblewrap, and prints Markdown.

Both sides run the system's Python and Node."""

import argparse
import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import compare
from compare import HUTCH

import mcp

PYTHON, NODE = ("/usr/bin/python3", "-c"), ("/usr/bin/node", "-e")


@dataclass
class Snippet:
    name: str
    language: str
    code: str
    peer: tuple[str, ...]
    target: float
    rounds: int
    preload: tuple[str, ...] = ()


PRINT, LOG = "print(6 * 7)", "console.log(6 * 7)"
NUMPY = "import numpy; print(numpy.arange(4, 11).sum() - 7)"
SNIPPETS = [
    Snippet("Python", "python", PRINT, (*PYTHON, PRINT), 0.1, 200),
    Snippet("Python with numpy", "python", NUMPY, (*PYTHON, NUMPY), 0.05, 50, ("numpy",)),
    Snippet("JavaScript", "javascript", LOG, (*NODE, LOG), 1, 50),
    Snippet("TypeScript", "typescript", "console.log(6 * 7 as number)", (*NODE, LOG), 1.3, 50),
]


def measure(snippet: Snippet, work: Path) -> Iterator[str]:
    """Yields a row for each front end."""
    language, code = snippet.language, snippet.code
    # Debian's numpy finds its BLAS through these links.
    links = ["--ro-bind", "/etc/alternatives", "/etc/alternatives"] if snippet.preload else []
    peer = compare.bubblewrap(work, *links, *snippet.peer)
    terms = snippet.target, snippet.rounds
    flags = [f"--preload={module}" for module in snippet.preload]

    policy = json.dumps({"work_dir": str(work), "preload": snippet.preload})
    call = ["snippet", policy, language, code]
    yield compare.measure(compare.Case(f"{snippet.name}, C API", call, "bubblewrap", peer, *terms))

    with contextlib.closing(mcp.Server([HUTCH, "mcp", f"--work-dir={work}", *flags])) as server:
        ours = server.call("exec", "42", language=language, code=code)
        theirs = mcp.program(peer[1:], "42")
        yield mcp.measure(mcp.Case(f"{snippet.name}, MCP", ours, "bubblewrap", theirs, *terms))

    with compare.started(work, *flags) as name:
        call = ["process", HUTCH, "exec", "--in", name, "--lang", language, "-c", code]
        case = compare.Case(f"{snippet.name}, `--in NAME`", call, "bubblewrap", peer, *terms)
        yield compare.measure(case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the cases' names")
    arguments = parser.parse_args()
    # Variables such as NODE_EXTRA_CA_CERTS would reach the peer alone, and slow it.
    for variable in [name for name in os.environ if name.startswith(("NODE_", "PYTHON"))]:
        del os.environ[variable]
    os.environ["PATH"] = "/usr/bin:/bin"
    with tempfile.TemporaryDirectory() as scratch:
        for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
            os.environ[variable] = f"{scratch}/{variable.lower()}"
        work = Path(scratch, "work")
        work.mkdir()
        print(compare.TABLE_HEAD)
        for snippet in SNIPPETS:
            for row in measure(snippet, work) if arguments.only in snippet.name else ():
                print(row, flush=True)


if __name__ == "__main__":
    main()
