"""Makes users' tools and skills for the tests and the conformance suite."""

import json

from harness import write

IMAGE = {"mime_type": "image/png", "data": "iVBORw0KGgo="}

MODULE = """(module
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 256) "{reply}")
  (func (export "_start")
    (i32.store (i32.const 16) (i32.const 1))
    (i64.store (i32.const 24) (i64.const {nanoseconds}))
    (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))
    (i32.store (i32.const 0) (i32.const 256))
    (i32.store (i32.const 4) (i32.const {size}))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 128)))))
"""


def make_tool(tool_dir, name, reply, *, seconds=0, properties=None):
    """A tool that waits, and then always gives the same reply."""
    text = json.dumps(reply).encode()
    escaped = "".join(f"\\{byte:02x}" for byte in text)
    write(
        tool_dir / name / "tool.wasm",
        MODULE.format(reply=escaped, size=len(text), nanoseconds=int(seconds * 1e9)),
    )
    manifest = {
        "name": name,
        "description": "Gives a fixed reply.",
        "input_schema": {"type": "object", "properties": properties or {}},
        "policy": {"files": "none"},
    }
    write(tool_dir / name / "tool.json", json.dumps(manifest, indent=2))


def make_skill(skill_dir, name, body, *arguments):
    front_matter = {"name": name, "description": "A skill for tests.", "args": arguments}
    write(skill_dir / name / "SKILL.md", f"---\n{json.dumps(front_matter)}\n---\n{body}\n")
