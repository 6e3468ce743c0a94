"""The interpreter's values, which are all immutable.

Integers, booleans and characters are Python's. A sequence, vector, slice, array or string is a tuple, and a
set is a frozenset. References and boxes are the value that they hold.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Value = Any
LONGEST_SEQUENCE = 20_000


class Unsure(Exception):
    """The interpreter cannot tell: the value is unspecified, or the syntax is beyond it."""


# Half-typed and ill-typed programs are interpreted too, and then any of these may come up.
UNSURE = (Unsure, TypeError, LookupError, AttributeError, ValueError, ArithmeticError, RecursionError)


@dataclass(frozen=True, slots=True)
class Record:
    """A struct, a variant of an enum, or with no names a tuple."""

    type: str
    variant: str
    names: tuple[str, ...]
    values: tuple[Value, ...]

    def get(self, name: str) -> Value:
        return self.values[self.names.index(name)]

    def set(self, name: str, value: Value) -> "Record":
        return Record(
            self.type, self.variant, self.names, updated(self.values, self.names.index(name), value)
        )


class Map(Mapping[Value, Value]):
    def __init__(self, pairs: Iterable[tuple[Value, Value]] = ()) -> None:
        self._entries = dict(pairs)

    def __getitem__(self, key: Value) -> Value:
        return self._entries[key]

    def __iter__(self) -> Iterator[Value]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))


class Multiset(Map):
    """Each element with its count, which is above zero."""


@dataclass(frozen=True, eq=False)
class Closure:
    call: Callable[..., Value]
    source: str = ""
    """Its text, if that stands alone."""

    def __eq__(self, other: object) -> bool:
        if self is not other:
            raise Unsure
        return True

    def __hash__(self) -> int:
        return id(self)


def positional(type_: str, variant: str, *values: Value) -> Record:
    return Record(type_, variant, tuple(map(str, range(len(values)))), values)


def pack(*values: Value) -> Record:
    return positional("", "", *values)


def some(value: Value) -> Record:
    return positional("Option", "Some", value)


UNIT = pack()
NONE = positional("Option", "None")


def updated(elements: tuple[Value, ...], at: int, value: Value) -> tuple[Value, ...]:
    if not 0 <= at < len(elements):
        raise Unsure
    return (*elements[:at], value, *elements[at + 1 :])


def parts_of(value: Value) -> Iterator[Value]:
    """The value and all within it."""
    yield value
    if isinstance(value, Record | Map | tuple | frozenset):
        inner = value.values if isinstance(value, Record) else value
        for part in (*inner, *value.values()) if isinstance(value, Map) else inner:
            yield from parts_of(part)


def size(value: Value) -> int:
    """What shrinking makes smaller."""
    return sum(_own_size(part) for part in parts_of(value))


def shown(value: Value) -> str:
    """For people."""
    match value:
        case bool():
            return str(value).lower()
        case str():
            return f"'{escaped(value)}'"
        case tuple() if len(value) > 8 and value.count(value[0]) == len(value):
            return f"[{shown(value[0])}; {len(value)}]"
        case (str(), *_):
            return f'"{"".join(map(escaped, value))}"'
        case tuple():
            return f"[{', '.join(map(shown, value))}]"
        case frozenset():
            return f"{{{', '.join(sorted(map(shown, value)))}}}"
        case Map():
            return f"{{{', '.join(sorted(f'{shown(key)} => {shown(each)}' for key, each in value.items()))}}}"
        case Record():
            return written_record(value.variant, value.names, [shown(each) for each in value.values])
        case Closure():
            return value.source or "a function"
    return str(value)


def written_record(path: str, names: tuple[str, ...], texts: list[str]) -> str:
    if names and not names[0].isdigit():
        return f"{path} {{ {', '.join(f'{name}: {text}' for name, text in zip(names, texts, strict=True))} }}"
    return path if path and not names else f"{path}({', '.join(texts)}{',' * (not path and len(texts) == 1)})"


def escaped(character: str) -> str:
    is_plain = character.isascii() and character.isprintable() and character not in "\\'\""
    return character if is_plain else f"\\u{{{ord(character):x}}}"


def _own_size(value: Value) -> int:
    match value:
        case int():
            return 2 * abs(value) + (value < 0)
        case str():
            return abs(ord(value) - ord("a"))
        case tuple() | frozenset() | Map():
            return 16 * len(value)
        case Record():
            return 4 * len(value.values)
    return 0
