"""What is known at a place in a function, and whether that is enough for a lemma to stand on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lsp_prover.verus import syntax as s
from lsp_prover.verus.probing import unmarked
from lsp_prover.verus.split.parts import Part
from lsp_prover.verus.split.restating import at_call, unwrapped
from lsp_prover.verus.split.sites import Site

_MOST_FACTS = 24
_READERS = frozenset({"len", "is_empty", "get", "iter", "clone", "contains", "contains_key", "as_slice"})


@dataclass(frozen=True)
class Fact:
    claim: s.Expression
    since: int = 0
    """The offset from which it describes its variables. A mere test, such as `i < n`, describes none."""
    is_invariant: bool = False
    """Of the innermost loop."""


def facts_for(site: Site, part: Part) -> list[Fact]:
    """What may be known there about the part's variables, directly or not. Verus must confirm each."""
    facts = [
        *_facts_at(site),
        *(fact for frame in part.frames if frame.premise for fact in _split(frame.premise)),
    ]
    for old in (each for each in s.find(part.claim, s.Call) if s.callee(each) == "old" and each.arguments):
        facts.append(Fact(s.Binary("==", s.Unary("*", old.arguments[0]), s.Unary("*", old)), site.offset))
    facts += _in_terms_of_old(site)
    variables = part.scope_at(site).types.keys()
    wanted, chosen = s.free_variables(part.claim) & variables, list[Fact]()
    while linked := [each for each in facts if each not in chosen and s.free_variables(each.claim) & wanted]:
        chosen += linked
        wanted |= {name for each in linked for name in s.free_variables(each.claim) & variables}
    return [each for each in facts if each in chosen[:_MOST_FACTS]]


def to_confirm(facts: list[Fact], part: Part) -> list[s.Expression]:
    """Each fact in each of its forms, and the opposite of the part."""
    claims = [each for fact in facts for each in _forms(fact, part)]
    return list(dict.fromkeys([*claims, s.Unary("!", part.claim)]))


def confirmed(
    site: Site, part: Part, facts: list[Fact], holds: Mapping[s.Expression, bool | None]
) -> list[s.Expression] | None:
    """None if the part is false there, or a lemma would be false for want of what the code has done.

    That is so when one of its variables has been set or changed and nothing since describes it, as after a
    loop with no invariant for it.
    """
    kept = {fact: next((each for each in _forms(fact, part) if holds[each]), None) for fact in facts}
    if holds[s.Unary("!", part.claim)] or any(fact.is_invariant and not kept[fact] for fact in facts):
        return None
    bindings = s.bindings_at(site.home.function, site.offset)
    bound = {each.name for frame in part.frames for each in frame.parameters}
    for name in (_present_variables(part.claim) & bindings.keys()) - bound:
        described = [fact.since for fact, form in kept.items() if form and name in _present_variables(form)]
        changed = max(_changes(site, name, bindings[name]), default=0)
        was_described = any(name in s.free_variables(fact.claim) for fact in facts)
        if max(described, default=-1) < changed and (changed or was_described):
            return None
    claims = (form for form in kept.values() if form)
    return list(
        dict.fromkeys(
            each for form in claims for each in ([form] if isinstance(form, s.Chain) else s.conjuncts(form))
        )
    )


def _forms(fact: Fact, part: Part) -> list[s.Expression]:
    """What is said of `old(x)` may still hold of `x`, which is simpler."""
    speaks_of_old = "old" in s.free_variables(part.claim)
    return [fact.claim] if speaks_of_old else [unwrapped(fact.claim, "old"), fact.claim]


def _present_variables(claim: s.Expression) -> frozenset[str]:
    olds = [each for each in s.find(claim, s.Call) if s.callee(each) == "old"]
    return s.free_variables(s.replace(claim, dict.fromkeys(olds, s.Tuple())))


def _changes(site: Site, name: str, binder: s.Node) -> Iterator[int]:
    """Where each statement before the site, or loop around it, begins that may set the variable."""
    if isinstance(binder, s.Let):
        yield binder.span.start
    if not site.home.subject.is_mutable(name, site.offset):
        return
    for node in site.ancestors:
        earlier = (
            [each for each in node.statements if each.span.end <= site.offset]
            if isinstance(node, s.Block)
            else []
        )
        for statement in (*earlier, *([node] if isinstance(node, s.Loop) else [])):
            code = s.walk(statement, lambda each: not isinstance(each, s.Clause | s.Assert | s.AssertForall))
            if any(name in s.free_variables(place) for each in code for place in _places_set(each, site)):
                yield statement.span.start


def _places_set(node: s.Node, site: Site) -> list[s.Expression]:
    if isinstance(node, s.Assign):
        place = node.target
        while isinstance(place, s.Index | s.Field | s.Unary):
            place = place.operand
        return [place]
    if not isinstance(node, s.Call | s.MethodCall) or s.callee(node) in _READERS:
        return []
    arguments = s.arguments_of(node)
    if definition := site.scope.definition_of(node):
        pairs = zip(definition.function.parameters, arguments, strict=False)
        return [value for each, value in pairs if each.type and each.type.head == "&mut"]
    return list(arguments[:1] if isinstance(node, s.MethodCall) else arguments)


def _facts_at(site: Site) -> Iterator[Fact]:
    ancestors = site.ancestors
    loops = [each for each in ancestors if isinstance(each, s.Loop)]
    for claim in s.clause_expressions(site.home.function, "requires"):
        yield from _split(claim)
    for node, inner in zip(ancestors, [*ancestors[1:], None], strict=True):
        match node:
            case s.Block(statements):
                end = inner.span.start if inner else site.offset
                for statement in (each for each in statements if each.span.end <= end):
                    yield from _facts_after(statement, site)
            case s.If(condition, then) if inner is not condition:
                yield from _split(_as_claim(condition) if inner is then else s.negated(condition))
            case s.Match(subject) if isinstance(inner, s.Arm):
                for test in filter(None, (_as_claim(s.LetCondition(inner.pattern, subject)), inner.guard)):
                    yield from _split(test)
            case s.Loop(_, pattern, subject):
                for claim in s.clause_expressions(node, "invariant", "invariant_except_break"):
                    yield from _split(claim, node.span.start, is_invariant=node is loops[-1])
                if pattern and isinstance(subject, s.Range) and subject.low and subject.high:
                    signs = ("<=", "<" if subject.operator == ".." else "<=")
                    yield Fact(s.Chain(signs, (subject.low, s.Name(pattern.text), subject.high)))
                elif subject and not pattern:
                    yield from _split(_as_claim(subject))
            case s.AssertForall(premise=s.Expression() as premise):
                yield from _split(unmarked(premise))


def _in_terms_of_old(site: Site) -> Iterator[Fact]:
    """Guesses at each `&mut` parameter and each `let` from the values on entry, right if each is set once."""
    function = site.home.function
    borrowed = {
        each.name: each.type for each in function.parameters if each.type and each.type.head == "&mut"
    }
    olds = {name: s.Call(s.Name("old"), (s.Name(name),)) for name in borrowed}
    blocks = (each for each in site.ancestors if isinstance(each, s.Block))
    earlier = [each for block in blocks for each in block.statements if each.span.end <= site.offset]
    values: dict[s.Expression, s.Expression] = {}
    for statement in earlier if borrowed else ():
        match statement:
            case s.Let(s.Pattern("name", name), _, s.Expression() as value) if olds.keys() & s.free_variables(
                value
            ):
                yield Fact(s.Binary("==", s.Name(name), s.substitute(value, olds)), statement.span.start)
                definition = site.scope.definition_of(value)
                if definition and definition.function.mode == "exec":
                    promised = _promises(value, s.Name(name), site, statement.span.start)
                    yield from (Fact(s.substitute(each.claim, olds), each.since) for each in promised)
            case s.Do(
                s.Assign("=", s.Index(place, index), value) | s.MethodCall(place, "set", (index, value))
            ):
                values[place] = s.MethodCall(
                    s.Postfix("@", place), "update", (s.Cast(index, s.Type("int")), value)
                )
            case s.Do(s.MethodCall(place, "push", arguments)):
                values[place] = s.MethodCall(s.Postfix("@", place), "push", arguments)
            case s.Do(s.Assign(operator, place, value)):
                values[place] = value if operator == "=" else s.Binary(operator[:-1], place, value)
    for name, type_ in borrowed.items():
        datatype = site.scope.theory.datatypes.get(site.scope.resolved(type_.arguments[0]).head)
        is_struct = datatype and datatype.kind == "struct" and not site.scope.is_sequence(s.Name(name))
        members = datatype.variants[0].members if datatype and is_struct else ()
        whole = s.Name(name) if site.scope.is_sequence(s.Name(name)) else s.Unary("*", s.Name(name))
        equations = []
        places: list[s.Expression] = [s.Field(s.Name(name), each.name) for each in members]
        for place in places or [whole]:
            value = values.get(place, place)
            now = (
                s.Postfix("@", place)
                if isinstance(value, s.MethodCall) and value.receiver == s.Postfix("@", place)
                else place
            )
            equations.append(s.Binary("==", now, s.substitute(value, olds)))
        if any(name in s.free_variables(place) for place in values):
            yield Fact(s.conjunction(equations), site.offset)


def _facts_after(statement: s.Statement, site: Site) -> Iterator[Fact]:
    since = statement.span.start
    match statement:
        case s.Let(s.Pattern("name", name), _, s.Expression() as value) | s.Do(
            s.Assign("=", s.Name(name), value)
        ):
            if name not in s.free_variables(value):
                yield Fact(s.Binary("==", s.Name(name), value), since)
            yield from _promises(value, s.Name(name), site, since)
        case s.Do(s.Assert(claim) | s.Assume(claim)):
            yield from _split(claim, since)
        case s.Do(s.AssertForall(parameters, premise, claim, _, attributes)):
            body = s.Binary("==>", premise, claim) if premise else claim
            yield Fact(s.Quantifier("forall", parameters, body, attributes), since)
        case s.Do(s.If(condition, then, None)) if s.find(then, s.Jump):
            yield Fact(s.negated(condition))
        case s.Do(s.Loop(kind, _, subject) as loop):
            for claim in s.clause_expressions(loop, "invariant", "ensures"):
                yield from _split(claim, since)
            if kind == "while" and subject:
                yield Fact(s.negated(subject))
        case s.Do(s.Block(statements, "proof" | "proof!")):
            yield from (fact for each in statements for fact in _facts_after(each, site))
        case s.Do(call):
            yield from _promises(call, None, site, since)


def _promises(call: s.Expression, result: s.Expression | None, site: Site, since: int) -> Iterator[Fact]:
    """Those about a value that the call has overwritten are lost, and then the rest describe nothing."""
    definition = site.scope.definition_of(call)
    if not (isinstance(call, s.Call | s.MethodCall) and definition):
        return
    callee = definition.function
    hole = {callee.result.name: s.Name("?")} if callee.result and callee.result.name else {}
    claims = [
        at_call(s.substitute(each, hole), callee, call, "final")
        for each in s.clause_expressions(callee, "ensures")
    ]
    claims = [s.substitute(each, {"?": result} if result else {}) for each in claims]
    usable = [each for each in claims if s.free_variables(each).isdisjoint({"old", "?"})]
    yield from (fact for each in usable for fact in _split(each, since if usable == claims else 0))


def _as_claim(condition: s.Expression) -> s.Expression:
    """`let Some(x) = o` says `o == Some(x)`."""
    if isinstance(condition, s.LetCondition):
        return s.Binary("==", condition.value, s.parse_expression(s.show(condition.pattern)))
    return condition


def _split(claim: s.Expression, since: int = 0, *, is_invariant: bool = False) -> Iterator[Fact]:
    for each in [claim] if isinstance(claim, s.Chain) else s.conjuncts(claim):
        if not s.find(each, s.LetCondition):
            yield Fact(each, since, is_invariant)
