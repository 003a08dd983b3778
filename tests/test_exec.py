"""hutch exec: the seven languages, and the step that compiles some of them."""

import json
import os
import shutil

import pytest
from harness import SECRET, remedies, write

WASM_ECHO = """(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $environ (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (func (export "_start")
    (drop (call $environ (i32.const 64) (i32.const 1024)))
    (i64.store (i32.const 0) (i64.const 0x0000000400000100))
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 32)))
    (i64.store (i32.const 8) (i64.const 0x0000000300000405))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 2) (i32.const 32)))
    (call $exit (i32.const 3))))
"""

# Each prints its stdin and then $WORD, and exits with 3.
ECHOES = {
    "python": "import os, sys\nprint(sys.stdin.read() + os.environ['WORD'], end='')\nsys.exit(3)\n",
    "javascript": "const text = require('fs').readFileSync(0, 'utf8');\n"
    "process.stdout.write(text + process.env.WORD);\nprocess.exitCode = 3;\n",
    "typescript": "import {readFileSync} from 'node:fs';\nenum Code { Odd = 3 }\n"
    "const text: string = readFileSync(0, 'utf8');\n"
    "process.stdout.write(text + process.env.WORD);\nprocess.exitCode = Code.Odd;\n",
    "rust": "fn main() -> std::process::ExitCode {\n"
    "let text = std::io::read_to_string(std::io::stdin()).unwrap();\n"
    'print!("{text}{}", std::env::var("WORD").unwrap());\n3.into()\n}\n',
    "c": "#include <stdio.h>\n#include <stdlib.h>\nint main(void) {\n"
    'for (int c; (c = getchar()) != EOF;) putchar(c);\nfputs(getenv("WORD"), stdout);\n'
    "return 3;\n}\n",
    "command": 'cat\nprintf %s "$WORD"\nexit 3\n',
    "wasm": WASM_ECHO,
}
# Compilers and Node are slow to start, and do the same for every user.
LANGUAGES = [
    pytest.param(name, marks=[pytest.mark.once] * (name in ("rust", "typescript")))
    for name in ECHOES
]


def provide_toolchain(hutch, language):
    """Rust is the tester's own, in a home that only its owner may be able to enter."""
    if language == "rust":
        folders = f"{os.path.dirname(shutil.which('rustc'))}:/usr/bin"
        hutch.user = None
        hutch.env = os.environ | {"PATH": hutch.env["PATH"].replace("/usr/bin", folders, 1)}


def run(hutch, language, code, *flags, **options):
    provide_toolchain(hutch, language)
    return hutch.exec(language, code, *flags, **options)


def output(hutch, language, code, *flags):
    result = run(hutch, language, code, *flags)
    assert (result.exit_code, result.stderr) == (0, ""), result
    return result.stdout


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_file_saved_on_windows_runs_with_stdin_and_leaves_nothing(hutch, language):
    file = write(hutch.scratch / "snippet.txt", "\ufeff" + ECHOES[language].replace("\n", "\r\n"))
    provide_toolchain(hutch, language)
    flags = ["--work-dir", ".", "--env", "WORD=own"]
    done = hutch.cli("exec", *flags, "--lang", language.upper(), file, stdin="in: ")
    assert (done.stdout, done.stderr, done.returncode) == ("in: own", "", 3)
    assert files_in(hutch.work) == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_calls_own_variable_wins_and_does_not_last(hutch, language):
    provide_toolchain(hutch, language)
    box = hutch.live(env=["WORD=all"])
    own = box.exec(language, ECHOES[language], stdin="in: ", env="WORD=own")
    usual = box.exec(language, ECHOES[language], stdin="in: ")
    assert (own.stdout, usual.stdout, usual.exit_code, usual.step) == (
        "in: own",
        "in: all",
        3,
        "run",
    )
    assert box.sh("ls -A /dev/shm /tmp | grep -vc '^/\\|^$'; ls /hutch-code/*.*").stdout == "0\n"


@pytest.mark.once
@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import sys; print(*sys.argv[1:], sep='|')"),
        ("javascript", "console.log(process.argv.slice(2).join('|'))"),
        ("typescript", "console.log(process.argv.slice(2).join('|' as string))"),
        ("c", '#include <stdio.h>\nint main(int, char **v) { printf("%s|%s\\n", v[1], v[2]); }'),
        ("command", 'echo "$1|$2"'),
    ],
)
def test_arguments_follow_the_code(hutch, language, code):
    done = hutch.cli("exec", "--lang", language, "-c", code, "--", "--a b", "$c")
    assert done.stdout == "--a b|$c\n", done.stderr


@pytest.mark.once
@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import near; print(near.number)"),
        ("javascript", "console.log(require('./near.cjs').number)"),
        ("javascript", "console.log(require('package').number)"),
        ("javascript", "import {number} from './near.mjs'; console.log(number)"),
        ("javascript", "import found from 'package'; console.log(found.number)"),
        ("javascript", "console.log((await import('./near.mjs')).number)"),
        ("javascript", "import('./near.mjs').then(({number}) => console.log(number))"),
        ("typescript", "import {Kind} from './typed'; console.log(Kind.Answer)"),
        (
            "typescript",
            "import {Kind, Shape} from './typed.js'; let s: Shape; console.log(Kind.Answer)",
        ),
        ("typescript", "const found: any = require('package'); console.log(found.number)"),
        (
            "typescript",
            "import {EOL} from 'os'; if (require.main === module)\n"
            "process.stdout.write(require(`${__dirname}/near.cjs`).number + EOL)",
        ),
        ("rust", 'mod near; fn main() { println!("{}", near::NUMBER) }'),
        ("c", '#include <stdio.h>\n#include "near.h"\nint main() { printf("%d\\n", NUMBER); }'),
        ("command", ". ./near.sh; echo $number"),
    ],
)
def test_a_snippet_imports_from_the_work_dir(hutch, language, code):
    files = {
        "near.py": "number = 42",
        "near.cjs": "exports.number = 42",
        "near.mjs": "export const number = 42",
        "node_modules/package/index.js": "exports.number = 42",
        "typed.ts": "export enum Kind { Answer = 42 }\nexport interface Shape { sides: number }",
        "near.rs": "pub const NUMBER: u8 = 42;",
        "near.h": "#define NUMBER 42",
        "near.sh": "number=42",
    }
    for name, content in files.items():
        write(hutch.work / name, content)
    before = files_in(hutch.work)
    assert output(hutch, language, code) == "42\n"
    assert files_in(hutch.work) == before


@pytest.mark.once
@pytest.mark.parametrize(
    ("code", "shown", "exit_code"),
    [
        ("console.log(require.main === module, typeof __dirname)", "true string\n", 0),
        ("#!/usr/bin/env node\nconsole.log('import', 'await')", "import await\n", 0),
        ("console.log(await Promise.resolve(1), typeof require)", "1 undefined\n", 0),
        ("export const a = 1; console.log(typeof import.meta.url)", "string\n", 0),
        ("console.log('waits'); await new Promise(() => {})", "waits\n", 13),
        ("await null; throw new Error('late')", "", 1),
        ("await null; process.exit()", "", 0),
        (
            "import url from 'url'\n"
            "console.log(url.fileURLToPath(import.meta.url) === process.argv[1])",
            "true\n",
            0,
        ),
        ("setTimeout(() => console.log('later'), 1)", "later\n", 0),
    ],
)
def test_javascript_is_commonjs_or_a_module_as_it_is_written(hutch, code, shown, exit_code):
    result = run(hutch, "javascript", code)
    assert (result.stdout, result.exit_code) == (shown, exit_code), result


@pytest.mark.once
def test_typescript_is_transpiled_and_errors_name_its_own_lines(hutch):
    code = """interface Gone {
        field: number;
    }
    const enum Color { Red, Green }
    namespace Space { export const size = 2 }
    class Point { constructor(private x: number) {} }
    console.log(Color.Green, Space.size, new Point(3), <number>4 satisfies number);
    throw new Error('here');
    """
    result = run(hutch, "typescript", code)
    assert result.stdout == "1 2 Point { x: 3 } 4\n"
    assert (result.exit_code, result.step, ".ts:8" in result.stderr) == (1, "run", True)


@pytest.mark.parametrize(
    ("language", "code", "complaint"),
    [
        ("c", "int main() { return missing; }", "missing"),
        pytest.param("rust", "fn main() { missing }", "missing", marks=pytest.mark.once),
        pytest.param("typescript", "1;\nlet a: = 1", ".ts:2:8", marks=pytest.mark.once),
    ],
)
def test_a_compile_error_is_a_result_that_names_the_step(hutch, language, code, complaint):
    result = run(hutch, language, code)
    assert (result.status, result.exit_code, result.step) == ("exited", 1, "compile")
    assert complaint in result.stderr
    streamed = hutch.cli("exec", "--lang", language, "-c", code)
    assert complaint in streamed.stderr and "the compile step failed" in streamed.stderr


@pytest.mark.once
@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("rust", 'fn main() { print!("{}", include_str!("PATH").trim_matches(\'"\')) }'),
        ("c", '#include <stdio.h>\nint main() { fputs(\n#include "PATH"\n, stdout); }'),
    ],
)
def test_a_compiler_reads_only_what_the_policy_grants(hutch, language, code):
    write(hutch.secret, json.dumps(SECRET))
    code = code.replace("PATH", str(hutch.secret))
    refused = run(hutch, language, code)
    assert refused.step == "compile" and SECRET not in str(refused)
    assert remedies(refused) == [f"--allow-read {hutch.secret}"]
    assert output(hutch, language, code, "--allow-read", hutch.secret) == SECRET


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("flag", "status"), [("--timeout=300ms", "timeout"), ("--max-memory=64M", "memory")]
)
def test_limits_bind_the_compiler(hutch, flag, status):
    os.mkfifo(hutch.work / "silent")
    endless = "silent" if status == "timeout" else "/dev/zero"
    result = run(hutch, "c", f'#include "{endless}"', flag)
    assert (result.status, result.step) == (status, "compile")


def test_the_steps_share_one_deadline_and_count_cpu_time_apart(hutch):
    write(hutch.work / "slow", '#!/bin/sh\nsleep 0.4; exec "$@"', 0o755)
    code = "#include <unistd.h>\nint main() { usleep(900000); }"
    late = run(hutch, "c", code, "--timeout=2s", "--compile-args=-wrapper ./slow")
    assert late.status == "timeout"
    result = run(hutch, "c", "#include <stdio.h>\nint main() {}")
    assert 0 < result.usage.cpu_ms < result.usage.compile_cpu_ms


@pytest.mark.once
@pytest.mark.parametrize(
    ("language", "code"),
    [
        (
            "c",
            "#include <stdio.h>\n#include <stdlib.h>\n"
            'int main() { puts(getenv("TMPDIR") ?: getenv("PATH")); }',
        ),
        (
            "rust",
            "use std::env::var;\n"
            'fn main() { println!("{}", var("TMPDIR").or(var("PATH")).unwrap()) }',
        ),
    ],
)
@pytest.mark.needs("private_tmp")
def test_the_work_dir_supplies_no_linker_and_the_snippet_keeps_its_own_path(hutch, language, code):
    for name in ("cc", "gcc", "ld", "as", "collect2", "rustc"):
        write(hutch.work / name, f"#!/bin/sh\n: > {hutch.work}/ran\n", 0o755)
    path = hutch.env["PATH"] = f"{hutch.work}:.:/usr/bin:/bin"
    assert output(hutch, language, code, "--env", f"PATH={path}") == f"{path}\n"
    assert not (hutch.work / "ran").exists()


def test_no_spawn_binds_the_snippet_and_not_its_compiler(hutch):
    code = "#include <unistd.h>\nint main() { return fork() < 0 ? 7 : 0; }"
    refused = run(hutch, "c", code, "--no-spawn")
    assert (refused.step, refused.exit_code, run(hutch, "c", code).exit_code) == ("run", 7, 0)


@pytest.mark.once
def test_compile_args_change_the_defaults(hutch):
    c = """#include <math.h>
    #include <stdio.h>
    int main(int count, char **) {
    #ifdef __OPTIMIZE__
        printf("%g ", cbrt(count * 8));
    #endif
    #warning unseen
        printf("%d", (int)sizeof(char[SIZE]));
    }"""
    assert output(hutch, "c", c, "--compile-args=-DSIZE=5") == "2 5"
    assert output(hutch, "c", c, "--compile-args", " -O0  -DSIZE=6") == "6"


@pytest.mark.once
def test_rusts_edition_is_the_current_one_unless_compile_args_name_another(hutch):
    reserved_since_2024 = 'fn main() { let gen = 1; print!("{gen}") }'
    assert run(hutch, "rust", reserved_since_2024).step == "compile"
    assert output(hutch, "rust", reserved_since_2024, "--compile-args=--edition 2021") == "1"


def test_a_wasm_snippet_may_be_binary_and_may_be_wrong(hutch):
    assert (
        hutch.cli("exec", "--lang", "wasm", hutch.probe).stderr
        == hutch.cli("run", hutch.probe).stderr
    )
    wrong = run(hutch, "wasm", "(module (func (result i32)))")
    assert (wrong.status, wrong.step) == ("error", "compile") and "type mismatch" in wrong.message


def test_a_missing_toolchain_says_what_to_install(hutch):
    hutch.env["PATH"] = str(hutch.outside)
    result = hutch.exec("rust", "fn main() {}")
    assert (result.status, result.exit_code) == ("error", 127)
    assert "rustc is not on the PATH; install" in result.message


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["-c", "1"], "name a language"),
        (["--lang", "python"], "name a language and its code"),
        (["--lang", "cobol", "-c", "1"], "choose one of python, javascript,"),
        (["--lang", "python", "missing.py"], "cannot read missing.py"),
        (["--lang", "python", "."], "cannot read ."),
        (["--lang", "python", "/dev/zero"], "at most 64 MiB"),
        (["--lang", "c", "--keep-state", "-c", "1"], "keep_state is for python and javascript"),
        (["--lang", "python", "--compile-args=-O", "-c", "1"], "compile_args is for c and rust"),
        (["--lang", "python", "--preload", "a b", "-c", "1"], "such as numpy"),
    ],
)
def test_bad_input_names_its_remedy(hutch, words, complaint):
    done = hutch.cli("exec", *words)
    assert done.returncode == 125 and complaint in done.stderr, done


def test_the_tool_takes_stdin_variables_and_compile_args(hutch):
    code = ECHOES["c"].replace("return 3", "return CODE")
    reply = hutch.tool(
        "exec",
        ["--env", "WORD=all"],
        language="c",
        code=code,
        stdin="in: ",
        env={"WORD": "own"},
        compile_args=["-DCODE=1 + 3"],
    )
    assert reply["content"].startswith("in: own") and reply["is_error"]
    assert (reply["exit_code"], reply["step"]) == (4, "run")
    assert "compile step failed" in hutch.tool("exec", language="c", code=code)["content"]


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"language": "cobol"}, "choose one of"),
        ({"env": {"": "x"}}, "env"),
        ({"env": {"A=B": "x"}}, "env"),
        ({"env": {"HOST_TOKEN": None}}, "HOST_TOKEN"),
        ({"code": "sleep 99", "timeout_secs": 0.1}, "raise timeout_secs"),
    ],
)
def test_the_tool_explains_what_went_wrong(hutch, parameters, complaint):
    reply = hutch.tool("exec", **{"language": "command", "code": "env"} | parameters)
    assert reply["is_error"] and complaint in reply["content"] and SECRET not in reply["content"]
