"""The `bash` tool under `--shell wasm`. The host's bash says what is right."""

import re
import shutil

import pytest
from harness import SECRET, write

FILES = {
    "words.txt": "pear 3\napple 10\nÉclair 2\napple 10\nfig 7\n",
    "src/a.c": "int main(void) {\n    return 0; // TODO\n}\n",
    "src/deep/b.c": "// todo: café\n",
    "data.json": '{"items": [{"id": 1, "name": "é"}, {"id": 2, "name": "b"}]}',
    "bytes.bin": bytes(range(256)),
    "mixed.txt": "a café 😀\n".encode() + b"b caf\xe9 \xed\xb2\x80\xe2\x82\n",
    "latin.txt": "b café\na ÿ\n".encode("latin-1"),
    "wide.txt": "a café\n".encode("utf-16"),
    "run.sh": '#!/bin/sh\necho "ran $1"\n',
}

LIKE_BASH = {
    "pipes": "sort words.txt | uniq | head -n 3 | tail -n 2 | cut -d' ' -f1 | tr a-z A-Z",
    "redirection": """
        echo a >o; echo b >>o; cat <o; ls none 2>/dev/null || echo no
        cat none >o 2>&1; wc -l <o""",
    "text beside a dropped error": "cat src/deep/b.c none 2>/dev/null; echo next",
    "here-documents": "x=é; cat <<E >o\n  $x $((6 * 7))\nE\ncat o - <<'E'\n$x\nE\nwc -c <<<$x",
    "control flow": r"""
        f() { local n=$1; return $((n % 2)); }; a=(x y z)
        for i in {1..3}; do f $i && echo "even ${a[i]}" || echo odd; done
        while read -r w n; do case $w in a*) echo "${w^^}:${#n}";; esac; done <words.txt
        [[ ab12 =~ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"; printf '%5s|%03d\n' a 7""",
    "globs": "echo *.txt src/*/*.c none*; ls src; cd src/deep && pwd && ls ..",
    "grep": r"""
        grep -rni todo src | sort; grep -c apple words.txt; grep -vE '^(a|p)' words.txt
        grep -o '[[:digit:]]\+' words.txt; grep -w -A1 fig words.txt; grep '\(p\)\1' words.txt
        grep -q no src/a.c""",
    "sed": r"""
        sed -n '2,3p' words.txt; sed 's/p/P/g;1d' words.txt; sed -i s/é/e/ src/deep/b.c
        sed -i -E 's/(\S+) ([0-9]+)$/\2=\1/; /fig/d' words.txt""",
    "awk": r"""
        awk '$2 > 2 && /a/ {n[$1] += $2} END {printf "%d %d\n", n["apple"], NR}' words.txt
        awk -F'p+' '{print $2}' words.txt""",
    "find": r"""
        find . -name '*.c' -type f | sort | xargs grep -c o; find src -type d | sort
        find src -name a.c -exec cat {} \;""",
    "changing files": """
        mkdir -p x/y && cp -r src x/y && mv x/y/src/a.c x && ln -s a.c x/l && touch x/t
        rm -r src; mkdir e; rmdir e; rm x 2>/dev/null; echo $?
        cat x/l; readlink x/l; cp words.txt x""",
    "bytes": """
        cat bytes.bin | tee copy | base64 | base64 -d >again; head -c 200 bytes.bin >part
        gzip -c bytes.bin | gunzip | sha256sum; md5sum words.txt""",
    "files that are not UTF-8": r"""
        export LC_ALL=C; sed -i s/none/x/ bytes.bin wide.txt; sed -i s/caf/é/ mixed.txt
        for f in mixed.txt latin.txt; do
            grep ' ' $f; awk 1 $f; sort $f; cat $f | sed s/a/b/; tr a b <$f; echo "$(cat $f)"
            sed s/a/b/ <(cat $f); bash -c "cat $f"
        done >o; echo end""",
    "reading lines keeps their bytes": r"""
        export LC_ALL=C; while read -r line; do echo "$line"; done <mixed.txt >o
        mapfile -t lines <mixed.txt; printf '%s\n' "${lines[@]}" >>o
        exec 3<words.txt 4<<<é 5<>latin.txt; sed s/a/b/ <&3; sed s/a/b/ <&4; echo é >&5""",
    "text is decoded once": """
        echo Ã© >t; bash -c 'cat t' >o; echo t | xargs cat >>o; cat nöne 2>&1 | grep -c nöne""",
    "sed makes backups": """
        sed -i.bak s/a/b/ words.txt latin.txt; sed --in-place=.old 1d src/a.c; echo $?""",
    "early output keeps its order and its place": """
        echo a && for i in 1 2; do echo $i; if true; then echo b; fi >>o; done && echo c
        for i in 1 2; do echo $i; done | tac; f() { echo d; }; x=$(f); (echo e; exit 1; echo no)
        { echo f; while echo g; do echo h; break; done; }; case a in a) echo "$x$x";; esac
        for i in 1 2; do exec >p; echo $i; done""",
    "scripts": """
        ./run.sh one; bash run.sh two; sh -c 'echo $0' three
        diff <(echo a) <(echo a) && seq 2""",
    "chmod": """
        echo 'echo ran' >s; chmod +x s; ./s; chmod -w words.txt; chmod +w words.txt
        ln -s ../latin.txt src/link; chmod -R go= src; chmod -R g+rX src; chmod 200 s; chmod u+r s
        stat -c %a s src src/a.c; test -x words.txt || echo no""",
    "copies are as private as their source": """
        chmod 600 words.txt latin.txt; chmod 700 src; cp words.txt a; cp run.sh b; cp -r src c
        cp run.sh latin.txt; sed -i.bak s/a/b/ words.txt; ln -s a link; cp link d; ./b one
        chmod 666 b; touch -d 2020-01-02 b; cp -p b e; test e -nt b || echo as old""",
    "rm takes a link as it is": """
        ln -s src a; ln -s none b; rm a; rm -f b none words.txt/none; echo $?""",
    "exit codes": "none-such 2>/dev/null; echo $?; set -eo pipefail; false | cat; echo never",
    "devices": """
        echo a | cat /dev/stdin; sed s/p/P/ /dev/stdin <words.txt; cat /dev/stdin <<<é
        head -c 8 /dev/urandom | wc -c; cat /dev/null""",
    "dates": "date -u -d @86400 +%F; sleep 0.01; date -u -d 2024-02-29 +%s",
}


def shell(hutch, command, *flags):
    return hutch.tool("bash", flags=["--shell", "wasm", *flags], command=command)


def on_fresh_files(hutch, action):
    """Returns what the action gives, and the files that it leaves."""
    shutil.rmtree(hutch.work)
    for name, content in FILES.items():
        write(hutch.work / name, content, 0o755 if name.endswith(".sh") else None)
    outcome = action()
    return outcome, {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in hutch.work.rglob("*")
    }


@pytest.mark.once
@pytest.mark.parametrize("name", LIKE_BASH)
def test_does_what_bash_does(hutch, name):
    command = LIKE_BASH[name]
    hutch.env["LANG"] = "C.UTF-8"
    real, expected = on_fresh_files(hutch, lambda: hutch.host("bash", "-c", command, check=False))
    reply, files = on_fresh_files(hutch, lambda: shell(hutch, command))
    assert real.stdout and not real.stderr
    assert re.split(r"\[exit code|\[bash is now in", reply["content"])[0] == real.stdout
    assert reply["exit_code"] == real.returncode
    assert files == expected


@pytest.mark.once
def test_jq_is_built_in(hutch):
    write(hutch.work / "data.json", FILES["data.json"])
    reply = shell(hutch, "jq -c '[.items[] | select(.id < 2) | .name]' data.json")
    assert reply["content"].strip() == '["é"]'


@pytest.mark.once
def test_native_programs_are_not_found(hutch):
    assert shell(hutch, "git --version")["exit_code"] == 127
    write(hutch.work / "other", "#!/usr/bin/python3\necho ran", 0o755)
    assert shell(hutch, "./other")["exit_code"] == 126


@pytest.mark.once
def test_a_refused_change_is_a_failure(hutch):
    file = write(hutch.work / ".mcp.json", "{}", 0o644)
    for command in ("chmod 600 .mcp.json", "rm -f .mcp.json"):
        reply = shell(hutch, command)
        assert reply["exit_code"] == 1 and "No such file" not in reply["content"]
    assert shell(hutch, "chmod u+s .; echo $?; chmod g+s .; echo $?")["content"].count("1\n") == 2
    assert file.stat().st_mode == 0o100644


@pytest.mark.once
def test_a_refused_redirection_fails_only_its_command(hutch):
    content = shell(hutch, "echo a >none/x || echo failed; echo next")["content"]
    assert "failed" in content and "next" in content and "none/x" in content


@pytest.mark.once
@pytest.mark.parametrize("command", ["%s", "for i in 1 2; do if true; then %s; fi; done"])
def test_output_survives_a_timeout(hutch, command):
    reply = shell(hutch, command % "echo so far && sleep 60", "--timeout", "1s")
    assert "so far" in reply["content"]


@pytest.mark.once
def test_an_ampersand_is_refused_before_anything_runs(hutch):
    reply = shell(hutch, "touch made; sleep 100 & echo done")
    assert reply["exit_code"] == 2 and "background parameter" in reply["content"]
    assert not (hutch.work / "made").exists()


@pytest.mark.once
@pytest.mark.needs("mounts")
def test_a_move_between_mounts_keeps_the_mode(hutch):
    write(hutch.work / "key", "text", 0o600)
    shell(hutch, f"mv key {hutch.outside}", "--allow-read-write", hutch.outside)
    moved = hutch.outside / "key"
    assert (moved.read_text(), moved.stat().st_mode) == ("text", 0o100600)


@pytest.mark.once
@pytest.mark.parametrize("command", ["cat", "head", "grep a", "sed -i p"])
def test_an_unreadable_file_is_not_called_missing(hutch, command):
    write(hutch.work / "locked", "text", 0o200)
    content = shell(hutch, f"{command} locked 2>&1; {command} none")["content"]
    assert "locked: Permission denied" in content and "none: No such file" in content


@pytest.mark.once
def test_a_file_that_cannot_be_changed_is_not_called_missing(hutch):
    reply = shell(hutch, f"sed -i p {hutch.secret}", "--allow-read", hutch.outside)
    assert reply["exit_code"] and "No such file" not in reply["content"]


@pytest.mark.once
def test_endless_recursion_fails_cleanly(hutch):
    reply = shell(hutch, "echo before; f() { f; }; f")
    assert reply["exit_code"] and "before" in reply["content"]


@pytest.mark.once
def test_is_a_plain_command_that_reports_its_last_directory(hutch):
    (hutch.work / "a/b").mkdir(parents=True)
    flags = ["--env", "PWD=/a", "--env", "HUTCH_CWD_FILE=/last", "--env", "WORD=é"]
    module = hutch.install / "share/hutch/shell.wasm"
    result = hutch.run(module, "-c", "cd b; echo $WORD; echo err >&2; exit 3", flags=flags)
    assert (result.stdout, result.stderr, result.exit_code) == ("é\n", "err\n", 3)
    assert (hutch.work / "last").read_text() == "/a/b"


def test_files_outside_need_a_grant(hutch):
    read, change = f"cat {hutch.secret}", f"echo changed >{hutch.secret}"
    assert SECRET not in shell(hutch, read)["content"]
    assert SECRET in shell(hutch, read, "--allow-read", hutch.outside)["content"]
    assert shell(hutch, change, "--allow-read", hutch.outside)["exit_code"] == 1
    assert hutch.secret.read_text() == SECRET
    assert shell(hutch, change, "--allow-read-write", hutch.outside)["exit_code"] == 0
    assert hutch.secret.read_text() == "changed\n"
