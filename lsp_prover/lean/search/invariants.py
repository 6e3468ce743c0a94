"""Chooses an invariant by testing alone, so that Lean is asked only about one that is likely to work.

A candidate must hold in every state that random runs reach. Then states are disturbed. One is a witness
against the choice so far if it meets the choice and yet ends in a wrong result, or steps to a state that
does not meet it. The candidate that rules out most witnesses for its cost is added, until none is left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from lsp_prover.lean.search.candidates import candidates, magnitude
from lsp_prover.lean.search.loops import Form, Loop
from lsp_prover.lean.search.so_far import Setting
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.builtins import Value
from lsp_prover.lean.search.terms.evaluate import Compiled, Evaluator, Unsupported
from lsp_prover.lean.search.terms.polynomials import relations
from lsp_prover.lean.search.terms.samples import Sample, Sampler, samples
from lsp_prover.lean.search.terms.tree import Term

_RUNS, _LONGEST_RUN, _DISTURBED, _WITNESSES, _MOST_CLAUSES, _ATTEMPTS = 90, 16, 2500, 40, 9, 6


@dataclass(frozen=True)
class Invariant:
    clauses: tuple[Term, ...]
    done: tuple[Term, Term] | None
    """A list of the state and a variable for what it has lost, if the clauses use that."""
    measure: Term | None
    """For a `while`: a number that falls with each step."""


def invariants(
    evaluator: Evaluator,
    loop: Loop,
    goal: Term,
    inputs: Sequence[Term],
    hypotheses: Sequence[Term],
    taken: set[str],
) -> Iterator[Invariant]:
    """The best first. `goal` mentions the loop's call, and none of the user's plain definitions."""
    result = tree.variable("%result", loop.call.type)
    goal = tree.replaced(goal, {loop.call: result})
    try:
        trials = _Trials(evaluator, loop, goal, result, inputs, hypotheses, taken)
    except Unsupported:
        return
    # Where the code has its own way to say an equation, automation does better with that.
    costs = {each: each.size + 4.0 for each in trials.relations()} | candidates(trials.setting)
    costs = {each: cost + _luck(trials.setting, each) for each, cost in costs.items()}
    tests = trials.surviving(sorted(costs, key=lambda each: costs[each]))
    strides = trials.setting.strides
    bounds = [
        each
        for each in tests
        if each.size <= 4 and each.head == "LE.le" and each.args[0] in strides and each.args[1] not in strides
    ]
    measure = trials.measure() if loop.form is Form.WHILE else None
    if loop.form is Form.WHILE and measure is None:
        return
    offered: list[list[Term]] = []

    def offer(clauses: list[Term]) -> Iterator[Invariant]:
        if all(set(clauses) != set(each) for each in offered):
            offered.append(clauses)
            consumed = trials.setting.consumed
            uses_done = consumed and any(tree.contains(each, consumed[1]) for each in clauses)
            yield Invariant(
                tuple(sorted(clauses, key=lambda each: each.size)), consumed if uses_done else None, measure
            )

    bans = [frozenset[Term]()]
    for ban in islice(bans, _ATTEMPTS):
        chosen, is_enough = _choose(
            trials, {each: test for each, test in tests.items() if each not in ban}, costs
        )
        if is_enough:
            yield from offer(chosen)
            # Tests may show that a bound can be done without, where a proof would be easier with it.
            if len(offered) == 2 and loop.form is Form.FUNCTION:
                yield from offer(tree.unique([*bounds[:1], *offered[0]]))
        bans += [ban | {each} for each in sorted(chosen, key=lambda each: -costs[each])]


def _luck(setting: Setting, formula: Term) -> float:
    """A counter that keeps pace with the list, though some path holds it back, does so for a deep reason."""
    if not (
        setting.consumed and formula.head in ("Eq", "LE.le") and tree.contains(formula, *setting.consumed)
    ):
        return 0
    updates = zip(*(path.following for path in setting.loop.paths if path.following), strict=True)
    uneven = [each for each, some in zip(setting.loop.state, updates, strict=True) if each in some]
    return 20 * any(each in setting.strides and tree.contains(formula, each) for each in uneven)


def _choose(
    trials: "_Trials", tests: dict[Term, Compiled], costs: dict[Term, float]
) -> tuple[list[Term], bool]:
    """If they are not enough, the first is one that a step breaks, or there are none."""
    chosen: list[Term] = []
    while witnesses := trials.witnesses([tests[each] for each in chosen]):
        some = witnesses[:: max(1, len(witnesses) // _WITNESSES)]
        gains = {
            each: sum(not test(*state) for state, _ in some) / (costs[each] + 6)
            for each, test in tests.items()
            if each not in chosen
        }
        best = max(gains, key=lambda each: gains[each], default=None)
        if best is None or not gains[best] or len(chosen) == _MOST_CLAUSES:
            broken = [each for each in chosen if any(after and not tests[each](*after) for _, after in some)]
            return broken[-1:], False
        chosen.append(best)
    for each in sorted(chosen, key=lambda each: -costs[each]):
        if not trials.witnesses([tests[other] for other in chosen if other != each]):
            chosen.remove(each)
    return chosen, True


class _Trials:
    """A state is the values of the inputs, of the loop's state and, last, of the elements that are done."""

    def __init__(
        self, evaluator: Evaluator, loop: Loop, goal: Term, result: Term, inputs: Sequence[Term],
        hypotheses: Sequence[Term], taken: set[str],
    ) -> None:  # fmt: skip
        self._evaluator, self._loop, self._split = evaluator, loop, len(inputs)
        self._variables = [*inputs, *loop.state]
        self._step = self._needed(loop.step, self._variables)
        self._holds = self._needed(goal, [*inputs, result])
        self._starts = [self._needed(each, inputs) for each in loop.start]
        self._count = loop.count and self._needed(loop.count, inputs)
        self._allowed = [test for each in hypotheses if (test := evaluator.compile(each, inputs))]
        runs = [run for sample in samples(evaluator, inputs, hypotheses, _RUNS) if (run := self._run(sample))]
        self._steps = [pair for run in runs for pair in pairwise(run)]
        if len(self._steps) < 4:
            raise Unsupported
        taken = {*taken, *(each.data for each in loop.state)}
        parts = dict(
            pair for each, start in zip(loop.state, loop.start, strict=True) for pair in _parts(each, start)
        )
        self._rest = next((n for n in range(self._split, len(self._variables)) if self._is_consumed(n)), None)
        done = tree.variable(
            tree.fresh_name("done", taken), None if self._rest is None else self._variables[self._rest].type
        )
        consumed = None if self._rest is None else (self._variables[self._rest], done)
        strides = {part: stride for part in parts if (stride := self._stride(part))}
        self.setting = Setting(
            loop, goal, result, hypotheses, inputs, parts, strides, consumed, frozenset({*taken, done.data})
        )
        self._variables.append(done)
        self._reached = list(dict.fromkeys(self._with_done(state) for run in runs for state in reversed(run)))
        self._disturbed = list(self._disturb())

    def surviving(self, formulas: Sequence[Term]) -> dict[Term, Compiled]:
        """Those that hold wherever a run came, in order. Of several that act alike, only the first."""
        found: dict[Term, Compiled] = {}
        states, seen = list(self._reached), set()
        probes = [state for state, _ in self._disturbed[:: max(1, len(self._disturbed) // 150)]]
        for formula in formulas:
            if (test := self._evaluator.compile(formula, self._variables)) is None:
                continue
            failure = next((n for n, state in enumerate(states) if not test(*state)), None)
            if failure is not None:
                states.insert(0, states.pop(failure))  # It is likely to refute the next one too.
            elif (behaviour := tuple(test(*state) for state in probes)) not in seen or formula.size < 6:
                seen.add(behaviour)
                found[formula] = test
        return found

    def witnesses(self, tests: Sequence[Compiled]) -> list[tuple[Sample, Sample | None]]:
        return [
            (state, after)
            for state, after in self._disturbed
            if all(test(*state) for test in tests) and not (after and all(test(*after) for test in tests))
        ]

    def relations(self) -> Iterator[Term]:
        values = (*self.setting.inputs, *(self.setting.consumed or ())[1:], *self.setting.parts)
        numbers = [magnitude(each) for each in values if each.has_type("Nat", "Int", *tree.SEQUENCES)]
        tests = [self._needed(each, self._variables) for each in numbers]
        rows = [[test(*state) for test in tests] for state in self._reached[:: 1 + len(self._reached) // 60]]
        return relations(numbers, rows)

    def measure(self) -> Term | None:
        numbers = [each for each in self.setting.parts if each.has_type("Nat", "Int")]
        numbers += [tree.length(each) for each in self.setting.parts if each.has_type(*tree.SEQUENCES)]
        for test in (each for path in self._loop.paths if path.following for each in path.conditions):
            if test.head in ("LT.lt", "LE.le", "GT.gt", "GE.ge", "Ne") and test.args[0].has_type(
                "Nat", "Int"
            ):
                low, high = test.args[::-1] if test.head in ("GT.gt", "GE.ge") else test.args
                numbers += [
                    tree.minus(high, low),
                    tree.minus(tree.plus(high, tree.number(1, high.type)), low),
                ]
        numbers += [
            tree.minus(each, part)
            for part in self.setting.strides
            for each in self.setting.inputs
            if each.type == part.type
        ]
        for number in numbers:
            measure = number if number.type == tree.NAT else Term("Int.toNat", tree.NAT, [number])
            value = self._evaluator.compile(measure, self._variables[:-1])
            if value and all((value(*after) or 0) < (value(*before) or 0) for before, after in self._steps):
                return measure
        return None

    def _needed(self, term: Term, variables: Sequence[Term]) -> Compiled:
        if (compiled := self._evaluator.compile(term, variables)) is None:
            raise Unsupported
        return compiled

    def _run(self, inputs: Sample) -> list[Sample]:
        """Empty if the run is too long or ends wrongly. A hypothesis that cannot be run may rule that out."""
        states = [(*inputs, *(start(*inputs) for start in self._starts))]
        while len(states) <= _LONGEST_RUN and None not in states[-1] and (outcome := self._step(*states[-1])):
            if not outcome[0]:
                return states if self._holds(*inputs, outcome[1]) else []
            states.append((*inputs, *outcome[1]))
        return []

    def _is_consumed(self, position: int) -> bool:
        is_list = self._loop.form is Form.FUNCTION and self._variables[position].has_type("List")
        return is_list and all(
            old[position] and old[position][1:] == new[position] for old, new in self._steps
        )

    def _stride(self, part: Term) -> int:
        if not part.has_type("Nat", "Int"):
            return 0
        value = self._needed(part, self._variables)
        moves = {value(*after) - value(*before) for before, after in self._steps}
        is_steady = len(moves) == 1
        is_index = any(
            each.head.startswith("GetElem") and each.args[1] == part for each in tree.walk(self._loop.step)
        )
        return max(moves, key=abs) if is_steady or (is_index and min(moves) * max(moves) >= 0) else 0

    def _whole(self, state: Sample) -> Value:
        assert self._rest is not None
        return self._starts[self._rest - self._split](*state[: self._split])

    def _with_done(self, state: Sample) -> Sample:
        if self._rest is None:
            return *state, ()
        whole = self._whole(state)
        return *state, whole[: len(whole) - len(state[self._rest])]

    def _disturb(self) -> Iterator[tuple[Sample, Sample | None]]:
        """States near those reached, each with the next one, or with None if it stops with a wrong result."""
        sampler, seen = Sampler(self._evaluator.definitions, [self.setting.goal]), set(self._reached)
        pick, count = sampler.random, len(self._variables) - 1
        for _ in range(_DISTURBED):
            sampler.restart()
            values = list(pick.choice(self._reached)[:-1])
            for _ in range(pick.choice((1, 1, 2, 3))):
                at = pick.randrange(self._split if pick.random() < 0.6 else 0, count)
                values[at] = sampler.nearby(values[at], self._variables[at].type)
            inputs = tuple(values[: self._split])
            if not all(test(*inputs) for test in self._allowed):
                continue
            if self._count and values[self._split] > (self._count(*inputs) or 0):
                continue
            if self._rest is not None:
                if (whole := self._whole(inputs)) is None:
                    continue
                values[self._rest] = whole[max(0, len(whole) - len(values[self._rest])) :]
            state = self._with_done(tuple(values))
            if state not in seen and (outcome := self._step(*values)):
                seen.add(state)
                if outcome[0]:
                    yield state, self._with_done((*inputs, *outcome[1]))
                elif self._holds(*inputs, outcome[1]) is False:
                    yield state, None


def _parts(value: Term, start: Term) -> Iterator[tuple[Term, Term]]:
    if value.type is None or value.type.head not in ("Prod", "MProd"):
        yield value, start
        return
    for n, field in enumerate(("fst", "snd")):
        head, type = f"{value.type.head}.{field}", value.type.args[n]
        inner = start.args[n] if start.head.endswith("Prod.mk") else Term(head, type, [start])
        yield from _parts(Term(head, type, [value]), inner)
