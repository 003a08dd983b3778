"""An agent for any OpenAI-compatible endpoint. All that its model does stays in a sandbox.

The key is read from OPENAI_API_KEY, which the sandbox does not get."""

import argparse
import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import hutch

MOST_TURNS = 30


def complete(base_url: str, **body: Any) -> dict[str, Any]:
    """Returns the model's next message."""
    url = base_url.rstrip("/") + "/chat/completions"
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    if key := os.environ.get("OPENAI_API_KEY"):
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    try:
        with urllib.request.urlopen(request, timeout=600) as response:
            return dict(json.load(response)["choices"][0]["message"])
    except urllib.error.HTTPError as error:
        sys.exit(f"{url} answered {error.code}: {error.read(500)!r}")
    except (OSError, ValueError, LookupError) as error:
        sys.exit(f"no chat completion from {url}: {error}; check --base-url")


def show(label: str, text: str) -> None:
    """Models and guests do not get to send escape sequences to the terminal."""
    print(f"{label}:", "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text.strip()))


def converse(box: hutch.Sandbox, options: argparse.Namespace) -> None:
    system = f"{box.instructions}\n\n{box.skill(options.skill)}"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": options.task}]
    tools = box.tools(only=options.tool)
    for _ in range(MOST_TURNS):
        message = complete(options.base_url, model=options.model, messages=messages, tools=tools)
        messages.append(message)
        if message.get("content"):
            show("model", message["content"])
        if not message.get("tool_calls"):
            return
        for call in message["tool_calls"]:
            show("call", f"{call['function']['name']} {call['function']['arguments']}")
            messages.append(box.dispatch(call, only=options.tool))
            show("result", messages[-1]["content"])
    sys.exit(f"the model had not finished after {MOST_TURNS} turns")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--base-url", required=True, help="such as http://localhost:8080/v1")
    parser.add_argument("--model", required=True)
    parser.add_argument("--work-dir", help="by default a private and empty one")
    parser.add_argument("--allow-host", action="append", help="by default there is no network")
    parser.add_argument("--skill", default="list", help="one to follow; by default the model picks")
    parser.add_argument("--tool", action="append", help="offer only these")
    options = parser.parse_args()
    try:
        with hutch.Sandbox(
            work_dir=options.work_dir,
            allowed_outbound_hosts=options.allow_host,
            skill_dirs=Path(__file__).parent / "skills",
        ) as box:
            converse(box, options)
    except hutch.Error as error:
        sys.exit(f"hutch: {error}")


if __name__ == "__main__":
    main()
