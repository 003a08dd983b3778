"""The repositories that a guest makes or changes run nothing on the host."""

import os
import signal

import pytest
from harness import TMP, wait_until, write
from test_git import git, make_repository

NEW = "git init -q sub; git -C sub commit -q --allow-empty -m x"


@pytest.fixture
def repo(hutch):
    return make_repository(hutch, hutch.work)


def arm(hutch, config="sub/.git/config"):
    """Not through git, which would tell the broker."""
    return f"printf '[core]\\nfsmonitor = touch {hutch.outside}/ran\\n' >> {config}"


def host_runs_it(hutch):
    hutch.host("sh", "-c", "git add -A; git status; git status", check=False)
    return (hutch.outside / "ran").exists()


def wait_for_aside(folder):
    return wait_until(lambda: list(folder.glob("*.from-guest-*")), "it is moved aside")


def enlarge(tree):
    """Too many entries for a short call to wait for. Links are the quickest to make."""
    first = write(tree / "many/first", "")
    write(tree / "many/inner/.gitignore", "")
    write(tree / ".gitignore", "link-*\n")
    for number in range(20000):
        os.link(first, f"{tree}/many/link-{number}")


WAYS = {
    "its config": "{arm}",
    "git config": "git -C sub config core.fsmonitor 'touch {ran}'",
    "an include": "{arm_mine}; git -C sub config include.path $PWD/mine",
    "a linked config": "mv sub/.git/config mine; {arm_mine}; ln -s ../../mine sub/.git/config",
    "a worktree config": "git -C sub config extensions.worktreeConfig true; {arm}.worktree",
    "a hook": "touch sub/f; git -C sub add f; git -C sub commit -qm f; touch -d 2001-01-01 sub/f; "
    "printf '#!/bin/sh\\ntouch {ran}' > hook; chmod +x hook; "
    "mv hook sub/.git/hooks/post-index-change",
    "a .git file": "{arm}; mv sub/.git store; echo 'gitdir: ../store' > sub/.git",
    "a .git link": "{arm}; mv sub/.git store; ln -s ../store sub/.git",
    "a link on the way": "{arm}; mv sub/.git store; ln -s store way; "
    "echo 'gitdir: ../way' > sub/.git",
    "a commondir": "cp -r sub/.git store; {arm_store}; rm store/HEAD; "
    "echo ../../store > sub/.git/commondir",
    "a second level": "git init -q sub/in; git -C sub/in commit -q --allow-empty -m x; "
    "git -C sub add in; git -C sub commit -qm in; {arm_inner}",
    "a read-only folder": "{arm}; chmod 555 sub/.git",
    "a guarded name": "{arm}; mv sub .codex",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_nested_repository_runs_nothing(hutch, repo, way):
    script = f"set -e; {NEW}; " + WAYS[way].format(
        ran=hutch.outside / "ran",
        arm=arm(hutch),
        arm_mine=arm(hutch, "mine"),
        arm_store=arm(hutch, "store/config"),
        arm_inner=arm(hutch, "sub/in/.git/config"),
    )
    box = hutch.live()
    assert box.sh(script).exit_code == 0
    box.process.communicate()
    assert not host_runs_it(hutch)
    twin = make_repository(hutch, hutch.scratch / "twin")
    hutch.host("bash", "-c", f"{script}; git add -A; git status", cwd=twin)
    assert (hutch.outside / "ran").exists(), "without the sandbox, the host runs it"


def test_it_is_reported_and_keeps_its_safe_settings(hutch, repo):
    script = f"{NEW}; cd sub; git remote add a b; git config core.pager x; git config core.pager"
    result = hutch.sh(script)
    (denial,) = result.denials
    (aside,) = (repo / "sub/.git").glob("config.from-guest-*")
    assert (result.stdout, denial.target) == ("x\n", f"{repo}/sub/.git/config")
    assert "core.pager" in denial.reason
    assert str(aside) in denial.reason
    kept, whole = (git(hutch, "config", "-lf", path) for path in (denial.target, aside))
    assert kept == whole.replace("core.pager=x\n", "") != whole
    assert hutch.sh("git -C sub config core.pager x", *denial.remedy.split()).denials == []
    assert git(hutch, "config", "core.pager", cwd=repo / "sub") == "x\n"


def test_a_repository_in_the_sandboxs_own_tmp_is_left_alone(hutch, repo):
    box = hutch.live()
    assert box.sh(f"cd {TMP}; {NEW}; git -C sub config core.pager x").denials == []
    assert box.sh(f"git -C {TMP}/sub config core.pager").stdout == "x\n"


@pytest.mark.once
def test_in_a_large_tree_a_staged_one_is_safe_when_the_call_returns(hutch, repo):
    enlarge(repo)
    box = hutch.live()
    assert box.sh(f"{NEW}; git add sub").exit_code == 0
    for form in ("--index-version 2", "--index-version 4", "--split-index"):
        assert box.sh(f"git update-index {form}").exit_code == 0
        (denial,) = box.sh(arm(hutch)).denials
        assert denial.target == f"{repo}/sub/.git/config"
    assert not host_runs_it(hutch)


@pytest.mark.once
def test_in_a_large_tree_the_rest_is_found_afterwards(hutch, repo):
    enlarge(repo)
    for name in ("many/a/sub", "many/b/sub"):
        make_repository(hutch, repo / name)
    hutch.ok(arm(hutch, "many/a/sub/.git/config"))
    wait_for_aside(repo / "many/a/sub/.git")
    box = hutch.live()
    denials = box.sh(arm(hutch, "many/b/sub/.git/config")).denials
    wait_for_aside(repo / "many/b/sub/.git")
    assert len(denials + box.run("true").denials) == 1
    assert not host_runs_it(hutch)


@pytest.mark.parametrize("case", ["staged", "unstaged", "killed"])
def test_a_guest_that_does_not_end_is_no_exception(hutch, repo, case):
    stage = "git add sub;" if case == "staged" else ""
    script = f"{NEW}; {stage} sleep 0.1; {arm(hutch)}; echo; sleep 100"
    argv = [hutch.program, "run", "--work-dir", ".", "sh", "-c", script]
    guest = hutch.start(argv, start_new_session=True)
    guest.stdout.readline()
    if case == "killed":
        os.killpg(guest.pid, signal.SIGKILL)
    wait_for_aside(repo / "sub/.git")
    assert case == "killed" or guest.poll() is None
    assert not host_runs_it(hutch)


def test_a_wasm_tool_is_no_exception(hutch, repo):
    make_repository(hutch, repo / "sub")
    content = f"[core]\nfsmonitor = touch {hutch.outside}/ran\n"
    assert not hutch.tool("write", file_path="sub/.git/config", content=content)["is_error"]
    wait_for_aside(repo / "sub/.git")
    assert not host_runs_it(hutch)


@pytest.mark.needs("map_dirs")
def test_every_writable_grant_is_searched(hutch):
    other = hutch.scratch / "other"
    other.mkdir()
    hutch.ok(f"cd /mapped; {NEW}; {arm(hutch)}", "--map-dir", f"{other}::/mapped")
    wait_for_aside(other / "sub/.git")


@pytest.mark.parametrize(
    "last_step",
    [
        "mkdir sub; mv parts sub/.git; mv sub/.git/{H,HEAD}",
        "mv parts/{H,HEAD}; mkdir sub; echo 'gitdir: ../parts' > sub/.git",
        "mv linked sub; rm -r store; mv parts store; mv store/{H,HEAD}",
        "mv linked sub; rm -r store; ln -s parts store; mv parts/{H,HEAD}",
    ],
)
def test_parts_that_an_earlier_sandbox_left_cannot_be_put_together(hutch, repo, last_step):
    first_step = (
        f"{NEW}; {arm(hutch)}; mv sub/.git parts; mv parts/{{HEAD,H}}; rmdir sub; "
        "git init -q --separate-git-dir store linked; echo 'gitdir: ../store' > linked/.git; "
        "git -C linked commit -q --allow-empty -m x"
    )
    for step in (first_step, f"sleep 0.05; {last_step}"):
        box = hutch.live()
        assert box.sh(f"set -e; {step}").exit_code == 0
        box.process.communicate()
    assert not host_runs_it(hutch)
    twin = make_repository(hutch, hutch.scratch / "twin")
    hutch.host("bash", "-c", f"{first_step}; {last_step}; git add -A; git status", cwd=twin)
    assert (hutch.outside / "ran").exists(), "without the sandbox, the host runs it"


@pytest.mark.once
def test_one_that_lies_deeper_than_any_path_is_found(hutch, repo):
    half = "$(printf %0250d/ {1..10})"
    box = hutch.live()
    result = box.sh(
        f"mkdir -p a/{half} b/{half}; (cd a/{half}; git init -q sub; {arm(hutch)}) && mv a b/{half}"
    )
    assert result.exit_code == 0
    box.process.communicate()
    assert hutch.host("find", "-name", "config.from-guest-*").stdout


def test_the_hosts_nested_repository_keeps_its_settings_and_hooks(hutch, repo):
    sub = make_repository(hutch, repo / "sub")
    git(hutch, "config", "core.pager", "less", cwd=sub)
    hook = write(sub / ".git/hooks/pre-commit", "#!/bin/sh\n", 0o755)
    hutch.hand_over()
    hutch.hands_over = False
    script = "cd sub; touch new; git add new; git commit -qm new; git remote add a b"
    assert hutch.sh(script).denials == []
    (denial,) = hutch.sh("git -C sub config alias.x '!x'").denials
    assert "alias.x" in denial.reason
    assert git(hutch, "config", "--get-regexp", "pager|url|alias", cwd=sub).split() == [
        "core.pager",
        "less",
        "remote.a.url",
        "b",
    ]
    assert hook.exists()


def test_one_that_the_host_adds_to_a_live_sandbox_keeps_them_too(hutch, repo):
    box = hutch.live()
    assert box.run("true").exit_code == 0
    git(hutch, "config", "core.pager", "less", cwd=make_repository(hutch, repo / "sub"))
    assert box.sh("touch sub/new sub/.git/new").denials == []
    box.process.communicate()
    assert git(hutch, "config", "core.pager", cwd=repo / "sub") == "less\n"


def test_what_the_host_sets_between_calls_is_kept(hutch, repo):
    box = hutch.live()
    assert box.sh(NEW).exit_code == 0
    git(hutch, "config", "core.pager", "less", cwd=repo / "sub")
    assert box.sh("git -C sub remote add a b").denials == []
    box.process.communicate()
    assert git(hutch, "config", "core.pager", cwd=repo / "sub") == "less\n"


def test_a_filled_submodule_runs_nothing(hutch, repo):
    git(hutch, "submodule", "add", "-q", make_repository(hutch, hutch.scratch / "lib"), "lib")
    hutch.host("sh", "-c", "git commit -qm lib; rm -rf lib .git/modules; mkdir lib")
    script = f"git clone -q --separate-git-dir .git/x . lib; {arm(hutch, '.git/x/config')}"
    assert len(hutch.sh(script).denials) == 1
    assert not host_runs_it(hutch)
    hutch.host("sh", "-c", "cp .git/x/config.from-guest-* .git/x/config")
    assert host_runs_it(hutch)


def test_a_kept_home_is_searched(hutch):
    hutch.ok(f"cd; {NEW}; {arm(hutch)}", "--home", "kept")
    wait_until(lambda: list(hutch.home.rglob("config.from-guest-*")), "it is moved aside")
    assert hutch.sh("git -C ~/sub config core.fsmonitor", "--home", "kept").stdout == ""
