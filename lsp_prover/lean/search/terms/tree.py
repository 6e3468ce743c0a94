"""The tree that `ProbeTerms.lean` describes, and ways to build and take apart formulas.

The one binder is `%fun`. Its variable is a de Bruijn index, so terms that differ in bound names are equal.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any


class Term:
    """`type` is None for a type. For `%fun` it is the variable's, and `data` only suggests a name."""

    __slots__ = ("_hash", "args", "data", "head", "loose", "size", "type")

    def __init__(self, head: str, type: "Term | None" = None, args: Iterable["Term"] = (), data: str = ""):
        self.head, self.type, self.data = head, type, data
        self.args: tuple[Term, ...] = tuple(args)
        self.size: int = 1 + sum(argument.size for argument in self.args)
        loose = int(data) + 1 if head == "%bound" else max((each.loose for each in self.args), default=0)
        self.loose: int = max(0, loose - (head == "%fun"))
        """How many binders around it it refers to."""
        self._hash: int = hash((head, type, self.args, "" if head == "%fun" else data))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self._hash == other._hash and self.args == other.args

    def __repr__(self) -> str:
        return f"({' '.join([self.data or self.head, *map(repr, self.args)])})"

    def with_args(self, args: Iterable["Term"]) -> "Term":
        return Term(self.head, self.type, args, self.data)

    def has_type(self, *heads: str) -> bool:
        return self.head != "%fun" and self.type is not None and self.type.head in heads


PROP, NAT, INT, BOOL, CHAR = (Term(name) for name in ("%Prop", "Nat", "Int", "Bool", "Char"))
TRUE = Term("True", PROP)
PROOF = Term("%proof")
SEQUENCES = ("List", "Array", "String")
_OPPOSITES = {"LT.lt": "LE.le", "LE.le": "LT.lt", "GT.gt": "GE.ge", "GE.ge": "GT.gt"}


def decode(tree: Sequence[Any], names: Mapping[int, str]) -> Term:
    """`names` gives the name of each local by its index."""
    head, data = tree[0].split(":", 1) if tree[0].startswith("%") and ":" in tree[0] else (tree[0], "")
    type = decode(tree[1], names) if tree[1] else None
    args = [decode(argument, names) for argument in tree[2:]]
    if head == "%local":
        return variable(names.get(int(data), "_"), type)
    if (
        head.startswith("Array.")
        and len(args) > 3
        and any({*args[-2:]} == {number(0), length(each)} for each in args[:-2])
    ):
        del args[-2:]  # The default range, which nobody writes.
    return Term(head, type, args, data)


# Building.


def variable(name: str, type: Term | None) -> Term:
    return Term("%var", type, data=name)


def number(value: int, type: Term | None = NAT) -> Term:
    return Term("%number", type, data=str(value))


def claim(head: str, *args: Term) -> Term:
    return Term(head, PROP, args)


def operation(head: str, left: Term, right: Term) -> Term:
    """An operator whose result has the type of its left side."""
    return Term(head, left.type, (left, right))


def plus(left: Term, right: Term) -> Term:
    return right if left == number(0, left.type) else operation("HAdd.hAdd", left, right)


def minus(left: Term, right: Term) -> Term:
    return left if right == number(0, left.type) else operation("HSub.hSub", left, right)


def list_of(element: Term | None) -> Term:
    return Term("List", None, [element or Term("%unknown")])


def element_type(sequence: Term) -> Term:
    return sequence.type.args[0] if sequence.type and sequence.type.args else CHAR


def length(sequence: Term) -> Term:
    kind = sequence.type.head if sequence.type else "List"
    return Term("Array.size" if kind == "Array" else f"{kind}.length", NAT, [sequence])


def as_list(sequence: Term) -> Term:
    if sequence.type is None or sequence.type.head == "List":
        return sequence
    return Term(f"{sequence.type.head}.toList", list_of(element_type(sequence)), [sequence])


def sliced(head: str, count: Term, sequence: Term) -> Term:
    """`List.take` or `List.drop`."""
    return Term(head, as_list(sequence).type, [count, as_list(sequence)])


def element_at(sequence: Term, index: Term) -> Term:
    return Term("GetElem?.getElem!", element_type(sequence), [sequence, index])


def member(element: Term, sequence: Term) -> Term:
    return claim("Membership.mem", sequence, element)


def conjunction(parts: Sequence[Term]) -> Term:
    return reduce(lambda rest, part: claim("And", part, rest), reversed(parts)) if parts else TRUE


def implication(premises: Sequence[Term], conclusion: Term) -> Term:
    return reduce(lambda rest, part: claim("%implies", part, rest), reversed(premises), conclusion)


def negation(formula: Term) -> Term:
    if formula.head == "Not":
        return formula.args[0]
    if formula.head in ("Eq", "Ne") and not formula.args[0].has_type("Bool"):
        return claim("Ne" if formula.head == "Eq" else "Eq", *formula.args)
    if formula.head in _OPPOSITES and formula.args[0].has_type("Nat", "Int"):
        return claim(_OPPOSITES[formula.head], *reversed(formula.args))
    return claim("Not", formula)


def function(parameter: Term, body: Term) -> Term:
    def close(term: Term, depth: int) -> Term:
        if term == parameter:
            return Term("%bound", term.type, data=str(depth))
        return term.with_args(close(each, depth + (term.head == "%fun")) for each in term.args)

    return Term("%fun", parameter.type, [close(body, 0)], parameter.data)


def for_all(parameter: Term, body: Term) -> Term:
    return claim("%forall", function(parameter, body))


def fresh_name(base: str, taken: Collection[str]) -> str:
    candidates = (base, f"{base}'", *(f"{base}{n}" for n in range(2, len(taken) + 3)))
    return next(name for name in candidates if name not in taken)


# Taking apart.


def applied(fun: Term, *arguments: Term) -> Term:
    """The body of a function at arguments that refer to no binder."""

    def fill(term: Term, depth: int, value: Term) -> Term:
        if term.loose <= depth:
            return term
        if term.head == "%bound":
            return (
                value if int(term.data) == depth else Term("%bound", term.type, data=str(int(term.data) - 1))
            )
        return term.with_args(fill(each, depth + (term.head == "%fun"), value) for each in term.args)

    for argument in arguments:
        if fun.head == "%fun":
            fun = fill(fun.args[0], 0, argument)
        else:
            fun = Term("%call", fun.type.args[1] if fun.type and fun.type.args else None, [fun, argument])
    return fun


def opened(fun: Term, taken: Collection[str] = ()) -> tuple[Term, Term]:
    """A variable whose name is not in use, and the body at it."""
    base = fun.data if fun.data[:1].isalpha() else "x"
    parameter = variable(fresh_name(base, {*taken, *(each.data for each in variables(fun))}), fun.type)
    return parameter, applied(fun, parameter)


def walk(term: Term) -> Iterator[Term]:
    stack = [term]
    while stack:
        yield (top := stack.pop())
        stack.extend(reversed(top.args))


def subterms(*terms: Term) -> list[Term]:
    """Each subterm that refers to no binder, once, outermost first."""
    return list(dict.fromkeys(each for term in terms for each in walk(term) if not each.loose))


def variables(*terms: Term) -> list[Term]:
    return list(dict.fromkeys(each for term in terms for each in walk(term) if each.head == "%var"))


def heads(*terms: Term) -> set[str]:
    return {each.head for term in terms for each in walk(term)}


def contains(term: Term, *parts: Term) -> bool:
    return any(each in parts for each in walk(term))


def replaced(term: Term, changes: Mapping[Term, Term]) -> Term:
    """Neither side of a change may refer to a binder."""
    if term in changes:
        return changes[term]
    return term.with_args(replaced(each, changes) for each in term.args) if term.args else term


def rewritten(term: Term, rule: Callable[[Term], Term], depth: int = 0) -> Term:
    """Applies a rule from the leaves up. Binders are opened, so the rule sees no index."""
    if term.head != "%fun":
        return rule(term.with_args(rewritten(each, rule, depth) for each in term.args) if term.args else term)
    parameter = variable(f"%{depth}.{term._hash}", term.type)
    closed = function(parameter, rewritten(applied(term, parameter), rule, depth + 1))
    return Term("%fun", term.type, closed.args, term.data)


def conjuncts(formula: Term) -> list[Term]:
    if formula.head == "And":
        return [part for side in formula.args for part in conjuncts(side)]
    return [] if formula == TRUE else [formula]


def premises_of(formula: Term) -> tuple[list[Term], Term]:
    """The premises of a chain of implications, and its conclusion."""
    premises: list[Term] = []
    while formula.head == "%implies":
        premises += conjuncts(formula.args[0])
        formula = formula.args[1]
    return premises, formula


def arms_of(match: Term) -> tuple[tuple[Term, ...], tuple[Term, ...]]:
    """The discriminants of a `%match`, and its arms."""
    return match.args[: int(match.data)], match.args[int(match.data) :]


def opened_arm(arm: Term, taken: Collection[str] = ()) -> tuple[list[Term], tuple[Term, ...], Term]:
    """The variables, patterns and result of an arm."""
    fields: list[Term] = []
    while arm.head == "%fun":
        field, arm = opened(arm, {*taken, *(each.data for each in fields)})
        fields.append(field)
    return fields, arm.args[:-1], arm.args[-1]


def unique(terms: Iterable[Term]) -> list[Term]:
    return list(dict.fromkeys(terms))
