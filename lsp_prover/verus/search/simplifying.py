"""Simplifies terms.

The results only ever become guesses that Verus checks, so the rules may take an index to be in range.
"""

import operator
from collections.abc import Callable

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.terms import Choice, Term

_DECIDE: dict[str, Callable[[int, int], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def simplified(term: Term) -> Term:
    """Works out arithmetic, logic, lengths and elements. It keeps the way in which each sequence is built."""
    return t.rewritten(term, _step)


def flattened(term: Term) -> Term:
    """Also rebuilds sequences, by the equations that Verus sees only through extensionality."""
    return t.rewritten(term, lambda each: _flatten(_step(each)))


def length_of(sequence: Term) -> Term:
    return _step(t.length(sequence))


def element_of(sequence: Term, index: Term) -> Term:
    return _step(s.Index(sequence, index))


def _step(term: Term) -> Term:
    match term:
        case s.Binary("+" | "-" | "*") | s.Unary("-"):
            # Triggers match arithmetic as it is written, so a form is kept unless the other is shorter.
            shorter = t.linear(term).term
            return shorter if t.size(shorter) < t.size(term) else term
        case s.Binary("/" | "%" as sign, s.Literal(left), s.Literal(right)) if (
            left + right
        ).isdigit() and int(right):
            return t.number(divmod(int(left), int(right))[sign == "%"])
        case s.Binary("&&" | "||" | "==>" | "==" | "!=") if {term.left, term.right} & {t.TRUE, t.FALSE}:
            return _with_truth_value(term)
        case s.Binary(sign, left, right) if sign in _DECIDE and (gap := t.gap(left, right)) is not None:
            return t.TRUE if _DECIDE[sign](gap, 0) else t.FALSE
        case s.Unary("!", operand):
            return t.opposite(operand)
        case Choice(condition, then, otherwise):
            if condition == t.TRUE or then == otherwise:
                return then
            if {then, otherwise} & {t.TRUE, t.FALSE}:
                return _logic_of_choice(term)
            return otherwise if condition == t.FALSE else term
        case s.Call(s.Closure() as function, arguments) if len(arguments) == len(function.parameters):
            return simplified(t.applied(function, *arguments))
        case s.MethodCall(receiver, "len", ()):
            return _length(receiver)
        case s.Index(sequence, index):
            return _element(sequence, index)
        case s.Field():
            return _field(term)
        case s.Is(operand, variant, negated) if made := _constructor(operand):
            return t.TRUE if (made == variant) != negated else t.FALSE
    return term


def _with_truth_value(term: s.Binary) -> Term:
    first = term.left in (t.TRUE, t.FALSE)
    value, other = (term.left, term.right) if first else (term.right, term.left)
    holds = value == t.TRUE
    match term.operator:
        case "&&":
            return other if holds else t.FALSE
        case "||":
            return t.TRUE if holds else other
        case "==>" if first:
            return other if holds else t.TRUE
        case "==>":
            return t.TRUE if holds else t.opposite(other)
    return other if holds == (term.operator == "==") else t.opposite(other)


def _logic_of_choice(choice: Choice) -> Term:
    if choice.then in (t.TRUE, t.FALSE):
        choice = Choice(t.opposite(choice.condition), choice.otherwise, choice.then)
    return _step(s.Binary("==>" if choice.otherwise == t.TRUE else "&&", choice.condition, choice.then))


def _length(sequence: Term) -> Term:
    match sequence:
        case s.MethodCall(_, "subrange", (low, high)):
            return t.minus(high, low)
        case s.MethodCall(rest, "push", (_,)):
            return t.plus(_length(rest), 1)
        case s.MethodCall(rest, "update" | "reverse" | "map_values"):
            return _length(rest)
        case s.MethodCall(left, "add", (right,)):
            return t.plus(_length(left), _length(right))
        case s.Call(s.Name("Seq::new"), (size, _)):
            return size
        case Choice(_, then, otherwise) if t.gap(_length(then), _length(otherwise)) == 0:
            return _length(then)
    return t.ZERO if sequence == t.EMPTY else t.length(sequence)


def _element(sequence: Term, index: Term) -> Term:
    match sequence:
        case s.MethodCall(rest, "subrange", (low, _)):
            return _element(rest, t.plus(low, index))
        case s.MethodCall(rest, "push", (value,)) if (gap := t.gap(index, _length(rest))) is not None:
            return value if gap == 0 else _element(rest, index)
        case s.MethodCall(rest, "push", (value,)) if t.constant(size := _length(rest)) is not None:
            return value if rest == t.EMPTY else Choice(t.equal(index, size), value, _element(rest, index))
        case s.MethodCall(rest, "update", (place, value)) if (gap := t.gap(index, place)) is not None:
            return value if gap == 0 else _element(rest, index)
        case s.MethodCall(rest, "reverse", ()):
            return _element(rest, t.minus(t.plus(_length(rest), -1), index))
        case s.Call(s.Name("Seq::new"), (_, element)):
            return simplified(t.applied(element, index))
        case Choice(condition, then, otherwise):
            return _step(Choice(condition, _element(then, index), _element(otherwise, index)))
    return s.Index(sequence, index)


def _field(field: s.Field) -> Term:
    match field.operand:
        case s.Tuple(elements) if field.name.isdigit() and int(field.name) < len(elements):
            return elements[int(field.name)]
        case s.Struct(_, names, values, base):
            name = field.name.removeprefix(f"{_constructor(field.operand)}_")
            if name in names:
                return values[names.index(name)]
            return _field(s.Field(base, name)) if base else field
        case s.Call(_, arguments) if made := _constructor(field.operand):
            position = field.name.removeprefix(f"{made}_")
            return (
                arguments[int(position)] if position.isdigit() and int(position) < len(arguments) else field
            )
    return field


def _constructor(term: Term) -> str:
    """The variant that the term builds, going by Rust's naming conventions; or empty."""
    match term:
        case s.Call(s.Name(path)) | s.Name(path) | s.Struct(path) if path:
            name = s.path_names(path)[-1]
            return name if name[:1].isupper() and not name.isupper() else ""
    return ""


def _flatten(term: Term) -> Term:
    match term:
        case s.MethodCall(whole, "subrange", (low, high)):
            return _flatten_part(whole, low, high)
        case s.MethodCall(left, "add", (right,)) if t.EMPTY in (left, right):
            return right if left == t.EMPTY else left
        case s.MethodCall(s.MethodCall(whole, "subrange", (low, high)), "push", (value,)):
            return _flatten_part(whole, low, t.plus(high, 1)) if value == _element(whole, high) else term
        case s.MethodCall(
            s.MethodCall(whole, "subrange", (low, high)),
            "add",
            (s.MethodCall(other, "subrange", (start, end)),),
        ):
            return _flatten_part(whole, low, end) if whole == other and t.gap(high, start) == 0 else term
    return term


def _flatten_part(whole: Term, low: Term, high: Term) -> Term:
    from_end = t.gap(high, _length(whole))
    if t.gap(low, high) == 0:
        return t.EMPTY
    if low == t.ZERO and from_end == 0:
        return whole
    match whole:
        case s.MethodCall(inner, "subrange", (start, _)):
            return _flatten_part(inner, t.plus(start, low), t.plus(start, high))
        case s.MethodCall(rest, "push", (value,)) if from_end == 0:
            return t.method(_flatten_part(rest, low, t.plus(high, -1)), "push", value)
        case s.MethodCall(rest, "push") if from_end is not None or low == t.ZERO:
            return _flatten_part(rest, low, high)
        case s.MethodCall(rest, "update", (place, value)):
            if any((t.gap(*pair) or 0) > 0 for pair in [(t.plus(place, 1), high), (low, place)]):
                return _flatten_part(rest, low, high)
            return t.method(_flatten_part(rest, low, high), "update", t.minus(place, low), value)
        case s.MethodCall(left, "add", (right,)) if low == t.ZERO and from_end is not None:
            return _flatten(t.method(left, "add", _flatten_part(right, t.ZERO, t.minus(high, _length(left)))))
        case s.MethodCall(left, "add", (right,)) if from_end == 0:
            return _flatten(t.method(_flatten_part(left, low, _length(left)), "add", right))
    return t.part(whole, low, high)
