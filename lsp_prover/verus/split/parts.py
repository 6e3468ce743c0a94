"""Takes a claim apart, and finds the smallest parts of it that fail."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from lsp_prover.verus import syntax as s
from lsp_prover.verus.probing import unmarked
from lsp_prover.verus.search.scope import Scope
from lsp_prover.verus.split.restating import at_call, instance
from lsp_prover.verus.split.sites import Site, indented

_MOST_PARTS = 40
_MOST_UNFOLDINGS = 3


@dataclass(frozen=True)
class Frame:
    """What a part stands under: new variables, a premise, or a definition that must be revealed."""

    opening: str
    parameters: tuple[s.Parameter, ...] = ()
    premise: s.Expression | None = None
    is_case: bool = False
    """Whether the part only repeats its parent in one case, which tells something only if another holds."""

    def around(self, lines: list[str]) -> list[str]:
        if not self.opening.endswith("{"):
            return [self.opening, *lines] if self.opening else lines
        return [self.opening, *indented(lines), "}"]


@dataclass(eq=False)
class Part:
    claim: s.Expression
    frames: tuple[Frame, ...] = ()
    """From the whole claim down to this part."""
    children: list["Part"] = field(default_factory=list)

    def every(self) -> Iterator["Part"]:
        yield self
        for child in self.children:
            yield from child.every()

    def scope_at(self, site: Site) -> Scope:
        return site.scope.extended(each for frame in self.frames for each in frame.parameters)

    def framed(self, lines: list[str]) -> list[str]:
        for frame in reversed(self.frames):
            lines = frame.around(lines)
        return lines


Answers = Mapping[Part, bool | None]


def parts_of(claim: s.Expression, scope: Scope) -> Part:
    """Breadth first, so that a large claim is still cut at the top."""
    whole = Part(claim)
    queue = [(whole, scope, 0)]
    for part, outer, unfoldings in queue:
        pieces = list(_pieces(unmarked(part.claim), outer))
        if not pieces and unfoldings < _MOST_UNFOLDINGS:
            pieces, unfoldings = list(_unfolded(part.claim, outer)), unfoldings + 1
        bound = [each for each in part.frames if each.parameters or each.is_case]
        if not pieces and bound and not bound[-1].is_case:
            pieces = list(_last_and_earlier(part.claim, bound[-1]))
        if len(queue) + len(pieces) <= _MOST_PARTS:
            part.children = [Part(each, (*part.frames, frame)) for frame, each in pieces]
            queue += [
                (each, outer.extended(each.frames[-1].parameters), unfoldings) for each in part.children
            ]
    return whole


def failing_children(part: Part, answers: Answers) -> list[Part]:
    """Empty if nothing below the part tells more than the part itself."""
    verdicts = [answers[child] for child in part.children]
    if None in verdicts or (True not in verdicts and any(each.frames[-1].is_case for each in part.children)):
        return []
    failing = [child for child in part.children if answers[child] is False]
    is_mere_unfolding = len(verdicts) == 1 and failing and not failing[0].frames[-1].opening.endswith("{")
    return [] if is_mere_unfolding and not failing_children(failing[0], answers) else failing


def failing_leaves(part: Part, answers: Answers) -> list[Part]:
    children = failing_children(part, answers)
    return [leaf for child in children for leaf in failing_leaves(child, answers)] if children else [part]


def proof_lines(part: Part, answers: Answers, at_leaf: Callable[[Part], list[str]]) -> list[str]:
    """The way down to each failing leaf, with `at_leaf` there."""
    children = failing_children(part, answers)
    if not children:
        return at_leaf(part)
    return [line for each in children for line in each.frames[-1].around(proof_lines(each, answers, at_leaf))]


def assertion(claim: s.Expression) -> list[str]:
    return [s.show(s.Do(s.Assert(unmarked(claim))))]


def _given(premise: s.Expression, is_case: bool = False) -> Frame:
    return Frame(f"if {s.show(premise)} {{", (), premise, is_case)


def _pieces(claim: s.Expression, scope: Scope) -> Iterator[tuple[Frame, s.Expression]]:
    match claim:
        case s.Quantifier("forall", parameters, body, attributes):
            guarded = isinstance(body, s.Binary) and body.operator == "==>" and not s.binds(body.left)
            premise, inner = (
                (body.left, body.right) if isinstance(body, s.Binary) and guarded else (None, body)
            )
            opening = s.show(s.AssertForall(parameters, premise, inner, s.Block(), attributes)).removesuffix(
                " }"
            )
            yield Frame(opening, parameters, premise and unmarked(premise)), inner
        case s.Binary("==>", premise, inner) | s.Binary("<==", inner, premise) if not s.binds(premise):
            yield _given(premise), inner
        case s.Binary("<==>", left, right):
            yield from ((_given(left), right), (_given(right), left))
        case s.If(condition, then, s.Expression() as otherwise) if not s.find(condition, s.LetCondition):
            yield from (
                (_given(condition), _value_of(then)),
                (_given(s.negated(condition)), _value_of(otherwise)),
            )
        case s.Binary("=~=", left, right) if scope.is_sequence(left):
            for each in ("a.len() == b.len()", "forall|i: int| 0 <= i < a.len() ==> a[i] == b[i]"):
                yield Frame(""), s.substitute(s.parse_expression(each), {"a": left, "b": right})
        case _ if (conjuncts := s.conjuncts(claim)) != [claim]:
            yield from ((Frame(""), each) for each in conjuncts)


def _unfolded(claim: s.Expression, scope: Scope) -> Iterator[tuple[Frame, s.Expression]]:
    call = unmarked(claim)
    definition = scope.definition_of(call)
    if not isinstance(call, s.Call | s.MethodCall) or not definition or definition.module is None:
        return
    if definition.function.body and scope.theory.shows_body_of(definition):
        reveal = f"reveal({scope.theory.path_to(definition)});" if definition.is_opaque else ""
        yield Frame(reveal), at_call(_value_of(definition.function.body), definition.function, call)


def _last_and_earlier(claim: s.Expression, frame: Frame) -> Iterator[tuple[Frame, s.Expression]]:
    """Under `j <= i` or `j < i`, the last `j` is often the only one that fails."""
    names = {each.name for each in frame.parameters}
    for bound in s.conjuncts(frame.premise) if frame.premise else ():
        match bound:
            case s.Binary("<" | "<=" as sign, s.Name(name) as variable, top) if (
                name in names and names.isdisjoint(s.free_variables(top))
            ):
                last = top if sign == "<=" else _minus_one(top)
                yield from ((_given(s.Binary(each, variable, last), True), claim) for each in ("<", "=="))
                return


def _minus_one(term: s.Expression) -> s.Expression:
    is_successor = isinstance(term, s.Binary) and (term.operator, term.right) == ("+", s.Literal("1"))
    return term.left if isinstance(term, s.Binary) and is_successor else s.Binary("-", term, s.Literal("1"))


def _value_of(node: s.Expression) -> s.Expression:
    """A block of plain `let`s and a value, as one expression."""
    if not isinstance(node, s.Block) or not (value := node.tail):
        return node
    for let in reversed(node.statements[:-1]):
        if not (isinstance(let, s.Let) and let.pattern.kind == "name" and let.value):
            return node
        value = instance(value, {let.pattern.text: let.value}, {})
    return value
