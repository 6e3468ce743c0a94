"""A user's machine: a folder of files, a home of their own, and the real command."""

import json
import os
import subprocess
import sys
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

CASES = Path(__file__).parent / "cases"
COMMAND = [sys.executable, "-m", "lsp_prover"]
PATIENCE = 240


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def statuses(self):
        return {result["declaration"]: result["status"] for result in self.json["results"]}


class User:
    def __init__(self, base):
        self.folder, self.home = base / "my proofs é", base / "home"
        self.folder.mkdir()
        (self.home / "cache").mkdir(parents=True)
        probe = Path(os.environ["LSP_PROVER_HOME"], "cache", "probe")
        probe.mkdir(parents=True, exist_ok=True)
        (self.home / "cache" / "probe").symlink_to(probe)

    @property
    def environment(self):
        return {**os.environ, "LSP_PROVER_HOME": str(self.home), "TEST_USER": str(self.home)}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def configure(self, text):
        (self.home / "config").mkdir(exist_ok=True)
        (self.home / "config" / "config.toml").write_text(text)

    def start(self, *arguments, env=(), **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        environment = self.environment | dict(env)
        return subprocess.Popen(
            [*COMMAND, *map(str, arguments)], cwd=self.folder, env=environment, **pipes, **options
        )

    def run(self, *arguments, **options):
        return finish(self.start(*arguments, **options))

    def tool(self, *command):
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE)

    def verifier_accepts(self, name):
        """With the plain verifier, and with nothing left open."""
        done = self.tool(*(["lean"] if name.endswith(".lean") else ["verus", "--no-cheating"]), name)
        return done.returncode == 0 and "sorry" not in done.stdout

    def processes(self):
        """Everything that was started for this user and still runs."""
        found = []
        for process in psutil.process_iter(["environ", "status"]):
            if (process.info["environ"] or {}).get("TEST_USER") == str(self.home):
                found.append(process)
        return found


def finish(process):
    out, err = process.communicate(timeout=PATIENCE)
    assert b"Traceback" not in err, err.decode()
    return Ran(process.returncode, out.decode(), err.decode())


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def case_table(language, name):
    return tomllib.loads((CASES / language / f"{name}.toml").read_text("utf-8"))


def verus_file(body):
    return f"use vstd::prelude::*;\n\nverus! {{\n\n{body}\n\n}} // verus!\n\nfn main() {{}}\n"


@dataclass(frozen=True)
class Sample:
    """The same small tasks in each language."""

    language: str
    name: str
    comment: str
    easy: str
    hard: str
    false: str
    mark: str
    """The text at which each of them fails."""


LEAN = Sample(
    "lean",
    "Work.lean",
    "--",
    "theorem goal (𝕜 b : Nat) : /- 🙂 -/ 𝕜 + b = b + 𝕜 := by sorry\n",
    "theorem goal (n : Nat) (h : 4 < n) : ∃ a b c : Nat, a ^ 3 + b ^ 3 + c ^ 3 > n ∧ a * b * c = n * n + 1\n"
    "    ∧ ∀ p, p ∣ a → p = 1 ∨ p = a ∧ 2 ^ p % p = 2 % p := by\n  sorry\n",
    "theorem goal (a b : Nat) : a - b + b = a := by\n  sorry\n",
    "sorry",
)
VERUS = Sample(
    "verus",
    "work.rs",
    "//",
    verus_file("proof fn goal(a: int)\n    ensures /* 𝕜 🙂 */ a * a >= 0,\n{\n}"),
    verus_file(
        "uninterp spec fn secret(n: int) -> int;\n\n"
        "proof fn goal(a: int)\n    ensures a * a >= secret(a),\n{\n}"
    ),
    verus_file("proof fn goal(a: int)\n    ensures a * a > a,\n{\n}"),
    "a * a",
)
BOTH = pytest.mark.parametrize(
    "sample", [pytest.param(LEAN, id="lean"), pytest.param(VERUS, id="verus", marks=pytest.mark.verus)]
)
