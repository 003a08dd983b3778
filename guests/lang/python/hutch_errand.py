"""A resident's side of its channel to the runner; see src/jail/protocol.h and src/lang/steps.c."""

import _socket
import os
import sys

CHANNEL = 3
MAX_ERRAND_SIZE = 64 << 10
FD_SIZE = 4
REHEARSALS = 12  # Enough for the interpreter to specialize the code.


def room_for(descriptors: int) -> int:
    return _socket.CMSG_SPACE(descriptors * FD_SIZE)


ROOM_FOR_STREAMS = room_for(3)

os.set_inheritable(CHANNEL, False)
channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET, 0, CHANNEL)
channel.setblocking(True)


class Errand:
    """Waits for the next errand, and takes its streams as stdin, stdout and stderr."""

    def __init__(self, sender: _socket.socket = channel) -> None:
        packet, rights, _, _ = sender.recvmsg(MAX_ERRAND_SIZE, ROOM_FOR_STREAMS)
        if not packet:
            os._exit(0)
        for stream, received in enumerate(memoryview(rights[0][2]).cast("i")):
            os.dup2(received, stream)
            os.close(received)
        self.source, self.scratch, _, count, *rest = os.fsdecode(packet[:-1]).split("\0")
        self.arguments = rest[: int(count)]
        variables = rest[int(count) :]
        self.env = dict(variable.split("=", 1) for variable in variables) if variables else {}


def answer(wait_status: int, peak_kib: int, reaped_seconds: float) -> None:
    numbers = (wait_status, peak_kib << 10, int(reaped_seconds * 1e9))
    channel.send(b"".join([number.to_bytes(8, sys.byteorder) for number in numbers]))
