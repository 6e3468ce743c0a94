"""Lifts a failing part into a lemma, with what is known at its place as the lemma's preconditions."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lsp_prover.verus import syntax as s
from lsp_prover.verus.probing import is_linear, unmarked
from lsp_prover.verus.search.scope import SOME_INTEGER, UNKNOWN, Scope
from lsp_prover.verus.split.parts import Part
from lsp_prover.verus.split.restating import at_call, unwrapped
from lsp_prover.verus.split.sites import STEP, Site

_MOST_FACTS = 24


@dataclass(frozen=True)
class Fact:
    claim: s.Expression
    is_vital: bool = False
    """Whether it is of the contract or the innermost loop, without which a lemma may well be false."""


@dataclass(frozen=True)
class Lemma:
    name: str
    source: str
    call: str
    is_decided: bool
    """Whether it is all linear arithmetic."""


def facts_for(site: Site, part: Part) -> list[Fact]:
    """What may be known there about the part's variables, directly or not. Verus must confirm each."""
    premises = [Fact(each) for frame in part.frames if frame.premise for each in s.conjuncts(frame.premise)]
    olds = [each for each in s.find(part.claim, s.Call) if s.callee(each) == "old" and each.arguments]
    premises += [Fact(s.Binary("==", s.Unary("*", each.arguments[0]), s.Unary("*", each))) for each in olds]
    facts = list({fact.claim: fact for fact in (*_facts_at(site), *premises)}.values())
    variables = _scope_of(site, part).types.keys()
    wanted, chosen = s.free_variables(part.claim) & variables, list[Fact]()
    while linked := [each for each in facts if each not in chosen and s.free_variables(each.claim) & wanted]:
        chosen += linked
        wanted |= {name for each in linked for name in s.free_variables(each.claim) & variables}
    return [each for each in facts if each in chosen[:_MOST_FACTS]]


def to_confirm(facts: list[Fact], part: Part) -> list[s.Expression]:
    """Each fact, also as said of the present if it speaks of `old`; and the opposite of the part."""
    claims = [each for fact in facts for each in _forms(fact, part)]
    return list(dict.fromkeys([*claims, s.Unary("!", part.claim)]))


def confirmed(
    site: Site, part: Part, facts: list[Fact], holds: Mapping[s.Expression, bool | None]
) -> list[s.Expression] | None:
    """None if the part is false there, or too little is known for a lemma to stand a chance."""
    known = []
    for fact in facts:
        forms = _forms(fact, part)
        known += [each for each in forms if holds[each]][:1]
        if fact.is_vital and all(holds[each] is False for each in forms):
            return None
    unexplained = s.free_variables(part.claim) - s.free_variables(s.Tuple(tuple(known)))
    changed = {
        s.show(each.target) for each in s.find(site.home.function, s.Assign) if each.span.end <= site.offset
    }
    return None if holds[s.Unary("!", part.claim)] or unexplained & changed else known


def lemma_for(site: Site, part: Part, facts: list[s.Expression], name: str, purpose: str) -> Lemma | None:
    """None if the type of one of its variables is not known."""
    scope, home = _scope_of(site, part), site.home
    statement = s.Tuple((*map(unmarked, facts), unmarked(part.claim)))
    taken = {name for name, _, _ in s.variable_uses(statement)}
    olds = {
        each: s.Name(s.fresh_name(f"old_{s.show(each.arguments[0])}", taken))
        for each in s.find(statement, s.Call)
        if s.callee(each) == "old" and each.arguments
    }
    statement = s.replace(statement, dict(olds.items()))
    free, this = s.free_variables(statement), s.fresh_name("this", taken)
    arguments = {name: (s.Name(name), type_) for name, type_ in scope.types.items() if name in free}
    sources: dict[str, tuple[s.Expression, s.Type]] = {
        new.text: (old, scope.type_of(old)) for old, new in olds.items()
    }
    parameters, passed = [], []
    for variable, (value, type_) in {**arguments, **sources}.items():
        argument: s.Expression = value
        if type_ == SOME_INTEGER:
            argument, type_ = s.Cast(value, s.Type("int")), s.Type("int")
        elif type_.head == "&mut":
            argument, type_ = s.Unary("&", s.Unary("*", value)), s.Type(f"&{type_.arguments[0].text}")
        if type_ == UNKNOWN or re.search(r"\b_\b|\{", type_.text):
            return None
        parameters.append(f"{this if variable == 'self' else variable}: {type_.text}")
        passed.append(s.show(argument))
    *known, claim = map(s.show, s.substitute(statement, {"self": s.Name(this)}).elements)
    clauses = [
        *(["requires", *(f"{STEP}{each}," for each in known)] if known else []),
        "ensures",
        f"{STEP}{claim},",
    ]
    rest = f"({', '.join(parameters)})"
    generics, where = _generics(site, " ".join([rest, *clauses]))
    comment = textwrap.wrap(
        f"{purpose} {_idea(part.claim, scope)}", 92, initial_indent="/// ", subsequent_indent="/// "
    )
    lines = [f"proof fn {name}{generics}{rest}{where}", *(STEP + each for each in clauses), "{", "}"]
    source = "\n".join(lines)
    if (owner := home.declared.owner) and owner.type:
        source = re.sub(r"\bSelf::", f"{owner.type.text.replace('<', '::<', 1)}::", source)
        source = re.sub(r"\bSelf\b", owner.type.text, source)
    return Lemma(
        name,
        "\n".join([*comment, source]),
        f"{name}({', '.join(passed)});",
        is_linear(statement) and not _compares_collections(part.claim, scope),
    )


def _forms(fact: Fact, part: Part) -> list[s.Expression]:
    return (
        [fact.claim] if "old" in s.free_variables(part.claim) else [unwrapped(fact.claim, "old"), fact.claim]
    )


def _scope_of(site: Site, part: Part) -> Scope:
    return site.scope.extended(each for frame in part.frames for each in frame.parameters)


def _generics(site: Site, statement: str) -> tuple[str, str]:
    owner, words = site.home.declared.owner, set(re.findall(r"'?\w+", statement))
    groups = [
        each
        for each in (owner.generics if owner else None, site.home.function.generics)
        if each and each.text
    ]
    if not any(words & {*each.names, "Self"} for each in groups):
        return "", ""
    groups.sort(key=lambda each: not each.text.startswith("<'"))
    bounds = ", ".join(each.where.removeprefix("where ") for each in groups if each.where)
    return f"<{', '.join(each.text[1:-1] for each in groups)}>", f" where {bounds}" if bounds else ""


def _idea(claim: s.Expression, scope: Scope) -> str:
    definitions = [
        each
        for node in s.find(claim, s.Expression)
        if (each := scope.definition_of(node)) and each.module is not None
    ]
    operators = {
        each.operator
        for each in s.find(claim, s.Binary)
        if not isinstance(each.right, s.Literal) and not isinstance(each.left, s.Literal)
    }
    if recursive := [each.function.name for each in definitions if each.is_recursive]:
        return f"Idea: induction, following the recursion of `{recursive[0]}`."
    if opaque := [each.function.name for each in definitions if each.is_opaque]:
        return f"Idea: reveal `{opaque[0]}`."
    if any(each.operator in ("&", "|", "^", "<<", ">>") for each in s.find(claim, s.Binary)):
        return "Idea: `by (bit_vector)`."
    if operators & {"*", "/", "%"}:
        return "Idea: `by (nonlinear_arith)`, or a lemma of `vstd::arithmetic`."
    if any(each.kind == "exists" for each in s.find(claim, s.Quantifier)):
        return "Idea: name a witness in an assertion."
    if _compares_collections(claim, scope):
        return "Idea: compare the two sides element by element, with `=~=`."
    return "Idea: derive it from what is known there, which is all in its preconditions."


def _compares_collections(claim: s.Expression, scope: Scope) -> bool:
    return isinstance(claim, s.Binary) and claim.operator == "==" and scope.is_collection(claim.left)


def _facts_at(site: Site) -> Iterator[Fact]:
    ancestors = site.ancestors
    loops = [each for each in ancestors if isinstance(each, s.Loop)]
    for claim in s.clause_expressions(site.home.function, "requires"):
        yield from _split(claim, is_vital=not loops)
    for node, inner in zip(ancestors, [*ancestors[1:], None], strict=True):
        match node:
            case s.Block(statements):
                start = inner.span.start if inner else site.offset
                yield from (
                    fact for each in statements if each.span.end <= start for fact in _facts_after(each, site)
                )
            case s.If(condition, then) if inner is not condition:
                yield from _split(_as_claim(condition) if inner is then else s.negated(condition))
            case s.Match(subject) if isinstance(inner, s.Arm):
                yield from _split(
                    s.conjunction(
                        filter(None, [_as_claim(s.LetCondition(inner.pattern, subject)), inner.guard])
                    )
                )
            case s.Loop(_, pattern, subject):
                for claim in s.clause_expressions(node, "invariant", "invariant_except_break"):
                    yield from _split(claim, is_vital=node is loops[-1])
                if pattern and isinstance(subject, s.Range) and subject.low and subject.high:
                    signs = ("<=", "<" if subject.operator == ".." else "<=")
                    yield Fact(s.Chain(signs, (subject.low, s.Name(pattern.text), subject.high)))
                elif subject and not pattern:
                    yield from _split(_as_claim(subject))
            case s.AssertForall(premise=s.Expression() as premise):
                yield from _split(unmarked(premise))


def _facts_after(statement: s.Statement, site: Site) -> Iterator[Fact]:
    match statement:
        case s.Let(s.Pattern("name", name), _, s.Expression() as value) | s.Do(
            s.Assign("=", s.Name(name), value)
        ):
            if name not in s.free_variables(value):
                yield Fact(s.Binary("==", s.Name(name), value))
            yield from _promises(value, s.Name(name), site)
        case s.Do(s.Assert(claim) | s.Assume(claim)):
            yield from _split(claim)
        case s.Do(s.AssertForall(parameters, premise, claim, _, attributes)):
            body = s.Binary("==>", premise, claim) if premise else claim
            yield Fact(s.Quantifier("forall", parameters, body, attributes))
        case s.Do(s.If(condition, then, None)) if s.find(then, s.Jump):
            yield Fact(s.negated(condition))
        case s.Do(s.Loop(kind, _, subject) as loop):
            for claim in s.clause_expressions(loop, "invariant", "ensures"):
                yield from _split(claim)
            if kind == "while" and subject:
                yield Fact(s.negated(subject))
        case s.Do(s.Block(statements, "proof" | "proof!")):
            yield from (fact for each in statements for fact in _facts_after(each, site))
        case s.Do(call):
            yield from _promises(call, None, site)


def _promises(call: s.Expression, result: s.Expression | None, site: Site) -> Iterator[Fact]:
    definition = site.scope.definition_of(call)
    if isinstance(call, s.Call | s.MethodCall) and definition:
        callee = definition.function
        for claim in s.clause_expressions(callee, "ensures"):
            hole = {callee.result.name: s.Name("?")} if callee.result and callee.result.name else {}
            claim = at_call(s.substitute(claim, hole), callee, call, "final")
            if "old" not in s.free_variables(claim) and (result or not hole):
                yield from _split(s.substitute(claim, {"?": result} if result else {}))


def _as_claim(condition: s.Expression) -> s.Expression:
    """`let Some(x) = o` says `o == Some(x)`."""
    if isinstance(condition, s.LetCondition):
        return s.Binary("==", condition.value, s.parse_expression(s.show(condition.pattern)))
    return condition


def _split(claim: s.Expression, is_vital: bool = False) -> Iterator[Fact]:
    for each in [claim] if isinstance(claim, s.Chain) else s.conjuncts(claim):
        if not s.find(each, s.LetCondition):
            yield Fact(each, is_vital)
