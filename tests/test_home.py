"""The private home: what is installed lands there, and `--home` keeps it."""

import os
import re
import stat

import pytest
from harness import SECRET, write
from installations import (
    PREFIX,
    crate,
    go_module,
    install_uv,
    npm_package,
    put_first_on_path,
    pyenv,
    site_packages,
    venv_at,
    wheel,
)

PIP = "pip install --quiet --no-index --no-compile --disable-pip-version-check"


def homes(hutch):
    return hutch.home / ".local/share/hutch/homes"


def bash_tool(hutch, command, home="none"):
    reply = hutch.tool("bash", ["--home", home], command=command)
    assert reply["exit_code"] == 0, reply["content"]
    return reply["content"].splitlines()


def callers_files(hutch):
    """All in the real home but Hutch's own store."""
    return {
        path: path.lstat().st_mtime_ns
        for path in hutch.home.rglob("*")
        if not path.is_dir() and not path.is_relative_to(homes(hutch))
    }


def test_a_named_home_is_kept_and_others_are_not(hutch):
    hutch.ok("echo kept > ~/note", "--home", "a")
    hutch.ok("echo lost > ~/note")
    assert hutch.ok("cat ~/note", "--home", "a", work_dir=None) == "kept\n"
    for flags in ([], ["--home", "b"], ["--home", "a", "--home", "None"]):
        assert hutch.sh("cat ~/note", *flags).exit_code == 1
    assert sorted(os.listdir(homes(hutch))) == ["a", "b"]
    assert stat.S_IMODE((homes(hutch) / "a").stat().st_mode) == 0o700


@pytest.mark.parametrize("name", ["", "..", "../a", "a/b", "~/a", ".a", "-a", "a b", "a" * 65])
def test_a_name_that_is_no_plain_word_is_refused(hutch, name):
    done = hutch.cli("run", f"--home={name}", "--", "true")
    assert (done.returncode, "write a name, not a path" in done.stderr) == (125, True)
    assert not homes(hutch).exists()


def test_a_home_of_another_format_is_left_alone(hutch):
    hutch.env["XDG_DATA_HOME"] = str(hutch.outside)
    hutch.ok("true", "--home", "a")
    write(hutch.outside / "hutch/homes/a/format", "2\n")
    done = hutch.cli("run", "--home", "a", "--", "true")
    assert (done.returncode, "upgrade Hutch" in done.stderr) == (125, True)


@pytest.mark.parametrize("flag", ["--allow-read", "--allow-read-write"])
def test_homes_are_hidden_from_other_sandboxes(hutch, flag):
    earlier = hutch.live(**{flag[2:].replace("-", "_"): [str(hutch.home)]})
    hutch.ok(f"echo {SECRET} > ~/login", "--home", "a")
    login = homes(hutch) / "a/files/login"
    assert SECRET not in earlier.run("cat", login).stdout
    for home in ("none", "b"):
        flags = [flag, hutch.home, "--home", home]
        assert hutch.sh(f"cat {login} || mv {homes(hutch)} ~", *flags).exit_code == 1
        assert hutch.cli("check", *flags, login).returncode == 1
    assert hutch.ok(f"cat {login}", "--allow-read", login) == f"{SECRET}\n"
    assert hutch.cli("check", "--home", "a", login).returncode == 0


def test_checking_makes_no_home(hutch):
    assert hutch.cli("check", "--home", "a", "--allow-read", hutch.home, "/usr").returncode == 0
    assert not homes(hutch).exists()


def test_sandboxes_share_a_home_and_keep_their_own_settings(hutch):
    command = [hutch.program, "run", "--home", "a", "--", "bash", "-c", "cat ~/.npmrc"]
    racing = [hutch.start(command) for _ in range(6)]
    ((settings, errors),) = {each.communicate() for each in racing}
    assert (settings.split()[0], settings.count(b"\n"), errors) == (b"prefix=~/.local", 3, b"")

    hutch.host("git", "init", "--quiet")
    write(hutch.work / ".env", SECRET)
    hiding, showing = hutch.live(home="a", hide=[".env"]), hutch.live(home="a")
    hiding.sh("echo shared > ~/note")
    assert showing.sh("cat ~/note; git status --short").stdout == "shared\n?? .env\n"
    assert hiding.sh("git status --short").stdout == ""


def test_git_follows_the_caller_until_a_guest_says_otherwise(hutch):
    name = "git config user.name"
    assert hutch.ok(name, "--home", "a") == "Test User\n"
    hutch.host("git", "config", "--global", "user.name", "Renamed")
    assert hutch.ok(f"{name}; git config --global user.name Own", "--home", "a") == "Renamed\n"
    assert hutch.ok(name, "--home", "a") == "Own\n"


def test_hutch_writes_through_no_link_in_a_home(hutch):
    install_uv(hutch)  # Which makes Hutch write below ~/.local.
    script = f"rm -r ~/.npmrc ~/.local; ln -s {hutch.outside}/npmrc ~/.npmrc"
    hutch.ok(f"{script}; ln -s {hutch.outside} ~/.local; chmod 0 ~", "--home", "a")
    hutch.ok("rm ~/.npmrc ~/.local", "--home", "a")
    assert os.listdir(hutch.outside) == [hutch.secret.name]
    hutch.ok("test -f ~/.npmrc && test -d ~/.local", "--home", "a")


def with_system(_):
    pass


def with_pyenv(hutch):
    pyenv(hutch, "3.11.7")


def with_read_only_venv(hutch):
    put_first_on_path(hutch, venv_at(hutch, hutch.home / "venv") / "bin")


@pytest.mark.unsanitized
@pytest.mark.parametrize("choose_python", [with_system, with_pyenv, with_read_only_venv])
def test_a_bare_pip_install_lands_in_the_home(hutch, choose_python):
    choose_python(hutch)
    install, before = f"{PIP} {wheel(hutch.work, 1)}", callers_files(hutch)
    use = "greeter && python3 -c 'import greeter; greeter.main()'"
    assert bash_tool(hutch, f"{install} && {use}")[-2:] == ["greeter 1"] * 2
    assert hutch.run(*install.split(), flags=["--home", "a"]).exit_code == 0
    assert bash_tool(hutch, use, "a") == ["greeter 1"] * 2
    snippet = {"language": "python", "code": "import greeter; greeter.main()"}
    assert hutch.tool("exec", ["--home", "a"], **snippet)["content"].strip() == "greeter 1"
    assert hutch.run("greeter", flags=["--home", "a"]).stdout == "greeter 1\n"
    assert hutch.run("greeter", flags=["--home", "b"]).exit_code == 127
    assert callers_files(hutch) == before


@pytest.mark.once
@pytest.mark.parametrize("choose_python", [with_system, with_pyenv, with_read_only_venv])
def test_warm_and_kept_pythons_find_what_pip_installed_a_call_ago(hutch, choose_python):
    choose_python(hutch)
    install, box = f"{PIP} {wheel(hutch.work, 1)}", hutch.live()

    def greetings():
        code = "import greeter; greeter.main()"
        return [box.exec("python", code, keep_state=kept).stdout for kept in (False, True)]

    assert greetings() == ["", ""]
    assert box.sh(install).exit_code == 0
    assert greetings() == ["greeter 1\n"] * 2
    assert box.exec("python", PREFIX).stdout == box.run("python3", "-c", PREFIX).stdout


@pytest.mark.once
def test_a_read_only_venvs_package_can_be_replaced_and_its_commands_see_that(hutch):
    venv = venv_at(hutch, hutch.home / "my venv")
    put_first_on_path(hutch, venv / "bin")
    hutch.host(venv / "bin/python", "-m", *PIP.split(), wheel(hutch.work, 1))
    write(venv / "bin/own", (venv / "bin/greeter").read_text(), 0o755)
    pip = f"python -m {PIP}"
    script = f"own; {pip} {wheel(hutch.work, 2)}; own; python -m pip uninstall -qy greeter; own"
    said = [line for line in bash_tool(hutch, script) if line.startswith("greeter")]
    assert said == ["greeter 1", "greeter 2", "greeter 1"]


@pytest.mark.once
@pytest.mark.parametrize("is_on_path", [True, False])
def test_pip_in_a_venv_that_guests_can_write_installs_there(hutch, is_on_path):
    venv = venv_at(hutch, hutch.work / "env")
    if is_on_path:
        put_first_on_path(hutch, venv / "bin")
    else:
        with_read_only_venv(hutch)
    enter = "" if is_on_path else ". env/bin/activate; "
    said = bash_tool(hutch, f"{enter}{PIP} {wheel(hutch.work, 1)} && which greeter")
    assert said[-1] == f"{venv}/bin/greeter"
    assert (site_packages(venv) / "greeter.py").exists()


@pytest.mark.once
@pytest.mark.parametrize("choose_python", [with_system, with_read_only_venv])
@pytest.mark.needs("own_root")
def test_uv_installs_in_the_home_unless_the_project_has_a_venv(hutch, choose_python):
    choose_python(hutch)
    install_uv(hutch)
    package, before = wheel(hutch.work, 1), callers_files(hutch)
    bash_tool(hutch, f"uv tool install --offline {package}", "tool")
    assert bash_tool(hutch, "greeter", "tool") == ["greeter 1"]
    bash_tool(hutch, f"uv pip install --offline {package}", "pip")
    use = "greeter && python3 -c 'import greeter; greeter.main()'"
    assert bash_tool(hutch, use, "pip") == ["greeter 1"] * 2
    bash_tool(hutch, f"uv venv --offline && uv pip install --offline {package}")
    assert (hutch.work / ".venv/bin/greeter").exists()
    assert callers_files(hutch) == before


@pytest.mark.once
@pytest.mark.parametrize(
    ("make_package", "install"),
    [
        (npm_package, "npm install --global --offline --no-update-notifier --install-links ."),
        (crate, "cargo install --offline --debug --path ."),
        (go_module, "go install"),
    ],
)
def test_this_machines_package_managers_install_in_the_home(hutch, make_package, install):
    hutch.user, hutch.env = None, os.environ | {"XDG_DATA_HOME": str(hutch.outside)}
    make_package(hutch.work)
    installed = hutch.run(*install.split(), flags=["--home", "a"])
    assert installed.exit_code == 0, installed.stderr
    said, place = bash_tool(hutch, "greeter 2>&1; which greeter", "a")
    assert (said, bool(re.search("/hutch-home/|/hutch/homes/", place))) == ("greeter 1", True)
    assert hutch.run("greeter", flags=["--home", "b"]).exit_code == 127
