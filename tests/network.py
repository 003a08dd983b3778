"""A network namespace with no route out, and the name server and sites that a test puts in it.

The servers are threads of the test. Only their sockets are made inside, by a holder process.
"""

import base64
import contextlib
import itertools
import os
import select
import socket
import ssl
import struct
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

IS_ROOT = os.geteuid() == 0
# Set aside for documentation. The sites' range is routed to the loopback, but is no interface's.
SITES, OWN_ADDRESS, NAME_SERVER = "203.0.113", "198.51.100.1", "127.0.0.53"
SITE_V6 = "2001:db8::1"
TRUST_VARIABLES = (
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
)

CURL = "curl --silent --show-error --max-time 20"

SET_UP = f"""
ip -batch - <<END
link set lo up
address add {OWN_ADDRESS}/32 dev lo
route add local {SITES}.0/24 dev lo
route add local {SITE_V6}/128 dev lo
END
mount --bind "$1" /etc/resolv.conf
shift
exec "$@"
"""

HOLDER = """
import socket
test = socket.socket(fileno=0)
while asked := test.recv(2):
    with socket.socket(*asked) as made:
        socket.send_fds(test, [b"."], [made.fileno()])
"""


def allow(*patterns):
    return [word for pattern in patterns for word in ("--allow-host", pattern)]


def in_background(function, *arguments):
    def run():
        with contextlib.suppress(OSError, ValueError):  # A peer left, or the test has ended.
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()


def join(first, second):
    """Carries bytes both ways until either ends."""
    while data := (ready := select.select([first, second], [], [])[0][0]).recv(65536):
        (second if ready is first else first).sendall(data)


def echo(connection):
    while data := connection.recv(65536):
        connection.sendall(data)


class Request(BaseHTTPRequestHandler):
    """What a site's `respond` gets. That returns a body or (status, headers, body), or else writes
    to `wfile` and returns None."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.serve
        raise AttributeError(name)

    def log_message(self, *_):
        pass

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def serve(self):
        self.body = self.read_body()
        self.server.requests.append(
            SimpleNamespace(
                method=self.command, path=self.path, headers=self.headers, body=self.body
            )
        )
        answer = self.server.respond(self)
        if answer is None:
            self.close_connection = True
            return
        status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
        body = body if isinstance(body, bytes) else body.encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


def greet(request):
    return f"hello from {request.headers['Host']}{request.path}\n"


class Network:
    """`queries` has each name that was looked up. A server has `address` and a count of
    `connections`; a site has `requests` too."""

    def __init__(self, folder):
        self.folder = folder
        self.names, self.queries, self.sockets = {}, [], []
        self.addresses = (f"{SITES}.{last}" for last in itertools.count(10))
        self.name_server_delay = 0
        self.lock = threading.Lock()
        folder.mkdir()
        (folder / "resolv.conf").write_text(f"nameserver {NAME_SERVER}\n")
        self.channel, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        as_user = [] if IS_ROOT else ["--map-current-user", "--keep-caps"]
        holder = [folder / "resolv.conf", sys.executable, "-ISc", HOLDER]
        with far_end:
            self.holder = subprocess.Popen(
                ["unshare", "--net", "--mount", *as_user, "sh", "-ec", SET_UP, "sh", *holder],
                stdin=far_end,
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            )
        self.authority = self.make_certificate("authority")
        self.trust = dict.fromkeys(TRUST_VARIABLES, str(self.authority))
        self.udp(NAME_SERVER, 53, self.answer_query)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
        self.channel.close()
        self.holder.wait()

    def command(self, argv, cwd, user=None):
        """The command that runs `argv` inside."""
        who = [] if IS_ROOT else ["--user", "--preserve-credentials"]
        who += [f"--setuid={user}", f"--setgid={user}"] if user else []
        enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount", *who]
        return [*enter, "env", f"--chdir={cwd}", *argv]

    def socket(self, family=socket.AF_INET, kind=socket.SOCK_STREAM):
        with self.lock:
            self.channel.send(bytes([family, kind]))
            made = socket.socket(fileno=socket.recv_fds(self.channel, 1, 1)[1][0])
        made.set_inheritable(False)
        self.sockets.append(made)
        return made

    def address_of(self, host):
        """Gives a new name an address of its own."""
        if host == "localhost":
            return "127.0.0.1"
        if ":" in host or host[-1].isdigit():
            return host
        if host not in self.names:
            self.names[host] = next(self.addresses)
        return self.names[host]

    def connect(self, host, port):
        address = self.address_of(host)
        client = self.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        client.connect((address, port))
        return client

    def bind(self, host, port, kind):
        address = self.address_of(host)
        bound = self.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
        bound.setsockopt(socket.SOL_IP, 15, 1)  # IP_FREEBIND
        bound.bind((address, port))
        return bound

    def answer_query(self, query):
        time.sleep(self.name_server_delay)
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode().lower())
            at += 1 + size
        self.queries.append(name := ".".join(labels))
        address = self.names.get(name, "")
        family, kind = (socket.AF_INET6, 28) if ":" in address else (socket.AF_INET, 1)
        record = b""
        if address and query[at + 1 : at + 3] == struct.pack(">H", kind):
            packed = socket.inet_pton(family, address)
            record = struct.pack(">HHHIH", 0xC00C, kind, 1, 0, len(packed)) + packed
        head = struct.pack(">HHHHH", 0x8580 if address else 0x8583, 1, bool(record), 0, 0)
        return query[:2] + head + query[12 : at + 5] + record

    def make_certificate(self, name, *more):
        path = self.folder / f"{name}.pem"
        new = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name}"
        files = ["-noenc", "-keyout", path.with_suffix(".key"), "-out", path]
        more = more or ["-addext", "keyUsage=keyCertSign"]
        subprocess.run([*new.split(), *files, *more], check=True, capture_output=True)
        return path

    def certificate_for(self, *hosts):
        """Its key lies beside it, with the suffix .key."""
        names = ",".join(f"{'IP' if host[-1].isdigit() else 'DNS'}:{host}" for host in hosts)
        return self.make_certificate(
            hosts[0],
            *("-CA", self.authority, "-CAkey", self.authority.with_suffix(".key")),
            *("-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"),
        )

    def udp(self, host, port, answer=bytes):
        bound = self.bind(host, port, socket.SOCK_DGRAM)
        server = SimpleNamespace(address=bound.getsockname()[0], datagrams=[])

        def serve():
            while (received := bound.recvfrom(65536))[1]:
                server.datagrams.append(received[0])
                bound.sendto(answer(received[0]), received[1])

        in_background(serve)
        return server

    def tcp(self, host, port, handle=echo):
        listener = self.bind(host, port, socket.SOCK_STREAM)
        listener.listen(2048)
        server = SimpleNamespace(address=listener.getsockname()[0], connections=0)

        def serve(connection):
            with connection:
                handle(connection)

        def accept():
            while connection := listener.accept()[0]:
                server.connections += 1
                self.sockets.append(connection)
                in_background(serve, connection)

        in_background(accept)
        return server

    def http(self, host, respond=greet, port=80, wrap=contextlib.nullcontext):
        def handle(connection):
            with wrap(connection) as wrapped:
                Request(wrapped, ("", 0), site)

        site = self.tcp(host, port, handle)
        site.respond, site.requests = respond, []
        return site

    def https(self, host, respond=greet, port=443, also=()):
        """`also` are more names for the same address."""
        self.names |= dict.fromkeys(also, self.address_of(host))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate = self.certificate_for(host, *also)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        return self.http(host, respond, port, lambda raw: context.wrap_socket(raw, True))

    def git(self, host, folder):
        """Serves the repositories in `folder` over HTTPS, for fetching and pushing."""

        def respond(request):
            path, _, query = request.path.partition("?")
            cgi = {
                "PATH": os.defpath,
                "GIT_PROJECT_ROOT": folder,
                "GIT_HTTP_EXPORT_ALL": "",
                "REMOTE_USER": "me",
                "REQUEST_METHOD": request.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": request.headers["Content-Type"] or "",
                "HTTP_GIT_PROTOCOL": request.headers["Git-Protocol"] or "",
            }
            output = subprocess.check_output(["git", "http-backend"], input=request.body, env=cgi)
            head, body = output.split(b"\r\n\r\n", 1)
            return 200, dict(line.split(": ", 1) for line in head.decode().splitlines()), body

        return self.https(host, respond)

    def proxy(self, credentials, hidden, scheme="http"):
        """A company's proxy, at its `url`. It alone knows `hidden`, a map of names."""
        expected = "Basic " + base64.b64encode(credentials.encode()).decode()

        def respond(request):
            if request.headers["Proxy-Authorization"] != expected:
                return 407, {"Proxy-Authenticate": "Basic"}, ""
            if request.command != "CONNECT":
                return f"proxied {request.path}\n"
            host, port = request.path.rsplit(":", 1)
            with self.connect(hidden.get(host, host), int(port)) as server:
                request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                return join(request.connection, server)

        site = getattr(self, scheme)("proxy.test", respond, 3128)
        site.url = f"{scheme}://{credentials}@proxy.test:3128"
        return site
