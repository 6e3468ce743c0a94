"""Looks up the user's functions, constants and types by name. A name that is ambiguous is not found."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from lsp_prover.core.text import Snapshot
from lsp_prover.verus import masks
from lsp_prover.verus import syntax as s
from lsp_prover.verus.testing.desugaring import desugared
from lsp_prover.verus.testing.types import Type, type_of

ItemT = TypeVar("ItemT", bound=s.Item)
RESULT = "result_"


@dataclass(frozen=True, eq=False)
class Definition:
    path: Path
    declared: s.Declared[s.Function]
    function: s.Function
    """With `for` loops and `?` spelled out, and with the contract that its trait gives it."""

    @property
    def result_name(self) -> str:
        return (self.function.result and self.function.result.name) or RESULT

    @property
    def is_trusted(self) -> bool:
        return not masks.is_verified(self.declared) or "unsafe" in self.function.modifiers

    @functools.cached_property
    def requires(self) -> list[s.Expression]:
        return s.clause_expressions(self.function, "requires")

    @functools.cached_property
    def ensures(self) -> list[s.Expression]:
        returns = s.clause_expressions(self.function, "returns")
        equations = [s.Binary("==", s.Name(self.result_name), each, span=each.span) for each in returns]
        return [*s.clause_expressions(self.function, "ensures"), *equations]

    @functools.cached_property
    def names(self) -> list[str]:
        """Those of its parameters. `Ghost(x)` is called `x`, and any other pattern gets a stand-in."""
        return [each.name or f"argument_{at}" for at, each in enumerate(self.function.parameters)]

    @functools.cached_property
    def borrowed(self) -> list[str]:
        """The parameters that are `&mut`."""
        pairs = zip(self.names, self.function.parameters, strict=True)
        return [name for name, each in pairs if each.type and each.type.head == "&mut"]

    @property
    def type_parameters(self) -> list[str]:
        owner = self.declared.owner
        names = (*(owner.generics.names if owner else ()), *self.function.generics.names)
        return [name for name in names if not name.startswith("'")]

    def is_beside(self, other: "Definition") -> bool:
        return (self.path, self.declared.module) == (other.path, other.declared.module)


class Program:
    def __init__(self, sources: Snapshot) -> None:
        self.sources = sources
        self._named: dict[str, list[tuple[Path, s.Declared[s.Item]]]] = {}
        self._definitions: dict[tuple[Path, str], Definition] = {}
        self._methods: dict[tuple[str, str], Definition | None] = {}

    def definition(
        self,
        path: Path,
        declared: s.Declared[s.Function],
        change: Callable[[s.Function], s.Function] | None = None,
    ) -> Definition:
        """A `change` given at the first asking stays in force."""
        if (path, declared.name) not in self._definitions:
            function = declared.item
            inherited = tuple(self._inherited_clauses(declared))
            function = replace(function, clauses=inherited + function.clauses)
            if function.result and not function.result.name and inherited:
                function = replace(
                    function, result=replace(function.result, pattern=s.Pattern("name", RESULT))
                )
            function = desugared(function)
            self._definitions[path, declared.name] = Definition(
                path, declared, change(function) if change else function
            )
        return self._definitions[path, declared.name]

    def function(self, written: str, caller: Definition) -> Definition | None:
        *qualifiers, name = s.path_names(written)
        home = qualifiers[-1] if qualifiers else ""
        if home == "Self" and caller.declared.owner:
            home = caller.declared.owner.name
        if home[:1].isupper():
            return self.method(home, name)
        if qualifiers and qualifiers[0] in ("vstd", "std", "core"):
            return None
        free = [(path, each) for path, each in self.named(name, s.Function) if not each.owner]
        near = [
            (path, each)
            for path, each in free
            if (path, each.module) == (caller.path, caller.declared.module)
        ]
        if near and not home:
            free = near
        return self.definition(*free[0]) if len(free) == 1 else None

    def method(self, type_name: str, name: str) -> Definition | None:
        if (type_name, name) not in self._methods:
            own = [
                pair
                for pair in self.named(name, s.Function)
                if getattr(pair[1].owner, "name", None) == type_name
            ]
            inherent = [pair for pair in own if pair[1].owner and not pair[1].owner.trait]
            found = inherent or own
            self._methods[type_name, name] = self.definition(*found[0]) if len(found) == 1 else None
        return self._methods[type_name, name]

    def item(self, name: str, kind: type[ItemT]) -> ItemT | None:
        found = self.named(name, kind)
        return found[0][1].item if len(found) == 1 else None

    def variant(self, written: str, user: Definition) -> tuple[s.Datatype, s.Variant] | None:
        """What a constructor's path stands for."""
        this = user.declared.owner.name if user.declared.owner else ""
        names = [this if name == "Self" else name for name in s.path_names(written)]
        homes = [self.item(name, s.Datatype) for name in names[-2:]]
        if len(names) == 1 and not homes[0]:
            homes = [
                each.item for _, each in self._declared_with(names[0]) if isinstance(each.item, s.Datatype)
            ]
        matches = (
            (home, variant)
            for home in homes
            if home
            for variant in home.variants
            if variant.name == names[-1]
        )
        return next(matches, None)

    def type_invariant(self, type_name: str) -> Definition | None:
        key = (type_name, "verifier::type_invariant")
        if key not in self._methods:
            marked = (
                self.method(type_name, each.item.name)
                for _, each in self._declared_with("type_invariant")
                if any(attribute.name == key[1] for attribute in each.item.attributes)
                and getattr(each.owner, "name", None) == type_name
            )
            self._methods[key] = next(marked, None)
        return self._methods[key]

    def observers(self, type_name: str) -> list[str]:
        """Its specification methods that take nothing but `self`."""
        return [
            each.item.name
            for _, each in self._declared_with(type_name)
            if isinstance(each.item, s.Function)
            and getattr(each.owner, "name", None) == type_name
            and (each.item.mode, [parameter.name for parameter in each.item.parameters]) == ("spec", ["self"])
        ]

    def resolve(self, written: s.Type | None, names: dict[str, Type]) -> Type:
        """Follows the user's aliases too."""
        names = dict(names)
        for part in s.find(written, s.Type) if written else ():
            if (
                part.text not in names
                and (alias := self.item(part.head, s.OtherItem))
                and "=" in alias.tokens
            ):
                meaning = s.parse_type(s.join_tokens(alias.tokens[alias.tokens.index("=") + 1 :]).rstrip(";"))
                names[part.text] = Type()
                names[part.text] = self.resolve(meaning, names)
        return type_of(written, names)

    def members(self, type_: Type, variant: s.Variant) -> list[Type]:
        datatype = self.item(type_.known.head, s.Datatype)
        parameters = [name for name in datatype.generics.names if name[0] != "'"] if datatype else []
        names = {name: type_.argument(at) for at, name in enumerate(parameters)} | {"Self": type_}
        return [self.resolve(member.type, names) for member in variant.members]

    def named(self, name: str, kind: type[ItemT]) -> list[tuple[Path, s.Declared[ItemT]]]:
        if name not in self._named:
            self._named[name] = [
                (path, each) for path, each in self._declared_with(name) if each.item.name == name
            ]
        return [pair for pair in self._named[name] if isinstance(pair[1].item, kind)]  # type: ignore[misc]

    def _declared_with(self, word: str) -> Iterator[tuple[Path, s.Declared[s.Item]]]:
        """Only the files that hold the word are parsed."""
        for path, text in self.sources.files.items():
            if word and word in text:
                yield from ((path, each) for each in s.declared(text))

    def _inherited_clauses(self, declared: s.Declared[s.Function]) -> Iterator[s.Clause]:
        trait, own = declared.owner and declared.owner.trait, declared.item
        for _, each in self.named(own.name, s.Function) if trait else ():
            if trait and each.owner and each.owner.kind == "trait" and each.owner.name == trait.head:
                theirs = [*each.item.parameters, each.item.result]
                ours = [
                    *(parameter.name for parameter in own.parameters),
                    (own.result and own.result.name) or RESULT,
                ]
                names = {
                    old.name: s.Name(new) for old, new in zip(theirs, ours, strict=False) if old and old.name
                }
                yield from (s.substitute(clause, names) for clause in each.item.clauses)
