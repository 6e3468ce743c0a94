"""Looks for inputs on which the claims of a function fail, and picks the one that answers an obligation."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Counterexample
from lsp_prover.core.outcome import Subject as Blamed
from lsp_prover.verus import scanner
from lsp_prover.verus import syntax as s
from lsp_prover.verus.obligations import quoted
from lsp_prover.verus.report import Kind
from lsp_prover.verus.testing.machine import State, Violation
from lsp_prover.verus.testing.operators import COMPARISONS
from lsp_prover.verus.testing.program import RESULT
from lsp_prover.verus.testing.quantifiers import instances_in
from lsp_prover.verus.testing.trials import Arguments, Site, Subject, Trial, site_of
from lsp_prover.verus.testing.values import UNSURE, Value, shown, size

_INPUTS = 400
_STEPS = 25_000
_INPUTS_AFTER_A_FIND = 40
_INVARIANTS = (Kind.INVARIANT_ON_ENTRY, Kind.INVARIANT_NOT_KEPT)
_MOST_VALUES = 8


@dataclass
class Exploration:
    admitted: list[Arguments] = field(default_factory=list)
    """The inputs that surely meet the precondition, and on which the whole run could be followed."""
    drawn: int = 0
    found: dict[Site, list[tuple[Arguments, Violation]]] = field(default_factory=dict)
    """For each site, the best witnesses first."""


def explore(subject: Subject) -> Exploration:
    exploration, left = Exploration(), _INPUTS
    ranks: dict[int, tuple[bool, int]] = {}
    for arguments in subject.inputs(_INPUTS, _STEPS):
        trial, is_sure = subject.run(Trial(arguments)), subject.surely_admits(arguments)
        exploration.drawn += 1
        if trial.is_complete and is_sure:
            exploration.admitted.append(arguments)
        for site, violation in trial.violations.items():
            ranks[id(violation)] = (not is_sure, size(arguments))
            exploration.found.setdefault(site, []).append((arguments, violation))
            if is_sure and not violation.is_step:
                left = min(left, _INPUTS_AFTER_A_FIND)
        if not (left := left - 1):
            break
    for site, witnesses in exploration.found.items():
        exploration.found[site] = sorted(witnesses, key=lambda pair: ranks[id(pair[1])])[:3]
    return exploration


def sites_for(exploration: Exploration, target: Obligation, others: Collection[Obligation]) -> list[Site]:
    """Those that answer for the target, the best first. `others` are all the obligations of its function.

    A false statement comes before a false step. A failure with no obligation of its own is one that Verus
    did not report, because a step before it was assumed: that step answers for it, or else the first
    obligation does.
    """
    violations = {site: witnesses[0][1] for site, witnesses in exploration.found.items()}
    own = [site for site, violation in violations.items() if is_about(violation, target)]
    hides = target.kind in (scanner.PLACEHOLDER, Kind.ASSERTION, Kind.RESOURCE_LIMIT, *_INVARIANTS)
    is_first = all(target.span <= each.span for each in others)
    unreported = [
        site
        for site, violation in violations.items()
        if (hides or is_first)
        and not violation.is_step
        and not any(is_about(violation, each) for each in (target, *others))
    ]
    return sorted([*own, *unreported], key=lambda site: violations[site].is_step)


def is_about(violation: Violation, obligation: Obligation) -> bool:
    node, span = violation.node, obligation.span
    if isinstance(node, s.Assume):
        return span == node.span
    if violation.kind != obligation.kind:
        return False
    if isinstance(node, s.Assert | s.AssertForall):
        return node.claim.span.touches(span)
    if violation.kind is Kind.POSTCONDITION and node.span.end - node.span.start == len(obligation.goal):
        # The clause of a trait in another file is shown at the exit, so it is known by its text.
        own = violation.state.scope.definition.declared.item.clauses
        is_inherited = not any(each.span.contains(node.span) for each in own)
        return node.span == span or (is_inherited and obligation.declaration.span.contains(span))
    # Verus's span may take in parentheses that the tree leaves out.
    return span.contains(node.span) and node.span.start - span.start == span.end - node.span.end


def described(
    subject: Subject, arguments: Arguments, violation: Violation, target: Obligation, code: tuple[str, ...]
) -> Counterexample:
    """Not yet confirmed."""
    definition, node, state = subject.definition, violation.node, violation.state
    blamed = Blamed.STEP if violation.is_step else Blamed.STATEMENT
    entry = subject.routine.on_entry(arguments).variables
    inputs = {name: shown(value) for name, value in entry.items() if not is_hidden(name)}
    subject.machine.steps = _STEPS
    claim = s.without_triggers(violation.claim)
    if violation.kind is Kind.OVERFLOW and isinstance(claim, s.Binary):
        said, values = (
            f"{s.show(claim.left)} does not overflow",
            _values(s.find(claim.left, s.Expression)[:2], state),
        )
    else:
        said, values = s.show(claim), _sides(claim, state)
        if violation.kind in (Kind.PRECONDITION, Kind.DIVISION_BY_ZERO, Kind.OVERFLOW):
            said = f"{quoted(node.span.of(subject.machine.program.sources[target.path]))} requires {said}"
    for name in sorted(s.free_variables(claim) & state.variables.keys()):
        is_final = name in definition.borrowed and violation.kind is Kind.POSTCONDITION
        if not any(
            name in other and value == shown(state.variables[name]) for other, value in values.items()
        ):
            values[f"final({name})" if is_final else name] = shown(state.variables[name])
    return Counterexample(
        Blamed.INVARIANT if violation.kind in _INVARIANTS else blamed,
        confirmed=False,
        witness=tuple(inputs.items()),
        values=tuple((_readable(term), value) for term, value in values.items() if inputs.get(term) != value)[
            :_MOST_VALUES
        ],
        claim=_readable(said),
        span=node.span
        if definition.function.span.contains(node.span) and not is_about(violation, target)
        else None,
        code=() if violation.is_step else code,
    )


def is_hidden(name: str) -> bool:
    """Whether the variable is one that the user did not write."""
    return bool(re.fullmatch(r"old .*|(limit|at|argument)_\d+|now_", name))


def smallest(subject: Subject, arguments: Arguments, violation: Violation) -> tuple[Arguments, Violation]:
    site = site_of(violation)
    shrunk = subject.shrunk(arguments, site)
    if subject.surely_admits(arguments) and not subject.surely_admits(shrunk):
        return arguments, violation
    return shrunk, subject.run(Trial(shrunk, site)).violations.get(site, violation)


def _readable(code: str) -> str:
    return re.sub(rf"\b{RESULT}\b", "result", code)


def _sides(claim: s.Expression, state: State) -> dict[str, str]:
    """The values that show why a claim is false: it follows the part that fails, down to a comparison."""
    try:
        match claim:
            case s.Quantifier("forall"):
                instances, scope = instances_in(claim, state)
                for instance in instances:
                    inner = State({**state.variables, **instance}, scope)
                    if inner.value(claim.body) is False:
                        return {name: shown(value) for name, value in instance.items()} | _sides(
                            claim.body, inner
                        )
            case s.Binary("==>", _, conclusion) | s.Block((s.Do(conclusion, False),)):
                return _sides(conclusion, state)
            case s.Binary(symbol, left, right) if symbol in COMPARISONS or symbol == "<==>":
                return _values((left, right), state)
            case _ if len(parts := s.conjuncts(claim)) > 1:
                return _sides(next(part for part in parts if state.value(part) is False), state)
            case s.Call(_, arguments):
                return _values(arguments, state)
        return _values((claim,), state) if state.value(claim) is not False else {}
    except (*UNSURE, StopIteration):
        return {}


def _values(terms: Collection[s.Expression], state: State) -> dict[str, str]:
    values: dict[str, Value] = {
        s.show(each): state.value(each) for each in terms if not isinstance(each, s.Literal)
    }
    return {name: shown(value) for name, value in values.items() if value is not None}
