"""What the tests of stages share."""

import json
import os
import stat
import subprocess
from pathlib import Path

STAGE = ("--stage", "s")
IS_ROOT = os.geteuid() == 0


def snapshot(root, prefix=""):
    """Each path's mode, and its content or target."""
    found = {}
    for entry in os.scandir(root):
        mode, content = entry.stat(follow_symlinks=False).st_mode, None
        is_closed = not IS_ROOT and mode & 0o500 != 0o500
        if is_closed:
            os.chmod(entry, mode | 0o500)
        if stat.S_ISLNK(mode):
            content = os.readlink(entry)
        elif stat.S_ISREG(mode):
            content = Path(entry).read_bytes()
        elif stat.S_ISDIR(mode):
            found |= snapshot(entry, f"{prefix}{entry.name}/")
        if is_closed:
            os.chmod(entry, mode)
        found[prefix + entry.name] = (oct(mode), content)
    return found


def stage(hutch, *words, **options):
    """The output of a `hutch stage` command that must succeed."""
    return hutch.host(hutch.program, "stage", *words, **options).stdout


def on_host(hutch, script):
    return hutch.host("sh", "-ec", script).stdout


def refusal(hutch, *words):
    done = hutch.cli("stage", *words)
    assert done.returncode == 125, done
    return done.stderr


def changes(hutch, *words):
    listed = json.loads(stage(hutch, "diff", "--json", "s", *words))["changes"]
    return {change["path"]: change for change in listed}


def store(hutch):
    return hutch.home / ".local/share/hutch/stages/s"


def keep_times(hutch):
    """The harness's chown before each command would count as a change on the host."""
    hutch.hand_over()
    hutch.hands_over = False


class Disks:
    """Runs all that `hutch` starts in a mount namespace with a tmpfs on each of these folders."""

    def __init__(self, hutch, *folders):
        mounts = "".join(
            f'mount -t tmpfs -o size=64M tmpfs "${n + 1}"; ' for n in range(len(folders))
        )
        as_user = [] if IS_ROOT else ["--user", "--map-root-user"]
        self.holder = subprocess.Popen(
            ["unshare", "--mount", *as_user, "sh", "-ec", f"{mounts} echo; cat", "sh", *folders],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        hutch.started.append(self.holder)
        assert self.holder.stdout.readline() == b"\n"
        keep_times(hutch)
        hutch.network = self

    def command(self, argv, cwd, user):
        who = [] if IS_ROOT else ["--user", "--preserve-credentials"]
        who += [f"--setuid={user}", f"--setgid={user}"] if user else []
        enter = ["nsenter", f"--target={self.holder.pid}", "--mount", *who]
        return [*enter, "env", f"--chdir={cwd}", *argv]

    def path(self, inside):
        """The test's own name for a path in the namespace."""
        return Path(f"/proc/{self.holder.pid}/root{inside}")

    def resize(self, folder, size):
        remount = ["mount", "-o", f"remount,size={size}", folder]
        subprocess.run(self.command(remount, "/", None), check=True)
