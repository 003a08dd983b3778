"""Git inside a stage, and the rules that `hutch stage apply` holds a layer to."""

import json

import pytest
from harness import write
from stages import STAGE, changes, keep_times, on_host, refusal, snapshot, stage, store

pytestmark = pytest.mark.needs("stage")


@pytest.fixture
def repo(hutch):
    keep_times(hutch)
    on_host(
        hutch,
        """git init -q; git config core.pager less; mkdir src; echo a > src/a; echo b > b
        git add .; git commit -qm first; git clone -q --bare . ../outside/origin.git""",
    )
    return hutch


def plant(hutch, path, content):
    """Writes into the layer as a guest would that had got past the jail's guards."""
    hutch.ok("true", *STAGE)
    target = store(hutch) / "layer" / path
    hutch.host("sh", "-ec", 'mkdir -p "${1%/*}"; cat > "$1"', "sh", target, stdin=content)


REFRESH = "touch -d 2001-01-01 b; cp .git/index ../i; git status -s; ! cmp -s .git/index ../i"


def test_commits_are_summed_up_and_applied_though_the_host_ran_status(repo):
    script = """git mv src lib; git commit -qm 'Move it'; echo c > c; git add c; git commit -qm Add
        git remote add origin https://a.test/x.git"""
    repo.ok(f"set -e; {script}", *STAGE)
    assert on_host(repo, f"{REFRESH}; git log --format=%s") == "first\n"
    patch = stage(repo, "diff")
    assert "# .git: 2 commits" in patch and "a/.git" not in patch
    assert "set remote.origin.url=https://a.test/x.git" in patch
    (summary,) = json.loads(stage(repo, "diff", "--json"))["repositories"]
    stage(repo, "apply")
    commits = [f"{commit['id']} {commit['subject']}" for commit in summary["commits"]]
    assert commits == on_host(repo, "git log -2 --reverse --format='%H %s'").splitlines()
    assert on_host(repo, "git status -s; git fsck --strict; git remote") == "origin\n"
    stage(repo, "undo")
    assert on_host(repo, "git status -s; git fsck --strict; git log --format=%s") == "first\n"


def test_the_hosts_status_while_the_sandbox_is_open_is_no_conflict(repo):
    box = repo.live(stage="s")
    assert box.sh("echo c > c; git add c").exit_code == 0
    on_host(repo, REFRESH)
    box.process.communicate()
    stage(repo, "apply")
    assert on_host(repo, "git status -s") == "A  c\n"


def test_the_hosts_add_conflicts_with_a_guests_add_and_not_with_its_status(repo):
    repo.ok("touch -d 2002-01-01 src/a; git status", *STAGE)
    on_host(repo, "echo 1 > b; git add b")
    assert repo.ok("git status -s; touch c; git add c", *STAGE) == "M  b\n"
    assert not any(change["conflict"] for change in changes(repo).values())
    on_host(repo, "echo 2 > b; git add b")
    assert refusal(repo, "apply").endswith(": .git/index\n")


@pytest.mark.once
@pytest.mark.parametrize("later", ["git branch kept", "git commit -q --allow-empty -m mine"])
def test_undo_leaves_the_objects_that_the_user_has_built_on(repo, later):
    repo.ok("echo c > c; git add c; git commit -qm Add", *STAGE)
    before = snapshot(repo.work)
    for action in ("apply", "undo"):
        stage(repo, action)
    assert snapshot(repo.work) == before
    stage(repo, "apply")
    tip = on_host(repo, f"{later}; git rev-parse HEAD").strip()
    stage(repo, "undo", *(["--force"] if "commit" in later else []))
    stage(repo, "discard")
    assert on_host(repo, f"git fsck >&2; git log --format=%s; git show {tip}:c") == "first\nc\n"


@pytest.mark.once
def test_a_tracked_file_that_the_host_deletes_meanwhile_conflicts(repo):
    box = repo.live(stage="s")
    assert box.sh("sed -i s/b/guest/ b; rm src/a; touch new").exit_code == 0
    on_host(repo, "git rm -q b")
    box.process.communicate()
    assert refusal(repo, "apply").endswith(": b\n")


@pytest.mark.once
def test_packed_refs_are_summed_up_like_others(repo):
    first = on_host(
        repo, "git tag gone; git tag same; git pack-refs --all; git rev-parse HEAD"
    ).strip()
    script = "git commit -q --allow-empty -m x; git tag -d gone >&2; git tag new; git gc -q"
    second = repo.ok(f"{script}; git rev-parse HEAD", *STAGE).strip()
    (summary,) = json.loads(stage(repo, "diff", "--json"))["repositories"]
    assert {ref["name"]: (ref["before"], ref["after"]) for ref in summary["refs"]} == {
        "refs/heads/trunk": (first, second),
        "refs/tags/gone": (first, None),
        "refs/tags/new": (None, second),
    }


def test_a_staged_clone_worktree_and_submodule_apply(repo):
    origin = repo.outside / "origin.git"
    script = f"""set -e; git clone -q {origin} clone; git worktree add -q tree
        git -c protocol.file.allow=always submodule add -q {origin} sub"""
    repo.ok(script, *STAGE, "--allow-read", origin)
    stage(repo, "apply")
    logs = "for d in clone tree sub; do git -C $d log --format=%s; git -C $d status -s; done"
    assert on_host(repo, logs) == "first\n" * 3


def test_a_linked_worktree_cannot_commit_past_its_stage(repo):
    on_host(repo, "git worktree add -q ../tree")
    commit = "git status && git commit -q --allow-empty -m x"
    assert "Read-only" in repo.sh(commit, *STAGE, work_dir="../tree").stderr
    repo.ok(commit, work_dir="../tree")


def test_guards_hold_inside_a_stage(repo):
    for script in ("echo x > .git/hooks/pre-commit", "git config core.pager x", "mv .git away"):
        assert repo.sh(script, *STAGE).exit_code != 0
    assert stage(repo, "diff") == ""


PLANTED = {
    ".git/hooks/pre-commit": ("x", ".git/hooks"),
    ".git/config": ("[core]\nfsmonitor = ./x\n", ".git/config"),
    ".git/commondir": ("../other\n", ".git/commondir"),
}
MADE = {
    "echo {} > .mcp.json": ".mcp.json",
    "mkdir x; echo {} > x/settings.json; ln -s x .claude": ".claude",
    "git init -q n; git -C n config core.fsmonitor ./x": "n/.git/config",
    "git init -q n; touch n/.git/hooks/post-checkout": "n/.git/hooks",
    "git init -q n; rm -r n/.git/hooks; ln -s ../../src n/.git/hooks": "n/.git/hooks",
    "git init -q --bare n; git -C n config alias.x '!x'": "n/config",
    "mkdir n; echo 'gitdir: ../../outside/origin.git' > n/.git": "n/.git",
}


def assert_refused_until_named(hutch, subject):
    before = snapshot(hutch.work)
    for force in ([], ["--force"]):
        assert f"--allow-read-write {hutch.work / subject})" in refusal(hutch, "apply", *force)
    assert snapshot(hutch.work) == before
    assert f"# refused: {subject} " in stage(hutch, "diff")
    stage(hutch, "apply", "--force", "--allow-read-write", subject)
    assert snapshot(hutch.work) != before


@pytest.mark.parametrize("path", PLANTED)
def test_a_guarded_file_in_the_layer_is_refused_until_named(repo, path):
    content, subject = PLANTED[path]
    plant(repo, path, content)
    assert_refused_until_named(repo, subject)


@pytest.mark.once
@pytest.mark.parametrize("script", MADE)
def test_what_the_host_would_run_is_refused_until_named(repo, script):
    repo.ok(f"set -e; {script}", *STAGE)
    assert_refused_until_named(repo, MADE[script])


@pytest.mark.once
def test_an_old_config_is_checked_when_its_folder_becomes_a_repository(repo):
    repo.ok(r"mkdir n; printf '[core]\nfsmonitor = ./x\n' > n/config", *STAGE)
    stage(repo, "apply")
    repo.ok("mkdir n/objects n/refs; cp .git/HEAD n", *STAGE)
    assert_refused_until_named(repo, "n/config")


@pytest.mark.once
def test_the_users_own_settings_stay_in_a_nested_repository(repo):
    on_host(repo, "git init -q n; git -C n config core.pager mine")
    repo.ok("git -C n config user.name Guest", *STAGE)
    stage(repo, "apply")
    assert on_host(repo, "git -C n config core.pager; git -C n config user.name") == "mine\nGuest\n"


@pytest.mark.once
def test_a_policy_file_is_guarded_if_apply_is_given_it(hutch):
    write(hutch.work / "policy.json", "{}")
    hutch.ok("""echo '{"env": ["A=1"]}' > policy.json""", *STAGE)
    assert "policy.json is a policy file" in refusal(hutch, "apply", "--policy", "policy.json")
    stage(hutch, "apply")
