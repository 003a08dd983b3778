"""random_operations.py SEED COUNT changes the current directory at random, and logs each outcome.

Each choice depends on the tree as it is, so two trees that behave alike give the same log."""

import ctypes
import os
import random
import shutil
import sys
from pathlib import Path

NAMES = ["a", "b", "c", "d.txt", "with space", "new\nline", '-q"\\', "é", "\udcff", ".wh.a"]
FILE_MODES = [0o644, 0o755, 0o600, 0o444, 0o200, 0o000]
FOLDER_MODES = [0o755, 0o755, 0o700, 0o1777, 0o555, 0o000]
AT_FDCWD, RENAME_EXCHANGE = -100, 2
chance = random.Random(sys.argv[1])


def existing(wanted=os.path.lexists):
    paths = [os.path.join(top, n) for top, folders, files in os.walk(".") for n in folders + files]
    return chance.choice(sorted(filter(wanted, paths)) or ["missing"])


def is_folder(path):
    return os.path.isdir(path) and not os.path.islink(path)


def is_file(path):
    return os.path.isfile(path) and not os.path.islink(path)


def somewhere():
    folder = existing(is_folder) if chance.random() < 0.7 else "."
    return os.path.join(folder, chance.choice(NAMES))


def content():
    return chance.choice([b"", b"line\n" * chance.randrange(9), chance.randbytes(5000)])


def create(path):
    if is_file(path) or not os.path.lexists(path):
        Path(path).write_bytes(content())


def append(path):
    with open(path, "ab") as file:
        file.write(content())


def save(path):
    Path(path + "~").write_bytes(content())
    os.rename(path + "~", path)


def exchange(a, b):
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.renameat2(AT_FDCWD, os.fsencode(a), AT_FDCWD, os.fsencode(b), RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), "")


def remove_tree(path):
    for name in sorted(os.listdir(path)):
        inner = os.path.join(path, name)
        (remove_tree if is_folder(inner) else os.unlink)(inner)
    os.rmdir(path)


def remake(path, make):
    (remove_tree if is_folder(path) else os.unlink)(path)
    make(path)


OPERATIONS = [
    (5, lambda: (create, somewhere())),
    (4, lambda: (os.mkdir, somewhere())),
    (2, lambda: (append, existing(is_file))),
    (1, lambda: (save, existing(is_file))),
    (1, lambda: (os.truncate, existing(is_file), chance.randrange(20))),
    (1, lambda: (os.utime, existing(is_file))),
    (1, lambda: (shutil.copy, existing(is_file), "copy")),
    (1, lambda: (os.chmod, existing(is_file), chance.choice(FILE_MODES))),
    (1, lambda: (os.chmod, existing(is_folder), chance.choice(FOLDER_MODES))),
    (1, lambda: (os.symlink, chance.choice(["a", "b/c", "/nowhere"]), somewhere())),
    (0.3, lambda: (os.mkfifo, somewhere())),
    (1, lambda: (os.unlink, existing())),
    (0.5, lambda: (remove_tree, existing(is_folder))),
    (2, lambda: (os.rename, existing(), somewhere())),
    (2, lambda: (os.rename, existing(is_folder), somewhere())),
    (1, lambda: (os.rename, existing(), existing())),
    (0.5, lambda: (exchange, existing(), existing())),
    (1, lambda: (remake, existing(), chance.choice([os.mkdir, create]))),
]

for _ in range(int(sys.argv[2])):
    weights, choices = zip(*OPERATIONS, strict=True)
    operation, *arguments = chance.choices(choices, weights)[0]()
    try:
        operation(*arguments)
        outcome = 0
    except OSError as error:
        outcome = error.errno
    print(operation.__name__, ascii([a for a in arguments if not callable(a)]), outcome)
