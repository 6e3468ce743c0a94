"""What constants stand for, and rewriting that needs no proof to be believed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.tree import PROOF, Term


@dataclass(frozen=True)
class Local:
    """A variable, an instance or a hypothesis. The `type` of a hypothesis is its statement."""

    name: str
    type: Term
    is_hypothesis: bool = False
    is_explicit: bool = True
    is_instance: bool = False
    is_defined: bool = False

    @property
    def term(self) -> Term:
        if self.is_hypothesis:
            return Term("%proof", None, [tree.variable(self.name, None)])
        return tree.variable(self.name, None if self.type.head == "%Type" else self.type)

    @property
    def is_value(self) -> bool:
        return not (self.is_hypothesis or self.is_instance or self.is_defined or self.type.head == "%Type")


@dataclass(frozen=True)
class Function:
    parameters: tuple[Local, ...]
    """The explicit ones."""
    body: Term
    implicit: tuple[Local, ...] = ()

    def at(self, arguments: Sequence[Term]) -> Term:
        """The body at arguments that refer to no binder, with the types that they give it."""
        types: dict[Term, Term] = {}
        for parameter, argument in zip(self.parameters, arguments, strict=False):
            if argument.type and argument.head != "%fun":
                match_types(parameter.type, argument.type, types)
        pairs = zip(self.parameters, arguments, strict=False)
        changes = {retyped(parameter.term, types): argument for parameter, argument in pairs}
        return tree.replaced(retyped(self.body, types), changes)


@dataclass(frozen=True)
class Constructor:
    name: str
    parameters: tuple[Local, ...]
    fields: tuple[Local, ...]
    result: Term


@dataclass(frozen=True)
class Definition:
    """At most one of these is set."""

    function: Function | None = None
    constructors: tuple[Constructor, ...] | None = None
    constructs: str = ""
    field: int | None = None
    statement: Term | None = None


Definitions = Mapping[str, Definition]


def decode_locals(described: Sequence[Mapping[str, Any]], names: Mapping[int, str]) -> tuple[Local, ...]:
    return tuple(
        Local(
            names[each["index"]],
            tree.decode(each["type"], names),
            each["hypothesis"] and not each["instance"],
            each["explicit"],
            each["instance"],
            each["defined"] and not each["hypothesis"],
        )
        for each in described
    )


def decode_definition(described: Mapping[str, Any] | None) -> Definition:
    if not described:
        return Definition()
    if "body" in described:
        names = _distinct_names(described["parameters"])
        parameters = decode_locals(described["parameters"], names)
        explicit = tuple(each for each in parameters if each.is_explicit)
        implicit = tuple(each for each in parameters if not each.is_explicit)
        return Definition(Function(explicit, tree.decode(described["body"], names), implicit))
    if "constructors" in described:
        constructors = []
        for each in described["constructors"]:
            names = _distinct_names(each["locals"])
            locals_, count = decode_locals(each["locals"], names), each["parameters"]
            result = tree.decode(each["result"], names)
            constructors.append(Constructor(each["name"], locals_[:count], locals_[count:], result))
        return Definition(constructors=tuple(constructors))
    statement = tree.decode(described["statement"], {}) if "statement" in described else None
    return Definition(None, None, described.get("constructs", ""), described.get("field"), statement)


def unfolded(term: Term, definitions: Definitions, names: Collection[str]) -> Term:
    """Unfolds the named functions, none of which may be recursive, and reduces what that exposes."""

    def rule(part: Term) -> Term:
        function = definitions[part.head].function if part.head in names else None
        if function and len(part.args) == len(function.parameters):
            return tree.rewritten(function.at(part.args), rule)
        if (reduced := _reduced(part)) is not part:
            return tree.rewritten(reduced, rule)
        return part

    return tree.rewritten(term, rule)


def loosened(term: Term) -> Term:
    """Without proofs of bounds, so that it can be stated anywhere."""

    def rule(part: Term) -> Term:
        if part.head == "GetElem.getElem" and part.has_type("Nat", "Int", "Char", "Bool", "String"):
            return tree.element_at(*part.args[:2])
        if part.head == "Array.set":
            return Term("Array.set!", part.type, part.args[:3])
        if part.head == "dite" and not tree.contains(part, PROOF):
            return Term("ite", part.type, part.args)
        return part

    return tree.rewritten(term, rule)


def match_types(pattern: Term, actual: Term, found: dict[Term, Term]) -> None:
    if pattern.head == "%var":
        found.setdefault(pattern, actual)
    elif pattern.head == actual.head:
        for one, other in zip(pattern.args, actual.args, strict=False):
            match_types(one, other, found)


def retyped(term: Term, types: Mapping[Term, Term]) -> Term:
    if all(old == new for old, new in types.items()):
        return term
    type = term.type and tree.replaced(term.type, types)
    return Term(term.head, type, (retyped(each, types) for each in term.args), term.data)


def _reduced(term: Term) -> Term:
    match term.head, term.args:
        case "%call", (fun, *arguments) if fun.head == "%fun":
            return tree.applied(fun, *arguments)
        case "Prod.fst" | "Prod.snd", (pair,) if pair.head == "Prod.mk":
            return pair.args[term.head == "Prod.snd"]
        case "Id.run" | "Pure.pure", (value,) if value.type == term.type:
            return value
        case "Bind.bind", (value, fun) if value.type == fun.type:
            return tree.applied(fun, value)
        case "Eq", (left, right) if right.head == "Bool.true" and left.head == "Decidable.decide":
            return left.args[0]
        case "%match", (pair, arm) if term.data == "1":
            fields, (pattern,), result = tree.opened_arm(arm)
            parts = _components(pattern, pair)
            if all(field in parts for field in fields if tree.contains(result, field)):
                return tree.replaced(result, parts)
    return term


def _components(pattern: Term, value: Term) -> dict[Term, Term]:
    if pattern.head != "Prod.mk":
        return {pattern: value}
    first, second = pattern.args
    left = _components(first, Term("Prod.fst", first.type, [value]))
    return left | _components(second, Term("Prod.snd", second.type, [value]))


def _distinct_names(described: Sequence[Mapping[str, Any]]) -> dict[int, str]:
    names: dict[int, str] = {}
    for each in described:
        base = each["name"] if each["name"][:1].isalpha() else "x"
        names[each["index"]] = tree.fresh_name(base, names.values())
    return names
