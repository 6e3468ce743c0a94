"""Just enough type inference to know the width of each machine integer and the shape of each input.

It never fails and never rejects a program. Nothing rests on its being right: Verus checks every witness.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from lsp_prover.verus import syntax as s

SEQUENCES = frozenset({"Vec", "Seq", "[]", "[;]", "VecDeque"})
SETS = frozenset({"Set", "HashSet", "HashSetWithView", "BTreeSet"})
MAPS = frozenset({"Map", "HashMap", "HashMapWithView", "BTreeMap"})
STRINGS = frozenset({"str", "String"})
POINTERS = frozenset({"&", "&mut", "Box", "Rc", "Arc"})

Bounds = tuple[int | None, int | None]


@dataclass(eq=False)
class Type:
    """One with no head and no link is not known yet."""

    head: str = ""
    arguments: tuple["Type", ...] = ()
    link: "Type | None" = None
    pointer: str = ""
    """The `&` or `Box` that it was written as. It then links to what that holds."""

    @property
    def known(self) -> "Type":
        return self.link.known if self.link else self

    def argument(self, at: int = 0) -> "Type":
        known = self.known
        if known.head in STRINGS:
            return Type("char")
        return known.arguments[at] if at < len(known.arguments) else Type()

    def __str__(self) -> str:
        head, arguments = self.known.head, [str(each) for each in self.known.arguments]
        if head in ("[]", "[;]"):
            return f"[{'; '.join(arguments)}]"
        if head == "()":
            return f"({', '.join(arguments)}{',' * (len(arguments) == 1)})"
        return f"{head}<{', '.join(arguments)}>" if arguments else head or "_"


def type_of(written: s.Type | None, names: Mapping[str, Type]) -> Type:
    """`names` gives `Self`, type parameters and aliases."""
    if written is None or written.text == "_":
        return Type()
    if written.head in POINTERS and written.arguments:
        return Type(link=type_of(written.arguments[0], names), pointer=written.head)
    if written.text in names:
        return names[written.text]
    if function := re.fullmatch(r"(?:spec_fn|FnSpec)\s*(\(.*\))\s*->\s*(.+)", written.text):
        parameters = s.parse_type(function[1].removesuffix(")") + ",)").arguments
        return Type(
            "spec_fn", tuple(type_of(each, names) for each in (*parameters, s.parse_type(function[2])))
        )
    return Type(written.head or written.text, tuple(type_of(each, names) for each in written.arguments))


def unify(one: Type, other: Type) -> Type:
    one, other = one.known, other.known
    if "?" in (one.head, other.head):  # The type of what is not understood says nothing about another.
        return other if one.head == "?" else one
    if not other.head:
        one, other = other, one
    if one.head:
        for pair in zip(one.arguments, other.arguments, strict=False):
            unify(*pair)
    elif not _occurs(one, other):
        one.link = other
    return one.known


def bounds(head: str) -> Bounds | None:
    """None if it is no integer type. `usize` is taken to have 64 bits."""
    return _BOUNDS.get(head)


def wrapped(number: int, head: str) -> int:
    low, high = _BOUNDS[head]
    assert low is not None and high is not None
    return (number - low) % (high - low + 1) + low


def in_bounds(number: int, limits: Bounds) -> bool:
    return (limits[0] is None or limits[0] <= number) and (limits[1] is None or number <= limits[1])


def _occurs(variable: Type, within: Type) -> bool:
    return within.known is variable or any(_occurs(variable, each) for each in within.known.arguments)


WIDTHS = {
    sign + size: 64 if size == "size" else int(size)
    for sign in "ui"
    for size in ("8", "16", "32", "64", "128", "size")
}
_BOUNDS: dict[str, Bounds] = {"int": (None, None), "nat": (0, None)} | {
    head: (0, 2**bits - 1) if head[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    for head, bits in WIDTHS.items()
}
