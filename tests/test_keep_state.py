"""keep_state: Python and JavaScript snippets that share an interpreter, like notebook cells."""

import base64
import struct

import pytest
from boxes import Box
from harness import remedies, wait_until
from network import allow

BOTH = pytest.mark.parametrize("language", ["python", "javascript"])


class Notebook:
    def __init__(self, hutch, language, **policy):
        self.box, self.language = hutch.live(**policy), language

    def run(self, code, **options):
        return self.box.exec(self.language, code, keep_state=True, **options)

    def show(self, code, **options):
        result = self.run(code, **options)
        assert (result.exit_code, result.stderr, result.state) == (0, "", "kept"), result
        return result.stdout

    def pick(self, python, javascript):
        return python if self.language == "python" else javascript


CELLS = {
    "python": [
        ("total = 40", ""),
        ("def more(): return total + 2\nprint('first')\nmore()", "first\n42\n"),
        ("_ + 1", "43\n"),
        ("'é', total;  # Hidden.", ""),
        ("None", ""),
        ("", ""),
        ("'text'  # A comment;", "'text'\n"),
        ("import asyncio\nawait asyncio.sleep(0, total)", "40\n"),
        ("import near, pickle\nclass A: pass\npickle.loads(pickle.dumps(A)) is A", "True\n"),
        ("from __future__ import annotations", ""),
        ("def later(a: Missing): pass", ""),
        ("import sys; sys.stdout.close()", ""),
        ("total", "40\n"),
    ],
    "javascript": [
        ("const total = 40", ""),
        ("function more() { return total + 2 }\nconsole.log('first')\nmore()", "first\n42\n"),
        ("const total = 1; more()", "3\n"),
        ("", ""),
        ("{a: [1n, 'b'], total}\n", "{ a: [ 1n, 'b' ], total: 1 }\n"),
        ("{ const total = 5; total }", "5\n"),
        ("let late = await new Promise(done => setTimeout(done, 1, 7))", ""),
        ("Promise.resolve(late)", "7\n"),
        ("import {join} from 'node:path'\nimport near from './near.mjs'", ""),
        ("join(near, require('path').sep, (await import('./near.mjs')).default)", "'a/a'\n"),
    ],
}


@BOTH
def test_variables_last_and_the_last_expression_is_shown(hutch, language):
    (hutch.work / "near.py").write_text("")
    (hutch.work / "near.mjs").write_text("export default 'a'")
    notebook = Notebook(hutch, language)
    for code, shown in CELLS[language]:
        assert notebook.show(code) == shown, code
    assert "total" in notebook.box.exec(language, "total").stderr


@BOTH
def test_an_error_names_its_cell_and_keeps_the_state(hutch, language):
    notebook = Notebook(hutch, language)
    failed = notebook.run("total = 1\nmissing()")
    assert (failed.exit_code, failed.state) == (1, "kept")
    assert notebook.pick('"<cell 1>", line 2', "cell-1:2") in failed.stderr
    assert "hutch" not in failed.stderr
    assert "SyntaxError" in notebook.run("total = = 2").stderr
    assert notebook.show("total") == "1\n"


@BOTH
def test_stdin_and_variables_belong_to_one_call(hutch, language):
    notebook = Notebook(hutch, language, env=["WORD=all"])
    code = notebook.pick(
        "import os; input() + os.environ['WORD']",
        "require('fs').readFileSync(0, 'utf8').split('\\n')[0] + process.env.WORD",
    )
    assert notebook.show(code, stdin="one \nunread\n", env="WORD=own") == "'one own'\n"
    assert notebook.show(code, stdin="two \n") == "'two all'\n"


@BOTH
@pytest.mark.parametrize("kind", ["loop", "wait", "cpu"])
def test_a_limit_interrupts_the_call_and_the_state_survives(hutch, language, kind):
    notebook = Notebook(hutch, language)
    notebook.show("total = 1;")
    code = notebook.pick("while True: pass", "for (;;);")
    if kind == "wait":
        code = notebook.pick("import time; time.sleep(99)", "await new Promise(() => {})")
    limit = {"max_cpu_time": "100ms"} if kind == "cpu" else {"timeout": "200ms"}
    result = notebook.run(code, **limit)
    assert (result.status, result.state) == ("cpu" if kind == "cpu" else "timeout", "kept")
    assert "the state survived" in result.notices[0]
    assert notebook.show("total") == "1\n"


@pytest.mark.once
@BOTH
def test_a_call_that_cannot_be_interrupted_loses_the_state(hutch, language):
    notebook = Notebook(hutch, language)
    notebook.show("total = 1;")
    deaf = notebook.pick(
        "import signal\nsignal.signal(2, signal.SIG_IGN)\nwhile True: pass",
        "await new Promise(done => setTimeout(done)); for (;;);",
    )
    result = notebook.run(deaf, timeout="200ms")
    assert (result.status, result.state) == ("timeout", "lost") and "lost" in result.notices[0]
    assert "total" in notebook.run("total").stderr


@BOTH
def test_an_interpreter_that_ends_says_so(hutch, language):
    notebook = Notebook(hutch, language)
    ended = notebook.run(notebook.pick("import os; os._exit(5)", "process.exit(5)"))
    assert (ended.exit_code, ended.state) == (5, "lost")
    pid = notebook.show(notebook.pick("import os; os.getpid()", "process.pid"))
    notebook.box.sh(f"kill -KILL {int(pid)}; while kill -0 {int(pid)}; do sleep 0.01; done")
    assert "began with no variables" in notebook.run("1").notices[0]


def test_calls_take_turns(hutch):
    notebook = Notebook(hutch, "python")
    hold = (
        "import os, time\nopen('held', 'w').close()\nwhile os.path.exists('held'): time.sleep(0.01)"
    )
    notebook.box.begin_snippet("python", f"{hold}\ntotal = 1", keep_state=True)
    wait_until((hutch.work / "held").exists, "the first call runs")
    impatient = notebook.run("total = 2", timeout="50ms")
    assert (impatient.status, impatient.state) == ("timeout", "kept")
    assert "did not run" in impatient.notices[0]
    notebook.box.begin_snippet("python", "total", keep_state=True)
    (hutch.work / "held").unlink()
    assert {notebook.box.next_result().stdout for _ in range(2)} == {"", "1\n"}


def test_output_that_a_reader_left_behind_does_not_reach_the_next_call(hutch):
    box = Box(hutch).start()
    endless = f"exec --in {box.name} --keep-state --lang python -c 'while a := 1: print(0)'"
    assert hutch.host("sh", "-c", f'"$0" {endless} | head -n 1', hutch.program).stdout == "0\n"
    assert box.exec("python", "a", "--keep-state").stdout == "1\n"


def test_nothing_runs_between_calls(hutch):
    notebook = Notebook(hutch, "python")
    result = notebook.run("import os, subprocess\nsubprocess.Popen(['sleep', '999'])\nos.getpid()")
    assert "killed" in result.notices[0]
    assert notebook.box.run("ps", "-o", "state=", result.stdout.strip()).stdout == "T\n"


def png_size(data):
    png = base64.b64decode(data)
    assert png.startswith(b"\x89PNG")
    return struct.unpack(">II", png[16:24])


@pytest.mark.once
def test_the_command_line_gives_figures_as_json_or_says_how_to_get_them(hutch):
    box = Box(hutch).start()
    draw = "import matplotlib.pyplot as plt; plt.figure(figsize=(2, 1)).gca();"
    (image,) = box.exec("python", draw, "--keep-state").images
    assert image.mime_type == "image/png" and png_size(image.data)
    plain = hutch.cli("exec", "--in", box.name, "--keep-state", "--lang", "python", "-c", draw)
    assert (plain.stdout, "add --json" in plain.stderr) == ("", True)


@pytest.mark.once
def test_each_figure_comes_back_once_in_order(hutch):
    notebook = Notebook(hutch, "python")
    draw = "plt.figure(figsize={}).gca().plot([1, 2])\n".format
    result = notebook.run(
        f"import matplotlib.pyplot as plt\n{draw((6, 2))}plt.show()\n{draw((2, 6))}"
    )
    assert result.stderr == ""
    sizes = [png_size(image.data) for image in result.images]
    assert [width > height for width, height in sizes] == [True, False]
    assert not hasattr(notebook.run(draw((2, 2)) + "1 / 0"), "images")
    assert not hasattr(notebook.run("1"), "images")
    many = notebook.run("for _ in range(17): plt.figure(figsize=(0.1, 0.1))")
    assert len(many.images) == 16 and "left out" in many.notices[0]


@BOTH
@pytest.mark.needs("udp")
def test_the_state_outlasts_a_new_network_rule_and_cells_obey_it(hutch, net, language):
    net.http("a.test")
    box = Box(hutch).start()
    fetch = {
        "python": "import urllib.request as r; r.urlopen(url).status",
        "javascript": "(await fetch(url)).status",
    }[language]
    box.exec(language, "url = 'http://a.test/'", "--keep-state")
    refused = box.exec(language, fetch, "--keep-state")
    assert refused.exit_code == 1 and "a.test" in remedies(refused)[0]
    hutch.host(hutch.program, "allow", box.name, *allow("http://a.test", "udp://a.test:7"))
    assert box.exec(language, fetch, "--keep-state").stdout == "200\n"
