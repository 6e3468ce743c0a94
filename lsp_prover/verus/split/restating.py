"""Restates a failure as a claim at a place in the function."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from lsp_prover.core.obligation import Obligation
from lsp_prover.core.text import Span
from lsp_prover.verus import scanner
from lsp_prover.verus import syntax as s
from lsp_prover.verus.report import Failure, Kind
from lsp_prover.verus.search.scope import ARITHMETIC, bare, is_machine_integer
from lsp_prover.verus.search.subject import executable_type
from lsp_prover.verus.split.sites import Home, Site, site_at_end, site_before


@dataclass(frozen=True)
class Goal:
    site: Site
    claim: s.Expression


def goals_of(home: Home, target: Obligation, failure: Failure | None) -> list[Goal]:
    """One for each place where it may fail, such as each exit for a postcondition."""
    nodes = s.path_to(home.function, target.span) if target.path == home.path else []
    site = site_before(home, target.span) if nodes else None
    if target.kind == scanner.PLACEHOLDER:
        return list(_in_place_of(home, nodes[-1], site)) if site else []
    if target.kind == Kind.POSTCONDITION:
        clause = failure.clause.text if failure and failure.clause else target.goal
        return list(_at_exits(home, s.parse_expression(clause), _contract_owner(home, target)))
    if site is None:
        return []
    if target.kind.startswith("invariant"):
        return list(_of_invariant(home, target, failure))
    if target.kind == Kind.ASSERTION:
        holder = next((each for each in reversed(nodes) if isinstance(each, s.Assert | s.AssertForall)), None)
        if isinstance(holder, s.AssertForall):
            return [Goal(site_at_end(home, holder.body), holder.claim)]
        if holder and holder.body and not holder.prover:
            return [Goal(site_at_end(home, holder.body), holder.claim)]
        return [Goal(site, holder.claim)] if holder else []
    claim = _required_by(site, nodes[-1], target, failure)
    return [Goal(site, _under_its_guards(claim, nodes, site))] if claim else []


def instance(
    claim: s.Expression, values: Mapping[str, s.Expression], types: Mapping[str, s.Type | None]
) -> s.Expression:
    """Substitutes code's values. In a specification arithmetic gives an `int`, which a call may not take."""

    def cast(argument: s.Expression) -> s.Expression:
        name = argument.text if isinstance(argument, s.Name) else ""
        value, type_ = values.get(name), types.get(name)
        is_widened = isinstance(value, s.Binary) and value.operator in ARITHMETIC
        return (
            s.Cast(argument, type_)
            if is_widened and type_ and type_.head in s.PRIMITIVES - {"int"}
            else argument
        )

    def casting(node: s.Node) -> s.Node:
        is_call = isinstance(node, s.Call | s.MethodCall)
        return replace(node, arguments=tuple(map(cast, node.arguments))) if is_call else node  # type: ignore[call-arg,attr-defined]

    def tidied(node: s.Node) -> s.Node:
        match node:
            case s.Unary("*", s.Unary("&" | "&mut", inner)):
                return inner
            case (
                s.Field(s.Unary("&" | "&mut", inner))
                | s.Index(s.Unary("&" | "&mut", inner))
                | s.Postfix(_, s.Unary("&" | "&mut", inner))
            ):
                return replace(node, operand=inner)
            case s.MethodCall(s.Unary("&" | "&mut", inner)):
                return replace(node, receiver=inner)
        return node

    return s.rewrite(s.substitute(s.rewrite(claim, casting), values), tidied)


def at_call(
    claim: s.Expression, callee: s.Function, call: s.Call | s.MethodCall, now: str = "old"
) -> s.Expression:
    """A clause of the callee in the caller's terms. `now` is which of `old` and `final` is the present."""
    arguments = s.arguments_of(call)
    values = {
        each.name: value for each, value in zip(callee.parameters, arguments, strict=False) if each.name
    }
    return instance(unwrapped(claim, now), values, {each.name: each.type for each in callee.parameters})


def unwrapped(claim: s.Expression, marker: str) -> s.Expression:
    """With `x` for `old(x)`, or for `final(x)`."""

    def unwrap(node: s.Node) -> s.Node:
        return (
            node.arguments[0]
            if isinstance(node, s.Call) and node.function == s.Name(marker) and node.arguments
            else node
        )

    return s.rewrite(claim, unwrap)


def _in_place_of(home: Home, placeholder: s.Node, site: Site) -> Iterator[Goal]:
    statement = site.statements[site.index] if site.statements else None
    if not (isinstance(statement, s.Do) and statement.expression is placeholder):
        return
    site = replace(site, replaces=True)
    if isinstance(placeholder, s.Assume) and placeholder.claim != s.Literal("false"):
        yield Goal(site, placeholder.claim)
    elif home.function.mode == "proof" and not home.function.result:
        around = next(
            (each for each in reversed(site.ancestors) if isinstance(each, s.Assert | s.AssertForall)), None
        )
        claims = [around.claim] if around else s.clause_expressions(home.function, "ensures")
        yield Goal(site, unwrapped(s.conjunction(claims), "final"))


def _contract_owner(home: Home, target: Obligation) -> s.Function:
    """The method of a trait, if the clause is its."""
    owner = s.function_at(home.snapshot.files.get(target.path, ""), target.span.start)
    return owner.item if owner else home.function


def _at_exits(home: Home, clause: s.Expression, owner: s.Function) -> Iterator[Goal]:
    function = home.function
    if function.body is None:
        return
    renamed: dict[str, s.Expression] = {
        theirs.name: s.Name(ours.name)
        for theirs, ours in zip(owner.parameters, function.parameters, strict=False)
        if ours.name
    }
    inside = s.walk(function.body, lambda node: not isinstance(node, s.Closure | s.Function))
    returns = [
        (site_before(home, each.span), each.value)
        for each in inside
        if isinstance(each, s.Jump) and each.kind == "return"
    ]
    for site, value in (*returns, *ends_of(home, function.body, has_value=bool(function.result))):
        values, result = dict(renamed), owner.result
        if result and result.pattern and value:
            values |= _bound_to(result.pattern, value)
        types = {result.name: result.type} if result else {}
        if site:
            yield Goal(site, instance(unwrapped(clause, "final"), values, types))


def _bound_to(pattern: s.Pattern, value: s.Expression) -> dict[str, s.Expression]:
    if pattern.kind != "tuple":
        return {pattern.text: value}
    parts = (
        value.elements
        if isinstance(value, s.Tuple)
        else [s.Field(value, str(at)) for at in range(len(pattern.parts))]
    )
    return {
        name: each
        for pair in zip(pattern.parts, parts, strict=False)
        for name, each in _bound_to(*pair).items()
    }


def ends_of(
    home: Home, node: s.Expression, has_value: bool
) -> Iterator[tuple[Site | None, s.Expression | None]]:
    """The end of each branch by which an expression finishes, with its value."""
    match node:
        case s.If(_, then, otherwise) if otherwise:
            yield from (*ends_of(home, then, has_value), *ends_of(home, otherwise, has_value))
        case s.Match(_, arms) if has_value or all(isinstance(arm.body, s.Block) for arm in arms):
            yield from (end for arm in arms for end in ends_of(home, arm.body, has_value))
        case s.Block(statements) if (
            statements and isinstance(statements[-1], s.Do) and isinstance(statements[-1].expression, s.Jump)
        ):
            pass
        case s.Block() if node.tail and (inner := list(ends_of(home, node.tail, has_value))):
            yield from inner
        case s.Block() if not has_value:
            yield site_at_end(home, node), None
        case s.Block() | s.Jump():
            pass
        case _ if has_value:
            yield site_before(home, node.span), node


def _of_invariant(home: Home, target: Obligation, failure: Failure | None) -> Iterator[Goal]:
    stated = failure.clause.span if failure and failure.clause and failure.clause.span else target.span
    loop = next(
        (each for each in reversed(s.path_to(home.function, stated)) if isinstance(each, s.Loop)), None
    )
    if loop is None:
        return
    claim = s.parse_expression(stated.of(home.text))
    counter = loop.pattern.text if loop.pattern and isinstance(loop.subject, s.Range) else ""
    site: Site | None = site_at_end(home, loop.body)
    value: s.Expression | None = s.Binary("+", s.Name(counter), s.Literal("1"))
    if target.kind == Kind.INVARIANT_ON_ENTRY:
        site, value = (
            site_before(home, loop.span),
            loop.subject.low if isinstance(loop.subject, s.Range) else None,
        )
    elif target.kind == Kind.INVARIANT_AT_EXIT:
        places = [target.span, *(each.span for each in (failure.others if failure else ()) if each.span)]
        site, value = (
            site_before(home, next((each for each in places if loop.body.span.contains(each)), stated)),
            None,
        )
    if site:
        types = {counter: site.scope.types.get(counter)}
        yield Goal(site, instance(claim, {counter: value}, types) if counter and value else claim)


def _required_by(
    site: Site, node: s.Node, target: Obligation, failure: Failure | None
) -> s.Expression | None:
    if isinstance(node, s.Assign) and node.operator != "=":
        node = s.Binary(node.operator[:-1], node.target, node.value)
    match node:
        case s.Binary("/" | "%", _, divisor) if target.kind == Kind.DIVISION_BY_ZERO:
            return s.Binary("!=", divisor, s.Literal("0"))
        case s.Binary("+" | "-" | "*" as operator) if is_machine_integer(
            type_ := bare(executable_type(node, site.scope))
        ):
            low, high = s.Name(f"{type_.head}::MIN"), s.Name(f"{type_.head}::MAX")
            if type_.head.startswith("i"):
                return s.Chain(("<=", "<="), (low, node, high))
            return s.Binary("<=", node.right, node.left) if operator == "-" else s.Binary("<=", node, high)
        case (
            s.Index(operand, index)
            | s.Assign(_, s.Index(operand, index))
            | s.MethodCall(operand, "set" | "remove", (index, *_))
        ) if not (failure and failure.clause and failure.clause.span):
            return s.Binary("<", index, s.MethodCall(operand, "len"))
        case s.MethodCall(receiver, "unwrap" | "expect") if not (
            failure and failure.clause and failure.clause.span
        ):
            return s.Is(receiver, "Ok" if bare(site.scope.type_of(receiver)).head == "Result" else "Some")
        case s.Call() | s.MethodCall() if definition := site.scope.definition_of(node):
            clauses = s.clause_expressions(definition.function, "requires")
            failed = s.parse_expression(failure.clause.text) if failure and failure.clause else None
            claim = s.conjunction([each for each in clauses if each == failed] or clauses)
            return at_call(claim, definition.function, node)
    return None


def _under_its_guards(claim: s.Expression, nodes: list[s.Node], site: Site) -> s.Expression:
    """What the statement tests on the way to the failure, as `i < n` in `i < n && v[i] > 0`."""
    for parent, node in reversed(list(pairwise(nodes))):
        if parent.span.start < site.offset:
            break
        if isinstance(parent, s.Binary) and parent.operator in ("&&", "||") and node is parent.right:
            claim = s.Binary("==>", parent.left if parent.operator == "&&" else s.negated(parent.left), claim)
        elif isinstance(parent, s.If) and node is parent.otherwise:
            claim = s.Binary("==>", s.negated(parent.condition), claim)
    return claim


def moved_up(goal: Goal) -> tuple[Goal, s.Statement] | None:
    """What must hold before the statement above for the goal to hold after it."""
    site, claim = goal.site, goal.claim
    if not site.index:
        return None
    above, earlier = site.statements[site.index - 1], replace(site, index=site.index - 1, replaces=False)
    match above:
        case s.Let(s.Pattern("name", name), _, s.Expression() as value):
            pass
        case s.Do(s.Assign(operator, s.Name(name) as variable, value)):
            value = value if operator == "=" else s.Binary(operator[:-1], variable, value)
        case s.Do(s.Assert(known)):
            return Goal(earlier, s.Binary("==>", known, claim)), above
        case _:
            return None
    return Goal(earlier, instance(claim, {name: value}, {name: site.scope.types.get(name)})), above


def brief(code: s.Node | Span, home: Home) -> str:
    """For a label."""
    text = " ".join(
        (code.of(home.text) if isinstance(code, Span) else s.show(s.without_triggers(code))).split()
    )
    return text.removesuffix(";") if len(text) <= 48 else f"{text[:46]} …"
