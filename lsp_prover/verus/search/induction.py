"""Recursive calls that a lemma could make of itself, and measures under which they end."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.additions import Addition
from lsp_prover.verus.search.lemma_calls import call_text
from lsp_prover.verus.search.normalising import Bindings, normal, opened, scope_within, unfolded, values_at
from lsp_prover.verus.search.scope import Scope, bare
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.sites import Site
from lsp_prover.verus.search.subject import Subject
from lsp_prover.verus.search.terms import Choice, Term

_MOST_STEPS = 14


@dataclass(frozen=True)
class Step:
    """New values for some parameters, and when they are smaller."""

    values: tuple[tuple[str, Term], ...]
    conditions: tuple[Term, ...]


def steps_of(subject: Subject) -> list[Step]:
    """Those of the definitions in the contract, alone and together, then those that the types allow."""
    scope, names = subject.scope, [each.name for each in subject.function.parameters]
    own = [step for call in _recursive_calls(subject) for step in _steps_of_call(call, scope, names)]
    plain = [step for name in names for step in _steps_of_type(s.Name(name), scope)]
    joined = [
        _joined(first, second)
        for first, second in permutations([*own, *plain][:8], 2)
        if first in own or scope.is_sequence(s.Name(first.values[0][0]))
    ]
    found = {frozenset(each.values): each for each in reversed([*own, *plain, *filter(None, joined)])}
    return list(reversed(found.values()))[:_MOST_STEPS] if own or _is_about_structure(subject) else []


def hypothesis(step: Step, subject: Subject) -> list[Term]:
    return [simplified(s.substitute(each, dict(step.values))) for each in subject.ensures]


def recursive_call(step: Step, subject: Subject, site: Site) -> Iterator[Addition]:
    values: Bindings = {each.name: s.Name(each.name) for each in subject.function.parameters} | dict(
        step.values
    )
    path = f"Self::{subject.function.name}" if subject.definition.owner else subject.function.name
    needs = [
        simplified(s.substitute(each, values))
        for each in subject.requires
        if t.variables(each) & dict(step.values).keys()
    ]
    needs = [each for each in needs if not any(isinstance(one, s.Quantifier) for one in t.subterms(each))]
    if text := call_text(path, subject.definition, values, site.scope):
        yield site.hint(text, "induction", 0, 1 + len(step.values), [*step.conditions, *needs])


def measures_of(subject: Subject) -> list[Term]:
    """For the function itself. One that is not an integer stands alone."""
    scope, found = subject.scope, []
    parameters: list[Term] = [s.Name(each.name) for each in subject.function.parameters if each.name]
    for call in _recursive_calls(subject):
        if definition := scope.definition_of(call):
            stated = s.clause_expressions(definition.function, "decreases")[:1]
            found += [
                simplified(
                    s.substitute(normal(each, scope_within(definition, scope)), values_at(call, definition))
                )
                for each in stated
            ]
    structures = [each for each in parameters if bare(scope.type_of(each)).head in scope.theory.datatypes]
    if first := next((each for each in found if each in structures), None):
        return [first]
    sizes = [
        t.length(each) if scope.is_collection(each) else each
        for each in parameters
        if scope.is_integer(each) or scope.is_collection(each)
    ]
    found = [t.length(each) if scope.is_collection(each) else each for each in found]
    differences = [t.minus(*pair) for pair in permutations(sizes[:4], 2) if isinstance(pair[1], s.Name)]
    return (
        t.unique(
            [
                *(each for each in found if each in sizes),
                *sizes,
                *found,
                *differences,
                *(t.plus(each, 1) for each in differences),
            ]
        )
        or structures[:1]
    )


def _recursive_calls(subject: Subject) -> list[Term]:
    scope = subject.scope
    claims = [opened(each, scope) for each in (*subject.ensures, *subject.requires)]
    parts = t.unique(part for each in claims for part in t.subterms(each))
    return [each for each in parts if (definition := scope.definition_of(each)) and definition.is_recursive]


def _is_about_structure(subject: Subject) -> bool:
    scope = subject.scope
    parts = [part for each in subject.ensures for part in t.subterms(each)]
    counts = any(s.callee(each) == "len" and not scope.is_sequence(s.arguments_of(each)[0]) for each in parts)
    return (
        counts
        or bool(_recursive_calls(subject))
        or any(s.callee(each) in ("pow", "pow2", "to_multiset") for each in parts)
    )


def _steps_of_call(call: Term, scope: Scope, names: list[str]) -> Iterator[Step]:
    definition = scope.definition_of(call)
    for conditions, inner in _calls_within(unfolded(call, scope) or t.TRUE, ()):
        if scope.definition_of(inner) is definition:
            pairs = zip(s.arguments_of(call), s.arguments_of(inner), strict=False)
            values = tuple(
                (old.text, new)
                for old, new in pairs
                if isinstance(old, s.Name) and old.text in names and old != new
            )
            if values and not any(t.loose_variables(new) for _, new in values):
                yield Step(values, tuple(each for each in conditions if not t.loose_variables(each)))


def _calls_within(term: Term, conditions: tuple[Term, ...]) -> Iterator[tuple[tuple[Term, ...], Term]]:
    if isinstance(term, Choice):
        yield from _calls_within(term.condition, conditions)
        yield from _calls_within(term.then, (*conditions, term.condition))
        yield from _calls_within(term.otherwise, (*conditions, t.opposite(term.condition)))
    elif isinstance(term, s.Binary) and term.operator in ("&&", "==>", "||"):
        yield from _calls_within(term.left, conditions)
        yield from _calls_within(
            term.right, (*conditions, t.opposite(term.left) if term.operator == "||" else term.left)
        )
    else:
        yield from [(conditions, term)] if isinstance(term, s.Call | s.MethodCall) else []
        for each in s.children(term):
            yield from _calls_within(each, conditions) if isinstance(each, s.Expression) else ()


def _steps_of_type(parameter: s.Name, scope: Scope) -> list[Step]:
    size = t.length(parameter)
    if scope.is_integer(parameter):
        options = [(t.plus(parameter, -1), t.below(t.ZERO, parameter)), (t.plus(parameter, 1), t.TRUE)]
    elif scope.is_sequence(parameter):
        parts = (t.part(parameter, t.ZERO, t.plus(size, -1)), t.part(parameter, t.ONE, size))
        options = [(each, s.Binary(">", size, t.ZERO)) for each in parts]
    elif scope.type_of(parameter).head == "Set":
        options = [
            (t.method(parameter, "remove", t.method(parameter, "choose")), s.Binary(">", size, t.ZERO))
        ]
    else:
        options = []
    return [Step(((parameter.text, value),), (condition,)) for value, condition in options]


def _joined(first: Step, second: Step) -> Step | None:
    if dict(first.values).keys() & dict(second.values).keys() or any(
        t.gap(new, s.Name(name)) == 1 for name, new in second.values
    ):
        return None
    return Step(first.values + second.values, first.conditions + second.conditions)
