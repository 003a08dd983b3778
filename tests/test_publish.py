"""A published port joins the host's loopback to a server in the sandbox."""

import socket

import pytest
from network import OWN_ADDRESS

pytestmark = [pytest.mark.behaviour, pytest.mark.needs("network")]

SERVER = """
import socket, sys
family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
servers = [socket.create_server((sys.argv[1], port), family=family) for port in (3000, 3001)]
print("ready", flush=True)
while client := servers[0].accept()[0]:
    with client:
        client.sendall(client.makefile("rb").read().upper())
"""


def serve(hutch, address, *flags):
    process = hutch.start([hutch.program, "run", *flags, "--", "python3", "-c", SERVER, address])
    assert process.stdout.readline() == b"ready\n", process.stderr.read()
    return process


def ask(net, host, port, text=b"ping"):
    client = net.connect(host, port)
    client.sendall(text)
    client.shutdown(socket.SHUT_WR)
    return client.makefile("rb").read()


@pytest.mark.parametrize("inside", ["127.0.0.1", "::1", "0.0.0.0"])
@pytest.mark.needs("private_loopback")
def test_it_is_reached_on_the_hosts_loopback_alone(hutch, net, inside):
    serve(hutch, inside, "--publish", "3000", "--publish", "8080:3000")
    for host, port in (("127.0.0.1", 3000), ("::1", 3000), ("127.0.0.1", 8080)):
        assert ask(net, host, port) == b"PING"
    assert ask(net, "127.0.0.1", 3000, b"x" * (5 << 20)) == b"X" * (5 << 20)
    for host, port in ((OWN_ADDRESS, 3000), ("127.0.0.1", 3001)):
        with pytest.raises(ConnectionRefusedError):
            net.connect(host, port)


def test_it_opens_no_way_out(hutch, net):
    hosts = net.tcp("localhost", 5000)
    assert hutch.sh("echo >/dev/tcp/127.0.0.1/5000", "--publish", "3000:5000").exit_code == 1
    assert hutch.sh("echo >/dev/tcp/127.0.0.1/3000", "--publish", "3000:5000").exit_code == 1
    assert hosts.connections == 0


@pytest.mark.needs("private_loopback")
def test_a_visitor_is_reset_while_no_server_listens(hutch, net):
    serve(hutch, "127.0.0.1", "--publish", "4000")
    with pytest.raises(ConnectionResetError):
        net.connect("127.0.0.1", 4000).recv(1)


@pytest.mark.parametrize("taken", ["127.0.0.1", "::1"])
@pytest.mark.needs("private_loopback")
def test_a_port_that_is_taken_is_an_error_and_one_that_was_used_is_free(hutch, net, taken):
    net.tcp(taken, 3000)
    refused = hutch.sh("touch ran", "--publish", "3000")
    assert (refused.exit_code, (hutch.work / "ran").exists()) == (125, False)
    assert "--publish HOST_PORT:3000" in refused.message
    for _ in range(2):
        server = serve(hutch, "127.0.0.1", "--publish", "3002:3000")
        assert ask(net, "127.0.0.1", 3002) == b"PING"
        server.terminate()
        server.wait()


def test_a_server_on_every_address_is_reached_on_the_loopback_alone(hutch, net):
    serve(hutch, "0.0.0.0", "--publish", "3000", "--publish", "8080:3000")
    assert [ask(net, "127.0.0.1", port) for port in (3000, 8080)] == [b"PING"] * 2
