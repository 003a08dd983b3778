"""hutch allow: a denial's remedy, applied to a live sandbox."""

import json

import pytest
from boxes import NAME, Box
from harness import remedies, wait_until, write

CURL = "curl -sS --max-time 20"


def allow(hutch, *flags):
    done = hutch.cli("allow", NAME, *flags)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_remedy_takes_effect_without_a_restart(hutch, net):
    first, second = net.http("a.test"), net.http("b.test")
    box, other = Box(hutch).start(), Box(hutch, "other").start()
    (remedy,) = remedies(box.sh(f"echo kept > ~/note; {CURL} http://a.test/"))
    assert first.connections == 0
    for _ in range(2):
        allow(hutch, *remedy.split())
        assert box.sh(f"cat ~/note; {CURL} http://a.test/").stdout == "kept\nhello from a.test/\n"
    assert remedies(other.sh(f"{CURL} http://a.test/")) == [remedy]
    assert remedies(box.sh(f"{CURL} http://b.test/")) == ["--allow-host http://b.test"]
    assert second.connections == 0


def test_a_denial_names_the_command_that_lifts_it(hutch, net):
    net.http("a.test")
    box = Box(hutch).start()
    fetch = box.command(*CURL.split(), "http://a.test/")
    advice = hutch.host(*fetch, check=False).stderr.partition("; run: hutch ")[2]
    hutch.host(hutch.program, *advice.split())
    assert hutch.host(*fetch).stdout == "hello from a.test/\n"
    refused = hutch.host(*box.command("cat", hutch.secret), check=False)
    assert f"start '{NAME}' again with --allow-read" in refused.stderr


def test_a_job_that_is_running_gains_the_host(hutch, net):
    net.http("a.test")
    box = Box(hutch).start()
    retry = f"until {CURL} http://a.test/ 2> /dev/null; do touch refused; sleep .02; done"
    job = box.tool("bash", command=retry, background=True)["metadata"]["job"]
    wait_until((hutch.work / "refused").exists, "the job has been refused")
    allow(hutch, "--allow-host", "http://a.test")
    assert "hello from a.test/" in box.tool("job", id=job, action="wait")["content"]


def test_a_running_servers_port_is_published_until_the_stop(hutch, net):
    write(hutch.work / "page", "served\n")
    box = Box(hutch).start()
    box.tool("bash", command="python3 -m http.server -b 127.0.0.1 8000", background=True)
    wait_until(lambda: box.sh(f"{CURL} localhost:8000/page").stdout, "the server listens")
    with pytest.raises(ConnectionRefusedError):
        net.connect("localhost", 9000)
    allow(hutch, "--publish", "9000:8000")
    assert hutch.host(*CURL.split(), "localhost:9000/page").stdout == "served\n"
    hutch.cli("stop", NAME)
    with pytest.raises(ConnectionRefusedError):
        net.connect("localhost", 9000)


def test_a_block_still_beats_what_is_allowed_later(hutch, net):
    blocked, _ = net.http("a.test"), net.http("b.test")
    box = Box(hutch).start("--block-network", f"{blocked.address}/32")
    hosts = {"allowed_outbound_hosts": ["http://a.test", "http://b.test"]}
    allow(hutch, "--policy", write(hutch.scratch / "more.json", json.dumps(hosts)))
    assert box.sh(f"{CURL} http://a.test/ http://b.test/").stdout == "hello from b.test/\n"
    assert blocked.connections == 0


def test_each_widening_is_in_the_audit_log(hutch, net):
    log = hutch.scratch / "audit.jsonl"
    Box(hutch).start("--audit-log", log)
    allow(hutch, "--allow-host", "http://a.test", "--publish", "9000")
    port, host = (line for line in log.read_text().splitlines() if '"widened"' in line)
    assert ("http://a.test" in host, "9000" in port) == (True, True)


@pytest.mark.once
@pytest.mark.needs("private_loopback")
def test_a_command_with_a_mistake_allows_no_host(hutch, net):
    site = net.http("a.test")
    net.tcp("localhost", 9000)
    box = Box(hutch).start()
    for flags, explanation in [
        (["--allow-read", "/etc"], "--allow-read needs a restart"),
        (["--allow-host", "http://"], "bad value"),
        (["--publish", "70000"], "bad value"),
        (["--publish", "9000"], "choose another"),
    ]:
        done = hutch.cli("allow", NAME, "--allow-host", "http://a.test", *flags)
        assert (done.returncode, explanation in done.stderr) == (125, True), done
        assert box.sh(f"{CURL} http://a.test/").exit_code, flags
    call = box.sh(f"{CURL} http://a.test/", "--allow-host", "http://a.test")
    assert ("hutch allow" in call.message, site.connections) == (True, 0)
