"""Measures the gate against nginx, in a network namespace with no route out. Prints Markdown."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import HUTCH, ROOT, TABLE_HEAD, Case, measure

DEPS = ROOT / "build/deps"
SITE = "203.0.113.10"  # Set aside for documentation.
NGINX = """
daemon off; master_process off; user root root; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off; sendfile on; root .;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {
        listen 80; listen 443 ssl; ssl_protocols TLSv1.3;
        ssl_certificate site.pem; ssl_certificate_key site.key;
    }
}
"""
SET_UP = f"""
ip link set lo up
ip route add local {SITE} dev lo
printf '127.0.0.1 localhost\\n{SITE} a.test\\n' >hosts
mount --bind hosts /etc/hosts
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=a.test \
    -addext subjectAltName=DNS:a.test -keyout site.key -out site.pem 2>/dev/null
head -c 2000 /dev/urandom >page
head -c 1G /dev/urandom >large
"""


def gated(rule: str, *argv: str) -> list[str]:
    return ["process", HUTCH, "run", "--work-dir", ".", "--allow-host", rule, "--", *argv]


def direct(name: str, rule: str, argv: list[str], target: float | None, rounds: int) -> Case:
    return Case(name, gated(rule, *argv), "no sandbox", ["process", *argv], target, rounds)


def sandbox_runtime(argv: list[str]) -> list[str]:
    settings = {
        "network": {"allowedDomains": ["a.test"], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
    }
    Path("peer.json").write_text(json.dumps(settings))
    peer = str(DEPS / "network-peer/node_modules/.bin/srt")
    return [
        "process",
        shutil.which("node") or "node",
        peer,
        "--settings",
        "peer.json",
        "-c",
        " ".join(argv),
    ]


def list_cases() -> list[Case]:
    curl = ["/usr/bin/curl", "--fail", "--silent", "--show-error", "--output", "/dev/null"]
    cases = []
    for scheme in ("https", "http"):
        site, label = f"{scheme}://a.test", scheme.upper()
        page = [*curl, f"{site}/page"]
        many = [*curl, "--header", "Connection: close", f"{site}/page?[1-1000]"]
        name = f"One-shot `curl`, {label}"
        cases += [
            Case(name, gated(site, *page), "sandbox-runtime", sandbox_runtime(page), 0.1, 20),
            direct(name, site, page, 2, 200),
            direct(
                f"1,000 connections by `curl`, {label}",
                site,
                many,
                2,
                3 if scheme == "https" else 20,
            ),
            direct(f"1 GiB by `curl`, {label}", site, [*curl, f"{site}/large"], 2, 7),
        ]
    keyed = [*curl, "--header", "X-Key: hutch-secret-KEY-placeholder"]
    keyed.append("https://a.test/page?[1-1000]")
    with_secret = ["process", HUTCH, "run", "--secret", "KEY@a.test", "--", *keyed]
    name = "1,000 HTTPS requests on one connection, with a secret"
    cases.append(Case(name, with_secret, "no sandbox", ["process", *keyed], 2.5, 20))
    bare = [shutil.copy(ROOT / "build/tools/connections", os.getcwd()), "a.test"]
    return [
        *cases,
        direct("1,000 connections by a bare C loop, HTTP", "http://a.test", bare, 2, 20),
        direct("The same on a `tcp://` rule", "tcp://a.test:80", bare, 2, 20),
    ]


def main(only: str = "") -> None:
    subprocess.run(["sh", "-ec", SET_UP], check=True)
    os.environ |= {"KEY": "dummy-key", "CURL_CA_BUNDLE": os.path.abspath("site.pem")}
    Path("nginx.conf").write_text(NGINX)
    command = [str(DEPS / "nginx/usr/sbin/nginx"), "-e", "stderr", "-p", ".", "-c", "nginx.conf"]
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None and not Path("nginx.pid").exists():
                time.sleep(0.01)
            print(TABLE_HEAD)
            for case in list_cases():
                if only in case.name:
                    print(measure(case), flush=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"]:
        main(*sys.argv[2:])
    else:
        enter = ["unshare", "--net", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
        again = [sys.executable, str(Path(__file__).resolve()), "--inside", *sys.argv[1:]]
        with tempfile.TemporaryDirectory() as scratch:
            env = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "HOME": str(Path.home())}
            subprocess.run([*enter, *again], cwd=scratch, env=env, check=True)
