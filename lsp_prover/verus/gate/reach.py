"""All that a declaration depends on in its crate, and digests of that."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from lsp_prover.core.graphs import reachable
from lsp_prover.verus import masks
from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import Crate
from lsp_prover.verus.gate import vocabulary as v
from lsp_prover.verus.gate.inference import retyped_variables
from lsp_prover.verus.gate.inspection import Inspection, inspect
from lsp_prover.verus.gate.program import Entry, Program
from lsp_prover.verus.gate.reading import Mention, Reading, read

_CALLED_ONLY_BY_NAME = ("View", "DeepView", "Debug", "Display", "Error")
_USABLE_IN_SPECIFICATIONS = ("verifier::when_used_as_spec", "verifier::allow_in_spec")
_SKIPS = v.WAIVERS | {"verifier::external_body"}
_Edge = tuple[Entry, frozenset[Entry]]
"""An entry, and the types that must be reached for it to count."""


def digest_of(*parts: object) -> str:
    """For strings, numbers, and tuples and lists of them."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


class Graph:
    """One version of a crate. It remembers each answer, and reads only the items that it is asked about."""

    def __init__(self, crate: Crate) -> None:
        self.program = Program(crate)
        self._readings: dict[Entry, Reading] = {}
        self._inspections: dict[Entry, Inspection] = {}
        self._digests: dict[Entry, str] = {}
        self._owners: dict[int, frozenset[Entry]] = {}
        self._edges: dict[tuple[Entry, bool], list[_Edge]] = {}

    def reading(self, entry: Entry) -> Reading:
        if entry not in self._readings:
            self._readings[entry] = read(self.program, entry)
        return self._readings[entry]

    def inspection(self, entry: Entry) -> Inspection:
        if entry not in self._inspections:
            self._inspections[entry] = inspect(self.program, entry, self.reading(entry))
        return self._inspections[entry]

    def statement(self, entry: Entry) -> str:
        """The item with no proof. That a check is skipped is a matter of trust, not of meaning."""
        kept = entry.erased.kept
        if entry.mode in ("exec", "proof"):
            kept = replace(
                kept, attributes=tuple(each for each in kept.attributes if each.name not in _SKIPS)
            )
        if isinstance(entry.item, s.Container) and isinstance(kept, s.Container):
            members = sorted(self._required(entry.item), key=lambda each: each.name)
            return f"{s.show(kept).removesuffix('}')}{' '.join(f'{each.name};' for each in members)} }}"
        return " ".join([s.show(kept), *self.inspection(entry).directives, *retyped_variables(entry)])

    def setting(self, entry: Entry) -> list[str]:
        """The impl, attributes and macro that it stands in."""
        found = set[str]()
        for parent in self.program.surroundings(entry):
            attributes = [each for each in parent.attributes if not v.is_proof_attribute(each)]
            found |= {s.show(each) for each in attributes if each.name not in v.WAIVERS | v.FILE_ATTRIBUTES}
            if parent.kind in ("impl", "trait"):
                found.add(s.show(replace(parent, items=(), attributes=())))
        if isinstance(entry.item, s.Function) and entry.item.body:
            function = replace(
                entry.item, attributes=tuple(a for a in entry.item.attributes if a.name not in _SKIPS)
            )
            if not masks.is_verified(s.Declared(entry.name, function, entry.declared.parents)):
                found.add("unverified")
        return sorted(found)

    def resolution(self, entry: Entry, mentions: Iterable[Mention]) -> set[tuple[str, ...]]:
        """Each name, with what it stands for. For a method, that is the crate's traits that offer it here."""
        found = set[tuple[str, ...]]()
        for mention in mentions:
            if mention.referents:
                found.add((mention.text, *sorted(each.key for each in mention.referents)))
            for name in mention.methods:
                owners = (member.declared.owner for member in self.program.members.get(name, ()))
                traits = {each.name for each in owners if each and each.kind == "trait"}
                if visible := sorted(each for each in traits if self._is_in_scope(each, entry)):
                    found.add((name, *visible))
        return found

    def own_digest(self, entry: Entry) -> str:
        if entry not in self._digests:
            names = sorted(self.resolution(entry, self.reading(entry).stated))
            self._digests[entry] = digest_of(self.statement(entry), self.setting(entry), names)
        return self._digests[entry]

    def digest(self, entries: Iterable[Entry]) -> str:
        return digest_of(sorted(entry.key + self.own_digest(entry) for entry in entries))

    def reached(self, start: Entry, *, proofs: bool = False, also: Iterable[Mention] = ()) -> set[Entry]:
        """Each entry that its meaning depends on, or with `proofs` its proof too.

        A method or an impl counts only once the types that it is for are reached.
        """
        found = set[Entry]()
        waiting: dict[Entry, list[_Edge]] = defaultdict(list)
        queue: list[_Edge] = [(each, frozenset()) for each in (start, *self._attached.get(None, ()))]
        queue += self._edges_of(also, proofs)
        for entry, needs in queue:
            if entry in found:
                continue
            if missing := next((each for each in needs if each not in found), None):
                waiting[missing].append((entry, needs))
                continue
            found.add(entry)
            queue += (*waiting.pop(entry, ()), *self._successors(entry, proofs))
        return found

    def reached_from(self, mentions: Iterable[Mention]) -> set[Entry]:
        """What some names depend on, taking every type to be at hand."""
        starts = (entry for entry, _ in self._edges_of(mentions, False))
        return set(reachable(starts, lambda entry: (other for other, _ in self._successors(entry, False))))

    def named_by(self, entry: Entry) -> set[Entry]:
        return {other for other, _ in self._successors(entry, False) if other is not entry}

    def _successors(self, entry: Entry, proofs: bool) -> list[_Edge]:
        if (entry, proofs) not in self._edges:
            reading = self.reading(entry)
            edges = [*self._edges_of(reading.stated | reading.proving if proofs else reading.stated, proofs)]
            implied = [*self._implied(entry), *self._attached.get(entry, ())]
            # Code that runs unasked, such as `drop`, is part of the meaning, but no proof leans on it.
            edges += [(each, self._needs(each)) for each in implied if not (proofs and each.mode == "exec")]
            self._edges[entry, proofs] = list(dict.fromkeys(edges))
        return self._edges[entry, proofs]

    def _edges_of(self, mentions: Iterable[Mention], proofs: bool) -> Iterator[_Edge]:
        for mention in mentions:
            direct = [(each.entry, frozenset[Entry]()) for each in mention.referents if each.entry]
            members = (each for name in mention.methods for each in self.program.members.get(name, ()))
            specified = (
                each
                for name in mention.methods | mention.external_names
                for each in self._specified.get(name, ())
            )
            for entry, needs in (*direct, *((each, self._needs(each)) for each in (*members, *specified))):
                if not mention.ghost or not _is_code(entry):
                    yield entry, needs
                elif any(each.name in _USABLE_IN_SPECIFICATIONS for each in entry.item.attributes):
                    # A proof then uses the definition that stands in for the code, if there is one.
                    stand_ins = self.reading(entry).under(*entry.item.attributes)
                    edges = self._edges_of((replace(each, ghost=False) for each in stand_ins), proofs)
                    yield from (edge for edge in edges if not _is_code(edge[0]))
                    if not (proofs and stand_ins):
                        yield entry, needs

    def _implied(self, entry: Entry) -> Iterator[Entry]:
        """What comes with an entry although its text does not name it."""
        item, owner = entry.item, entry.declared.owner
        if isinstance(item, s.Container):
            is_library_impl = item.kind == "impl" and not self._traits_of(item, entry)
            for member in item.items if is_library_impl else self._required(item):
                yield from (each for each in self.program.members.get(member.name, ()) if each.item is member)
        elif owner and owner.kind == "trait":
            yield from (each for each in self.program.files[entry.path].values() if each.item is owner)
        elif owner:
            traits = [each.item for each in self._traits_of(owner, entry)]
            alike = self.program.members.get(item.name, ())
            yield from (each for each in alike if any(each.declared.owner is trait for trait in traits))

    def _required(self, container: s.Container) -> list[s.Item]:
        """The members that a trait's bound takes for granted, or all those of an impl."""
        return [
            each for each in container.items if container.kind == "impl" or not getattr(each, "body", None)
        ]

    def _named_in(self, type_: s.Type | None, entry: Entry) -> set[Entry]:
        scope, found = self.program.scope(entry.module), set[Entry]()
        texts = [type_.text] if type_ else []
        for text in texts:
            for path in re.findall(r"\w+(?:::\w+)*", text):
                named = {
                    each.entry
                    for each in self.program.resolve(scope, tuple(path.split("::")), "type")
                    if each.entry
                }
                for alias in (each for each in named - found if each.kind == "type"):
                    named |= {
                        each for m in self.reading(alias).stated for r in m.referents if (each := r.entry)
                    }
                found |= named
        return found

    def _traits_of(self, impl: s.Container, entry: Entry) -> list[Entry]:
        bare = impl.trait and s.Type(impl.trait.text.partition("<")[0])
        return [each for each in self._named_in(bare, entry) if each.kind == "trait"]

    def _needs(self, entry: Entry) -> frozenset[Entry]:
        """The crate's types that a member or an impl is for. None if they cannot be told."""
        impl = entry.declared.owner or entry.item
        if not isinstance(impl, s.Container) or impl.type is None or "as " in impl.type.text:
            return frozenset()
        if id(impl) not in self._owners:
            named = self._named_in(impl.type, entry)
            opaque = any(each.kind == "type" for each in named) and any(
                each.kind == "trait" for each in named
            )
            types = (
                each
                for each in named
                if isinstance(each.item, s.Datatype) and each.item.name not in impl.generics.names
            )
            self._owners[id(impl)] = frozenset(() if opaque else types)
        return self._owners[id(impl)]

    @cached_property
    def _attached(self) -> dict[Entry | None, list[Entry]]:
        """For each type, its invariant and its impls of library traits. Under None, all the others."""
        attached: dict[Entry | None, list[Entry]] = defaultdict(list)
        for entry in self.program.entries:
            item = entry.item
            if isinstance(item, s.Container) and item.kind == "impl" and item.trait:
                if item.trait.head in _CALLED_ONLY_BY_NAME or self._traits_of(item, entry):
                    continue
                types = self._needs(entry) or self._named_in(item.trait, entry)
            elif any(
                "type_invariant" in (each.name.removeprefix("verifier::"), *each.tokens)
                for each in item.attributes
            ):
                first = item.parameters[0].type if isinstance(item, s.Function) and item.parameters else None
                types = self._needs(entry) or self._named_in(first, entry)
            elif entry.kind == "global":
                types = frozenset()
            else:
                continue
            for each in types or [None]:
                attached[each].append(entry)
        return attached

    @cached_property
    def _specified(self) -> dict[str, list[Entry]]:
        """The contracts that the crate assumes for library functions, by the names of those."""
        specified: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.program.entries:
            item = entry.item
            if entry.kind == "assume_specification":
                for name in re.findall(r"(\w+)(?:::<.*>)?\](?:#\d+)?$", entry.name):
                    specified[name].append(entry)
            elif any(each.name == "verifier::external_fn_specification" for each in item.attributes):
                for name in {s.callee(each) for each in s.walk(item)} - {""}:
                    specified[name].append(entry)
        return specified

    def _is_in_scope(self, trait: str, entry: Entry) -> bool:
        scope = self.program.scope(entry.module)
        uses = [each for some in scope.imports.values() for each, _ in some]
        uses += [each for use in entry.erased.proofs if isinstance(use, s.Use) for each in use.imports]
        found = self.program.resolve(scope, (trait,), "type")
        return any(each.entry for each in found) or any(each.path[-1:] == (trait,) for each in uses)


def _is_code(entry: Entry) -> bool:
    """`#[verifier::spec] fn` and the like are ghost, whatever their keyword says."""
    modes = ("verifier::spec", "verifier::proof", "verus::internal", "cfg_attr")
    is_plain = entry.mode == "exec" and not any(each.name in modes for each in entry.item.attributes)
    return is_plain or entry.kind == "assume_specification"
