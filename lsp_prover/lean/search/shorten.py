"""Cuts a proof down to what it needs. Lean checks each change at the goal where it is made."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from lsp_prover.lean.search.automation import GRIND
from lsp_prover.lean.search.context import Search
from lsp_prover.lean.search.goals import Result
from lsp_prover.lean.search.proofs import Proof, Tactic, helpers_of, script, steps
from lsp_prover.lean.search.schedule import Job

_LONGEST_MERGED = 6
Pass = Callable[[Proof], Job[Proof]]


@dataclass
class Shortener:
    """`proof` is whole at every moment, so the work can be cut off."""

    search: Search
    proof: Proof
    may_lean: bool

    def run(self) -> Job[None]:
        for improve in (self._keep_what_was_used, self._drop_lemmas, self._drop_step, self._merge):
            yield from self._everywhere(improve, self.proof, lambda new: setattr(self, "proof", new))

    def _everywhere(self, improve: Pass, proof: Proof, store: Callable[[Proof], None]) -> Job[None]:
        """From the leaves up, and in the helpers last, so that those no longer cited are skipped."""

        def put(new: Proof) -> None:
            nonlocal proof
            store(proof := new)

        for n, child in enumerate(proof.children):

            def put_child(new: Proof, n: int = n) -> None:
                put(replace(proof, children=(*proof.children[:n], new, *proof.children[n + 1 :])))

            yield from self._everywhere(improve, child, put_child)
        put((yield from improve(proof)))
        for n, helper in reversed(list(enumerate(proof.helpers))):

            def put_helper(new: Proof, n: int = n) -> None:
                changed = replace(proof.helpers[n], proof=new)
                put(replace(proof, helpers=(*proof.helpers[:n], changed, *proof.helpers[n + 1 :])))

            if isinstance(helper.proof, Proof) and helper.name in (
                each.name for each in helpers_of(self.proof)
            ):
                yield from self._everywhere(improve, helper.proof, put_helper)

    def _keep_what_was_used(self, proof: Proof) -> Job[Proof]:
        tactic = proof.tactic
        # A definition is in any proof that is about it. `grind` unfolds one only through its equations.
        mentioned = self.search.session.definitions if "grind" in tactic.command else {}
        evidence = (
            name for name in proof.result.used if not (name in mentioned and mentioned[name].function)
        )
        used = {part for name in evidence for part in _ways_to_write(name)}
        lemmas = tuple(each for each in tactic.lemmas if _bare(each) in used or each.startswith("-"))
        facts = tuple(
            each
            for each in tactic.facts
            if tactic.command.startswith("clear")
            or _bare(each.split()[0]).removesuffix(".mp") in used
            or each.startswith("show ")
        )
        command = tactic.command.replace(GRIND, "grind")
        for new in (Tactic(command, lemmas, tactic.place, facts), replace(tactic, command=command)):
            if changed := (proof if new == tactic else (yield from self._with_tactic(proof, new))):
                return changed
        return proof

    def _drop_lemmas(self, proof: Proof) -> Job[Proof]:
        for fact in reversed(proof.tactic.facts):
            new = replace(proof.tactic, facts=tuple(each for each in proof.tactic.facts if each != fact))
            proof = (yield from self._with_tactic(proof, new)) or proof
        is_short = (
            proof.tactic.command == "grind" and len(proof.tactic.lemmas) <= 2 and not proof.result.warnings
        )
        for lemma in () if is_short else reversed(proof.tactic.lemmas):
            new = replace(proof.tactic, lemmas=tuple(each for each in proof.tactic.lemmas if each != lemma))
            proof = (yield from self._with_tactic(proof, new)) or proof
        if proof.tactic.place.startswith("<;>"):
            proof = (yield from self._with_tactic(proof, replace(proof.tactic, place=""))) or proof
        if proof.tactic.command.startswith("classical "):
            new = replace(proof.tactic, command=proof.tactic.command.removeprefix("classical "))
            proof = (yield from self._with_tactic(proof, new)) or proof
        command, _, names = proof.tactic.command.partition(" generalizing ")
        for name in names.split():
            kept = [
                each for each in proof.tactic.command.partition(" generalizing ")[2].split() if each != name
            ]
            new = Tactic(" generalizing ".join([command, " ".join(kept)]) if kept else command)
            proof = (yield from self._with_tactic(proof, new)) or proof
        return proof

    def _drop_step(self, proof: Proof) -> Job[Proof]:
        """The next step may do without this one, perhaps given its lemmas."""
        if len(proof.children) != 1:
            return proof
        (child,) = proof.children
        if child.goal.helpers != proof.goal.helpers or len(list(steps(child))) > 4:
            return proof
        moved = replace(child, goal=proof.goal, renamed=proof.renamed, helpers=proof.helpers + child.helpers)
        tactic = child.tactic
        if proof.tactic.lemmas and child.tactic.command in ("grind", "simp", "simp_all"):
            tactic = replace(tactic, lemmas=tuple(dict.fromkeys(proof.tactic.lemmas + tactic.lemmas)))
        shorter = yield from self._with_tactic(moved, tactic)
        return (
            shorter
            if shorter and shorter.result.warnings <= proof.result.warnings + child.result.warnings
            else proof
        )

    def _merge(self, proof: Proof) -> Job[Proof]:
        """One call of `grind` for all the branches, so that they fit on a line."""
        below = [step for child in proof.children for step in steps(child)]
        if len(proof.children) < 2 or any(step.helpers or step.tactic.facts for step in below):
            return proof
        if len({script(child) for child in proof.children}) == 1 and len(below) == len(proof.children):
            return proof
        cited = (step.tactic.lemmas for step in below if step.tactic.takes_lemmas)
        command = "classical grind" if any("classical" in step.tactic.command for step in below) else "grind"
        merged = Tactic(command, tuple(dict.fromkeys(lemma for lemmas in cited for lemma in lemmas)))
        if len(merged.lemmas) > _LONGEST_MERGED:
            return proof
        children = []
        for child in sorted(proof.children, key=lambda child: -len(child.children)):
            leaf = replace(child, children=())
            if (closed := (yield from self._with_tactic(leaf, merged, work=_work(child)))) is None:
                return proof
            children.append(closed)
        order = [child.goal for child in proof.children]
        return replace(proof, children=tuple(sorted(children, key=lambda child: order.index(child.goal))))

    def _with_tactic(self, proof: Proof, tactic: Tactic, *, work: float = 0) -> Job[Proof | None]:
        """The proof with another first step. What follows is run again if the goals have changed."""
        if not str(tactic):
            return None
        limit = int(2 * max(work, proof.result.work)) + 400
        result = yield from self.search.session.run(proof.goal, str(tactic), limit)
        if (
            result is None
            or len(result.goals) != len(proof.children)
            or not (yield from self._allows(result))
        ):
            return None
        children = []
        for child, goal in zip(proof.children, result.goals, strict=True):
            if goal.key != child.goal.key:
                if child.goal.helpers != goal.helpers or len(list(steps(child))) > 4:
                    return None
                renamed = (yield from self.search.session.view(goal)).renamed
                again = yield from self._with_tactic(replace(child, goal=goal, renamed=renamed), child.tactic)
                if again is None:
                    return None
                child = again
            children.append(child)
        return replace(proof, tactic=tactic, result=result, children=tuple(children))

    def _allows(self, result: Result) -> Job[bool]:
        return not (yield from self.search.premises.barred(result.used, self.may_lean))


def _work(proof: Proof) -> float:
    return sum(step.result.work for step in steps(proof))


def _bare(lemma: str) -> str:
    """Without the modifiers of `grind` and `simp`."""
    return re.sub(r"^([!@←=_]+ ?)*", "", lemma).split()[0]


def _ways_to_write(name: str) -> Iterator[str]:
    """A lemma that was derived from a constant is named below it, and a namespace may be left out."""
    parts = name.split(".")
    for start in range(len(parts)):
        for stop in range(start + 1, len(parts) + 1):
            yield ".".join(parts[start:stop])
