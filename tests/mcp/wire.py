"""Speaks MCP to `hutch mcp` without an SDK, so that a test decides every byte."""

import contextlib
import http.client
import itertools
import json
import os
import queue
import socket
import threading
from pathlib import Path
from types import SimpleNamespace

from harness import PATIENCE, wait_until

MODERN = "2026-07-28"
LEGACY = "2025-11-25"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
TOKEN = "dummy-token-71c4"

serials = itertools.count(1)


def message(method, params=None, *, era=LEGACY, meta=None, **envelope):
    """A request with a fresh id, unless `envelope` gives one."""
    meta = ({VERSION_KEY: era, CAPABILITIES_KEY: {}} if era == MODERN else {}) | (meta or {})
    params = (params or {}) | ({"_meta": meta} if meta else {})
    return {"jsonrpc": "2.0", "id": next(serials), "method": method, "params": params} | envelope


def tool_call(name, arguments, **options):
    return message("tools/call", {"name": name, "arguments": arguments}, **options)


def handshake(revision=LEGACY):
    client = {"name": "test", "version": "1"}
    return message(
        "initialize", {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}
    )


def cancellation(request):
    params = {"requestId": request["id"]}
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}


def encode(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def text_of(reply):
    return reply["result"]["content"][0]["text"]


class Sleeper:
    """A command that does not end, whose process the host can tell from all others."""

    def __init__(self):
        self.seconds = f"900.{os.getpid()}0{next(serials)}"
        self.command = f"sleep {self.seconds}"

    def is_alive(self):
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if path.read_bytes() == f"sleep\0{self.seconds}\0".encode():
                    return True
        return False

    def wait_for_start(self):
        wait_until(self.is_alive, "the command starts")

    def wait_for_end(self):
        wait_until(lambda: not self.is_alive(), "the command ends")


def held_until(name):
    """A command that runs until the work dir has a file of this name."""
    return f"until [ -e {name} ]; do sleep 0.05; done; echo released"


class StdioServer:
    """With `era` set to None, it sends nothing by itself."""

    def __init__(self, hutch, *flags, era=LEGACY):
        self.era = era
        self.process = hutch.start([hutch.program, "mcp", "--work-dir", ".", *flags])
        self.lines = queue.Queue()
        threading.Thread(target=self.read_lines, daemon=True).start()
        if era not in (None, MODERN):
            self.greeting = self.ask(handshake(era))["result"]
            self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def read_lines(self):
        with contextlib.suppress(ValueError):
            for line in self.process.stdout:
                self.lines.put(line)
        self.lines.put(b"")

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, *bodies):
        self.write(b"".join(encode(body) + b"\n" for body in bodies))

    def receive(self):
        line = self.lines.get(timeout=PATIENCE)
        assert line, self.process.stderr.read()
        return json.loads(line.decode())

    def ask(self, body):
        self.send(body)
        return self.receive()

    def request(self, method, **params):
        return self.ask(message(method, params, era=self.era))

    def call(self, name, **arguments):
        return self.ask(tool_call(name, arguments, era=self.era))

    def end(self):
        """Closes stdin, checks for a clean exit, and returns the lines that were never received."""
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0, self.process.stderr.read()
        return list(iter(lambda: self.lines.get(timeout=PATIENCE), b""))


NETWORK_KEEPER = """
import fcntl, socket, struct
SET_FLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
channel = socket.socket(fileno=0)
while family := channel.recv(1):
    with socket.socket(family[0]) as made:
        socket.send_fds(channel, [b"."], [made.fileno()])
"""


class Network:
    """A network namespace with only a loopback. A process in it makes the test's sockets."""

    def __init__(self, hutch):
        is_root = os.geteuid() == 0 and not hutch.user
        user = [] if is_root else ["--map-current-user", "--keep-caps"]
        self.channel, far_end = socket.socketpair()
        with far_end:
            keeper = hutch.start(
                ["unshare", "--net", *user, "python3", "-c", NETWORK_KEEPER], stdin=far_end
            )
        self.socket().close()
        user = [] if is_root else ["--user", "--preserve-credentials"]
        self.enter = ["nsenter", f"--target={keeper.pid}", "--net", *user]

    def socket(self, family=socket.AF_INET):
        self.channel.send(bytes([family]))
        _, (fd,), _, _ = socket.recv_fds(self.channel, 1, 1)
        return socket.socket(fileno=fd)


class HttpServer:
    def __init__(self, hutch, *flags, address="0", token=TOKEN, network=None):
        self.network = network or Network(hutch)
        self.token = token
        command = [hutch.program, "mcp", "--work-dir", ".", "--http", address, *flags]
        env = hutch.env | ({"HUTCH_MCP_TOKEN": token} if token else {})
        self.process = hutch.start([*self.network.enter, *hutch.restricted, *command], env=env)
        self.said = ""
        while "serving MCP at" not in self.said:
            line = self.process.stderr.readline().decode()
            assert line, self.said
            self.said += line
        self.url = self.said.split()[-1]
        self.authority = self.url.split("/")[2]

    def begin(self, body, headers=None, *, method="POST", path="/mcp"):
        """Sends what a good client would. `headers` apply on top, and None leaves one out."""
        usual = {
            "Authorization": self.token and f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        params = body.get("params", {}) if isinstance(body, dict) else {}
        if version := params.get("_meta", {}).get(VERSION_KEY):
            usual |= {"MCP-Protocol-Version": version, "Mcp-Method": body["method"]}
            usual |= {"Mcp-Name": params.get("name")}
        sent = {key: value for key, value in (usual | (headers or {})).items() if value is not None}
        connection = http.client.HTTPConnection(self.authority)
        family = socket.AF_INET6 if ":" in connection.host else socket.AF_INET
        connection.sock = self.network.socket(family)
        connection.sock.settimeout(PATIENCE)
        connection.sock.connect((connection.host, connection.port))
        connection.request(method, path, body if body is None else encode(body), sent)
        return connection

    def post(self, body, headers=None, **options):
        return reply_on(self.begin(body, headers, **options))

    def open_session(self, revision=LEGACY):
        """Returns the headers that the session's requests need."""
        reply = self.post(handshake(revision))
        return {"Mcp-Session-Id": reply.headers["Mcp-Session-Id"], "MCP-Protocol-Version": revision}

    def end(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.process.stderr.read()


def reply_on(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        text = response.read().decode()
    body = json.loads(text) if text else None
    return SimpleNamespace(status=response.status, headers=response.headers, body=body)


def events_of(response):
    for line in response:
        if line.startswith(b"data: "):
            yield json.loads(line.removeprefix(b"data: "))
