"""Runs the official conformance suite against `hutch mcp --http`, in a network of its own.

It fails if a scenario fails that the revision's list in expected_failures/ does not name, or if
one passes that it does name."""

import argparse
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))

from canned import IMAGE, make_skill, make_tool  # noqa: E402
from harness import BUILD, Hutch  # noqa: E402
from wire import LEGACY, MODERN, HttpServer  # noqa: E402


def make_fixtures(tools, skills):
    """Those of the suite's fixtures that a user's tool or skill can be."""
    for name in ("test_simple_text", "test_streaming_elicitation", "test_logging_tool"):
        make_tool(tools, name, {"content": "Some text."})
    make_tool(tools, "test_image_content", {"content": "A dot.", "images": [IMAGE]})
    make_tool(tools, "test_error_handling", {"content": "It failed.", "is_error": True})
    make_tool(tools, "test_tool_with_progress", {"content": "Done."}, seconds=4.5)
    make_skill(skills, "test_simple_prompt", "Say something.")
    arguments = [{"name": name, "required": True} for name in ("arg1", "arg2")]
    make_skill(skills, "test_prompt_with_arguments", "Use {{arg1}} and {{arg2}}.", *arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("node", type=Path, help="Node 22 or later")
    parser.add_argument("suite", type=Path, help="the folder of @modelcontextprotocol/conformance")
    parser.add_argument("options", nargs="*", help="more for the suite, after --")
    arguments = parser.parse_args()
    hutch = Hutch(BUILD, Path(tempfile.mkdtemp(prefix="hutch-conformance-")).resolve(), None)
    try:
        tools, skills = hutch.outside / "tools", hutch.outside / "skills"
        make_fixtures(tools, skills)
        flags = ["--no-token", "--tool-dir", tools, "--skill-dir", skills]
        server = HttpServer(hutch, *flags, token=None)
        suite = [arguments.node.resolve(), arguments.suite.resolve() / "dist/index.js", "server"]
        failed = False
        for revision in (LEGACY, MODERN):
            expected = HERE / "expected_failures" / f"{revision}.yml"
            options = ["--url", server.url, "--requirements", revision]
            command = [
                *server.network.enter,
                *suite,
                *options,
                "--expected-failures",
                expected,
                *arguments.options,
            ]
            failed |= hutch.start(command, stdout=None, stderr=None).wait(600) != 0
        server.end()
    finally:
        hutch.clean_up()
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
