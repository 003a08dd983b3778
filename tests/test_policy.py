"""Policy files and flags."""

import json

import pytest
from harness import ROOT, SECRET, write

POLICY = """{
  // A comment.
  "env": {"A": "é"},
  "allow_read": ["../outside",],
  "timeout": "5s",
}
"""


@pytest.mark.parametrize(
    "saved",
    [
        POLICY,
        POLICY.replace("\n", "\r\n"),
        "\ufeff" + POLICY,
        "\n\n" + POLICY + "\n\n",
        POLICY.replace("timeout", "Timeout").replace("5s", " 5 S"),
        '{"env": ["A=é"], "allow_read": "~/../outside", "timeout": 5.0}',
    ],
    ids=["plain", "CRLF", "byte-order mark", "blank lines", "letter case", "other forms"],
)
def test_a_policy_reads_the_same_however_it_was_saved(hutch, saved):
    write(hutch.work / "policy.json", saved)
    assert hutch.ok(f"echo $A; cat {hutch.secret}", "--policy", "policy.json") == f"é\n{SECRET}"


def test_policies_add_up_and_flags_come_on_top(hutch):
    write(hutch.work / "a.json", '{"env": {"A": 1, "B": 1, "C": 1}, "max_output": 1}')
    write(hutch.work / "b.json", '{"env": {"B": 2, "C": 2}, "max_output": "none"}')
    assert (
        hutch.ok("echo $A$B$C", "--env", "C=3", "--policy", "a.json", "--policy=b.json") == "123\n"
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            '{\n  "max_memry": "1G"}',
            "p.json:2:3: unknown key 'max_memry'; did you mean 'max_memory'?",
        ),
        ('{"allowed_outbound_hosts": ["tcp://a.test"]}', "this scheme has no usual port"),
        ('{"house": "mine"}', "unknown key 'house'"),
        ('{"timeout": "5 weeks"}', "p.json:1:2: bad value '5 weeks' for timeout"),
        ('{"timeout": 1, "timeout": 2}', "given twice"),
        ('{"hide": [1]}', "a list of strings"),
        ('{"work_dir": "a\\u0000b"}', "NUL"),
        ('{"allow_process_spawn": "no"}', "true or false"),
        ('{"timeout" 1}', "p.json:1:12"),
        ("[]", "a JSON object"),
        ("", "a JSON object"),
        ("{}".encode("utf-16"), "UTF-16"),
        ("[" * 500_000, "p.json:1:"),
        (" " * (2 << 20), "at most 1 MiB"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_bad_policy_names_its_cause_and_place(hutch, text, said):
    write(hutch.work / "p.json", text)
    done = hutch.cli("run", "--work-dir", ".", "--policy", "p.json", "touch", "ran")
    assert (done.returncode, done.stderr.count("\n"), (hutch.work / "ran").exists()) == (
        125,
        1,
        False,
    )
    assert said in done.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--max-memory", "5s"], "a size such as 512M"),
        (["--max-memory", "256"], "the least is 4M"),
        (["--timeout", "0"], "write none for no limit"),
        (["--timeout", "-1"], "a time such as 2s"),
        (["--max-stack", "2G"], "the most is 1G"),
        (["--fuel", "1.5"], "a whole number"),
        (["--timeout"], "needs a value"),
        (["--no-spawn=yes"], "takes no value"),
        (["--allow-host", "a.test/docs"], "leave out the path"),
        (["--enforcer", "chroot"], "auto, namespaces"),
        (["--work-dir", "missing"], "create it first"),
        (["--work-dir", "/bin/sh"], "not a directory"),
        (["--allow-read", "gone\x1b[2J"], "gone\\x1b[2J"),
        (["--allow-read", "/proc/self"], "has its own"),
        (["--allow-socket", "."], "not a unix socket"),
        (["--map-dir", ".:/data"], "HOST::GUEST"),
        (["--map-dir", ".::data"], "absolute"),
        (["--map-dir", ".::/d", "--map-dir", "..::/d"], "rename one"),
        (["--work-dir", ".", "--hide", "."], "both hidden and granted"),
        (["--policy", "missing.json"], "cannot read the policy"),
    ],
)
def test_a_bad_flag_gives_one_clear_message(hutch, flags, said):
    done = hutch.cli("run", *flags, "--", "echo", "ran")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (125, "", 1)
    assert said in done.stderr


def test_a_result_has_its_documented_shape_also_after_an_error(hutch):
    result = json.loads(
        hutch.cli("run", "--json", "--enforcer", hutch.enforcer.title(), "true").stdout
    )
    fields = "status exit_code stdout stderr stdout_bytes stderr_bytes truncated"
    fields += " duration_ms isolation denials notices usage"
    assert list(result) == fields.split()
    assert result["isolation"] | {"unenforced": []} == {
        "class": "os_enforced",
        "enforcer": hutch.enforcer,
        "wasm": False,
        "unenforced": [],
    }
    assert (list(result["usage"]), result["usage"]["fuel"]) == (
        ["cpu_ms", "peak_memory", "fuel"],
        None,
    )
    failed = json.loads(hutch.cli("run", "--bad", "--json", "true").stdout)
    assert (failed.keys() - result.keys(), failed["status"], failed["exit_code"]) == (
        {"message"},
        "error",
        125,
    )


@pytest.mark.once
def test_help_and_the_reference_page_come_from_the_settings_table(hutch):
    table = hutch.cli("help", "policy").stdout
    assert table in (ROOT / "docs/policy.md").read_text(), "paste `hutch help policy` into the page"
    flags = [row.split("`")[3] for row in table.splitlines()[2:]]
    assert len(flags) > 15
    assert all(flag in hutch.cli("--help").stdout for flag in flags)
