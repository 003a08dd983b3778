"""An LLM SDK, cargo and a coding agent use a secret against the test's own servers."""

import hashlib
import json
import os
import tarfile
import threading

import pytest
from harness import BUILD, write
from installations import crate

pytestmark = pytest.mark.once

KEY = "dummy-key-5d27c0e1"


@pytest.fixture(autouse=True)
def as_the_tester(hutch):
    """These programs lie in a home that only its owner may be able to enter."""
    hutch.user = None


def credentials_seen(site):
    return {request.headers["Authorization"] for request in site.requests}


def send_events(request, events):
    request.wfile.write(
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
        b"Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
    )
    for event in events:
        text = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
        request.wfile.write(b"%x\r\n%b\r\n" % (len(text), text))
    request.wfile.write(b"0\r\n\r\n")


SDK_CLIENT = """
import openai
client = openai.OpenAI(base_url="https://llm.test/v1", max_retries=0)
for event in client.responses.create(model="scripted", input="Hello", stream=True):
    print(event.delta, flush=True)
"""


def test_the_openai_sdk_streams_a_reply(hutch, net):
    was_shown = threading.Event()

    def reply(request):
        yield {"type": "response.output_text.delta", "delta": "You sent"}
        was_shown.wait()
        yield {"type": "response.output_text.delta", "delta": request.headers["Authorization"]}

    site = net.https("llm.test", lambda request: send_events(request, reply(request)))
    hutch.env["OPENAI_API_KEY"] = KEY
    hutch.env["PATH"] = f"{(BUILD / 'deps/test-tools/bin').resolve()}:{hutch.env['PATH']}"
    flags = ["--secret", "OPENAI_API_KEY@llm.test"]
    client = hutch.start([hutch.program, "run", *flags, "--", "python3", "-c", SDK_CLIENT])
    assert client.stdout.readline() == b"You sent\n", client.stderr.read()
    was_shown.set()
    assert (client.stdout.read(), client.wait()) == (b"Bearer %b\n" % (b"*" * len(KEY)), 0)
    assert credentials_seen(site) == {f"Bearer {KEY}"}


REGISTRY_CONFIG = """
[registries.own]
index = "sparse+https://crates.test/"
credential-provider = "cargo:token"
"""


def test_cargo_fetches_from_a_private_registry_with_no_set_up(hutch, net):
    manifest = '[package]\nname = "tiny"\nversion = "1.0.0"\n'
    write(hutch.scratch / "tiny/Cargo.toml", manifest)
    write(hutch.scratch / "tiny/src/lib.rs", "")
    with tarfile.open(hutch.scratch / "tiny.crate", "w:gz") as files:
        files.add(hutch.scratch / "tiny", "tiny-1.0.0")
    package = (hutch.scratch / "tiny.crate").read_bytes()
    entry = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}}
    pages = {
        "/config.json": json.dumps({"dl": "https://crates.test/dl", "auth-required": True}),
        "/ti/ny/tiny": json.dumps(entry | {"cksum": hashlib.sha256(package).hexdigest()}),
        "/dl/tiny/1.0.0/download": package,
    }
    site = net.https(
        "crates.test",
        lambda r: pages[r.path] if r.headers["Authorization"] == KEY else (401, {}, ""),
    )
    crate(hutch.work)
    with (hutch.work / "Cargo.toml").open("a") as file:
        file.write('[dependencies]\ntiny = { version = "1", registry = "own" }\n')
    write(hutch.work / ".cargo/config.toml", REGISTRY_CONFIG)
    # Cargo reads none of the test's variables, so only Hutch can make it trust a certificate.
    rustup = {name: value for name, value in os.environ.items() if name.startswith("RUSTUP_")}
    hutch.env = rustup | {name: os.environ[name] for name in ("PATH", "HOME")}
    hutch.env |= {"SSL_CERT_FILE": str(net.authority), "CARGO_REGISTRIES_OWN_TOKEN": KEY}
    result = hutch.run("cargo", "fetch", flags=["--secret=CARGO_REGISTRIES_OWN_TOKEN@crates.test"])
    assert (result.exit_code, result.denials) == (0, []), result
    assert "Downloaded tiny v1.0.0" in result.stderr
    assert credentials_seen(site) == {None, KEY}


# With all that would call another host turned off.
CODEX_SETTINGS = [
    "model=scripted",
    "model_provider=own",
    'model_providers.own={name="own",base_url="https://llm.test/v1",env_key="OPENAI_API_KEY"}',
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
    "features.apps=false",
    "features.plugins=false",
]


def test_codex_edits_and_commits_twice_with_one_home(hutch, net):
    def call(command):
        arguments = json.dumps({"cmd": command, "yield_time_ms": 30000})
        return {"type": "function_call", "name": "exec_command", "arguments": arguments}

    def steps(old, new):
        patch = f"*** Begin Patch\n*** Update File: notes\n@@\n-{old}\n+{new}\n*** End Patch"
        yield call(f"apply_patch <<'END'\n{patch}\nEND")
        yield call(f"git commit -qam 'Say {new}' && cat /proc/*/environ | grep -ao 'OPENAI_[!-~]*'")
        text = {"type": "output_text", "text": f"It says {new}."}
        yield {"type": "message", "role": "assistant", "content": [text]}

    script = enumerate([*steps("zero", "one"), *steps("one", "two")])

    def respond(request):
        if request.path != "/v1/responses":
            return 404, {}, ""
        number, item = next(script)
        done = {"type": "response.output_item.done", "item": item | {"call_id": f"c{number}"}}
        end = {"type": "response.completed", "response": {"id": f"r{number}"}}
        return send_events(request, [done, end])

    site = net.https("llm.test", respond)
    write(hutch.work / "notes", "zero\n")
    hutch.host("sh", "-c", "git init -q && git add . && git commit -qm Begin")
    hutch.env["OPENAI_API_KEY"] = KEY
    package = (BUILD / "deps/coding-agent").resolve()
    flags = ["--secret", "OPENAI_API_KEY@llm.test", "--home", "agent", "--allow-read", package]
    flags += ["--env", "TMPDIR=/tmp"]  # SQLite would take /var/tmp, which here holds the work dir.
    codex = [package / "node_modules/.bin/codex", *(f"--config={each}" for each in CODEX_SETTINGS)]
    codex += ["exec", "--dangerously-bypass-approvals-and-sandbox"]

    first = hutch.run(*codex, "Count to one.", flags=flags)
    assert (first.exit_code, first.stdout, first.denials) == (0, "It says one.\n", []), first
    second = hutch.run(*codex, "resume", "--last", "Go on.", flags=flags)
    assert (second.exit_code, second.stdout, second.denials) == (0, "It says two.\n", []), second

    log = hutch.host("git", "log", "--format=%an: %s").stdout
    assert log == "Test User: Say two\nTest User: Say one\nTest User: Begin\n"
    assert hutch.host("git", "show", "HEAD:notes").stdout == "two\n"
    assert credentials_seen(site) == {f"Bearer {KEY}"}
    history = site.requests[-1].body.decode()
    assert "Count to one." in history  # Which only the home could have kept.
    assert "OPENAI_API_KEY=hutch-secret-" in history
    assert KEY not in history + str(first) + str(second)
