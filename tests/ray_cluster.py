"""Runs batches on a Ray cluster of two nodes, which loses a worker and then a node on the way.

`make ray-test` starts this in network and process namespaces of its own, with only a loopback."""

import operator
import os
import signal
import socket
import tempfile
import time
from pathlib import Path
from unittest import mock

assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this by 'make ray-test'"
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

import hutch.ray  # noqa: E402
import ray  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402

COUNT = 600
SLOW = {"code": "while True: pass", "timeout": 0.2}


def jobs():
    for number in range(COUNT):
        cases = [{"stdin": str(number), "expected": str(number * 2)}]
        yield SLOW if number % 200 == 7 else {"code": "print(int(input()) * 2)", "cases": cases}


def workers():
    """The actors that Ray's tables show as running, which are all this test's."""
    return [one for one in ray._private.state.actors().values() if one["State"] == "ALIVE"]


def wait_for_both_nodes():
    while len({worker["Address"]["NodeID"] for worker in workers()}) < 2:
        time.sleep(0.05)


def check(what, mishap, **options):
    results = []
    for result in hutch.ray.map(jobs(), chunk_size=8, **options):
        results.append(result)
        if len(results) == COUNT // 4:
            wait_for_both_nodes()
            mishap()
    if not options.get("ordered", True):
        results.sort(key=lambda result: result.index)
    assert [result.index for result in results] == list(range(COUNT))
    for result in results:
        is_slow = result.index % 200 == 7
        assert result.status == "timeout" if is_slow else result.passed, result
    print(f"ok: {COUNT} jobs have one right result each, {what}", flush=True)


def check_results_behind_a_slow_job():
    """Two of these outputs are all that may wait."""
    with mock.patch("hutch._batch._MOST_HELD", 20_000):
        source = iter(["import time; time.sleep(15)", *["print('x' * 10_000)"] * 20])
        results = hutch.ray.map(source, chunk_size=1)
        first = next(results)
        assert operator.length_hint(source) >= 18
        assert [result.index for result in (first, *results)] == list(range(21))
    print("ok: few results wait behind a slow job, and the rest follow", flush=True)


def kill_a_worker():
    os.kill(workers()[0]["Pid"], signal.SIGKILL)


with tempfile.TemporaryDirectory(prefix="ray-") as scratch:
    # Ray keeps a token in the home.
    os.environ |= {"HOME": scratch, "RAY_TMPDIR": scratch}
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    head = node | {"include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        second = cluster.add_node(**node)
        ray.init(address=cluster.address, _node_ip_address="127.0.0.1", log_to_driver=False)
        check("though a worker was killed", kill_a_worker)
        assert sum(one["NumRestarts"] for one in ray._private.state.actors().values()) == 1
        check_results_behind_a_slow_job()
        check("though a node was lost", lambda: cluster.remove_node(second, False), ordered=False)

        secret = Path(scratch, "secret")
        secret.write_text("dummy")
        reading = [f"open({str(secret)!r})"]
        assert not next(hutch.ray.map(reading)).passed
        assert next(hutch.ray.map(reading, allow_read=secret)).passed
        try:
            list(hutch.ray.map(reading, timeout="soon"))
        except hutch.InvalidError:
            print("ok: the policy holds in the actors, and a bad one is refused")
        else:
            raise AssertionError("a bad policy was taken")
    finally:
        ray.shutdown()
        cluster.shutdown()
