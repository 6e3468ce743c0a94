"""Writes terms as Verus that type-checks: with the casts, `@`, `*` and triggers that terms leave out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.scope import (
    ARITHMETIC,
    BITWISE,
    NAT,
    SOME_INTEGER,
    UNKNOWN,
    Scope,
    bare,
    element_type,
    is_integer,
    is_sequence,
    named,
    viewed,
    with_arguments,
)
from lsp_prover.verus.search.simplifying import length_of
from lsp_prover.verus.search.terms import INT, Choice, Term

_TRIGGER = (s.Attribute("trigger"),)
_DIRECTLY_INDEXED = ("Vec", "[]", "[;]")


class Unwritable(Exception):
    """The term names something that is not in scope, or has no well-typed form."""


def text_of(term: Term, scope: Scope, expected: s.Type = UNKNOWN) -> str:
    """Empty if it cannot be written."""
    try:
        tidy = term if s.find(term, s.Closure) else t.rewritten(term, _without_off_by_one)
        return s.show(_Writer(scope).write(tidy, expected))
    except Unwritable:
        return ""


def named_variables(quantifier: s.Quantifier, scope: Scope) -> tuple[s.Quantifier, Scope]:
    """Gives the bound variables names that can be written and shadow nothing."""
    parameters, names = _fresh_parameters(quantifier.parameters, scope)
    return replace(
        quantifier, parameters=parameters, body=s.substitute(quantifier.body, names)
    ), scope.extended(parameters)


def forall_header(quantifier: s.Quantifier, scope: Scope) -> str:
    """`assert forall|…| … implies …` for a quantifier with named variables, or empty."""
    try:
        writer = _Writer(scope.extended(quantifier.parameters))
        writer.marks += _marks(quantifier)
        guards, claim = t.guarded(quantifier)
        premise = f"{s.show(writer.write(t.all_of(guards)))} implies " if guards else ""
        binders = ", ".join(map(s.show, quantifier.parameters))
        return f"assert forall|{binders}| {premise}{s.show(writer.write(claim))}"
    except Unwritable:
        return ""


def triggers_in(body: Term, names: set[str]) -> list[Term]:
    """The parts of a quantifier's body that could serve as triggers, the best first."""
    inner = {each.name for each in s.find(body, s.Parameter)}
    parts = t.unique(each for each in _outside_closures(body) if _may_trigger(each))
    parts = [each for each in parts if t.variables(each) & names and not t.variables(each) & inner]

    def rank(each: Term) -> tuple[int, ...]:
        has_sums = any(isinstance(one, s.Binary) and t.variables(one) & names for one in t.subterms(each))
        feeds_itself = any(other != each and t.matched(each, other, names, {}) is not None for other in parts)
        # Unfolding a recursive function gives calls with less fuel, which a call as trigger would miss.
        is_call = not any(isinstance(one, s.Index) for one in t.subterms(each))
        covered = len(t.variables(each) & names)
        return isinstance(each, s.Binary), has_sums, feeds_itself, -covered, is_call, t.size(each)

    return sorted(parts, key=rank)


@dataclass
class _Writer:
    scope: Scope
    marks: list[Term] = field(default_factory=list)
    """The triggers that have yet to be marked."""

    def write(self, term: Term, expected: s.Type = UNKNOWN) -> s.Expression:
        if isinstance(term, Choice):
            return self._choice(term, expected)
        if isinstance(term, s.Literal) and is_integer(expected) and bare(expected) == expected:
            return term
        written, actual = self._plain(term), self.scope.type_of(term)
        if expected == UNKNOWN:
            expected = viewed(actual) if is_sequence(actual) else bare(actual)
        if is_sequence(expected) and is_sequence(actual):
            if bare(expected).head == "Seq" != bare(actual).head:
                return s.Postfix("@", written)
            if bare(actual).head == "Seq" != bare(expected).head:
                raise Unwritable
        if actual == UNKNOWN and not is_integer(expected):
            return written
        if expected.head == "&" and (actual.head == "&" or isinstance(term, s.Literal)):
            return written
        while actual != expected and bare(actual) != actual:
            written, actual = s.Unary("*", written), actual.arguments[0]
        if is_integer(expected) and bare(expected) not in (actual, SOME_INTEGER):
            written = s.Cast(written, bare(expected))
        return s.Unary("&", written) if expected.head == "&" else written

    def _plain(self, term: Term) -> s.Expression:
        """With the type that `type_of` gives it."""
        if term in self.marks:
            self.marks.remove(term)
            return s.Attributed(_TRIGGER, self._plain(term))
        match term:
            case s.Literal():
                return _literal(term)
            case s.Name(text):
                if "'" in text or not (text in self.scope.types or text[0].isupper() or "::" in text):
                    raise Unwritable
                return term
            case s.Call(s.Name("old"), (operand,)):
                if self.scope.type_of(operand).head != "&mut":
                    raise Unwritable
                return term
            case Choice():
                return self._choice(term, UNKNOWN)
            case s.Binary():
                return self._operation(term)
            case s.Unary(sign, operand):
                return s.Unary(sign, self.write(operand))
            case s.Cast(operand, type):
                return s.Cast(self.write(operand), type)
            case s.Index(whole, index) if self.scope.is_sequence(whole):
                return s.Index(self._sequence(whole), self.write(index, INT))
            case s.MethodCall(whole, "len") if self.scope.is_sequence(whole):
                return t.length(self._sequence(whole))
            case s.MethodCall(whole, "subrange", (low, high)):
                return self._part(whole, low, high)
            case s.MethodCall(left, "add", (right,)) if self.scope.is_sequence(left):
                return s.Binary("+", self.write(left), self.write(right))
            case s.Index(whole, index):
                keys = bare(self.scope.type_of(whole)).arguments
                return s.Index(self._plain(whole), self.write(index, keys[0] if keys else UNKNOWN))
            case s.Field(operand) | s.Is(operand) | s.Postfix(_, operand):
                return replace(term, operand=self._plain(operand))
            case s.Call() | s.MethodCall():
                return self._call(term)
            case s.Quantifier():
                return self._quantifier(term)
            case s.Closure():
                return self._closure(term, UNKNOWN)
            case s.Struct(path, names, values) if path:
                wanted = (self.scope.type_of(s.Field(term, name)) for name in names)
                return replace(term, values=tuple(map(self.write, values, wanted)))
            case s.Tuple(elements):
                return s.Tuple(tuple(map(self._plain, elements)))
            case s.Macro(arguments=arguments):
                return replace(term, arguments=tuple(map(self.write, arguments)))
        raise Unwritable

    def _sequence(self, whole: Term) -> s.Expression:
        if whole == t.EMPTY:
            raise Unwritable
        direct = bare(self.scope.type_of(whole)).head in _DIRECTLY_INDEXED
        return self._plain(whole) if direct else self.write(whole)

    def _part(self, whole: Term, low: Term, high: Term) -> s.Expression:
        if whole == t.EMPTY:
            raise Unwritable
        sequence, from_end = self.write(whole), t.gap(high, length_of(whole))
        if (low, from_end) in ((t.ZERO, -1), (t.ONE, 0)):
            return t.method(sequence, "drop_last" if from_end else "drop_first")
        if low == t.ZERO:
            return t.method(sequence, "take", self.write(high, INT))
        if from_end == 0:
            return t.method(sequence, "skip", self.write(low, INT))
        return t.part(sequence, self.write(low, INT), self.write(high, INT))

    def _operation(self, term: s.Binary) -> s.Expression:
        sign, left, right = term.operator, term.left, term.right
        if sign == "&&":
            return self._conjunction(s.conjuncts(term))
        if sign == "===":
            return s.Binary(
                "==", *(self.write(each, bare(self.scope.type_of(each))) for each in (left, right))
            )
        if sign == "==" and (self.scope.is_collection(left) or self.scope.is_collection(right)):
            return s.Binary("=~=", self.write(left), self.write(right))
        if sign in ("/", "%") and not isinstance(right, s.Literal):
            types = {bare(self.scope.type_of(each)) for each in (left, right)}
            if len(types) > 1 or SOME_INTEGER in types:
                return s.Binary(sign, self.write(left, INT), self.write(right, INT))
        if sign in ARITHMETIC or sign in t.COMPARISONS - {"==", "!="}:
            return s.Binary(sign, self._operand(left, sign), self.write(right))
        if sign in BITWISE:
            type = self.scope.type_of(term)
            return s.Binary(
                sign, self.write(left, type), self.write(right, UNKNOWN if sign in ("<<", ">>") else type)
            )
        both_claims = sign == "==" and any(isinstance(each, s.Quantifier) for each in (left, right))
        return s.Binary("<==>" if both_claims else sign, self.write(left), self.write(right))

    def _operand(self, term: Term, sign: str) -> s.Expression:
        """Verus turns operators into methods, which rustc cannot look up on a type not known yet."""
        match term:
            case s.Index(s.Name(whole)) if whole in self.scope.late and self.scope.is_integer(term):
                return self.write(term, INT)
            case s.Name() if sign in ARITHMETIC and self.scope.type_of(term) == SOME_INTEGER:
                return self.write(term, INT)
        return self.write(term)

    def _conjunction(self, claims: Sequence[Term]) -> s.Expression:
        """Joins `a <= b && b < c` into one chain."""
        runs: list[list[Term]] = []
        for claim in claims:
            last = runs[-1][-1] if runs else None
            if _is_order(claim) and _is_order(last) and s.children(claim)[0] == s.children(runs[-1][-1])[1]:
                runs[-1].append(claim)
            else:
                runs.append([claim])
        return s.conjunction(self.write(run[0]) if len(run) == 1 else self._chain(run) for run in runs)

    def _chain(self, run: Sequence[Term]) -> s.Expression:
        links = [each for each in run if isinstance(each, s.Binary)]
        operands = [links[0].left, *(each.right for each in links)]
        if not all(map(self.scope.is_integer, operands)):
            return s.conjunction(map(self.write, links))
        return s.Chain(tuple(each.operator for each in links), tuple(map(self.write, operands)))

    def _choice(self, choice: Choice, expected: s.Type) -> s.Expression:
        if expected == UNKNOWN:
            own = self.scope.type_of(choice)
            expected = viewed(own) if is_sequence(own) else bare(own)
        then, otherwise = self.write(choice.then, expected), self.write(choice.otherwise, expected)
        if isinstance(then, s.Literal) and then.text.isdigit() and expected in (INT, NAT):
            then = s.Literal(then.text + expected.text)
        rest = otherwise if isinstance(otherwise, s.If) else _block(otherwise)
        return s.If(self.write(choice.condition), _block(then), rest)

    def _call(self, call: s.Call | s.MethodCall) -> s.Expression:
        arguments = list(s.arguments_of(call))
        definition = self.scope.definition_of(call)
        if definition and definition.function.mode == "exec":
            raise Unwritable
        if definition:
            wanted = self.scope.signature_of(call, definition)[0]
        elif isinstance(call, s.Call) and call.function == s.Name("Seq::new"):
            wanted = [NAT, UNKNOWN]
        else:
            wanted = [UNKNOWN] * len(arguments)
        if len(wanted) != len(arguments) or (isinstance(call, s.Call) and not t.is_known(call.function)):
            raise Unwritable
        written = list(map(self._argument, arguments, wanted))
        if isinstance(call, s.MethodCall):
            if call.receiver == t.EMPTY and call.method == "push":
                return s.Macro("seq", "[", (written[1],))
            if call.receiver == t.EMPTY:
                raise Unwritable
            if not self.scope.is_sequence(call.receiver):
                written[0] = self._plain(call.receiver)
        return with_arguments(call, written)

    def _argument(self, term: Term, wanted: s.Type) -> s.Expression:
        if isinstance(term, s.Closure):
            return self._closure(
                term, s.parse_type(wanted.text.rpartition("->")[2]) if "->" in wanted.text else UNKNOWN
            )
        return self.write(term, named("Seq", element_type(wanted)) if wanted.head == "Seq" else wanted)

    def _closure(self, closure: s.Closure, result: s.Type) -> s.Expression:
        source = self.scope.theory.closures.get(closure)
        if source and all(
            name in self.scope.types
            for name in t.variables(closure)
            if name.islower() and "'" not in name and "::" not in name
        ):
            return source
        parameters, names = _fresh_parameters(closure.parameters, self.scope)
        inner = _Writer(self.scope.extended(parameters))
        return s.Closure(
            parameters,
            inner.write(s.substitute(closure.body, names), result if is_integer(result) else UNKNOWN),
        )

    def _quantifier(self, quantifier: s.Quantifier) -> s.Expression:
        quantifier, scope = named_variables(_merged(quantifier), self.scope)
        marks = _marks(quantifier)
        self.marks += marks
        return replace(quantifier, body=_Writer(scope, self.marks).write(quantifier.body))


def _marks(quantifier: s.Quantifier) -> list[Term]:
    """Triggers that cover the variables. There is no need to mark those that Verus has no choice about."""
    names = {each.name for each in quantifier.parameters}
    offered = triggers_in(quantifier.body, names)
    chosen: list[Term] = []
    for each in offered:
        if t.variables(each) & names:
            chosen.append(each)
            names -= t.variables(each)
    if names:
        raise Unwritable
    calls = [each for each in offered if not isinstance(each, s.Binary)]
    others = [each for each in t.subterms(quantifier.body) if each not in chosen]
    is_plain = not any(isinstance(each, s.Binary) for one in chosen for each in t.subterms(one))
    is_alone = not any(isinstance(each, s.Quantifier | s.Index) for each in others)
    return [] if set(calls) == set(chosen) and is_plain and is_alone else chosen


def _merged(quantifier: s.Quantifier) -> s.Quantifier:
    guards, claim = t.guarded(quantifier)
    if not isinstance(claim, s.Quantifier) or claim.kind != quantifier.kind:
        return quantifier
    if {each.name for each in claim.parameters} & {each.name for each in quantifier.parameters}:
        return quantifier
    more, innermost = t.guarded(claim)
    both = replace(quantifier, parameters=quantifier.parameters + claim.parameters)
    return _merged(t.with_guards(both, guards + more, innermost))


def _fresh_parameters(
    parameters: Sequence[s.Parameter], scope: Scope
) -> tuple[tuple[s.Parameter, ...], dict[str, Term]]:
    taken = set(scope.types)
    fresh, names = [], {}
    for each in parameters:
        own = each.name.partition("'")[0]
        usual = [own, *("kjm" if each.type in (INT, None) else "xyz")]
        name = next((one for one in usual if one not in taken), s.fresh_name(own, taken))
        taken.add(name)
        names[each.name] = s.Name(name)
        fresh.append(
            t.binder(s.Name(name), each.type or INT) if each.type else s.Parameter(s.Pattern("name", name))
        )
    return tuple(fresh), dict(names)


def _outside_closures(term: Term) -> Iterator[Term]:
    walked = s.walk(term, lambda each: not isinstance(each, s.Closure))
    return (each for each in walked if isinstance(each, s.Expression))


def _may_trigger(term: Term) -> bool:
    def is_plain(each: Term) -> bool:
        if isinstance(each, s.Binary):
            return each.operator in ARITHMETIC | BITWISE
        return not isinstance(each, Choice | s.Quantifier | s.Closure | s.Is) and each != s.Unary("!", each)

    if isinstance(term, s.Binary):
        heads = term.operator in BITWISE | {"%", "/", "*"}
    else:
        heads = isinstance(term, s.Call | s.MethodCall | s.Index) and not s.callee(term)[:1].isupper()
    return heads and all(map(is_plain, t.subterms(term)))


def _is_order(claim: Term | None) -> bool:
    return isinstance(claim, s.Binary) and claim.operator in ("<", "<=")


def _literal(literal: s.Literal) -> s.Expression:
    value = int(literal.text) if literal.text.isdigit() else 0
    is_round_in_binary = value > 4095 and (value & (value - 1) == 0 or value & (value + 1) == 0)
    return s.Literal(f"{value:#_x}") if is_round_in_binary else literal


def _block(value: s.Expression) -> s.Block:
    return s.Block((s.Do(value, False),))


def _without_off_by_one(term: Term) -> Term:
    match term:
        case s.Binary("<=", s.Binary("+", left, t.ONE), right) | s.Binary(
            "<=", left, s.Binary("-", right, t.ONE)
        ):
            return t.below(left, right)
        case s.Binary("<", s.Binary("-", left, t.ONE), right) | s.Binary(
            "<", left, s.Binary("+", right, t.ONE)
        ):
            return t.at_most(left, right)
    return term
