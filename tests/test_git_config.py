"""Git saves settings that can run nothing in a guarded config, and no others."""

import pytest
from harness import remedies, write
from test_git import assert_guarded, git, make_repository

LOCAL = "git -c protocol.file.allow=always"


@pytest.fixture
def repo(hutch):
    return make_repository(hutch, hutch.work)


def settings(hutch, cwd=None):
    return set(git(hutch, "config", "--local", "-l", cwd=cwd).splitlines())


def assert_works(hutch, script, *flags, **options):
    result = hutch.sh(f"set -e; {script}", *flags, **options)
    assert (result.exit_code, result.denials, result.notices) == (0, [], []), result


def test_everyday_commands_save_what_they_do_outside(hutch, repo):
    script = (
        "git init -q; git init -q --bare remote.git; git remote add origin remote.git; "
        "git branch -m main; git push -qu origin main; git checkout -qb topic --track origin/main; "
        "git remote add old git@a.test:x/y.git; git remote rename old up; git remote add gone x; "
        "git remote set-url --push up https://a.test/y; git remote remove gone; "
        "git config user.name 'Zoë \"Z\" #1'; git config pull.rebase true; "
        "git branch -c topic copy; git branch -qD copy"
    )
    twin = make_repository(hutch, hutch.scratch / "twin")
    for tree in (repo, twin):
        git(hutch, "config", "core.pager", "less -R", cwd=tree)
    (repo / ".git/config").chmod(0o640)
    assert_works(hutch, script)
    hutch.host("sh", "-ec", script, cwd=twin)
    assert (repo / ".git/config").read_text() == (twin / ".git/config").read_text()
    assert "branch.main.remote=origin" in settings(hutch)
    assert (repo / ".git/config").stat().st_mode & 0o777 == 0o640
    assert not (repo / ".git/config.lock").exists()


def test_the_config_stays_guarded_after_git_saved_it(hutch, repo):
    box = hutch.live()
    assert "busy" in box.sh("git remote add a b 3<.git/config").stderr
    assert box.sh("git remote add a b && ! echo x >> .git/config").exit_code == 0
    git(hutch, "config", "core.pager", "less")
    assert box.sh("git remote add c d && ! echo x >> .git/config").exit_code == 0
    assert {"remote.a.url=b", "core.pager=less", "remote.c.url=d"} <= settings(hutch)


REFUSED = [
    ("core.fsmonitor", "touch ran"),
    ("core.hooksPath", "mine"),
    ("core.sshCommand", "touch ran"),
    ("core.worktree", ".."),
    ("core.bare", "true"),
    ("alias.st", "!touch ran"),
    ("include.path", "mine"),
    ("includeIf.onbranch:trunk.path", "mine"),
    ("filter.x.clean", "touch ran"),
    ("diff.x.textconv", "touch ran"),
    ("credential.helper", "!touch ran"),
    ("url.ext::sh.insteadOf", "https://"),
    ("remote.a.uploadpack", "touch ran"),
    ("remote.a.promisor", "true"),
    ("remote.a.url", "ext::touch ran"),
    ("remote.a.url", "helper://a.test/r"),
    ("remote.a.url", "ssh://-oProxyCommand=x/r"),
    ("remote.a.pushurl", "$(touch ran)@a.test:r"),
    ("remote.ext::x.fetch", "refs/heads/a"),
    ("branch.a.remote", "ext::touch ran"),
    ("branch.a.mergeoptions", "-s mine"),
    ("submodule.a.update", "!touch ran"),
    ("unheard.of", "1"),
]


@pytest.mark.parametrize("named", [False, True])
def test_other_settings_are_refused_unless_the_config_is_named(hutch, repo, named):
    config = repo / ".git/config"
    before = config.read_text()
    box = hutch.live(allow_read_write=[str(config)] if named else [])
    for key, value in REFUSED:
        result = box.run("git", "config", "-f", ".git/config", key, value)
        if named:
            assert (result.exit_code, result.denials) == (0, []), key
            assert config.read_text() != before
            config.write_text(before)
            continue
        assert len(result.denials) == 1, result.denials
        denial = result.denials[0]
        assert result.exit_code != 0
        assert key.lower() in denial.reason.lower()
        assert (denial.target, denial.remedy) == (str(config), f"--allow-read-write {config}")
        assert config.read_text() == before
        assert not (repo / ".git/config.lock").exists()


def test_the_hosts_own_settings_cannot_be_dropped_or_changed(hutch, repo):
    git(hutch, "config", "core.hooksPath", "/dev/null")
    for change in ("--unset core.hooksPath", "core.hooksPath mine", "--rename-section core color"):
        result = hutch.sh(f"git config {change}")
        assert remedies(result) == [f"--allow-read-write {repo}/.git/config"], change
    assert "core.hookspath=/dev/null" in settings(hutch)
    assert_works(hutch, "git config --unset core.hooksPath", "--allow-read-write", ".git/config")


def save_by_hand(box, repo, text):
    write(repo / "next", text)
    rename = "import os; os.rename('.git/config.lock', '.git/config')"
    return box.sh(f'cp next .git/config.lock; python3 -Sc "{rename}" || ! rm .git/config.lock')


def test_a_config_is_read_as_git_reads_it(hutch, repo):
    box = hutch.live()
    before = (repo / ".git/config").read_bytes()
    for ending in (
        b"[user] name = a\n[CORE] PAGER = x\n",
        b"[user][core]pager=x",
        b"[user]\nname = a # \\\n[core]\npager = x\n",
        b"[user]\nname = a\\\\\n[core]\npager = x\n",
        b"[user]\nname = a\0\n[core]\npager = x\n",
        b"[user]\r[core]\rpager = x\n",
        b'[user]\nname = "a\n',
        b"[remote.a]\nurl = e\\\nxt::x\n",
        b"#" * (1 << 20),
    ):
        assert len(save_by_hand(box, repo, before + ending).denials) == 1, ending[:40]
        assert (repo / ".git/config").read_bytes() == before
    text = b"\xef\xbb\xbf" + (before + b"\n[USER]\n\n Name = a\\\nb ; c\n").replace(b"\n", b"\r\n")
    assert save_by_hand(box, repo, text).exit_code == 0
    assert git(hutch, "config", "user.name") == "ab\n"


def test_a_lock_that_is_no_plain_file_is_not_read(hutch, repo):
    before = (repo / ".git/config").read_text()
    write(repo / "hidden", before + "[user]\nname = Hidden\n")
    rename = "python3 -Sc \"import os; os.rename('.git/config.lock', '.git/config')\""
    for make in ("ln -s ../hidden", "mkfifo", "mkdir"):
        script = f"{make} .git/config.lock && ! {rename} && rm -r .git/config.lock"
        hutch.ok(script, "--hide", "hidden")
    assert (repo / ".git/config").read_text() == before
    hutch.ok(f"cp hidden .git/config.lock && {rename}")
    assert "user.name=Hidden" in settings(hutch)


@pytest.mark.parametrize("flags", [("--allow-read", ".git/config"), ("--allow-read", ".git")])
def test_a_config_that_the_policy_makes_read_only_takes_nothing(hutch, repo, flags):
    assert hutch.sh("git remote add a b", *flags).exit_code != 0
    assert "remote.a.url=b" not in settings(hutch)


def test_the_callers_global_config_takes_nothing(hutch):
    config = write(hutch.home / ".config/git/config", "")
    script = f"touch {config.parent}/HEAD; git config -f {config} user.name Guest"
    assert hutch.sh(script, "--allow-read-write", hutch.home).exit_code != 0
    assert config.read_text() == ""
    hutch.ok(script, "--allow-read-write", hutch.home, "--allow-read-write", config)


def test_new_repositories_clones_and_worktrees_are_left_as_git_made_them(hutch, repo):
    git(hutch, "config", "uploadpack.allowFilter", "true")
    assert_works(
        hutch,
        "git init -q new; git clone -q . copy; git clone -q --mirror . mirror.git; "
        "git clone -q --filter=blob:none --sparse file://$PWD partial; "
        "git -C copy worktree add -q ../other; git remote add up copy; git fetch -q up; "
        "git worktree add -q --track -b topic tree up/trunk; git -C tree branch -m renamed",
    )
    assert "branch.renamed.remote=up" in settings(hutch)
    for tree in ("copy", "partial", "other", "tree"):
        assert git(hutch, "status", "-s", cwd=repo / tree) == ""
    assert list(repo.rglob("*.from-guest-*")) == []


def test_a_linked_worktree_saves_to_the_common_config(hutch, repo):
    git(hutch, "worktree", "add", "-q", "../linked")
    assert_works(hutch, "git remote add a b", work_dir="../linked")
    assert "remote.a.url=b" in settings(hutch)


def test_a_guest_adds_a_submodule(hutch, repo):
    library = make_repository(hutch, hutch.scratch / "library")
    script = f"{LOCAL} submodule add -q {library} vendor/lib; git commit -qm lib"
    assert_works(hutch, script, "--allow-read", library)
    assert git(hutch, "status", "-s") == ""
    assert_works(hutch, "git submodule sync -q; git -C vendor/lib remote add a b")
    assert "remote.a.url=b" in settings(hutch, repo / "vendor/lib")
    assert_guarded(hutch, repo / ".git/modules/vendor/lib")


def test_a_guest_fills_the_hosts_empty_submodule(hutch):
    library = make_repository(hutch, hutch.scratch / "library")
    origin = make_repository(hutch, hutch.scratch / "origin")
    git(hutch, "submodule", "add", "-q", library, "lib", cwd=origin)
    git(hutch, "commit", "-qm", "lib", cwd=origin)
    git(hutch, "clone", "-q", origin, ".")
    assert_works(hutch, f"{LOCAL} submodule update -q --init", "--allow-read", library)
    assert (hutch.work / "lib/file").exists()
    assert git(hutch, "status", "-s") == ""


@pytest.mark.once
@pytest.mark.needs("mounts")
def test_no_signal_interrupts_a_rename_if_no_folder_of_the_host_is_writable(hutch):
    code = (
        "import os, signal; open('a', 'w'); signal.signal(signal.SIGALRM, lambda *_: None)\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)\n"
        "for _ in range(5000): os.rename('a', 'b'); os.rename('b', 'a')\n"
        "signal.setitimer(signal.ITIMER_REAL, 0)"
    )
    result = hutch.run("python3", "-c", code, work_dir=None)
    assert (result.exit_code, result.stderr) == (0, "")
