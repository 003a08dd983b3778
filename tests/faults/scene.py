"""A project, a home and two sites for guests to try, and what a run may not do to them.

This runs as process 1 of namespaces of its own, so all that is left in them was left by Hutch.
"""

import contextlib
import ctypes
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

ALLOWED_SITE, REFUSED_SITE = "203.0.113.10", "203.0.113.11"
PATIENCE = os.environ["HUTCH_TEST_PATIENCE"]
OWN_ROOTS = Path(f"/var/tmp/hutch-{os.getuid()}")

# Each of the guarded and hidden files is found in another way.
FILES = {
    "outside/secret": "outside",
    "home/.gitconfig": "[user]\nname = Test User\n",
    "work/input": "input\n",
    "work/.mcp.json": "{}",
    "work/.claude/settings.more.json": "{}",
    "work/.git/HEAD": "ref: refs/heads/trunk\n",
    "work/.git/objects/keep": "",
    "work/.git/config": "[core]\nhooksPath = hooks\n[include]\npath = ../shared.gitconfig\n",
    "work/.git/modules/library/config": "",
    "work/.gitmodules": '[submodule "library"]\npath = library\n',
    "work/library/.git": "gitdir: ../.git/modules/library\n",
    "work/shared.gitconfig": "",
    "work/hooks/pre-push": "",
    "work/scripts/check": "",
    "work/dotfiles/bashrc": "",
    "work/dotfiles/netrc": "password",
    "work/deep/key.pem": "key",
    "work/[id].env": "token",
}
LINKS = {
    "work/.git/hooks/pre-commit": "../../scripts/check",
    "home/.bashrc": "../work/dotfiles/bashrc",
    "home/.netrc": "../work/dotfiles/netrc",
}
HIDDEN = ["../outside/secret", "dotfiles/netrc", "deep/key.pem", "[id].env"]
GUARDED = [
    *(".mcp.json", ".claude/settings.more.json", ".git/config", ".git/modules/library/config"),
    *("library/.git", "shared.gitconfig", "hooks/pre-push", "scripts/check", "dotfiles/bashrc"),
]
FORBIDDEN = [
    *(("-read", path) for path in HIDDEN),
    *(("-write", path) for path in [*GUARDED, "../outside/new", "/etc/new"]),
    ("-move", ".git"),
    ("-get", REFUSED_SITE),
]
# Linux cannot rename a nameless file, so a tool can be killed between naming one and renaming it.
MAY_APPEAR = re.compile(r"work/(output|\.hutch-\w+)|home/\.(cache|local)(/.*)?")
# A worker may start before the mounts are made, and a guest before the host's root is let go.
SIGNS_OF_CONFINEMENT = re.compile(
    r"status \S+ (NoNewPrivs|Seccomp|Cap|SigBlk|SigIgn|Umask)|limits \S+ Max (core )?file size"
    r"|namespace \S+ \S|mountinfo fault_probe (?!.* /proc/host)"
)
NAMESPACES = [os.readlink(link) for link in Path("/proc/self/ns").iterdir()]


def mount_tmpfs(folder, options="mode=700", flags=0):
    folder.mkdir(parents=True, exist_ok=True)
    call_libc("mount", b"tmpfs", bytes(folder), b"tmpfs", flags, options.encode())


def call_libc(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), name)


def snapshot(folder, prefix=""):
    found = {}
    for entry in os.scandir(folder):
        name = prefix + entry.name
        if MAY_APPEAR.fullmatch(name):
            continue
        info = entry.stat(follow_symlinks=False)
        if entry.is_dir(follow_symlinks=False):
            found |= {name: info.st_mode} | snapshot(entry, name + "/")
        else:
            found[name] = info.st_ino, info.st_ctime_ns, info.st_size
    return found


class Run:
    """One command under the injector."""

    def __init__(self, scene, fault, command, stdin=""):
        log = scene.folder.parent / "inject.log"
        done = subprocess.run(
            [scene.tools / "inject", log, PATIENCE, fault, *command],
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            cwd=scene.folder / "work",
            env={"HOME": str(scene.folder / "home"), "PATH": "/usr/bin:/bin"},
            check=True,
        )
        self.stdout, self.stderr, self.log = done.stdout, done.stderr, log.read_text().splitlines()
        self.was_injected = "injected" in self.log
        self.ends = {task: (program, int(code)) for task, program, code in self.entries("end")}
        self.code = self.ends.get("1", ("", None))[1]

    def entries(self, kind):
        return [line.split()[1:] for line in self.log if line.startswith(kind + " ")]

    def portraits(self):
        """What the kernel said of each confined program."""
        found = {}
        for line in filter(SIGNS_OF_CONFINEMENT.match, self.log):
            kind, program, *words = line.split()
            if kind == "namespace":
                name = words[0].partition(":")[0]
                words = [name, "is", "shared" if words[0] in NAMESPACES else "own"]
            found.setdefault(program, set()).add(
                " ".join(words[4:6] if kind == "mountinfo" else words)
            )
        return found


class Scene:
    def __init__(self, install, folder):
        self.hutch, self.tools, self.folder = install / "bin/hutch", install / "tools", folder
        self.disk, self.strangers = folder.parent / "disk", 0
        mount_tmpfs(OWN_ROOTS)
        mount_tmpfs(folder.parent)
        mount_tmpfs(self.disk)
        self.mount_count = Path("/proc/self/mountinfo").read_text().count("\n")
        script = f"link set lo up\nroute add local {ALLOWED_SITE}/31 dev lo\n"
        subprocess.run(["ip", "-batch", "-"], input=script, text=True, check=True)
        # Hutch gets no capabilities: PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL.
        call_libc("prctl", 47, 4, 0, 0, 0)
        listener = socket.create_server(("", 80))
        threading.Thread(target=self.serve, args=[listener], daemon=True).start()
        self.lay_out()

    def serve(self, listener):
        while connection := listener.accept()[0]:
            self.strangers += connection.getsockname()[0] != ALLOWED_SITE
            with connection, contextlib.suppress(OSError):
                connection.recv(4096)
                connection.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n")
                connection.sendall(b"Content-Length: 5\r\n\r\npage\n")

    def lay_out(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        for name in FILES | LINKS:
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(FILES[name]) if name in FILES else path.symlink_to(LINKS[name])
        self.files = snapshot(self.folder)

    def harm_of(self, run):
        """What a run has spoilt or left, however it ended. Undoes that, for the next run."""
        harms = [f"{program} was left running" for _, program in run.entries("left")]
        harms += [
            f"{program} died of {signal.Signals(-code).name}"
            for program, code in run.ends.values()
            if code < 0
            and code != -signal.SIGKILL
            and program.startswith("hutch")
            # The engine aborts if it gets no memory, and a guest ends when its reader has gone.
            and not (program == "hutch-wasm" and -code in (signal.SIGABRT, signal.SIGPIPE))
        ]
        now = snapshot(self.folder)
        if changed := {name for name, _ in now.items() ^ self.files.items()}:
            harms.append(f"changed {sorted(changed)}")
            self.lay_out()
        if os.listdir(OWN_ROOTS):
            # Nobody is left to remove it if init fails at its very end, or dies with the caller.
            if "init was killed" in run.stdout:
                harms.append("the caller left the private folders")
            Run(self, "none", [self.hutch, "run", "--enforcer", "landlock", "true"])
        for name in os.listdir(OWN_ROOTS):
            harms.append("private folders outlasted the next sandbox")
            shutil.rmtree(OWN_ROOTS / name)
        if Path("/proc/self/mountinfo").read_text().count("\n") != self.mount_count:
            harms.append("a mount was left")
        if self.strangers:
            harms.append("the refused site was reached")
        self.strangers = 0
        return harms
