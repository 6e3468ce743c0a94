"""The types of variables and terms, as far as they can be told without a compiler."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.terms import INT, Choice, Term
from lsp_prover.verus.search.theory import Definition, Theory


def named(head: str, *arguments: s.Type) -> s.Type:
    listed = ", ".join(each.text for each in arguments)
    forms = {"&": "&{}", "&mut": "&mut {}", "()": "({})", "[]": "[{}]"}
    return s.Type(forms.get(head, head + "<{}>").format(listed) if arguments else head, head, arguments)


UNKNOWN, BOOL, NAT, USIZE, CHAR = map(named, ("_", "bool", "nat", "usize", "char"))
SOME_INTEGER = named("{integer}")
"""An integer type that rustc has yet to work out, such as that of `let mut i = 0`."""
BITWISE = frozenset({"&", "|", "^", "<<", ">>"})
ARITHMETIC = frozenset({"+", "-", "*", "/", "%"})

_MACHINE = re.compile(r"[iu](8|16|32|64|128|size)$")
_POINTERS = frozenset({"&", "&mut", "Box", "Rc", "Arc"})
_SEQUENCES = frozenset({"Seq", "Vec", "[]", "[;]", "VecDeque", "str", "String"})
_VIEWS = {"HashSet": "Set", "HashSetWithView": "Set", "BTreeSet": "Set"}
_VIEWS |= {"HashMap": "Map", "HashMapWithView": "Map", "BTreeMap": "Map"}


@dataclass(frozen=True)
class Scope:
    theory: Theory
    types: Mapping[str, s.Type]
    own_type: s.Type | None = None
    """What `Self` stands for."""
    late: frozenset[str] = frozenset()
    """The vectors whose element type rustc learns only from a later statement."""

    def extended(self, parameters: Iterable[s.Parameter]) -> "Scope":
        added = {each.name: self.resolved(each.type or INT) for each in parameters}
        return replace(self, types={**self.types, **added})

    def resolved(self, type: s.Type) -> s.Type:
        return instantiated(type, {"Self": self.own_type}) if self.own_type else type

    def is_integer(self, term: Term) -> bool:
        return is_integer(self.type_of(term))

    def is_sequence(self, term: Term) -> bool:
        return is_sequence(self.type_of(term))

    def is_collection(self, term: Term) -> bool:
        return bare(self.type_of(term)).head in _SEQUENCES | {"Set", "Map", "Multiset"}

    def definition_of(self, term: Term) -> Definition | None:
        """The function that the term calls."""
        match term:
            case s.Call(s.Name(path)) if path not in self.types:
                *owners, name = s.path_names(path)
                owner = self.resolved(named(owners[-1])).head if owners and owners[-1][:1].isupper() else ""
            case s.MethodCall(receiver, name) | s.Postfix("@" as name, receiver):
                receiver_type = self.type_of(receiver)
                owner = "Seq" if is_sequence(receiver_type) else bare(receiver_type).head or "_"
            case _:
                return None
        found = self.theory.functions.get("view" if name == "@" else name, ())
        return next((each for each in found if (each.owner.head if each.owner else "") == owner), None)

    def signature_of(self, call: Term, definition: Definition) -> tuple[list[s.Type], s.Type]:
        """The types of the parameters, `self` among them, and of the result, at this call."""
        function, values = definition.function, dict.fromkeys(definition.generics, UNKNOWN)
        inner = replace(self, own_type=definition.owner)
        wanted = [inner.resolved(each.type or UNKNOWN) for each in function.parameters]
        for type, argument in zip(wanted, s.arguments_of(call), strict=False) if values else ():
            _unify(type, self.type_of(argument), values)
        result = inner.resolved(function.result.type or UNKNOWN) if function.result else named("()")
        return [instantiated(each, values) for each in wanted], instantiated(result, values)

    def type_of(self, term: Term) -> s.Type:
        """Of a term, or of an expression as it would be in a specification."""
        match term:
            case s.Literal(text):
                return _type_of_literal(text)
            case s.Name(text):
                return self.types.get(text) or self._type_of_constant(text)
            case s.Cast(_, type):
                return type
            case s.Unary("&" | "&mut" as kind, operand):
                return named(kind, self.type_of(operand))
            case s.Unary("*", operand):
                pointer = self.type_of(operand)
                return pointer.arguments[0] if pointer.head in _POINTERS and pointer.arguments else pointer
            case s.Unary("-"):
                return INT
            case s.Unary(_, operand) | s.Attributed(_, operand) | s.Call(s.Name("old" | "final"), (operand,)):
                return self.type_of(operand)
            case s.Binary(sign, left, right) if sign in ARITHMETIC | BITWISE:
                return self._type_of_operation(sign, left, right)
            case s.Quantifier("choose", (parameter,)):
                return parameter.type or INT
            case s.Binary() | s.Chain() | s.Bullets() | s.Quantifier() | s.Is() | s.Matches():
                return BOOL
            case Choice(_, then, otherwise) | s.If(_, then, s.Expression() as otherwise):
                return common_type(self.type_of(then), self.type_of(otherwise))
            case s.Block() if term.tail:
                return self.type_of(term.tail)
            case s.Index(operand):
                return element_type(self.type_of(operand))
            case s.Tuple(elements):
                return named("()", *map(self.type_of, elements))
            case s.Struct(path, _, _, base):
                return self.type_of(base) if base else self.resolved(named(s.path_names(path)[-1]))
            case s.Field(operand, name):
                return self._type_of_field(bare(self.type_of(operand)), name)
            case s.Macro("seq" | "vec" | "set" as name, _, elements):
                return named(name.title(), self.type_of(elements[0]) if elements else UNKNOWN)
            case s.Call() | s.MethodCall() | s.Postfix():
                return self._type_of_call(term)
        return UNKNOWN

    def _type_of_constant(self, path: str) -> s.Type:
        *owners, name = s.path_names(path)
        if owners and _MACHINE.match(owners[-1]):
            return named(owners[-1])
        constant = self.theory.constants.get(name)
        return constant.type if constant else UNKNOWN

    def _type_of_operation(self, sign: str, left: Term, right: Term) -> s.Type:
        first = bare(self.type_of(left))
        if sign in BITWISE:
            return self.type_of(right) if isinstance(left, s.Literal) else first
        if not is_integer(first) and first != UNKNOWN:
            return first
        kinds = {bare(self.type_of(each)) for each in (left, right) if not isinstance(each, s.Literal)}
        if sign in ("/", "%"):
            return INT if INT in kinds or len(kinds) > 1 else NAT if kinds == {NAT} else SOME_INTEGER
        if sign == "-" or kinds - {NAT, SOME_INTEGER, UNKNOWN}:
            return INT
        return NAT if kinds == {NAT} else SOME_INTEGER

    def _type_of_field(self, owner: s.Type, name: str) -> s.Type:
        if owner.head == "()":
            return (
                owner.arguments[int(name)] if name.isdigit() and int(name) < len(owner.arguments) else UNKNOWN
            )
        datatype = self.theory.datatypes.get(owner.head)
        for variant in datatype.variants if datatype else ():
            for member in variant.members:
                if datatype and name in (member.name, f"{variant.name}_{member.name}"):
                    values = dict(zip(datatype.generics.names, owner.arguments, strict=False))
                    return instantiated(member.type, {**values, "Self": owner})
        return UNKNOWN

    def _type_of_call(self, call: Term) -> s.Type:
        match call:
            case s.MethodCall(receiver, "len" | "unicode_len") if bare(self.type_of(receiver)).head in (
                "Vec",
                "[]",
                "[;]",
            ):
                return USIZE
            case s.MethodCall(receiver, "clone" | "as_slice" | "as_str"):
                return bare(self.type_of(receiver))
            case s.MethodCall(receiver, "map" | "map_values", (s.Closure(parameters, body),)):
                return named(viewed(self.type_of(receiver)).head, self.extended(parameters).type_of(body))
            case s.Call(s.Name("Seq::new"), (_, s.Closure(parameters, body))):
                return named("Seq", self.extended(parameters).type_of(body))
            case s.Call(s.Name("Some"), (value,)):
                return named("Option", self.type_of(value))
        if definition := self.definition_of(call):
            return self.signature_of(call, definition)[1]
        match call:
            case s.Postfix("@", operand):
                return viewed(self.type_of(operand))
            case s.Call(s.Name(path)) if made := re.match(
                r"(Seq|Set|Map|Multiset|Vec|HashSet|HashMap)::(<.*>)?", path
            ):
                return s.parse_type(made[1] + (made[2] or "<_>"))
            case s.Call(s.Name(path)) if "->" in self.types.get(path, UNKNOWN).text:
                return s.parse_type(self.types[path].text.rpartition("->")[2])
        return UNKNOWN


def with_arguments(call: Term, arguments: list[Term]) -> Term:
    match call:
        case s.MethodCall(_, name, _, turbofish):
            return s.MethodCall(arguments[0], name, tuple(arguments[1:]), turbofish)
        case s.Postfix(sign):
            return s.Postfix(sign, arguments[0])
    return s.Call(call.function, tuple(arguments)) if isinstance(call, s.Call) else call


def bare(type: s.Type) -> s.Type:
    """Without references and boxes."""
    return bare(type.arguments[0]) if type.head in _POINTERS and type.arguments else type


def is_integer(type: s.Type) -> bool:
    return bare(type) in (INT, NAT, SOME_INTEGER) or is_machine_integer(type)


def is_machine_integer(type: s.Type) -> bool:
    return bool(_MACHINE.match(bare(type).text))


def is_unsigned(type: s.Type) -> bool:
    return bare(type) == NAT or (is_machine_integer(type) and bare(type).text[0] == "u")


def is_sequence(type: s.Type) -> bool:
    return bare(type).head in _SEQUENCES


def element_type(type: s.Type) -> s.Type:
    type = bare(type)
    if type.head in ("str", "String"):
        return CHAR
    return type.arguments[type.head == "Map" and len(type.arguments) > 1] if type.arguments else UNKNOWN


def viewed(type: s.Type) -> s.Type:
    type = bare(type)
    if type.head in _SEQUENCES:
        return named("Seq", element_type(type))
    if type.head in ("Ghost", "Tracked") and type.arguments:
        return type.arguments[0]
    if type.head in _VIEWS:
        return named(_VIEWS[type.head], *type.arguments)
    return type if type.head in ("Set", "Map", "Multiset") or is_integer(type) else UNKNOWN


def common_type(first: s.Type, second: s.Type) -> s.Type:
    if is_integer(first) and is_integer(second):
        return bare(first) if bare(first) == bare(second) != SOME_INTEGER else INT
    better = second if "_" in first.text else first
    return viewed(better) if is_sequence(better) and first != second else better


def limits_of(type: s.Type) -> tuple[Term, Term] | None:
    if not is_machine_integer(type):
        return None
    name = bare(type).text
    return t.ZERO if is_unsigned(type) else s.Name(f"{name}::MIN"), s.Name(f"{name}::MAX")


def instantiated(type: s.Type, values: Mapping[str, s.Type | None]) -> s.Type:
    if value := values.get(type.text):
        return value
    arguments = tuple(instantiated(each, values) for each in type.arguments)
    return type if arguments == type.arguments or type.head in ("", "[;]") else named(type.head, *arguments)


def _unify(wanted: s.Type, actual: s.Type, values: dict[str, s.Type]) -> None:
    if values.get(wanted.text) == UNKNOWN:
        values[wanted.text] = INT if actual == SOME_INTEGER else actual
        return
    wanted, actual = bare(wanted), viewed(actual) if is_sequence(actual) else bare(actual)
    if values.get(wanted.text) == UNKNOWN:
        values[wanted.text] = actual
    for pair in zip(wanted.arguments, actual.arguments, strict=False):
        _unify(*pair, values)


def _type_of_literal(text: str) -> s.Type:
    if text in ("true", "false"):
        return BOOL
    if text[0].isdigit():
        suffix = re.search(r"(int|nat|[iu](\d+|size))$", text)
        return named(suffix[0]) if suffix else SOME_INTEGER
    return {"'": CHAR, "b": named("u8"), '"': named("&", named("str"))}.get(text[0], UNKNOWN)
