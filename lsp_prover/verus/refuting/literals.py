"""Writes a value as Verus: as an expression that builds it, or as claims that a term has it."""

from collections.abc import Iterator

from lsp_prover.verus import syntax as s
from lsp_prover.verus.testing.inputs import Generator
from lsp_prover.verus.testing.library import given
from lsp_prover.verus.testing.types import MAPS, SETS, STRINGS, WIDTHS, Type, bounds
from lsp_prover.verus.testing.values import (
    Closure,
    Map,
    Multiset,
    Record,
    Value,
    escaped,
    shown,
    written_record,
)

# Verus leaves open whether `usize` has 32 or 64 bits, so its largest values are written from the top.
_NEAR = 2**20


def literal(value: Value, type_: Type, generator: Generator, *, is_ghost: bool) -> str:
    """Raises `Unsure` if that kind of code cannot build it."""

    def inner(part: Value, part_type: Type) -> str:
        return literal(part, part_type, generator, is_ghost=is_ghost or head in ("Ghost", "Tracked"))

    head = type_.known.head
    if type_.link:
        held = literal(value, type_.link, generator, is_ghost=is_ghost)
        if type_.pointer == "&":
            return held if head == "str" else f"&{held}"
        return f"{type_.pointer}::new({held})" if type_.pointer.isalpha() else held
    match value:
        case bool() | str():
            return shown(value)
        case int():
            return (
                f"({top} as {head})"
                if (top := _from_top(value, head))
                else f"{value}{head if bounds(head) else ''}"
            )
        case Closure():
            return str(given(value.source, f"({value.source})"))
        case Record():
            datatype = generator.scope.machine.program.item(value.type, s.Datatype)
            path = f"{value.type}::{value.variant}" if datatype and datatype.kind == "enum" else value.variant
            texts = list(map(inner, value.values, generator.part_types(value, type_)))
            if value.type == "Ghost" and "!" in texts[0]:
                texts = [f"({texts[0]})"]  # Verus refuses a bare macro here.
            return written_record(path, value.names, texts)
        case tuple() if head in STRINGS:
            given(head == "str" or not is_ghost)
            return f'"{"".join(map(escaped, value))}"' + ".to_string()" * (head == "String")
        case Multiset():
            members = (inner(each, type_.argument()) for each, count in value.items() for _ in range(count))
            return "vstd::multiset::Multiset::empty()" + "".join(f".insert({each})" for each in members)
        case Map():
            given(head not in MAPS or head == "Map")
            pairs = (
                f"{inner(key, type_.argument())} => {inner(each, type_.argument(1))}"
                for key, each in value.items()
            )
            return f"map![{', '.join(pairs)}]"
    members_text = ", ".join(
        inner(each, type_.argument()) for each in (value if type(value) is tuple else sorted(value, key=repr))
    )
    if head in ("[]", "[;]", "Vec"):
        given(not is_ghost or head == "[;]")
        return f"[{members_text}]" if head != "Vec" else f"vec![{members_text}]" if value else "Vec::new()"
    given(head in ("Seq", "Set", "") and is_ghost)
    return f"{'seq' if type(value) is tuple else 'set'}![{members_text}]"


def pins(term: str, value: Value, type_: Type, generator: Generator) -> Iterator[str]:
    """Claims that together give the term's value. They name no type, so a wrong guess at one does no harm."""
    head = type_.known.head
    match value:
        case bool():
            yield term if value else f"!{term}"
        case int() | str():
            yield f"{term} == {_from_top(value, head) or shown(value)}"
        case Record(type="Ghost" | "Tracked"):
            yield from pins(f"{term}@", value.values[0], type_.argument(), generator)
        case Record():
            datatype = generator.scope.machine.program.item(value.type, s.Datatype)
            is_enum = datatype.kind == "enum" if datatype else bool(value.type)
            if is_enum:
                yield f"{term} is {value.variant}"
            for name, part, part_type in zip(
                value.names, value.values, generator.part_types(value, type_), strict=True
            ):
                yield from pins(
                    f"{term}->{value.variant}_{name}" if is_enum else f"{term}.{name}",
                    part,
                    part_type,
                    generator,
                )
        case tuple():
            term += "@" * (head in STRINGS | {"VecDeque", "[;]"} and not term.endswith(("@", ")")))
            yield f"{term}.len() == {len(value)}"
            for at, part in enumerate(value):
                yield from pins(f"{term}[{at}]", part, type_.argument(), generator)
        case Closure():
            yield from [f"{term} == ({value.source})"] * bool(value.source)
        case _:
            view = "@" * (
                head in SETS | MAPS and head not in ("Set", "Map") and not term.endswith(("@", ")"))
            )
            built = literal(value, Type("", type_.known.arguments), generator, is_ghost=True)
            yield f"{term}{view} =~= {built}"


def _from_top(value: Value, head: str) -> str:
    limits = bounds(head)
    if not limits or not head.endswith("size") or abs(value) < 2**31:
        return ""
    high = 2 ** (WIDTHS[head] - (head == "isize")) - 1
    for base, written in (
        (high, f"{head}::MAX"),
        (high // 2, f"{head}::MAX / 2"),
        (-high - 1, f"{head}::MIN"),
    ):
        if abs(value - base) < _NEAR:
            return f"({written} {'-' if value < base else '+'} {abs(value - base)})"
    return ""
