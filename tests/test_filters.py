"""Runs the seccomp filters of both processors through a small BPF evaluator."""

import ctypes
import functools
import re
import struct
import subprocess

import pytest
from harness import BUILD

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
O_DIRECTORY = {"x86_64": 0o200000, "aarch64": 0o40000}
ARM32 = 0x40000028
ALLOW, NOTIFY, KILL, EPERM, ENOSYS = 0x7FFF0000, 0x7FC00000, 0x80000000, 0x50001, 0x50026
NAMESPACES, DEPUTY, HIDING_DEPUTY = "native_filter_17", "native_filter_33", "native_filter_35"
FIRST_SHARED_NUMBER, FCHMODAT2, SETXATTRAT = 424, 452, 463

seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_syscall_resolve_num_arch.restype = ctypes.c_char_p


@functools.cache
def filters(processor):
    text = subprocess.check_output([BUILD / "tools/make_filters", processor], text=True)
    return {
        name: [[int(field, 0) for field in step.split(",")] for step in re.findall("{(.*)}", body)]
        for name, body in re.findall(r"sock_filter (\w+)\[\] = {\n(.*?)};", text, re.DOTALL)
    }


def number_of(processor, call):
    if isinstance(call, int):
        return call
    return seccomp.seccomp_syscall_resolve_name_arch(ARCHITECTURES[processor], call.encode())


def verdict(processor, name, call, arguments=(), architecture=None):
    data = struct.pack(
        "<iIQ6Q",
        number_of(processor, call),
        architecture or ARCHITECTURES[processor],
        0,
        *(*arguments, *[0] * 6)[:6],
    )
    program, at, value = filters(processor)[name], 0, 0
    while True:
        code, if_true, if_false, constant = program[at]
        at += 1
        if code == 0x06:
            return constant
        if code == 0x20:
            (value,) = struct.unpack_from("<I", data, constant)
        elif code == 0x54:
            value &= constant
        elif code == 0x05:
            at += constant
        else:
            holds = {
                0x15: value == constant,
                0x25: value > constant,
                0x35: value >= constant,
                0x45: value & constant,
            }[code]
            at += if_true if holds else if_false


def calls_of_both():
    names = (
        seccomp.seccomp_syscall_resolve_num_arch(ARCHITECTURES["aarch64"], number)
        for number in range(FIRST_SHARED_NUMBER)
    )
    named = [name.decode() for name in names if name and number_of("x86_64", name.decode()) >= 0]
    return [*named, *range(FIRST_SHARED_NUMBER, 480)]


def test_a_call_gets_the_same_verdict_on_both_processors():
    calls = calls_of_both()
    assert len(calls) > 300
    differences = {
        call
        for name in filters("x86_64")
        for call in calls
        for value in (0, 1, 16, 0o4755, 0x10000000)
        if len({verdict(each, name, call, [value] * 6) for each in ARCHITECTURES}) > 1
    }
    assert differences == {"renameat"}


@pytest.mark.parametrize("processor", ARCHITECTURES)
def test_verdicts_that_depend_on_the_processor(processor):
    rename = "rename" if processor == "x86_64" else "renameat"
    (not_a_directory,) = set(O_DIRECTORY.values()) - {O_DIRECTORY[processor]}
    rows = [
        (NAMESPACES, rename, [], NOTIFY),
        (NAMESPACES, "renameat2", [], ALLOW),
        (NAMESPACES, FCHMODAT2, [0, 0, 0o4755], EPERM),
        (NAMESPACES, FCHMODAT2, [0, 0, 0o755], ALLOW),
        (NAMESPACES, SETXATTRAT, [], ALLOW),
        (NAMESPACES, 467, [], ENOSYS),
        (DEPUTY, FCHMODAT2, [0, 0, 0o755], ENOSYS),
        (DEPUTY, SETXATTRAT, [], ENOSYS),
        ("worker_deputy_filter", SETXATTRAT, [], ENOSYS),
        (DEPUTY, "openat", [0, 0, O_DIRECTORY[processor]], ALLOW),
        (DEPUTY, "openat", [0, 0, not_a_directory], NOTIFY),
        (DEPUTY, "openat", [0, 0, O_DIRECTORY[processor] | 0o20000000], NOTIFY),
        (HIDING_DEPUTY, "openat", [0, 0, O_DIRECTORY[processor]], NOTIFY),
    ]
    assert [(*row[:3], verdict(processor, *row[:3])) for row in rows] == rows


@pytest.mark.parametrize("processor", ARCHITECTURES)
def test_a_call_of_another_architecture_kills(processor):
    others = {ARM32, *ARCHITECTURES.values()} - {ARCHITECTURES[processor]}
    for name in filters(processor):
        assert {verdict(processor, name, "read", architecture=other) for other in others} == {KILL}
        assert verdict(processor, name, "read") == ALLOW
