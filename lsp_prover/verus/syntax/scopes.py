"""Which binder each variable belongs to: free variables, and substitution that captures none."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Generic, TypeVar, cast

from lsp_prover.core.text import Span
from lsp_prover.verus.syntax import nodes as n
from lsp_prover.verus.syntax.logic import binds
from lsp_prover.verus.syntax.printer import show
from lsp_prover.verus.syntax.tokens import RUST_KEYWORDS, is_word, tokenize
from lsp_prover.verus.syntax.trees import N, bound_names, map_children, rewrite, walk

S = TypeVar("S")
Bindings = Mapping[str, n.Node]
"""For each variable, the `Parameter`, `Let`, `Loop`, `Arm`, `LetCondition` or `Matches` that binds it."""


def free_variables(node: n.Node) -> frozenset[str]:
    """Every name with no `::` that nothing within binds, so also functions and constants."""
    return frozenset(name for name, _, binder in variable_uses(node) if binder is None)


def variable_uses(node: n.Node) -> list[tuple[str, n.Node, n.Node | None]]:
    """Each use of a name with no `::`: the name, its node, and its binder if that is within `node`."""
    uses: list[tuple[str, n.Node, n.Node | None]] = []

    def note(each: n.Node, scope: Bindings) -> bool:
        uses.extend((name, each, scope.get(name)) for name in _names_in_leaf(each))
        return True

    visit_with_bindings(node, note)
    return uses


def bindings_at(node: n.Node, offset: int) -> Bindings:
    """The variables in scope at an offset within `node`, the outermost first."""
    found: Bindings = {}

    def note(each: n.Node, scope: Bindings) -> bool:
        nonlocal found
        if not each.span.contains(Span(offset, offset)):
            return False
        found = scope
        if isinstance(each, n.Block):
            earlier = (statement for statement in each.statements if statement.span.end <= offset)
            for let in (let for statement in earlier for let in lets_of(statement)):
                found = _bind_to_binder(let.pattern, found, let)[1]
        return True

    visit_with_bindings(node, note)
    return found


def visit_with_bindings(node: n.Node, note: Callable[[n.Node, Bindings], bool]) -> None:
    """Calls `note` on expressions, statements and clauses, and looks inside where it returns True."""

    def visit(each: n.Node, scope: Bindings) -> n.Node:
        return scoping.inside(each, scope) if note(each, scope) else each

    scoping: _Scoping[Bindings] = _Scoping(visit, _bind_to_binder)
    visit(node, {})


def substitute(node: N, values: Mapping[str, n.Expression]) -> N:
    """Replaces free variables all at once, renaming each binder that would capture part of a value."""
    free = {name: free_variables(value) for name, value in values.items()}
    taken: set[str] = set()

    def bind(
        pattern: n.Pattern, scope: Mapping[str, n.Expression], _: n.Node
    ) -> tuple[n.Pattern, Mapping[str, n.Expression]]:
        names = bound_names(pattern)
        inner = {name: value for name, value in scope.items() if name not in names}
        for name in names:
            if any(name in free.get(other, ()) for other in scope if other not in names):
                if not taken:
                    taken.update(_all_names(node), *free.values())
                inner[name] = n.Name(fresh_name(name, taken))
                taken.add(show(inner[name]))

        def renamed(part: n.Node) -> n.Node:
            if isinstance(part, n.Pattern) and part.kind == "name" and part.text in inner:
                return replace(part, text=show(inner[part.text]))
            return part

        return rewrite(pattern, renamed), inner

    def visit(each: n.Node, scope: Mapping[str, n.Expression]) -> n.Node:
        if not scope:
            return each
        if isinstance(each, n.Name):
            return scope.get(each.text, each)
        if isinstance(each, n.Opaque):
            return replace(each, tokens=tuple(_substituted_tokens(each.tokens, scope)))
        return scoping.inside(each, scope)

    scoping: _Scoping[Mapping[str, n.Expression]] = _Scoping(visit, bind)
    used = free_variables(node)
    return cast(N, visit(node, {name: value for name, value in values.items() if name in used}))


def fresh_name(base: str, taken: Container[str]) -> str:
    return next(name for number in count() if (name := f"{base}{number or ''}") not in taken)


def lets_of(statement: n.Statement) -> list[n.Let]:
    """Those whose variables the statements after it can see."""
    match statement:
        case n.Let():
            return [statement]
        case n.Do(n.Block(statements, "proof_decl!")):
            return [let for inner in statements for let in lets_of(inner)]
    return []


def _bind_to_binder(pattern: n.Pattern, scope: Bindings, binder: n.Node) -> tuple[n.Pattern, Bindings]:
    return pattern, {**scope, **dict.fromkeys(bound_names(pattern), binder)}


def _is_variable(tokens: tuple[str, ...], index: int) -> bool:
    before, after = tokens[index - 1 : index], tokens[index + 1 : index + 2]
    in_path = before in ((".",), ("::",), ("->",)) or after == ("::",)
    return is_word(tokens[index]) and tokens[index] not in RUST_KEYWORDS and not in_path


def _names_in_leaf(node: n.Node) -> list[str]:
    if isinstance(node, n.Name) and "::" not in node.text:
        return [node.text]
    if isinstance(node, n.Opaque):
        return [token for index, token in enumerate(node.tokens) if _is_variable(node.tokens, index)]
    return []


def _all_names(node: n.Node) -> Iterator[str]:
    for each in walk(node):
        yield from [each.text] if isinstance(each, n.Pattern) else _names_in_leaf(each)


def _substituted_tokens(tokens: tuple[str, ...], values: Mapping[str, n.Expression]) -> Iterator[str]:
    for index, token in enumerate(tokens):
        if token in values and _is_variable(tokens, index):
            value = tokenize(show(values[token])).texts
            yield from value if len(value) == 1 else ("(", *value, ")")
        else:
            yield token


@dataclass(frozen=True)
class _Scoping(Generic[S]):
    """Verus's rules of scope, stated once for any notion `S` of what is in scope."""

    visit: Callable[[n.Node, S], n.Node]
    bind: Callable[[n.Pattern, S, n.Node], tuple[n.Pattern, S]]

    def inside(self, node: n.Node, scope: S) -> n.Node:
        """Visits each child in the scope that it sees."""
        match node:
            case n.Block():
                return self._block(node, scope)[0]
            case n.Quantifier() | n.AssertForall() | n.Closure() | n.Function():
                return self._with_parameters(node, scope)
            case n.Arm():
                pattern, inner = self.bind(node.pattern, scope, node)
                guard, inner = self._condition(node.guard, inner) if node.guard else (None, inner)
                return replace(node, pattern=pattern, guard=guard, body=self._in(node.body, inner))
            case n.If():
                condition, inner = self._condition(node.condition, scope)
                then, otherwise = (
                    self._in(node.then, inner),
                    node.otherwise and self._in(node.otherwise, scope),
                )
                return replace(node, condition=condition, then=then, otherwise=otherwise)
            case n.Loop():
                return self._loop(node, scope)
            case n.Binary(_, n.Matches(binds=True)):
                left, inner = self._test(node.left, scope)
                return replace(node, left=left, right=self._in(node.right, inner))
            case n.Bullets():
                operands = []
                for operand in node.operands:
                    operand, scope = self._test(operand, scope)
                    operands.append(operand)
                return replace(node, operands=tuple(operands))
            case n.Type() | n.Pattern():
                return node
        return map_children(node, lambda child: self.visit(child, scope))

    def _in(self, node: N, scope: S) -> N:
        return cast(N, self.visit(node, scope))

    def _block(self, block: n.Block, scope: S) -> tuple[n.Block, S]:
        statements: list[n.Statement] = []
        for statement in block.statements:
            match statement:
                case n.Let():
                    let = self._in(statement, scope)
                    pattern, scope = self.bind(let.pattern, scope, statement)
                    statement = let if pattern is let.pattern else replace(let, pattern=pattern)
                case n.Do(n.Block(kind="proof_decl!") as declarations):
                    declarations, scope = self._block(declarations, scope)
                    statement = replace(statement, expression=declarations)
                case n.Do():
                    statement = self._in(statement, scope)
            statements.append(statement)
        return replace(block, statements=tuple(statements)), scope

    def _parameter(self, parameter: n.Parameter, scope: S) -> tuple[n.Parameter, S]:
        if parameter.pattern is None:
            return parameter, scope
        pattern, scope = self.bind(parameter.pattern, scope, parameter)
        return replace(parameter, pattern=pattern), scope

    def _with_parameters(
        self, node: n.Quantifier | n.AssertForall | n.Closure | n.Function, scope: S
    ) -> n.Node:
        parameters = []
        for parameter in node.parameters:
            parameter, scope = self._parameter(parameter, scope)
            parameters.append(parameter)
        result, promised = None, scope
        if isinstance(node, n.Closure | n.Function) and node.result:
            result, promised = self._parameter(node.result, scope)

        def visit(child: n.Node) -> n.Node:
            if isinstance(child, n.Parameter):
                return result if result and child is getattr(node, "result", None) else child
            sees_result = isinstance(child, n.Clause) and child.keyword.endswith("ensures")
            return self.visit(child, promised if sees_result else scope)

        return replace(map_children(node, visit), parameters=tuple(parameters))

    def _loop(self, loop: n.Loop, scope: S) -> n.Loop:
        subject, inner = self._condition(loop.subject, scope) if loop.subject else (None, scope)
        pattern, iterator = loop.pattern, loop.iterator
        if iterator:
            named, inner = self.bind(n.Pattern("name", iterator), inner, loop)
            iterator = named.text
        if pattern:
            pattern, inner = self.bind(pattern, inner, loop)
        clauses = tuple(self._in(clause, inner if loop.kind == "for" else scope) for clause in loop.clauses)
        body = self._in(loop.body, inner)
        return replace(loop, pattern=pattern, subject=subject, clauses=clauses, body=body, iterator=iterator)

    def _condition(self, condition: n.Expression, scope: S) -> tuple[n.Expression, S]:
        match condition:
            case n.LetCondition():
                value = self._in(condition.value, scope)
                pattern, scope = self.bind(condition.pattern, scope, condition)
                return replace(condition, pattern=pattern, value=value), scope
            case n.Binary("&&", left, right) if not binds(left):
                left, scope = self._condition(left, scope)
                right, scope = self._condition(right, scope)
                return replace(condition, left=left, right=right), scope
        return self._in(condition, scope), scope

    def _test(self, test: n.Expression, scope: S) -> tuple[n.Expression, S]:
        if not (isinstance(test, n.Matches) and test.binds):
            return self._in(test, scope), scope
        operand = self._in(test.operand, scope)
        pattern, scope = self.bind(test.pattern, scope, test)
        return replace(test, operand=operand, pattern=pattern), scope
