"""Everything that might go into the proof of one function, up to a level of boldness."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from lsp_prover.core.text import Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import hints, induction
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.additions import Addition, Part
from lsp_prover.verus.search.arithmetic_hints import (
    bit_vector_hints,
    growth_hints,
    missing_premises,
    nonlinear_hints,
)
from lsp_prover.verus.search.fronts import Guess
from lsp_prover.verus.search.invariants import Invariants, Test
from lsp_prover.verus.search.lemma_calls import Callable, lemma_hints, lifted_hints
from lsp_prover.verus.search.loops import Loops
from lsp_prover.verus.search.numeric_invariants import measures
from lsp_prover.verus.search.sites import Site, sites_of
from lsp_prover.verus.search.subject import Subject
from lsp_prover.verus.search.terms import Term
from lsp_prover.verus.search.theory import Definition
from lsp_prover.verus.search.writing import text_of

_MOST_MEASURES = (5, 16, 16)
_MOST_GUESSES_HELPED = 24
_MOST_HINTS_PER_SITE = 90
# Verus starts a solver for each of these.
_MOST_SIDE_QUERIES = 12


@dataclass
class Proposer:
    subject: Subject
    failures: Sequence[Span] = ()
    test: Test = lambda loop, claim: set()
    proved: set[tuple[int, str]] = field(default_factory=set)
    """The invariants that need no more help, each with the start of its loop."""

    def __post_init__(self) -> None:
        self._loops = Loops(self.subject)
        self._ghosts: dict[Term, Term] = {
            t.old(name): s.Name(self.subject.name_on_entry(name)) for name in self.subject.initial_values
        }
        self._invariants = Invariants(self._loops, self.test)

    def propose(self, level: int, lemmas: Sequence[Callable]) -> list[Addition]:
        found: list[Addition] = []
        helped: dict[Span, list[Guess]] = {}
        for loop in self.subject.loops:
            guesses = self._invariants.guesses(loop, level)
            found += [self._invariant(loop, *each, position) for position, each in enumerate(guesses.items())]
            ranked = sorted(
                guesses,
                key=lambda each: bool(guesses[each].level) and (loop.span.start, each) not in self.proved,
            )
            helped[loop.span] = [guesses[each] for each in ranked[:_MOST_GUESSES_HELPED]]
            if loop.kind != "for" and not s.clause_expressions(loop, "decreases"):
                setting = self._loops.setting_of(loop)
                found += _measures([text_of(each, setting.scope) for each in measures(setting)], loop, level)
        stated = {loop.span: self._invariants.stated(loop) for loop in self.subject.loops}
        found += self._hints(sites_of(self._loops, helped, stated, self.failures), level, lemmas)
        function = self.subject.function
        recurses = self.subject.is_recursive or any(each.method == "induction" for each in found)
        if recurses and not s.clause_expressions(function, "decreases"):
            found += _measures(
                [text_of(each, self.subject.scope) for each in induction.measures_of(self.subject)],
                function,
                level,
            )
        return _without_repeats(found)

    def recursive_definitions(self) -> list[Definition]:
        """The user's, as far as the contract and assertions reach."""
        scope = self.subject.scope
        start = Site(
            0,
            scope,
            (),
            (
                *self.subject.ensures,
                *self.subject.requires,
                *(each.claim for each in self._loops.events_from(self.subject.body.span.start)),
            ),
        )
        found = t.unique(filter(None, map(scope.definition_of, start.parts)))
        return [
            each
            for each in found
            if each.is_recursive and each.module is not None and scope.theory.shows_body_of(each)
        ]

    def _invariant(self, loop: s.Loop, text: str, guess: Guess, position: int) -> Addition:
        needs_ghost = any(each.name in t.variables(guess.term) for each in self.subject.ghosts)
        cost = len(text) / 20 + position / 100 + 3 * needs_ghost
        return Addition(
            Part.INVARIANT,
            text,
            loop.span.start,
            guess.level,
            cost,
            method="loop invariants",
            group="bold invariants" * (guess.level > 1),
        )

    def _hints(self, sites: list[Site], level: int, lemmas: Sequence[Callable]) -> Iterator[Addition]:
        subject, first = self.subject, self.subject.body.span.start + 1
        start = Site(first, subject.scope_at(first), ())
        steps = (
            induction.steps_of(subject)
            if subject.function.mode == "proof" and not subject.function.result
            else []
        )
        hypotheses = tuple(each for step in steps[:4] for each in induction.hypothesis(step, subject))
        sites = [replace(each, guesses=each.guesses + hypotheses) for each in sites]
        yield from (
            each
            for each in hints.definition_hints(start, sites, has_loops=bool(subject.loops))
            if each.level <= level
        )
        yield from lifted_hints(start, sites, lemmas) if level else ()
        for assertion in s.find(subject.body, s.Assert) if level else ():
            for site in (each for each in sites if each.offset == assertion.span.start):
                yield from (
                    missing_premises(assertion, site, self._ghosts)
                    if assertion.prover == "nonlinear_arith"
                    else ()
                )
        side_queries = _MOST_SIDE_QUERIES
        for site in sites:
            calls = [
                each
                for step in steps
                if site.offset == subject.body.span.end - 1
                for each in induction.recursive_call(step, subject, site)
            ]
            # The hypothesis of a step holds only where the step is taken.
            for step in steps[:2] if calls and level else ():
                goals = tuple(
                    replace(each, conditions=(*each.conditions, *step.conditions)) for each in site.goals
                )
                taken = replace(site, goals=goals, guesses=tuple(induction.hypothesis(step, subject)))
                calls += islice(nonlinear_hints(taken, self._ghosts), 2)
            for hint in [
                *calls,
                *islice(_without_repeats(self._hints_at(site, level, lemmas)), _MOST_HINTS_PER_SITE),
            ]:
                cost = sum(" by (" in each.text for each in (hint, *hint.children))
                if cost <= side_queries:
                    side_queries -= cost
                    yield hint

    def _hints_at(
        self, site: Site, level: int, lemmas: Sequence[Callable], *, nested: bool = False
    ) -> Iterator[Addition]:
        """In the order in which they may build on one another."""
        basic = [*hints.extensionality_hints(site), *hints.kept_witnesses(site)]
        yield from (each for each in basic if each.level <= level)
        if not level:
            return
        yield from hints.shifted_indices(site) if not nested else ()
        yield from lemma_hints(site, lemmas)
        yield from hints.witness_hints(site)
        yield from islice(bit_vector_hints(site), 6)
        yield from islice(growth_hints(site), 3) if self.subject.function.mode == "proof" else ()
        yield from islice(nonlinear_hints(site, self._ghosts), 6)
        for head, goal, inner in islice(hints.pointwise_sites(site), 6) if not nested else ():
            steps = _without_repeats(self._hints_at(inner, level, lemmas, nested=True))
            names = inner.scope.types.keys() - site.scope.types.keys()
            steps = [each for each in steps if names.intersection(s.tokenize(each.text).texts)][:16]
            if not goal.is_guess or any(
                each.method not in (hints.EXTENSIONALITY, "triggers") for each in steps
            ):
                yield site.hint(head, "assert forall", 1, 6, goal.conditions, steps)
        yield from hints.restated_goals(site) if not nested else ()


def _measures(texts: Iterable[str], owner: s.Node, level: int) -> list[Addition]:
    some = t.unique(filter(None, texts))[: _MOST_MEASURES[level]] or ["0int"]
    return [Addition(Part.MEASURE, each, owner.span.start, method="decreases") for each in some]


def _without_repeats(additions: Iterable[Addition]) -> list[Addition]:
    found: dict[tuple[object, ...], Addition] = {}
    for each in additions:
        found.setdefault((each.part, each.at, each.text, *(child.text for child in each.children)), each)
    return list(found.values())
