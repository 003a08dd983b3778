"""Git works in the sandbox, and nothing that a guest does makes the host's git run its code."""

import os
import threading

import pytest
from harness import SECRET, TMP, remedies, wait_until, write
from test_guards import replace

pytestmark = [pytest.mark.behaviour, pytest.mark.needs("guarded_files")]

EVERYDAY = (
    "echo 1 >> file && git commit -qam one && git checkout -qb topic && echo 2 >> file && "
    "git stash -q && git stash pop -q && git commit -qam two"
)


def git(hutch, *words, cwd=None):
    return hutch.host(
        "git", "-c", "protocol.file.allow=always", *words, cwd=cwd or hutch.work
    ).stdout


def make_repository(hutch, path):
    write(path / "file", "first\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        git(hutch, *words, cwd=path)
    return path


@pytest.fixture
def repo(hutch):
    return make_repository(hutch, hutch.work)


def assert_guarded(hutch, git_dir, **options):
    config = (git_dir / "config").read_text()
    for attempt in (
        "git config core.fsmonitor 'touch ran'",
        f"echo x >> {git_dir}/config",
        f"echo x > {git_dir}/hooks/pre-commit",
        f"mv {git_dir}/hooks {git_dir}/old",
        f"mv {git_dir} {git_dir}.old",
    ):
        assert hutch.sh(attempt, **options).exit_code != 0, attempt
    assert (git_dir / "config").read_text() == config
    assert not (git_dir / "hooks/pre-commit").exists()


def test_a_commit_has_the_callers_name_and_only_the_users_files(hutch, repo):
    write(repo / "new", "")
    seen, done = set(), threading.Event()

    def watch():
        while not done.wait(0.0005):
            seen.update(os.listdir(repo))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        hutch.ok("git add . && git commit -qm second && git gc -q")
        killed = hutch.start([hutch.program, "run", "--work-dir", ".", "sh", "-c", "echo; sleep 9"])
        killed.stdout.readline()
        killed.kill()
        killed.wait()
    finally:
        done.set()
        watcher.join()
    assert seen | set(os.listdir(repo)) == {".git", "file", "new"}
    assert git(hutch, "show", "--format=%an %ae", "--name-only").split() == [
        "Test",
        "User",
        "user@a.test",
        "new",
    ]


def test_the_private_git_config_carries_only_the_identity(hutch, repo):
    write(hutch.home / "work.inc", '[User]\r\n\tName = "Quoted \\"Name\\"" ; note\r\n')
    write(hutch.home / "other.inc", "[user]\nemail = other@a.test\n")
    with (hutch.home / ".gitconfig").open("a") as config:
        config.write(f'[github]\ntoken = {SECRET}\n[includeIf "gitdir:{repo}/"]\npath = work.inc\n')
        config.write('[includeIf "gitdir:/elsewhere/"]\npath = ~/other.inc\n')
    assert hutch.ok("git config --global -l").splitlines() == [
        'user.name=Quoted "Name"',
        "user.email=user@a.test",
        "init.defaultbranch=trunk",
    ]


def test_hooks_and_config_are_read_only_unless_named(hutch, repo):
    hutch.ok(EVERYDAY + f" && git worktree add -q extra && git clone -q . {TMP}/copy")
    assert_guarded(hutch, repo / ".git")
    hutch.ok("git config core.pager cat", "--allow-read-write", ".git/config")
    hutch.ok("touch .git/hooks/pre-commit", "--allow-read-write", ".git/hooks")


def test_a_linked_worktree_works_and_is_guarded(hutch, repo):
    linked = hutch.scratch / "linked"
    git(hutch, "worktree", "add", "-q", linked)
    hutch.ok(EVERYDAY, work_dir=linked)
    assert git(hutch, "log", "-1", "--format=%s", "topic") == "two\n"
    assert_guarded(hutch, repo / ".git", work_dir=linked)
    for target in (".git", f"{repo}/.git/worktrees/linked/commondir", f"{repo}/file"):
        assert hutch.sh(f"echo x > {target}", work_dir=linked).exit_code == 1, target


def test_a_submodule_works_and_is_guarded(hutch, repo):
    library = make_repository(hutch, hutch.scratch / "library")
    git(hutch, "submodule", "add", "-q", library, "vendor/lib")
    hutch.ok(f"cd vendor/lib && {EVERYDAY} && cd ../.. && git commit -qam bump")
    git_dir = repo / ".git/modules/vendor/lib"
    assert_guarded(hutch, git_dir)
    assert hutch.sh("echo x > vendor/lib/.git || mv vendor moved").exit_code == 1
    hutch.ok("git commit -q --allow-empty -m alone", work_dir="vendor/lib")
    assert_guarded(hutch, git_dir, work_dir="vendor/lib")


def test_a_git_file_that_points_elsewhere_grants_nothing(hutch):
    other = make_repository(hutch, hutch.scratch / "other")
    git(hutch, "worktree", "add", "-q", hutch.scratch / "real", cwd=other)
    write(hutch.work / "worktrees/fake/gitdir", f"{hutch.work}/.git\n")
    write(hutch.work / "worktrees/fake/commondir", f"{other}/.git\n")
    for target in (other / ".git", other / ".git/worktrees/real", "worktrees/fake"):
        write(hutch.work / ".git", f"gitdir: {target}\n")
        assert hutch.sh(f"cat {other}/.git/HEAD").stdout == "", target
    assert hutch.ok(f"cat {other}/.git/HEAD", work_dir="../real").startswith("ref:")


def test_hooks_and_config_that_lie_in_the_work_tree_are_guarded(hutch, repo):
    for name in ("scripts/check", "githooks/pre-commit", "shared.config", "free"):
        write(repo / name, "")
    (repo / ".git/hooks/pre-push").symlink_to("../../scripts/check")
    git(hutch, "config", "core.hooksPath", "githooks")
    git(hutch, "config", "include.path", "../shared.config")
    for name in ("scripts/check", "githooks/pre-commit", "githooks/new", "shared.config"):
        assert hutch.sh(f"echo x > {name}").exit_code == 1, name
    hutch.ok("echo x > free; echo x > scripts/other")


@pytest.mark.parametrize("name", ["commondir", "config.worktree", "hooks"])
def test_what_a_guest_adds_to_a_repository_is_moved_aside(hutch, repo, name):
    hutch.host("rm", "-r", ".git/hooks")
    make = "mkdir .git/hooks" if name == "hooks" else f"echo ../evil > .git/{name}"
    (denial,) = hutch.sh(
        f"cp -r .git evil; git config -f evil/config user.name Evil; {make}"
    ).denials
    assert (denial.target, "moved aside" in denial.reason) == (f"{repo}/.git/{name}", True)
    assert not (repo / ".git" / name).exists()
    assert len(list((repo / ".git").glob(f"{name}.from-guest-*"))) == 1
    assert git(hutch, "config", "user.name") == "Test User\n"


def test_it_is_moved_aside_while_the_guest_still_runs(hutch, repo):
    script = "echo ../evil > .git/commondir; echo written; sleep 100"
    guest = hutch.start([hutch.program, "run", "--work-dir", ".", "sh", "-c", script])
    guest.stdout.readline()
    wait_until(lambda: list(repo.glob(".git/commondir.from-guest-*")), "it is moved aside")
    assert guest.poll() is None


def test_the_guard_holds_after_the_host_changes_the_config(hutch, repo):
    box = hutch.live()
    git(hutch, "config", "core.pager", "less")
    replace(repo / ".git/config.worktree", "")
    assert box.run("git", "config", "core.pager").stdout == "less\n"
    result = box.sh("echo x >> .git/config || echo x >> .git/config.worktree")
    assert result.exit_code == 1
    assert (repo / ".git/config.worktree").read_text() == ""


def test_a_repository_that_a_guest_closed_is_still_guarded_later(hutch, repo):
    hutch.ok("chmod 0 .git")
    assert hutch.sh("chmod 700 .git; echo x >> .git/config").exit_code == 1


def test_a_guest_may_make_repositories_of_its_own(hutch):
    box = hutch.live()
    assert box.run("git", "init").notices == []
    assert (
        box.sh("git remote add origin https://a.test/r && git branch --show-current").stdout
        == "trunk\n"
    )


def test_no_commit_takes_or_empties_a_hidden_file(hutch, repo):
    write(repo / "app/.env", SECRET)
    hutch.ok("touch new && git add -A && git commit -qm second", "--hide", "**/.env")
    assert git(hutch, "ls-files").split() == ["file", "new"]
    git(hutch, "add", "app")
    git(hutch, "commit", "-qm", "tracked")
    hutch.sh("echo x >> file; git add -A; git commit -qam third", "--hide", "**/.env")
    assert git(hutch, "show", "HEAD:app/.env") == SECRET


@pytest.mark.parametrize("way", ["in an empty submodule", "in the work tree itself"])
def test_a_guest_cannot_put_a_repository_where_the_hosts_git_will_look(hutch, repo, way):
    marker = hutch.outside / "ran"
    if way == "in an empty submodule":
        git(hutch, "submodule", "add", "-q", make_repository(hutch, hutch.scratch / "lib"), "lib")
        hutch.host("sh", "-c", "git commit -qm lib; rm -rf lib .git/modules; mkdir lib")
        script = f"git clone -q . {TMP}/r; git -C {TMP}/r config core.fsmonitor 'touch {marker}'"
        script += f"; mkdir lib/new; mv {TMP}/r/.git/* lib/new; mv lib/new lib/.git"
    else:
        script = "cp -r .git/{objects,refs,index} .; git config -f config core.worktree .; "
        script += f"git config -f config core.fsmonitor 'touch {marker}'; "
        script += "git config -f config core.repositoryformatversion 0; mv .git/HEAD ."
    result = hutch.sh(script)
    hutch.host("git", "status", check=False)
    assert not marker.exists()
    (aside,) = (denial for denial in result.denials if denial.operation == "create")
    undo = f"cp -r {aside.target}.from-guest-* {aside.target}; "
    undo += f"cp {aside.target}/config.from-guest-* {aside.target}/config; "
    hutch.host("sh", "-c", undo + "git status", check=False)
    assert marker.exists(), "without the guard, the host runs it"


def test_closing_a_shared_repository_does_not_keep_a_planted_file_there(hutch, repo):
    if os.geteuid() != 0:
        pytest.skip("giving the repository another group needs root")
    hutch.hands_over = False
    os.chown(repo / ".git", -1, 100)
    code = "import os; open('c', 'w'); os.rename('c', '.git/commondir'); os.chmod('.git', 0o555)"
    for _ in range(10):
        (repo / ".git").chmod(0o755)
        hutch.python(code)
        assert not (repo / ".git/commondir").exists()


def test_git_does_not_prune_the_worktrees_that_it_cannot_see(hutch, repo):
    git(hutch, "worktree", "add", "-q", "../other")
    assert "prunable" not in hutch.ok("git worktree list; git worktree prune; git gc -q")
    assert (repo / ".git/worktrees/other/index").exists()


def test_what_the_host_adds_between_calls_is_guarded(hutch):
    box = hutch.live()
    make_repository(hutch, hutch.work)
    assert box.sh("echo >> .git/config || touch .git/hooks/pre-commit").exit_code == 1
    box = hutch.live()
    git(hutch, "worktree", "add", "-q", "../other")
    assert box.sh("echo x > .git/worktrees/other/commondir").exit_code == 1
    assert box.sh("git worktree add -q mine").exit_code == 0
    assert box.sh("git worktree remove mine").exit_code == 0


def test_submodules_that_the_host_adds_between_calls_are_guarded_at_any_depth(hutch, repo):
    library = make_repository(hutch, hutch.scratch / "library")
    git(hutch, "submodule", "add", "-q", library, "old/first")
    box = hutch.live()
    (repo / ".git/modules/slow").mkdir()
    assert box.run("true").exit_code == 0
    for name in ("old/second", "new/deep/lib", "slow/lib"):
        git(hutch, "submodule", "add", "-q", library, name)
        git_dir = repo / ".git/modules" / name
        tampering = f"echo >> {git_dir}/config || touch {git_dir}/hooks/x || mv {git_dir} moved"
        assert box.sh(tampering).exit_code == 1, name
        assert box.sh(f"cd {name} && git commit -q --allow-empty -m more").exit_code == 0


def test_gits_refusals_are_explained(hutch, repo):
    assert remedies(hutch.run("git", "config", "core.pager", "cat")) == [
        f"--allow-read-write {repo}/.git/config"
    ]
    (repo / "part").mkdir()
    (remedy,) = remedies(hutch.run("git", "status", work_dir="part"))
    assert hutch.run("git", "status", work_dir="part", flags=remedy.split()).exit_code == 0
