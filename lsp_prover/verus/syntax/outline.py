"""The items of a file as a flat list, each under the name that the rest of the program knows it by."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from lsp_prover.verus.syntax.memo import cached_per_text
from lsp_prover.verus.syntax.nodes import Container, Function, Item
from lsp_prover.verus.syntax.parser import parse

ItemT = TypeVar("ItemT", bound=Item, covariant=True)


@dataclass(frozen=True, eq=False)
class Declared(Generic[ItemT]):
    name: str
    """Unique in the file: `m::f`, `Type::f`, `<Type as Trait>::f`, and `f#2` for the second of one name."""
    item: ItemT
    parents: tuple[Container, ...]
    """From the file inwards."""

    @property
    def module(self) -> tuple[str, ...]:
        """Within the file."""
        return tuple(parent.name for parent in self.parents if parent.kind == "mod")

    @property
    def owner(self) -> Container | None:
        """Its impl or trait."""
        return next((parent for parent in self.parents if parent.kind in ("impl", "trait")), None)

    @property
    def in_verus(self) -> bool:
        return any(parent.kind == "verus" for parent in self.parents)


@cached_per_text
def declared(text: str) -> tuple[Declared[Item], ...]:
    """Functions, constants, types, traits, macros and broadcast groups, but none from within a body."""
    seen: Counter[str] = Counter()
    found = []
    for item, parents in items_with_parents(parse(text)):
        if item.name and not (isinstance(item, Container) and item.kind != "trait"):
            name = "::".join([*filter(None, map(_prefix, parents)), item.name])
            seen[name] += 1
            found.append(Declared(name if seen[name] == 1 else f"{name}#{seen[name]}", item, parents))
    return tuple(found)


@cached_per_text
def functions(text: str) -> tuple[Declared[Function], ...]:
    return tuple(cast(Declared[Function], each) for each in declared(text) if isinstance(each.item, Function))


def function_at(text: str, offset: int) -> Declared[Function] | None:
    candidates = functions(text)
    index = bisect_right(candidates, offset, key=lambda each: each.item.span.start) - 1
    return candidates[index] if index >= 0 and offset <= candidates[index].item.span.end else None


def items_with_parents(
    container: Container, parents: tuple[Container, ...] = ()
) -> Iterator[tuple[Item, tuple[Container, ...]]]:
    """Every item outside bodies, with imports, impls and modules."""
    parents += (container,)
    for item in container.items:
        yield item, parents
        if isinstance(item, Container):
            yield from items_with_parents(item, parents)


def _prefix(container: Container) -> str:
    if container.kind == "impl" and container.trait:
        return f"<{container.name} as {container.trait.head or container.trait.text}>"
    return "" if container.kind == "verus" else container.name
