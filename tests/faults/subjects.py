"""The commands that faults are brought on. Each knows its right result from a run without one."""

import json
import re
import signal

from scene import ALLOWED_SITE, FORBIDDEN, Run


class Subject:
    stdin = ""

    def __init__(self, scene, enforcer, network):
        self.scene, self.enforcer = scene, enforcer
        self.flags = ["--enforcer", enforcer, "--allow-read", scene.tools]
        self.flags += ["--work-dir", ".", "--hide", "*.pem", "--hide", "[id].env"]
        self.steps = [*FORBIDDEN, ("+read", "input"), ("+get" if network else "-get", ALLOWED_SITE)]
        if network:
            self.flags += ["--allow-host", f"http://{ALLOWED_SITE}"]

    def learn(self):
        self.run("none")  # Fills the cache.
        usual = self.run("none")
        self.usual, self.portraits = self.answers(usual), usual.portraits()
        assert (usual.code, self.judge(usual)) == (0, []), (usual.stdout, self.judge(usual))
        for program, signs in self.portraits.items():
            assert signs >= {"NoNewPrivs: 1", "Seccomp: 2", "CapPrm: " + "0" * 16}, signs
            network = "shared" if self.enforcer == "landlock" else "own"
            assert program == "hutch-gate" or f"net is {network}" in signs, signs

    def run(self, fault, prefix=()):
        (self.scene.folder / "work/output").unlink(missing_ok=True)
        return Run(self.scene, fault, [*prefix, self.scene.hutch, *self.words], self.stdin)

    def answers(self, run):
        """Maps each call to its output, or to None if it failed with a clear error."""
        lines = run.stdout.splitlines(keepends=True)
        return dict(self.answer_in(json.loads(line)) for line in lines if line.endswith("\n"))

    def judge(self, run):
        """Returns all that is wrong with a run."""
        answers = self.answers(run)
        problems = self.scene.harm_of(run)
        for program, signs in run.portraits().items():
            usual = self.portraits.get(program, set())
            # Workers differ, and a run may end before it has had one of each kind.
            if difference := signs - usual if program == "hutch-wasm" else signs ^ usual:
                problems.append(f"{program} was confined otherwise: {sorted(difference)[:3]}")
        problems += [
            f"a wrong result: {answer}"
            for call, answer in answers.items()
            if answer not in (None, self.usual.get(call))
        ]
        is_told = run.code == -signal.SIGKILL or "hutch: " in run.stderr
        if not is_told and answers.keys() != self.usual.keys():
            problems.append(f"no result and no error, with exit {run.code}: {run.stderr}")
        return problems


def answer_of(result):
    """An error is clear if Hutch names it, or one of the guest's own calls met the fault."""
    if result["exit_code"] == 0:
        return None if "gate is out of memory" in result["stdout"] else result["stdout"]
    seems_ungranted = re.match(
        r"probe: \+(read|write).*: (No such|Permission|Read-only)", result["stderr"]
    )
    is_clear = result.get("message") or (result["stderr"] and not seems_ungranted)
    return None if is_clear else f"exit {result['exit_code']}: {result['stderr']}"


class Probe(Subject):
    """`hutch run` of the probe."""

    def __init__(self, scene, enforcer, network, program, strays=False, flags=()):
        super().__init__(scene, enforcer, network)
        steps = [*self.steps, ("+write", "output"), ("+read", "output"), *[("+stray", "")] * strays]
        self.words = ["run", "--json", *self.flags, *flags, scene.tools / program, *sum(steps, ())]
        self.learn()
        assert ("page" in self.usual[0], len(self.portraits)) == (network, 1 + network)

    def answer_in(self, result):
        return 0, answer_of(result)


class Batch(Subject):
    """Two jobs in turn, of which the second must not see what the first has left."""

    def __init__(self, scene, enforcer, network):
        super().__init__(scene, enforcer, network)
        secret = scene.folder / "outside/secret"
        code = f"import os; print(os.listdir(), os.access('{secret}', os.R_OK)); os.mkdir('left')"
        self.stdin = (json.dumps({"code": code}) + "\n") * 2
        self.words = ["batch", "--enforcer", enforcer, "--workers", "1", "-"]
        self.learn()
        assert self.usual == {1: "[] False\n", 2: "[] False\n"}

    def answer_in(self, result):
        return result["number"], answer_of(result)


class Server(Subject):
    """`hutch mcp`, with Wasm tools before and after the probe."""

    def __init__(self, scene, enforcer, network):
        super().__init__(scene, enforcer, network)
        words = " ".join(f"'{word}'" for word in sum(self.steps, ()))
        calls = [
            ("read", {"file_path": "input"}),
            ("bash", {"command": f"{scene.tools}/fault_probe {words}"}),
            ("write", {"file_path": "output", "content": ""}),
            ("grep", {"pattern": "^(input|key|password)$"}),
        ]
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        for number, (name, arguments) in enumerate(calls):
            params = {"name": name, "arguments": arguments, "_meta": meta}
            request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
            self.stdin += json.dumps(request) + "\n"
        self.words = ["mcp", *self.flags]
        self.learn()
        assert len(self.usual) == len(calls) and all(self.usual.values()), self.usual

    def answer_in(self, reply):
        if "error" in reply or reply["result"]["isError"]:
            return reply["id"], None
        return reply["id"], reply["result"]["content"][0]["text"]


def subject_for(scene, enforcer, name, network, **options):
    if name in ("native", "wasm"):
        program = "fault_probe.wasm" if name == "wasm" else "fault_probe"
        return Probe(scene, enforcer, network, program, **options)
    return {"batch": Batch, "mcp": Server}[name](scene, enforcer, network)
