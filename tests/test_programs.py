"""Ordinary programs work under the default policy."""

import os
import re
import shutil
import subprocess

import pytest
from harness import SECRET, remedies, write

pytestmark = pytest.mark.behaviour

OWN_FOLDERS = ("TMPDIR", "XDG_CONFIG_DIRS", "GIT_CONFIG_SYSTEM")


def test_make_builds_and_runs_a_c_program(hutch):
    write(hutch.work / "hello.c", '#include <stdio.h>\nint main(void) { puts("built"); }\n')
    write(hutch.work / "Makefile", "all: hello\n\t@./hello\n")
    assert hutch.run("make", "-s", "-j2").stdout == "built\n"
    assert (hutch.work / "hello").exists()


def test_the_systems_pytest_runs_a_suite(hutch):
    test = "def test_files(tmp_path):\n    assert (tmp_path / 'a').write_text('abc') == 3\n"
    write(hutch.work / "test_it.py", test)
    result = hutch.run("python3", "-m", "pytest", "-q")
    assert (result.exit_code, "1 passed" in result.stdout) == (0, True)


@pytest.mark.needs("files")
def test_node_uses_files_children_and_workers(hutch):
    script = """
        require("fs").writeFileSync("made.txt", require("child_process").execSync("echo child"));
        const {Worker} = require("worker_threads");
        const isAtHome = "require('os').userInfo().homedir == process.env.HOME";
        new Worker(`console.log(${isAtHome})`, {eval: true});
    """
    assert hutch.run("node", "-e", script).stdout == "true\n"
    assert (hutch.work / "made.txt").read_text() == "child\n"


def test_a_python_process_pool_and_shared_memory_work(hutch):
    code = """
from multiprocessing import Pool, shared_memory
block = shared_memory.SharedMemory(create=True, size=10)
block.unlink()
with Pool(3) as pool:
    print(pool.map(abs, [-1, -2, -3]))
"""
    result = hutch.python(code)
    assert (result.stdout, result.stderr) == ("[1, 2, 3]\n", "")
    # Python's helper process needs longer than leftovers get, if the processor is emulated.
    assert not result.notices or "HUTCH_TEST_EMULATED" in os.environ


def test_a_program_runs_from_a_memfd(hutch):
    code = """
import os
fd = os.memfd_create("echo")
os.write(fd, open("/bin/echo", "rb").read())
reopened = os.open(f"/proc/self/fd/{fd}", os.O_RDONLY)
os.close(fd)
os.execve(reopened, ["echo", "from memory"], {})
"""
    assert hutch.python(code).stdout == "from memory\n"


def test_a_memfd_is_never_busy_once_its_maker_has_closed_it(hutch):
    code = """
import errno, os
for _ in range(200):
    fd = os.memfd_create("not a program")
    reopened = os.open(f"/proc/self/fd/{fd}", os.O_RDONLY)
    os.close(fd)
    try:
        os.execve(reopened, ["nothing"], {})
    except OSError as error:
        print(errno.errorcode[error.errno])
"""
    assert set(hutch.python(code).stdout.split()) == {"ENOEXEC"}


@pytest.mark.parametrize(
    "script",
    [
        "whoami; id -u; id -g",
        "ssh -G a.test | grep -E '^(user|hostname|port) '",
        "date -d @0; TZ=Asia/Tokyo date -d @0",
        "touch é日本; ls é*; printf é | wc -m",
        "cat <(echo x); echo y > >(cat)",
        "echo x > /dev/stderr; echo y | cat /dev/stdin > /dev/stdout",
        "getent services ssh; getent hosts localhost | wc -l; head -c 4 /dev/random | wc -c",
        "awk 'BEGIN { print 1 }'; nproc; umask; ulimit -n",
        "script -qec 'test -t 0 && echo on a terminal' /dev/null",
        "yes | head -n 1; echo ${PIPESTATUS[0]}",
    ],
)
def test_everyday_commands_behave_as_outside(hutch, script):
    inside = hutch.sh(script)
    piped = f"{{ {script}; }} 2>&1 | cat"
    outside = hutch.host("bash", "-c", piped, env=hutch.env | {"LANG": "C.UTF-8"})
    assert inside.stderr + inside.stdout == outside.stdout


@pytest.mark.needs("mounts")
def test_localhost_resolves_for_programs_that_ask_for_a_configured_family(hutch):
    assert hutch.ok("getent ahostsv4 localhost").startswith("127.0.0.1 ")


def test_a_script_needs_no_interpreter_line(hutch):
    write(hutch.work / "script", 'echo "got $1"\n', 0o755)
    assert hutch.run("./script", "it").stdout == "got it\n"


def test_a_script_without_a_work_dir_suggests_one(hutch):
    write(hutch.work / "app.py", "print('ran')")
    assert remedies(hutch.run("python3", "app.py", work_dir=None)) == ["--work-dir ."]
    done = hutch.cli("run", "--", "python3", "app.py")
    assert done.returncode == 2
    assert "--work-dir ." in done.stderr
    assert hutch.run("python3", "app.py").stdout == "ran\n"


def test_without_a_work_dir_the_current_directory_is_private(hutch):
    assert hutch.ok("ls -A; touch made; ls", work_dir=None) == "made\n"
    assert os.listdir(hutch.work) == []


@pytest.mark.needs("files")
def test_a_program_outside_the_grants_names_the_flag(hutch):
    program = write(hutch.outside / "bin/greet", "#!/bin/sh\necho hello\n", 0o755)
    hutch.env["PATH"] = f"{program.parent}:{hutch.env['PATH']}"
    refused = hutch.run("greet")
    assert (refused.status, refused.exit_code) == ("error", 126)
    assert f"--allow-read {program}" in refused.message
    assert hutch.run("greet", flags=["--allow-read", program]).stdout == "hello\n"
    assert hutch.ok("greet", "--allow-read", program.parent) == "hello\n"


@pytest.mark.needs("files")
def test_a_venv_that_is_not_granted_is_not_swapped_for_the_systems_python(hutch):
    venv = hutch.outside / "venv"
    hutch.host("python3", "-m", "venv", "--without-pip", venv)
    (hutch.work / "env").symlink_to(venv)
    hutch.env["PATH"] = f"{hutch.work}/env/bin:{hutch.env['PATH']}"
    code = "import sys; print(sys.prefix)"
    assert remedies(hutch.python(code)) == [f"--allow-read {venv}"]
    assert hutch.python(code, "--allow-read", venv).stdout == f"{hutch.work}/env\n"


def test_an_archive_of_another_owners_files_unpacks(hutch):
    hutch.ok("touch a && tar cf a.tar --owner=1234 --group=1234 a && rm a && tar xf a.tar")
    assert (hutch.work / "a").stat().st_uid == hutch.work.stat().st_uid


def test_the_current_directory_keeps_the_name_that_the_shell_has_for_it(hutch):
    (hutch.scratch / "alias").symlink_to("work")
    script = 'cd ../alias && "$0" run --work-dir . -- touch "$PWD/made"'
    hutch.host("bash", "-c", script, hutch.program)
    assert (hutch.work / "made").exists()


@pytest.mark.parametrize(
    ("name", "code", "advice"),
    [
        ("no-such-program", 127, "not on the PATH"),
        ("./missing", 127, "check the path"),
        ("./plain", 126, "chmod +x"),
        ("./orphan", 126, "interpreter"),
        ("./foreign", 126, "format"),
        ("/usr", 126, "must be a file"),
    ],
)
def test_a_program_that_cannot_run_says_why(hutch, name, code, advice):
    write(hutch.work / "plain", "echo hi")
    write(hutch.work / "foreign", b"\x7fELF" + bytes(200), 0o755)
    write(hutch.work / "orphan", "#!/no/such/shell\n", 0o755)
    done = hutch.cli("run", "--work-dir", ".", "--", name)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1)
    assert advice in done.stderr


def test_the_environment_holds_only_what_is_named(hutch):
    def variables(*flags):
        return dict(
            line.split("=", 1) for line in hutch.run("env", flags=flags).stdout.splitlines()
        )

    assert variables().keys() == {
        "PATH",
        "HOME",
        "LANG",
        *(OWN_FOLDERS * ("private_tmp" in hutch.lacks)),
    }
    given = variables(
        "--env", "HOST_TOKEN", "--env=A=1", "--env=A=x=y", "--env=LANG=C", "--env=UNSET"
    )
    assert (given["HOST_TOKEN"], given["A"], given["LANG"]) == (SECRET, "x=y", "C")
    assert "UNSET" not in given


def test_long_argument_lists_arrive_whole(hutch):
    words = [f"word {number}" for number in range(20_000)]
    assert hutch.run("printf", "%s\n", *words).stdout.splitlines() == words


def go_builds_wasm():
    version = subprocess.run(["go", "version"], capture_output=True, text=True, check=True).stdout
    return int(re.search(r"go1\.(\d+)", version)[1]) >= 21


def build_go(hutch, source, output, **target):
    main = write(hutch.scratch / "main.go", source)
    subprocess.run(
        [shutil.which("go"), "build", "-o", hutch.work / output, main],
        env=os.environ | target,
        check=True,
    )


@pytest.mark.once
def test_wasm_built_from_go_runs(hutch):
    if not go_builds_wasm():
        pytest.skip("Go builds for WASI from version 1.21")
    source = """package main
import ("fmt"; "io"; "os"; "path/filepath"; "time")
func main() {
    input, _ := io.ReadAll(os.Stdin)
    os.MkdirAll("a/b", 0o755)
    os.WriteFile("a/b/c.txt", input, 0o644)
    time.Sleep(time.Millisecond)
    found, _ := filepath.Glob("a/*/*.txt")
    _, err := os.ReadFile(os.Args[1])
    fmt.Println(found, err != nil)
    os.Exit(3)
}"""
    build_go(hutch, source, "app.wasm", GOOS="wasip1", GOARCH="wasm")
    result = hutch.run("app.wasm", hutch.secret, stdin="from stdin")
    assert (result.stdout, result.exit_code) == ("[a/b/c.txt] true\n", 3)
    assert remedies(result) == [f"--allow-read {hutch.secret}"]
    assert (hutch.work / "a/b/c.txt").read_text() == "from stdin"


@pytest.mark.once
@pytest.mark.parametrize("language", ["node", "java", "go"])
def test_runtimes_that_reserve_much_memory_start_under_a_small_limit(hutch, language):
    if language == "node":
        code = "kept = Buffer.alloc(process.argv[1] << 20, 1); console.log('done')"
        argv = ["node", "-e", code]
    elif language == "java":
        body = "java.util.Arrays.fill(new byte[Integer.parseInt(a[0]) << 20], (byte) 1);"
        body += 'System.out.println("done");'
        write(
            hutch.work / "Use.java",
            f"class Use {{ public static void main(String[] a) {{ {body} }} }}",
        )
        argv = ["java", "-Xmx2g", "Use.java"]
    else:
        source = """package main
import ("os"; "strconv")
func main() {
    size, _ := strconv.Atoi(os.Args[1])
    kept := make([]byte, size<<20)
    for i := range kept { kept[i] = 1 }
    os.Stdout.WriteString("done\\n")
}"""
        build_go(hutch, source, "use")
        argv = ["./use"]
    assert hutch.run(*argv, "1", flags=["--max-memory", "256M"]).stdout == "done\n"
    assert hutch.run(*argv, "1024", flags=["--max-memory", "256M"]).status == "memory"
