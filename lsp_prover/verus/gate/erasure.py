"""Parts an item into what it states or computes, and its proof.

What is left is in a normal form, so that adding proof, with the braces, semicolons and `else` that hold it,
gives an equal tree. Assertions and invariants are proof, but the user may have stated them as goals, so each
is noted with all that decides what it claims: its place in the code and the conditions that it stands under.
"""

from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

from lsp_prover.core.text import Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.gate.vocabulary import ASSERTING_MACROS, READABLE_MACROS, is_proof_attribute

N = TypeVar("N", bound=s.Node)

_PROOF_CLAUSES = ("decreases", "via", "by")


@dataclass(frozen=True)
class Guard:
    """A condition or binder of the proof, which narrows what is claimed under it."""

    kind: str
    nodes: tuple[s.Node, ...] = ()


@dataclass(frozen=True)
class Site:
    """Where a piece of proof stands."""

    step: int
    """How much code comes before it."""
    guards: tuple[Guard, ...]
    exits: tuple[tuple[Guard, ...], ...]
    """The conditions under which the proof has returned before it."""


@dataclass(frozen=True)
class Claim:
    kind: str
    """`assertion`, `lemma`, `closure result`, or the keyword of its clause."""
    node: s.Node
    origin: s.Node
    """The assertion or clause that it is, or is part of."""
    site: Site

    @property
    def span(self) -> Span:
        return self.origin.span


@dataclass
class Erased:
    kept: s.Item
    proofs: list[s.Node] = field(default_factory=list)
    """The outermost nodes of the original that were erased, apart from attributes."""
    claims: list[Claim] = field(default_factory=list)
    sites: dict[int, Site] = field(default_factory=dict)
    """By `id`, for each `let`, assignment, call, name and assumption of the proof."""


def erase(item: s.Item) -> Erased:
    eraser = _Eraser(Erased(item))
    eraser.result.kept = eraser.item(item)
    return eraser.result


class _Eraser:
    def __init__(self, result: Erased) -> None:
        self.result = result
        self.step = 0
        self.exits: tuple[tuple[Guard, ...], ...] = ()

    def item(self, item: s.Item) -> s.Item:
        if isinstance(item, s.Container):
            return _without_proof_attributes(replace(item, items=()))
        if not isinstance(item, s.Function):
            return self._children(item)
        clauses = []
        for clause in item.clauses:
            if clause.keyword in _PROOF_CLAUSES:
                self._erase(clause)
            else:
                clauses.append(self._children(clause))
        mode, body = item.mode.replace("axiom", "proof"), item.body
        if mode == "proof":
            if body:
                self.step = 0
                self._erase(body)
            # In a trait, a lemma with no body is a law that each impl must prove.
            inner = _without_proof_attributes(body).attributes if body else ()
            body = s.Block(attributes=inner) if body or item.mode == "axiom" else None
        elif body:
            self.step = 0
            body = self._block(body, unit=item.result is None)
        result = item.result
        if result and not s.clause_expressions(item, "ensures", "default_ensures"):
            result = replace(result, pattern=None)
        modifiers = tuple(word for word in item.modifiers if word != "broadcast")
        kept = replace(item, mode=mode, result=result, clauses=tuple(clauses), body=body, modifiers=modifiers)
        return _without_proof_attributes(kept)

    # Code and specifications, which stay

    def _children(self, node: N) -> N:
        return s.map_children(_without_proof_attributes(node), self._code)

    def _code(self, node: s.Node, unit: bool = False) -> s.Node:
        """With `unit`, nothing reads its value, so that a last semicolon makes no difference."""
        match node:
            case s.Type() | s.Pattern() | s.Attribute():
                return node
            case s.Attributed(attributes, operand) if all(map(is_proof_attribute, attributes)):
                return self._code(operand, unit)
            case s.Expression() if _is_proof(node):
                self._erase(node)
                return s.Block()
            case s.Block():
                return self._block(node, unit)
            case s.Tuple(()):
                return s.Block()
        self.step += 1
        kept = self._compound(node, unit)
        self.step += 1
        return kept

    def _compound(self, node: s.Node, unit: bool) -> s.Node:
        match node:
            case s.If():
                return self._if(node, unit)
            case s.Match(subject, arms):
                return s.Match(self._as(subject), tuple(self._arm(arm, unit) for arm in arms))
            case s.Loop():
                test = self._unbraced(node.subject) if node.subject else None
                self._claim_clauses(node.clauses)
                self.step += 1
                body = self._block(node.body, unit=True)
                return _without_proof_attributes(
                    replace(node, subject=test, clauses=(), body=body, iterator="")
                )
            case s.Closure():
                return self._closure(node)
            case s.Let(s.Pattern("name", modifiers=() | ("mut",)), _, s.Block() as value, _, None):
                return _without_proof_attributes(replace(node, value=self._unbraced(value)))
            case s.Assign(_, target, value):
                return replace(node, value=self._unbraced(value), target=self._as(target))
            case s.Macro(name, bracket, _, _, tokens) if (
                tokens and s.path_names(name)[-1] not in READABLE_MACROS
            ):
                return s.Macro(name, bracket, (s.Opaque(tokens),))
            case s.Container(items=items):
                return replace(node, items=tuple(self._as(each) for each in items))
            case s.Function():
                step, exits = self.step, self.exits
                kept = self.item(node)
                self.step, self.exits = self.step + step, exits
                return kept
        return self._children(node)

    def _as(self, node: N) -> N:
        return cast(N, self._code(node))

    def _unbraced(self, node: s.Expression, unit: bool = False) -> s.Expression:
        """Only for where a value is wanted. Braces around a place copy it, as in `&mut { x }`."""
        kept = cast(s.Expression, self._code(node, unit))
        match kept:
            case s.Block((s.Do(only, semicolon),), "", ()) if unit or not semicolon or _has_no_value(only):
                return only
        return kept

    def _block(self, block: s.Block, unit: bool) -> s.Block:
        statements: list[s.Statement] = []
        for statement in block.statements:
            if _is_proof_statement(statement):
                self._erase(statement)
            elif isinstance(statement, s.Use):
                self.result.proofs.append(statement)  # What it does to each name is compared instead.
            elif isinstance(statement, s.Do):
                is_value = statement.expression is block.tail and not unit
                kept = self._unbraced(statement.expression, unit=not is_value)
                if kept != s.Block():
                    statements.append(s.Do(kept, not is_value or _has_no_value(kept)))
            else:
                statements.append(self._as(statement))
        return _without_proof_attributes(replace(block, statements=tuple(statements)))

    def _if(self, node: s.If, unit: bool) -> s.If:
        condition = self._unbraced(node.condition)
        unit = unit or _has_no_value(node)
        self.step += 1
        then = self._block(node.then, unit)
        self.step += 1
        otherwise = self._unbraced(node.otherwise, unit) if node.otherwise else s.Block()
        if not isinstance(otherwise, s.Block | s.If):
            otherwise = s.Block((s.Do(otherwise, unit or _has_no_value(otherwise)),))
        return s.If(condition, then, None if otherwise == s.Block() else otherwise)

    def _arm(self, arm: s.Arm, unit: bool) -> s.Arm:
        guard = self._as(arm.guard) if arm.guard else None
        self.step += 1
        return _without_proof_attributes(replace(arm, guard=guard, body=self._unbraced(arm.body, unit)))

    def _closure(self, closure: s.Closure) -> s.Closure:
        """Its `requires` binds whoever calls it, so that stays. Its `ensures` is checked."""
        if closure.result and closure.result.type:
            self.result.proofs.append(closure.result)
            self._claim("closure result", closure.result.type, closure.result, ())
        required = tuple(self._children(each) for each in closure.clauses if each.keyword != "ensures")
        self._claim_clauses(tuple(each for each in closure.clauses if each.keyword == "ensures"))
        self.step += 1
        body = self._unbraced(closure.body)
        return _without_proof_attributes(replace(closure, result=None, clauses=required, body=body))

    # Proof, which goes

    def _erase(self, node: s.Node) -> None:
        self.result.proofs.append(node)
        self._proof(node, ())

    def _claim_clauses(self, clauses: tuple[s.Clause, ...]) -> None:
        for clause in clauses:
            self._erase(clause)
            for expression in clause.expressions if clause.keyword != "decreases" else ():
                self._claim_each(clause.keyword, expression, expression, ())

    def _claim(self, kind: str, node: s.Node, origin: s.Node, guards: tuple[Guard, ...]) -> None:
        self.result.claims.append(Claim(kind, node, origin, Site(self.step, guards, self.exits)))

    def _claim_each(self, kind: str, claim: s.Expression, origin: s.Node, guards: tuple[Guard, ...]) -> None:
        while isinstance(claim, s.Attributed) and all(map(is_proof_attribute, claim.attributes)):
            claim = claim.operand
        for part in s.conjuncts(claim):
            self._claim(kind, part, origin, guards)

    def _proof(self, node: s.Node, guards: tuple[Guard, ...]) -> None:
        if isinstance(node, s.Type | s.Pattern):
            return
        if isinstance(node, s.Let | s.Assign | s.Call | s.MethodCall | s.Name | s.Assume | s.Opaque):
            self.result.sites[id(node)] = Site(self.step, guards, self.exits)
        if odd := [each for each in getattr(node, "attributes", ()) if not is_proof_attribute(each)]:
            guards += (Guard("under", tuple(odd)),)
        self._note_claims(node, guards)
        exits = self.exits
        for child, more in _guarded_children(node):
            self._proof(child, guards + more)
        if isinstance(node, s.Jump) or (isinstance(node, s.Postfix) and node.operator == "?"):
            self.exits += (guards,)
        elif isinstance(node, s.Function | s.Closure):
            self.exits = exits

    def _note_claims(self, node: s.Node, guards: tuple[Guard, ...]) -> None:
        match node:
            case s.Assert(claim):
                self._claim_each("assertion", claim, node, guards)
            case s.AssertForall(parameters, premise, claim):
                body = s.Binary("==>", premise, claim) if premise else claim
                self._claim("assertion", s.Quantifier("forall", parameters, body), node, guards)
            case s.Macro(name, _, arguments) if arguments and s.path_names(name)[-1] in ASSERTING_MACROS:
                is_equation = isinstance(arguments[0], s.Binary) and arguments[0].operator == "=="
                stated = arguments[: 1 if is_equation else ASSERTING_MACROS[s.path_names(name)[-1]]]
                self._claim("assertion", s.Macro(s.path_names(name)[-1], "(", stated), node, guards)
            case s.Macro(name, _, _, _, tokens) if s.path_names(name)[-1] == "calc":
                self._claim("assertion", _ends_of_calculation(tokens), node, guards)
            case s.Function(mode="proof"):
                self._claim("lemma", erase(replace(node, body=None)).kept, node, guards)


def _guarded_children(node: s.Node) -> list[tuple[s.Node, tuple[Guard, ...]]]:
    """Each child, with what it may take for granted that the node may not."""
    under: dict[int, tuple[Guard, ...]] = {}
    match node:
        case s.If(condition, then, otherwise):
            under = {id(then): (Guard("if", (condition,)),), id(otherwise): (Guard("unless", (condition,)),)}
        case s.Match(subject, arms):
            tests: tuple[s.Node, ...] = (subject,)
            for arm in arms:
                tests += (arm.pattern, arm.guard) if arm.guard else (arm.pattern,)
                under[id(arm)] = (Guard("match", tests),)
        case s.Binary("&&" | "||" | "==>" as operator, left, right):
            under = {id(right): (Guard(operator, (left,)),)}
        case s.Let(pattern, _, value, _, s.Block() as otherwise) if value:
            under = {id(otherwise): (Guard("unless", (pattern, value)),)}
        case s.Assert(_, prover, clauses, body) if prover:
            under = {id(body): (Guard(prover, clauses),)}
        case s.AssertForall(parameters, premise, claim, body):
            under = {id(body): (Guard("forall", (*parameters, premise or claim)),)}
        case s.Function():
            under = {
                id(node.body): (Guard("within", (*node.parameters, *s.clause_expressions(node, "requires"))),)
            }
        case s.Closure() | s.Quantifier() | s.Macro() | s.Bullets() | s.Loop() | s.Binary("<=="):
            parts = s.children(node)
            plain = tuple(each for each in parts if not isinstance(each, s.Block))
            under = {id(part): (Guard(getattr(node, "name", "in"), plain),) for part in parts}
    return [(child, under.get(id(child), ())) for child in s.children(node)]


def _ends_of_calculation(tokens: tuple[str, ...]) -> s.Node:
    """The relation and the first term of a `calc!`, and its last term. The steps between are proof."""
    steps, depth = [[]], 0  # type: tuple[list[list[str]], int]
    for token in tokens:
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth or token != ";":
            steps[-1].append(token)
        else:
            steps.append([])
    first, last = steps[0], steps[-2] if len(steps) > 1 and not steps[-1] else steps[-1]
    after_proof = max((index + 1 for index, token in enumerate(last[:-1]) if token == "}"), default=0)
    return s.Opaque((*first, "..", *last[after_proof:]))


def _without_proof_attributes(node: N) -> N:
    attributes: tuple[s.Attribute, ...] = getattr(node, "attributes", ())
    kept = tuple(each for each in attributes if not is_proof_attribute(each))
    return node if len(kept) == len(attributes) else replace(node, attributes=kept)  # type: ignore[call-arg]


def _has_no_value(node: s.Expression) -> bool:
    match node:
        case s.If(_, _, None) | s.Assign() | s.Jump() | s.Loop("while" | "for"):
            return True
        case s.If(_, _, otherwise) if otherwise:
            return _has_no_value(otherwise) and not _jumps(otherwise)
        case s.Block(_, ""):
            return node.tail is None or _is_proof(node.tail) or _has_no_value(node.tail)
    return False


def _jumps(node: s.Node) -> bool:
    """Whether it may leave the code around it."""
    inside = s.walk(node, lambda each: not isinstance(each, s.Function | s.Closure))
    return any(
        isinstance(each, s.Jump) or (isinstance(each, s.Postfix) and each.operator == "?") for each in inside
    )


def _is_proof(node: s.Expression) -> bool:
    """For an expression that stands in code."""
    match node:
        case s.Attributed(attributes, operand):
            return all(map(is_proof_attribute, attributes)) and _is_proof(operand)
        case s.Assert() | s.AssertForall() | s.Assume() | s.Block(kind="proof" | "proof!"):
            return not _jumps(node)
        case s.Block(statements, "proof_decl!"):
            return all(each.mode for each in statements if isinstance(each, s.Let)) and not _jumps(node)
        case s.Call(s.Name("reveal" | "reveal_with_fuel" | "hide"), arguments):
            return all(isinstance(each, s.Name | s.Literal) for each in arguments)
    return False


def _is_proof_statement(statement: s.Statement) -> bool:
    match statement:
        case s.Do(expression):
            return _is_proof(expression)
        case s.Let(mode="ghost" | "tracked"):
            return all(map(is_proof_attribute, statement.attributes)) and not _jumps(statement)
        case s.Function():
            return statement.mode != "exec"
    return isinstance(statement, s.Use) and "broadcast" in statement.modifiers
