"""The caller's own toolchains run, read-only, and nothing else comes with them."""

import os
import shutil
from pathlib import Path

import pytest
from harness import SECRET, remedies, write
from installations import (
    PREFIX,
    copy,
    link,
    node_at,
    put_first_on_path,
    pyenv,
    python_at,
    rustup,
    shims_at,
    site_packages,
    venv_at,
)


def bash_tool(hutch, command, *flags):
    return hutch.tool("bash", flags, command=command)["content"]


def is_visible(hutch, path, *flags):
    """Asks a sandbox with all toolchains, and `hutch check`, which must agree."""
    seen = "is readable" in bash_tool(hutch, f"head -c1 '{path}' && echo is readable", *flags)
    assert seen == (hutch.cli("check", "--work-dir", ".", *flags, path).returncode == 0)
    return seen


def with_pyenv(hutch):
    chosen, other = pyenv(hutch, "3.11.7", "3.10.1")
    return chosen, [other / "bin/pip", hutch.home / ".pyenv/version"]


def with_conda(hutch):
    root = python_at(hutch.home / "miniconda3")
    put_first_on_path(hutch, root / "bin")
    beside = (".condarc", "conda-meta/state", "pkgs/urls.txt", "etc/conda/activate.d/keys.sh")
    return root, [write(root / name, SECRET) for name in (*beside, "envs/other/bin/python")]


def with_uv(hutch):
    pythons = hutch.home / ".local/share/uv/python"
    prefix = python_at(pythons / "cpython-3.11.7-linux-x86_64-gnu")
    link(hutch.home / ".local/bin/python3", prefix / "bin/python3")
    put_first_on_path(hutch, hutch.home / ".local/bin")
    beside = (".local/bin/deploy", ".local/share/uv/credentials/credentials.toml")
    return prefix, [write(hutch.home / name, SECRET) for name in beside]


def with_venv(hutch, *options):
    base = python_at(hutch.outside / "python")
    venv = venv_at(hutch, hutch.home / "project", *options, python=base / "bin/python3")
    put_first_on_path(hutch, venv / "bin")
    return venv, [write(venv / name, SECRET) for name in ("pip.conf", ".env", "bin/activate")]


def with_copied_venv(hutch):
    return with_venv(hutch, "--copies")


def with_asdf(hutch):
    shims_at(hutch, hutch.home / ".asdf/shims", "python3")
    beside = write(hutch.home / ".tool-versions", "nodejs 20.1.0\npython 3.11.7 # For work\n")
    return python_at(hutch.home / ".asdf/installs/python/3.11.7"), [beside]


def with_mise(hutch):
    root = hutch.home / ".local/share/mise"
    shims_at(hutch, root / "shims", "python3")
    config = f'[env]\nTOKEN = "{SECRET}"\n[tools]\npython = "3.11"\n'
    beside = write(hutch.home / ".config/mise/config.toml", config)
    return python_at(root / "installs/python/3.11.7"), [beside]


@pytest.mark.parametrize(
    "install",
    [with_pyenv, with_conda, with_uv, with_venv, with_copied_venv, with_asdf, with_mise],
)
def test_the_callers_python_runs_read_only_without_what_lies_beside_it(hutch, install):
    prefix, beside = install(hutch)
    code = f"""{PREFIX}
import os
print(os.access({str(prefix / "bin")!r}, os.W_OK))
print([path for path in {list(map(str, beside))} if os.access(path, os.R_OK)])"""
    assert hutch.python(code).stdout == f"{prefix}\nFalse\n[]\n"
    assert is_visible(hutch, prefix / "bin/pip")
    assert not is_visible(hutch, beside[-1])
    assert is_visible(hutch, beside[-1], "--allow-read", beside[-1])
    assert not (hutch.work / "shim-ran").exists()


def test_the_bash_tool_finds_the_callers_toolchains(hutch):
    (python,) = pyenv(hutch, "3.11.7")
    node = node_at(hutch.home / ".nvm/versions/node/v20.1.0")
    put_first_on_path(hutch, node / "bin")
    (rust,) = rustup(hutch, "stable")
    token = write(hutch.home / ".cargo/credentials.toml", SECRET)
    shown = bash_tool(hutch, f"python3 -c '{PREFIX}'; greet; rustc")
    assert shown.split() == [str(python), f"{node}/bin/node", str(rust)]
    assert not is_visible(hutch, token)
    assert not is_visible(hutch, node / "etc/npmrc")


def test_a_snippet_runs_on_the_callers_toolchain(hutch):
    (python,) = pyenv(hutch, "3.11.7")
    snippet = ("exec", "--work-dir", ".", "--lang", "python", "-c", PREFIX)
    assert hutch.cli(*snippet).stdout == f"{python}\n"
    assert hutch.tool("exec", language="python", code=PREFIX)["content"].strip() == str(python)
    write(hutch.work / ".python-version", "3.9\n")
    assert "pyenv install 3.9" in hutch.cli(*snippet).stderr


@pytest.mark.needs("hidden_file_metadata")
def test_a_run_gets_only_the_toolchain_of_its_program(hutch):
    (python,) = pyenv(hutch, "3.11.7")
    node = node_at(hutch.home / ".nvm/versions/node/v20.1.0")
    put_first_on_path(hutch, node / "bin")
    exist = f"import os; print(os.path.exists('{python}'), os.path.exists('{node}'))"
    assert hutch.python(exist).stdout == "True False\n"
    assert hutch.run("/usr/bin/python3", "-c", exist).stdout == "False False\n"
    assert hutch.run("greet").stdout == f"{node}/bin/node\n"


def test_a_program_that_runs_others_gets_all_toolchains(hutch):
    (python,) = pyenv(hutch, "3.11.7")
    write(hutch.work / "prefix.py", PREFIX)
    write(hutch.work / "Makefile", "all:\n\t@python3 prefix.py\n")
    write(hutch.work / "script", "#!/bin/sh\npython3 prefix.py\n", 0o755)
    for argv in (["make"], ["./script"], ["/bin/sh", "script"], ["env", "python3", "prefix.py"]):
        assert hutch.run(*argv).stdout == f"{python}\n"


def test_a_script_gets_the_interpreter_that_it_names(hutch):
    usual, other = pyenv(hutch, "3.11.7", "3.10.1")
    write(hutch.work / "usual", f"#!/usr/bin/env -S python3 -u\n{PREFIX}\n", 0o755)
    write(hutch.work / "other", f"#!{other}/bin/python3\n{PREFIX}\n", 0o755)
    assert hutch.run("./usual").stdout == f"{usual}\n"
    assert hutch.run("./other").stdout == f"{other}\n"


@pytest.mark.parametrize(
    ("text", "chosen"),
    [
        ("3.10.2", "3.10.2"),
        ("3.10\n", "3.10.12"),
        ("\ufeff# Ours\r\n\r\n3.10.2\r\n3.11.7\r\n", "3.10.2"),
        ("\n", "3.11.7"),
    ],
)
def test_a_projects_file_chooses_among_the_installed_pythons(hutch, text, chosen):
    pyenv(hutch, "3.11.7", "3.10.2", "3.10.12", "3.10.13t")
    write(hutch.work / ".python-version", text)
    assert Path(hutch.python(PREFIX).stdout.strip()).name == chosen


def test_pyenvs_variable_wins_and_can_choose_the_system(hutch):
    pyenv(hutch, "3.11.7")
    write(hutch.work / ".python-version", "3.11.7\n")
    hutch.env["PYENV_VERSION"] = "system"
    assert hutch.python(PREFIX).stdout == "/usr\n"


@pytest.mark.parametrize(
    ("name", "text", "chosen"),
    [
        ("rust-toolchain.toml", '[toolchain]\r\nchannel = "nightly" # New\r\n', 1),
        ("rust-toolchain.toml", '[toolchain]\ncomponents = ["clippy"]\n', 0),
        ("rust-toolchain", "nightly-2025-01-02\n", 2),
        ("../home/.rustup/settings.toml", '[overrides]\n"WORK" = "nightly"\n', 1),
    ],
)
def test_rustups_choice_is_followed(hutch, name, text, chosen):
    prefixes = rustup(hutch, "stable", "nightly", "nightly-2025-01-02")
    write(hutch.work / name, text.replace("WORK", str(hutch.work)))
    assert hutch.run("rustc").stdout == str(prefixes[chosen])


def test_a_missing_toolchain_says_what_to_install(hutch):
    pyenv(hutch, "3.11.7")
    rustup(hutch, "stable")
    write(hutch.work / ".python-version", "3.9\n")
    write(hutch.work / "rust-toolchain", "beta\n")
    for program, remedy in (
        ("python3", "pyenv install 3.9"),
        ("rustc", "rustup toolchain install beta"),
        ("deno", "install Deno"),
    ):
        result = hutch.run(program)
        assert (result.status, result.exit_code, remedy in result.message) == ("error", 127, True)
    assert "pyenv install 3.9" in bash_tool(hutch, "python3 -c 'print(1)'")


def test_a_version_file_that_is_a_link_does_not_show_its_target(hutch):
    pyenv(hutch, "3.11.7")
    link(hutch.work / ".python-version", hutch.secret)
    shown = bash_tool(hutch, "python3 -V; cat $(which python3)")
    assert "not installed" in shown
    assert SECRET not in shown


def by_version_file(hutch, prefix):
    pyenv(hutch, "3.11.7")
    write(hutch.work / ".python-version", f"{prefix}\n../../../outside/{prefix.name}\n")


def by_rust_file(hutch, prefix):
    rustup(hutch, "stable")
    copy("/bin/true", prefix / "bin/rustc")
    write(hutch.work / "rust-toolchain.toml", f'[toolchain]\npath = "{prefix}"\n')


def by_python_link(hutch, prefix):
    link(hutch.work / ".venv/bin/python3", prefix / "bin/python3")
    link(hutch.work / ".venv/bin/python", prefix / "bin/python3")


def by_venv_link(hutch, prefix):
    link(hutch.work / ".venv", prefix)


def by_venv_config(hutch, prefix):
    copy("/bin/true", hutch.work / ".venv/bin/python3")
    write(hutch.work / ".venv/pyvenv.cfg", f"home = {prefix}/bin\n")


def by_first_line(hutch, prefix):
    write(hutch.work / ".venv/bin/python3", f"#!{prefix}/bin/python3\n", 0o755)


STEERING = [by_python_link, by_venv_link, by_venv_config, by_first_line]


@pytest.mark.parametrize("steer", [by_version_file, by_rust_file, *STEERING])
def test_the_work_dir_cannot_steer_a_grant_to_another_installation(hutch, steer):
    private = python_at(hutch.outside / "private")
    steer(hutch, private)
    put_first_on_path(hutch, hutch.work / ".venv/bin")
    assert not is_visible(hutch, private / "bin/pip")
    # What a guest left in the project counts for no more in a run without that work dir.
    assert hutch.cli("check", private / "bin/pip").returncode == 1


@pytest.mark.parametrize("steer", STEERING)
def test_the_work_dir_can_name_an_installation_of_the_callers_manager(hutch, steer):
    managed = python_at(hutch.home / ".local/share/uv/python/cpython-3.11.7")
    steer(hutch, managed)
    put_first_on_path(hutch, hutch.work / ".venv/bin")
    assert is_visible(hutch, managed / "bin/pip")


def test_a_mark_that_guests_can_write_makes_no_installation(hutch):
    app = hutch.outside / "app"
    notes = write(app / "share/notes.txt", SECRET)
    link(hutch.home / "bin/node", copy("/bin/true", app / "bin/node"))
    put_first_on_path(hutch, hutch.home / "bin")
    (app / "lib/node_modules").mkdir(parents=True)
    assert not is_visible(hutch, notes, "--allow-read-write", app / "lib")
    assert is_visible(hutch, notes)


def test_a_projects_venv_runs_without_being_on_the_path(hutch):
    pythons = hutch.home / ".local/share/uv/python"
    python_at(pythons / "cpython-3.11.7")
    base = link(pythons / "cpython-3.11", "cpython-3.11.7")
    venv = venv_at(hutch, hutch.work / ".venv", python=base / "bin/python3")
    assert hutch.run(".venv/bin/python", "-c", PREFIX).stdout == f"{venv}\n"
    assert bash_tool(hutch, f". .venv/bin/activate; python -c '{PREFIX}'").strip() == str(venv)


def test_a_part_that_is_a_link_grants_nothing(hutch):
    venv, _ = with_venv(hutch)
    write(site_packages(venv) / "ours.py", "")
    link(venv / "share", hutch.outside)
    assert is_visible(hutch, site_packages(venv) / "ours.py")
    assert not is_visible(hutch, venv / "share/secret.txt")


def test_a_prefix_that_holds_the_callers_files_is_not_granted(hutch):
    local = python_at(hutch.home / ".local")
    put_first_on_path(hutch, local / "bin")
    assert hutch.python(PREFIX).exit_code == 126
    in_shell = hutch.sh("python3 -V")
    assert (in_shell.exit_code, "add --allow-read" in in_shell.stderr) == (126, True)
    assert hutch.sh("pip --version").exit_code == 0
    assert not is_visible(hutch, write(local / "share/notes.txt", SECRET))
    assert hutch.python(PREFIX, "--allow-read", local).stdout == f"{local}\n"


def test_hide_wins_over_discovery(hutch):
    (python,) = pyenv(hutch, "3.11.7")
    assert is_visible(hutch, python / "bin/pip")
    for hidden in ("~/.pyenv", python / "bin", python / "bin/pip"):
        assert not is_visible(hutch, python / "bin/pip", "--hide", hidden)
    assert hutch.python(PREFIX, "--hide", "~/.pyenv").exit_code == 126


def test_a_home_that_is_reached_through_a_link_works(hutch):
    hutch.home = link(hutch.scratch / "alias", "home")
    hutch.env["HOME"] = str(hutch.home)
    (python,) = pyenv(hutch, "3.11.7")
    assert hutch.python(PREFIX).stdout == f"{python}\n"
    assert remedies(hutch.run("pip", "--version")) == []


@pytest.mark.once
@pytest.mark.parametrize(
    "argv",
    [
        ("python3", "-c", "import ssl, sqlite3, sys; print(sys.prefix, sys.version)"),
        ("node", "-p", "process.execPath"),
        ("rustc", "--print", "sysroot"),
        ("go", "env", "GOROOT"),
    ],
)
def test_this_machines_toolchains_are_the_same_inside(hutch, argv):
    hutch.user, hutch.env = None, dict(os.environ)
    assert shutil.which(argv[0])
    assert hutch.run(*argv).stdout == hutch.host(*argv).stdout
