"""The items of a crate, and what a name stands for at each place in it.

This follows rustc for modules, imports, globs and the items of a block. It knows no types, so a method call
stands for every method of that name. Where it cannot tell, it answers with all that the name might be.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import Crate
from lsp_prover.verus.gate.erasure import Erased, erase
from lsp_prover.verus.gate.vocabulary import PRELUDE, hides_assumption

Module = tuple[str, ...]

_DEFINERS = ("fn", "struct", "enum", "const", "static", "type", "trait", "mod", "as")
_LIBRARIES = ("vstd", "std", "core", "alloc", "verus_builtin", "verus_builtin_macros", "builtin")


@dataclass(frozen=True, eq=False)
class Entry:
    """An item of a file. One with no name of its own, such as an impl or a macro call, gets a stand-in."""

    declared: s.Declared[s.Item]
    path: Path
    module: Module
    key: str
    """Unique in the crate."""

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def item(self) -> s.Item:
        return self.declared.item

    @property
    def mode(self) -> str:
        """That of a function, else empty."""
        return self.item.mode if isinstance(self.item, s.Function) else ""

    @property
    def kind(self) -> str:
        return "fn" if self.mode else str(getattr(self.item, "kind", ""))

    @cached_property
    def erased(self) -> Erased:
        return erase(self.item)


@dataclass(frozen=True)
class Referent:
    """What a path stands for."""

    key: str
    entry: Entry | None = None
    local: s.Item | None = field(default=None, compare=False)
    """An item of a block."""
    module: Module | None = None
    rest: tuple[str, ...] = ()
    """The names that follow an entry's, such as a variant or a method."""

    @property
    def is_external(self) -> bool:
        return self.entry is None and self.local is None and self.module is None


_UNSURE = Referent("?")
"""Stands beside a referent that may be configured out or out of sight, and so may hide nothing."""


@dataclass(eq=False)
class Scope:
    """The names that a module or a block brings in."""

    module: Module
    outer: "Scope | None" = None
    """For a block."""
    items: dict[str, list[Entry | s.Item]] = field(default_factory=lambda: defaultdict(list))
    imports: dict[str, list[tuple[s.Import, s.Use]]] = field(default_factory=lambda: defaultdict(list))
    """Globs are under `*`."""
    broadcasts: list[s.Use] = field(default_factory=list)

    def add_use(self, use: s.Use) -> None:
        if "broadcast" in use.modifiers:
            self.broadcasts.append(use)
            return
        for each in use.imports:
            self.imports[each.name].append((each, use))

    def within(self, block: s.Block) -> "Scope":
        items = [each for each in block.statements if isinstance(each, s.Item)]
        if not items:
            return self
        inner = Scope(self.module, self)
        for item in items:
            if isinstance(item, s.Use):
                inner.add_use(item)
            for name in _defined_by(item):
                inner.items[name].append(item)
        return inner


class Program:
    def __init__(self, crate: Crate) -> None:
        self.crate = crate
        self.files = {
            path: _entries(path, module, crate.sources[path]) for path, module in crate.modules.items()
        }
        self.scopes: dict[Module, Scope] = {}
        self.members: dict[str, list[Entry]] = defaultdict(list)
        """Methods and other associated items, by their own name."""
        self.macros: dict[str, list[Entry]] = defaultdict(list)
        self.declarations: dict[Module, list[s.Container]] = defaultdict(list)
        """The `mod m;` of each file's module, and the file, whose attributes hold for all that lies below."""
        self._resolved: dict[tuple[Scope, tuple[str, ...], str], frozenset[Referent]] = {}
        for path, module in crate.modules.items():
            self._index(path, tuple(module.split("::")) if module else ())

    @property
    def entries(self) -> Iterator[Entry]:
        return (entry for entries in self.files.values() for entry in entries.values())

    def scope(self, module: Module) -> Scope:
        return self.scopes.setdefault(module, Scope(module))

    def surroundings(self, entry: Entry) -> list[s.Container]:
        """All that it stands in, from the root of the crate."""
        own = entry.module[: len(entry.module) - len(entry.declared.module)]
        above = [each for depth in range(len(own) + 1) for each in self.declarations.get(own[:depth], ())]
        return [*(each for each in above if each is not entry.declared.parents[0]), *entry.declared.parents]

    def resolve(self, scope: Scope, names: tuple[str, ...], space: str) -> frozenset[Referent]:
        """`space` is `value`, `type`, `macro` or `any`. A name found nowhere is taken to be external."""
        key = (scope, names, space)
        if key not in self._resolved:
            self._resolved[key] = frozenset(self._path(scope, names, space, set()))
        return self._resolved[key]

    def _index(self, path: Path, base: Module) -> None:
        tree = _tree_of([each.declared for each in self.files[path].values()], self.crate.sources[path])
        self.declarations[base].append(tree)
        for item, parents in s.items_with_parents(tree):
            module = base + tuple(parent.name for parent in parents if parent.kind == "mod")
            if isinstance(item, s.Use):
                inherited = tuple(a for each in parents if each.kind == "verus" for a in each.attributes)
                self.scope(module).add_use(replace(item, attributes=item.attributes + inherited))
            elif isinstance(item, s.Container) and item.kind == "mod":
                self.scope(module).items[item.name].append(item)
                if item.inside is None:
                    self.declarations[(*module, item.name)] += [*parents[1:], item]
        for entry in self.files[path].values():
            table = self.members if entry.declared.owner else self.scope(entry.module).items
            for name in _defined_by(entry.item):
                (self.macros if entry.kind == "macro_rules" else table)[name].append(entry)

    def _path(self, scope: Scope, names: tuple[str, ...], space: str, busy: set[object]) -> set[Referent]:
        first, *rest = names
        if first in ("crate", "super") or (first == "self" and rest):
            module = {"crate": (), "self": scope.module, "super": scope.module[:-1]}[first]
            found = {_module(module)}
        else:
            found = self._lexical(scope, first, "type" if rest else space, busy)
        for index, name in enumerate(rest, 2):
            wanted = space if index == len(names) else "type"
            found = {
                each for outer in found for each in self._member(outer, name, wanted, scope.module, busy)
            }
        if space == "macro":
            found |= {Referent(each.key, each) for each in self.macros.get(names[-1], ())}
        return found

    def _lexical(self, scope: Scope, name: str, space: str, busy: set[object]) -> set[Referent]:
        found, doubts = self._in_scope(scope, name, space, scope.module, busy)
        if found and _UNSURE not in found:
            return found
        outer = self._lexical(scope.outer, name, space, busy) if scope.outer else {Referent(name)}
        shadows = scope.outer is not None and any(each.key != name for each in outer)
        # A glob of another crate may hold any name. Those of the libraries matter only if they could shadow.
        doubts = {
            each
            for each in doubts
            if shadows or not (each.partition("::")[0] in _LIBRARIES or name in PRELUDE)
        }
        return found | outer | {Referent(f"{each}::{name}") for each in doubts}

    def _in_scope(
        self, scope: Scope, name: str, space: str, viewer: Module, busy: set[object]
    ) -> tuple[set[Referent], set[str]]:
        """What the scope itself calls by that name, and the external modules that it has globs of."""
        if (key := (scope, name, space)) in busy:
            return set(), set()
        busy.add(key)
        sees_all = viewer[: len(scope.module)] == scope.module
        found, doubts = set[Referent](), set[str]()

        def add(referents: set[Referent], source: s.Item, parents: Iterable[s.Item] = ()) -> None:
            if referents and (sees_all or source.visibility or isinstance(source, s.OtherItem)):
                attributes = (each for item in (source, *parents) for each in item.attributes)
                is_conditional = any(
                    each.name.startswith("cfg") or each.name == "test" for each in attributes
                )
                is_restricted = not sees_all and source.visibility not in ("pub", "pub(crate)")
                found.update(referents, [_UNSURE] if is_conditional or is_restricted else [])

        for each in scope.items.get(name, ()):
            item = each.item if isinstance(each, Entry) else each
            if _is_in(item, space):
                add({_referent(each, scope)}, item, each.declared.parents if isinstance(each, Entry) else ())
        for imported, use in scope.imports.get(name, ()):
            add(self._imported(scope, imported, space, busy), use)
        # An import from another crate may be in another namespace, and then hides nothing.
        is_settled = _UNSURE not in found and not all(each.is_external for each in found)
        for imported, use in () if is_settled else scope.imports.get("*", ()):
            for source in self._glob(scope, imported, busy) if sees_all or use.visibility else ():
                if source.module is not None:
                    inner, further = self._in_scope(
                        self.scope(source.module), name, space, scope.module, busy
                    )
                    add(inner, use)
                    doubts |= further
                elif source.is_external:
                    doubts |= {source.key} - {_UNSURE.key}
                elif _has_variant(source, name):
                    add(self._member(source, name, space, viewer, busy), use)
        busy.remove(key)
        return found, doubts

    def _glob(self, scope: Scope, imported: s.Import, busy: set[object]) -> set[Referent]:
        if id(imported) in busy or not imported.path:
            return set()
        busy.add(id(imported))
        found = self._path(scope, imported.path, "type", busy)
        busy.remove(id(imported))
        return found

    def _imported(self, scope: Scope, imported: s.Import, space: str, busy: set[object]) -> set[Referent]:
        found = self._path(scope, imported.path, space, busy)
        if imported.path[0] in _LIBRARIES and imported.name == imported.path[-1] and imported.name in PRELUDE:
            return {Referent(imported.name) if each.is_external else each for each in found}
        return found

    def _member(
        self, outer: Referent, name: str, space: str, viewer: Module, busy: set[object]
    ) -> set[Referent]:
        if outer == _UNSURE:
            return {outer}
        if outer.module is None:
            return {Referent(f"{outer.key}::{name}", outer.entry, outer.local, None, (*outer.rest, name))}
        if name == "super":
            return {_module(outer.module[:-1])}
        found, doubts = self._in_scope(self.scope(outer.module), name, space, outer.module, busy)
        if found and _UNSURE not in found:
            return found
        is_elsewhere = self._in_scope(self.scope(outer.module), name, "any", outer.module, busy)[0]
        return found | {
            Referent(f"{each}::{name}") for each in doubts or (() if is_elsewhere else [outer.key])
        }


def _module(module: Module) -> Referent:
    return Referent("::".join(("crate", *module)), module=module)


def _referent(each: Entry | s.Item, scope: Scope) -> Referent:
    if isinstance(each, Entry):
        return Referent(each.key, each)
    if scope.outer is None:
        return _module((*scope.module, each.name))
    return Referent(f"local {s.show(erase(each).kept)}", local=each)


def _has_variant(source: Referent, name: str) -> bool:
    item = source.entry.item if source.entry else source.local
    return not isinstance(item, s.Datatype) or any(variant.name == name for variant in item.variants)


def _is_in(item: s.Item, space: str) -> bool:
    if space == "any":
        return True
    if isinstance(item, s.OtherItem):
        return space == {"type": "type", "macro_rules": "macro", "group": "value"}.get(item.kind, space)
    if isinstance(item, s.Function | s.Constant):
        return space == "value"
    has_constructor = (
        isinstance(item, s.Datatype) and item.kind == "struct" and item.variants[0].bracket != "{"
    )
    return space == "type" or (space == "value" and has_constructor)


def _defined_by(item: s.Item) -> Iterable[str]:
    """For a macro call or unknown syntax, all that it looks as if it might define."""
    if isinstance(item, s.OtherItem) and item.kind in ("macro", "unknown", "extern"):
        pairs = zip(item.tokens, item.tokens[1:], strict=False)
        after_keyword = {word for before, word in pairs if before in _DEFINERS}
        bang = item.tokens.index("!") if "!" in item.tokens else len(item.tokens)
        return {word for word in (*after_keyword, *item.tokens[bang + 2 : bang + 3]) if s.is_word(word)}
    return () if not item.name or (isinstance(item, s.Container) and item.kind == "impl") else (item.name,)


@lru_cache(256)
def _recent_versions(path: Path, module: str) -> dict[str, dict[str, Entry]]:
    """A crate's files are read again and again, but only the last few versions of each."""
    return {}


def _entries(path: Path, module: str, text: str) -> dict[str, Entry]:
    versions = _recent_versions(path, module)
    entries = versions.pop(text, None) or _read_entries(path, module, text)
    versions[text] = entries
    for stale in list(versions)[:-3]:
        versions.pop(stale, None)
    return entries


def _read_entries(path: Path, module: str, text: str) -> dict[str, Entry]:
    base = tuple(module.split("::")) if module else ()
    found, seen = list(s.declared(text)), Counter[str]()
    for item, parents in s.items_with_parents(_tree_of(found, text)):
        if stand_in := _stand_in(item):
            name = "::".join(
                [*(each.name for each in parents if each.name and each.kind != "verus"), stand_in]
            )
            seen[name] += 1
            found.append(s.Declared(name if seen[name] == 1 else f"{name}#{seen[name]}", item, parents))
    return {
        each.name: Entry(each, path, base + each.module, "::".join(("crate", *base, each.name)))
        for each in found
    }


def _tree_of(declared: list[s.Declared[s.Item]], text: str) -> s.Container:
    """The very tree that they are part of, which the parser may have forgotten."""
    return declared[0].parents[0] if declared else s.parse(text)


def _stand_in(item: s.Item) -> str:
    if isinstance(item, s.Container) and item.kind == "impl" and item.trait and item.type:
        return f"impl {item.trait.text} for {item.type.text}"
    if isinstance(item, s.Use) and hides_assumption(item):
        return s.show(item)
    if isinstance(item, s.OtherItem) and not item.name:
        text = s.join_tokens(item.tokens)
        named = re.match(r"[\w:]+!|assume_specification.*?\[.*?\](?=\()", text)
        return named[0] if named else text[:60]
    return ""
