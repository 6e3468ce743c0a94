"""What the strategies share, and the one way in which a tactic becomes a step of a proof."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from lsp_prover.lean.search.goals import Goal, Result, Session, View
from lsp_prover.lean.search.premises import Premises
from lsp_prover.lean.search.proofs import Helper, Proof, Tactic
from lsp_prover.lean.search.schedule import Job
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.samples import samples

Attempt = Job[Proof | None]


@dataclass(frozen=True)
class Fact:
    """A lemma of the user's or of ours that the automation is told of."""

    name: str
    about: frozenset[str]
    """It is of use only where all of these constants are."""
    pattern: str = ""
    """The modifier that tells `grind` when to use it."""
    rewrites: bool = False
    is_foreign: bool = False
    """Whether it is not of our making, so that `grind` may find no pattern for it."""


@dataclass(frozen=True)
class Scope:
    """What a branch of the search may still do."""

    facts: tuple[Fact, ...] = ()
    inductions: int = 2
    spent: frozenset[str] = frozenset()
    """The kinds of move that are not to be made again."""
    path: tuple[str, ...] = ()
    """The keys of the goals above."""
    may_lean: bool = False
    """Whether a lemma that is still open may be used."""
    opaque: frozenset[str] = frozenset()
    """The functions that a lemma says all about, so that unfolding them is a waste."""
    is_in_loop: bool = False
    """Whether the goal is a step in the proof of an invariant."""
    is_tried: bool = False
    """Whether the goal above, which `grind` takes for the same one, has had its short try."""
    novelty: float = 1
    """How much the last step changed for the automation that failed before it."""

    def without(self, *kinds: str) -> "Scope":
        return replace(self, spent=self.spent | set(kinds))


@dataclass(frozen=True)
class Move:
    tactic: Tactic
    weight: float
    kind: str
    """A few words for the diagnosis."""
    after: Scope | None = None
    """The scope of the goals that it leaves. None if it must close the goal."""
    limit: int = 3000
    expected: float = 30
    only_rewords: bool = False
    """Whether `grind` would do the same by itself."""
    is_risky: bool = False
    """Whether it can turn a true goal into a false one."""


@dataclass
class Search:
    session: Session
    premises: Premises
    prove: Callable[["Search", Goal, Scope], Attempt]
    is_free: Callable[[str], bool]
    """Whether the file has no such name yet."""
    routes: dict[str, str] = field(default_factory=dict)
    """What was tried, with what stopped it."""
    stuck: dict[Goal, float] = field(default_factory=dict)
    """The open goals on which automation has failed, each with how far the proof had come."""
    helper_names: dict[str, str] = field(default_factory=dict)

    def follow(self, goal: Goal, scope: Scope, move: Move, helpers: Sequence[Helper] = ()) -> Attempt:
        """Makes the move, then proves the goals that it leaves."""
        result = yield from self.session.run(goal, str(move.tactic), move.limit, move.expected)
        if move.kind:
            self.routes.setdefault(move.kind, "it left a goal open" if result else "it failed")
        if result is None or (result.goals and move.after is None):
            return None
        if barred := (yield from self.premises.barred(result.used, scope.may_lean)):
            # They came in through the `simp` set.
            lemmas = (*move.tactic.lemmas, *(f"-{name}" for name in self.session.spell(barred)))
            if not move.tactic.takes_lemmas or len(set(lemmas)) < len(lemmas):
                return None
            move = replace(move, tactic=replace(move.tactic, lemmas=lemmas))
            return (yield from self.follow(goal, scope, move, helpers))
        proof = yield from self._finish(goal, scope, move, result)
        return proof and replace(proof, helpers=tuple(helpers))

    def lemma(
        self, beside: Goal, name: str, binders: Sequence[str], count: int, conclusion: str
    ) -> Job[tuple[Helper, Goal] | None]:
        """States a helper, whose proof is yet to be found. `count` is how many names the binders have."""
        helper = Helper("", tuple(binders), conclusion, "")
        goal = yield from self.session.state(beside, helper.statement, count)
        return (replace(helper, name=self.name_for(name, helper.statement)), goal) if goal else None

    def name_for(self, wish: str, statement: str) -> str:
        if statement not in self.helper_names:
            names = (wish + (f"_{n}" if n > 1 else "") for n in range(1, 10_000))
            taken = set(self.helper_names.values())
            self.helper_names[statement] = next(n for n in names if n not in taken and self.is_free(n))
        return self.helper_names[statement]

    def assume(self, goal: Goal, helpers: Iterable[Helper]) -> Job[Goal | None]:
        for helper in helpers:
            if (extended := (yield from self.session.assume(goal, helper.name, helper.statement))) is None:
                return None
            goal = extended
        return goal

    def seems_false(self, view: View) -> Job[bool]:
        yield from self.session.learn(view.formulas)
        evaluator, variables = self.session.evaluator, view.variables
        holds, *tests = (evaluator.compile(each, variables) for each in view.formulas)
        if holds is None or not all(tests) or "Exists" in tree.heads(view.target):
            return False
        hypotheses = [each.type for each in view.hypotheses]
        return any(holds(*sample) is False for sample in samples(evaluator, variables, hypotheses, 25))

    def _finish(self, goal: Goal, scope: Scope, move: Move, result: Result) -> Attempt:
        path, children = (*scope.path, goal.key), list[Proof]()
        if any(child.key in path for child in result.goals):
            return None
        if move.is_risky:
            for child in result.goals:
                if (yield from self.seems_false((yield from self.session.view(child)))):
                    return None
        for child in result.goals:
            assert move.after is not None
            if children:
                self.stuck[child] = len(children) / len(result.goals) + 1 / len(path)
            if (
                proof := (
                    yield from self.prove(
                        self, child, replace(move.after, path=path, is_tried=move.only_rewords)
                    )
                )
            ) is None:
                return None
            self.stuck.pop(child, None)
            children.append(proof)
        return Proof(goal, (yield from self.session.view(goal)).renamed, move.tactic, result, tuple(children))
