"""A component that runs the Python in its first argument, or in a tool call's `code`."""

import contextlib
import encodings.idna  # noqa: F401  A component has only the modules that it imports here.
import io
import json
import os  # noqa: F401
import select  # noqa: F401
import socket  # noqa: F401
import sys
import time  # noqa: F401
from urllib.parse import urlsplit

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as http

UNFINISHED = []


def send(url, method="GET", headers=(), body=b"", patience=None, finish=True):
    """Starts a request through wasi:http, and returns its future."""
    parts = urlsplit(url)
    request = http.OutgoingRequest(http.Fields.from_list(list(headers)))
    request.set_method(http.Method_Other(method))
    request.set_scheme(http.Scheme_Https() if parts.scheme == "https" else http.Scheme_Http())
    request.set_authority(parts.netloc)
    request.set_path_with_query(url.split(parts.netloc, 1)[1])
    options = http.RequestOptions()
    if patience:
        options.set_first_byte_timeout(int(patience * 1e9))
        options.set_between_bytes_timeout(int(patience * 1e9))
    outgoing = request.body()
    future = outgoing_handler.handle(request, options)
    # If the host takes no more, the future says why.
    with contextlib.suppress(Err), outgoing.write() as stream:
        for start in range(0, len(body), 1 << 16):
            stream.subscribe().block()
            stream.check_write()
            stream.write(body[start : start + (1 << 16)])
    if finish:
        http.OutgoingBody.finish(outgoing, None)
    else:
        UNFINISHED.append(outgoing)
    return future


def receive(future):
    """Returns a response's status, headers and body, or the name of the error."""
    future.subscribe().block()
    outcome = future.get().value
    if isinstance(outcome, Err):
        if isinstance(outcome.value, http.ErrorCode_InternalError):
            return outcome.value.value
        return type(outcome.value).__name__.removeprefix("ErrorCode_")
    response = outcome.value
    body, content = response.consume(), bytearray()
    with body.stream() as stream:
        try:
            while True:
                content += stream.blocking_read(1 << 16)
        except Err as end:
            if not isinstance(end.value, streams.StreamError_Closed):
                return "cut short"
    return response.status(), response.headers().entries(), bytes(content)


def fetch(*arguments, **options):
    return receive(send(*arguments, **options))


def text_of(outcome):
    return outcome if isinstance(outcome, str) else outcome[2].decode().strip()


def attempt(code):
    """Returns whether it succeeded."""
    try:
        exec(code, dict(globals()))
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        return False
    finally:
        sys.stdout.flush()
    return True


class Run(exports.Run):
    def run(self):
        if len(sys.argv) < 2:
            with contextlib.redirect_stdout(io.StringIO()) as said:
                succeeded = attempt(json.load(sys.stdin)["code"])
            print(json.dumps({"content": said.getvalue(), "is_error": not succeeded}), flush=True)
        elif not attempt(sys.argv[1]):
            raise Err(None)
