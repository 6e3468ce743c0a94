"""What the agents' tests share: small goals, scripted turns, and a way to run them on a real verifier."""

import subprocess
from contextlib import aclosing
from dataclasses import dataclass, field

from lsp_prover.core.outcome import Diagnosis, Refutation
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.runs.record import read_history
from lsp_prover.runs.run import Run, prove_with_agents
from tests.scripted import MODELS, call, give_up

REV = """\
def rev : List Nat → List Nat
  | [] => []
  | x :: xs => rev xs ++ [x]

theorem rev_rev (xs : List Nat) : rev (rev xs) = xs := by
  sorry
"""
REV_HEAD = """
theorem rev_head (xs : List Nat) (x : Nat) : (rev (xs ++ [x])).head? = some x := by
  sorry
"""
SNOC = "theorem rev_snoc (xs : List Nat) (x : Nat) : rev (xs ++ [x]) = x :: rev xs"
FALSE_SNOC = "theorem rev_snoc (xs : List Nat) (x y : Nat) : rev (xs ++ [x]) = y :: rev xs"
APPEND = "theorem rev_append (xs ys : List Nat) : rev (xs ++ ys) = rev ys ++ rev xs"
INDUCT = "induction xs <;> simp [rev, *]"
FROM_SNOC = "induction xs <;> simp [rev, rev_snoc, *]"
FROM_APPEND = "induction xs <;> simp [rev, rev_append, *]"
PASS = call("verdict", finding="pass", feedback="Sound.")
STUCK = give_up("The induction step needs a fact about appending.")


def left_open(statement):
    return f"{statement} := by\n  sorry"


def proved(statement, proof=INDUCT):
    return f"{statement} := by\n  {proof}"


def submit(proof, **more):
    return call("submit", proof=proof, **more)


def propose(*statements, uses=None, needs=None, source=left_open, **more):
    names = [statement.partition("(")[0].split()[-1] for statement in statements]
    lemmas = [
        {
            "name": name,
            "source": source(statement),
            "idea": f"The idea behind {name}.",
            "difficulty": "routine",
            "depends_on": (needs or {}).get(name, []),
        }
        for name, statement in zip(names, statements, strict=True)
    ]
    return call(
        "propose", strategy="Split it.", lemmas=lemmas, uses=uses or names, assembly="Induct.", **more
    )


def op(kind, **fields):
    return {"op": kind, **fields}


def decide(*operations, **more):
    return call("decide", evidence="The diagnosis says so.", operations=list(operations), **more)


def split_by(model, target, plan, scaffold):
    """A prover gives up on the target, and the coordinator has it split."""
    model.script("prover", STUCK, about=f"`{target}`")
    model.script("coordinator", decide(op("decompose", nodes=[target])))
    model.script("planner", plan)
    model.script("plan judge", PASS, forever=True)
    model.script("translator", submit(scaffold))


class Unaided:
    """A real verifier whose two free searches are switched off, since they would do the scripted work."""

    def __init__(self, verifier, *keep):
        self._verifier = verifier
        for name in keep:
            setattr(self, name, getattr(verifier, name))

    def __getattr__(self, name):
        return getattr(self._verifier, name)

    async def search(self, *_):
        return Diagnosis("The search is off.")

    async def refute(self, *_):
        return Refutation(tried="The search is off.")


@dataclass
class Played:
    run: Run
    outcomes: list = field(default_factory=list)
    progress: list = field(default_factory=list)

    @property
    def statuses(self):
        return [str(outcome.status) for outcome in self.outcomes]

    @property
    def text(self):
        """The file after the last edit."""
        outcome = next(outcome for outcome in reversed(self.outcomes) if outcome.candidate)
        return outcome.snapshot.apply(outcome.candidate.edits)[outcome.target.path]

    def notes(self, topic):
        """As the record on disk has them."""
        return [
            note for task in read_history(self.run.id).tasks for note in task.notes if note.topic == topic
        ]


async def play(verifier, path, text, action=None, hint="", **settings):
    """`action` takes the run, verifier, snapshot and obligations, and gives the outcomes."""
    snapshot, progress = Snapshot({path: text}), []
    targets = (await verifier.obligations(snapshot, path)).obligations
    settings = Settings(**{"model": MODELS[0], "jobs": 2, "timeout": 120, "budget": 5} | settings)
    with Run.start("prove", settings, snapshot, progress.append, title="A <b>test</b>") as run:
        played = Played(run, progress=progress)
        if action:
            outcomes = action(run, verifier, snapshot, targets)
        else:
            outcomes = prove_with_agents(run, verifier, snapshot, [(t, None) for t in targets], hint)
        if hasattr(outcomes, "__aiter__"):
            async with aclosing(outcomes):
                played.outcomes = [outcome async for outcome in outcomes]
        else:
            played.outcomes = [await outcomes]
    return played


def plain_lean(text):
    """What Lean alone prints for the text: nothing, if it is finished."""
    done = subprocess.run(["lean", "--stdin"], input=text, capture_output=True, text=True, timeout=300)
    return done.stdout + done.stderr
