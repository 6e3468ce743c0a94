"""What one item names, in its statement and in its proof."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lsp_prover.verus import syntax as s
from lsp_prover.verus.gate import vocabulary as v
from lsp_prover.verus.gate.program import Entry, Program, Referent, Scope

_PATH = re.compile(r"((?<!\.)\.|>::)?((?:r#)?[^\W\d]\w*(?:::(?:r#)?\w+)*)(!(?= ?[(\[{]))?")


@dataclass(frozen=True)
class Mention:
    """A path, or with no referents a method."""

    text: str
    referents: frozenset[Referent]
    ghost: bool
    """Whether it stands in a specification or a proof, where no executable function can be called."""
    is_macro: bool = False

    @property
    def methods(self) -> set[str]:
        if not self.referents:
            return {self.text}
        return {each.rest[-1] for each in self.referents if each.rest}

    @property
    def external_names(self) -> set[str]:
        """The written name is among them, since an import of another namespace hides nothing."""
        names = {each.key.rpartition("::")[2] for each in self.referents if each.is_external}
        return names and names | {self.text.rpartition("::")[2]}


@dataclass(frozen=True, slots=True)
class Occurrence:
    node: s.Node
    parent: s.Node | None
    is_proof: bool
    is_ghost: bool
    in_macro: bool


@dataclass
class Reading:
    stated: set[Mention] = field(default_factory=set)
    """Those of its statement, definition or code."""
    proving: set[Mention] = field(default_factory=set)
    at: dict[int, list[Mention]] = field(default_factory=dict)
    """By the `id` of the node that makes them."""
    occurrences: list[Occurrence] = field(default_factory=list)
    """Every node, parents first."""

    def under(self, *nodes: s.Node) -> set[Mention]:
        """Those within the nodes, and within the items of a block that they name."""
        return {each for node in self.with_locals(*nodes) for each in self._within(node)}

    def with_locals(self, *nodes: s.Node) -> list[s.Node]:
        found, seen = list(nodes), set[int]()
        for node in found:
            for local in (r.local for each in self._within(node) for r in each.referents if r.local):
                if id(local) not in seen:
                    seen.add(id(local))
                    found.append(local)
        return found

    def _within(self, node: s.Node) -> Iterator[Mention]:
        return (mention for each in s.walk(node) for mention in self.at.get(id(each), ()))


def read(program: Program, entry: Entry) -> Reading:
    reading, scope = Reading(), program.scope(entry.module)
    erased = {id(node) for node in entry.erased.proofs}
    variables, in_macros = set[int](), set[int]()

    def visit(node: s.Node, parent: s.Node | None, scope: Scope, proof: bool, ghost: bool) -> None:
        proof |= id(node) in erased or (isinstance(node, s.Attribute) and v.is_proof_attribute(node))
        ghost |= proof or isinstance(node, s.Clause)
        if isinstance(node, s.Function | s.Constant):
            ghost |= node.mode not in ("exec", "")
            variables.update(id(use) for _, use, binder in s.variable_uses(node) if binder)
        if isinstance(node, s.Function) and node.body:
            scope = scope.within(
                node.body
            )  # Verus moves the contract into the body, whose items it then sees.
        elif isinstance(node, s.Block) and not (isinstance(parent, s.Function) and node is parent.body):
            scope = scope.within(node)
        if isinstance(node, s.Macro) or id(parent) in in_macros:
            in_macros.add(id(node))
        reading.occurrences.append(Occurrence(node, parent, proof, ghost, id(parent) in in_macros))
        if mentions := list(_Place(program, scope, ghost).mentions(node, id(node) in variables)):
            reading.at[id(node)] = mentions
            (reading.proving if proof else reading.stated).update(mentions)
        for child in () if isinstance(node, s.Type) else s.children(node):
            visit(child, node, scope, proof, ghost)

    for parent in entry.declared.parents:
        if parent.kind == "verus":
            reading.stated.add(_Place(program, scope, False).path(parent.name, "macro"))
        for part in filter(None, (parent.generics, parent.type, parent.trait)):
            visit(part, None, scope, False, False)
    visit(entry.erased.kept if isinstance(entry.item, s.Container) else entry.item, None, scope, False, False)
    for use in scope.broadcasts if entry.mode else ():
        reading.proving.update(_Place(program, scope, True).mentions(use, False))
    reading.stated |= reading.under(*(r.local for each in reading.stated for r in each.referents if r.local))
    return reading


@dataclass(slots=True)
class _Place:
    program: Program
    scope: Scope
    ghost: bool

    def mentions(self, node: s.Node, is_variable: bool) -> Iterator[Mention]:
        match node:
            case s.Name(text) if not is_variable or text in v.ASSUMPTIONS:
                yield from self._with_arguments(text, "value")
            case s.Name(text) if self.scope.outer:
                # An item of an inner block hides a variable of an outer one.
                mention, outside = self.path(text, "value"), self.program.scope(self.scope.module)
                if mention.referents != self.program.resolve(outside, (text,), "value"):
                    yield mention
            case s.Struct(path) | s.Pattern("call" | "struct", path):
                yield from self._with_arguments(path, "any")
            case s.Pattern("constant", text) if not text.endswith(('"', "'", "#")):
                yield from self._within(text, "value")
            case s.Pattern("name", text):
                # A constant or a variant of that name turns a binding into a test.
                yield from filter(_is_constant, self._within(text, "value"))
            case s.Type(text):
                yield from self._within(text, "type")
                yield from filter(
                    _is_constant, self._within(text if "<" in text or ";" in text else "", "value")
                )
            case s.Generics(text, _, where):
                yield from self._within(f"{text} {where}", "type")
            case s.MethodCall(_, name, _, turbofish):
                yield from (self._method(name), *self._within(turbofish, "type"))
            case s.Field(_, name, "->"):
                yield self._method(f"arrow_{name}")
            case s.Index():
                yield self._method("spec_index" if self.ghost else "index")
            case s.Binary(operator) | s.Postfix(operator) if operator in v.OPERATOR_METHODS:
                yield self._method(v.OPERATOR_METHODS[operator])
            case s.Unary("-"):
                yield self._method("spec_neg")
            case s.Macro(name) | s.Block(_, "proof!" | "proof_decl!" as name):
                yield self.path(name.removesuffix("!"), "macro")
            case s.Opaque(tokens) | s.OtherItem(tokens=tokens):
                yield from self._within(_without_literals(tokens), "any")
                yield from (self._method(v.OPERATOR_METHODS[t]) for t in tokens if t in v.OPERATOR_METHODS)
            case s.Attribute("verifier::when_used_as_spec" | "verus_spec" | "derive", tokens):
                yield from self._within(_without_literals(tokens), "any")
                yield from map(self._method, filter(s.is_word, tokens))
            case s.Use(imports=imports) if "broadcast" in node.modifiers:
                yield from (self.path("::".join(each.path), "value") for each in imports)

    def path(self, text: str, space: str) -> Mention:
        names = tuple(name.removeprefix("r#") for name in s.path_names(text))
        if text.startswith("<"):
            return self._method(names[-1])
        referents = self.program.resolve(self.scope, names[1:] if text.startswith("::") else names, space)
        return Mention("::".join(names), referents, self.ghost, space == "macro")

    def _method(self, name: str) -> Mention:
        return Mention(name, frozenset(), self.ghost)

    def _within(self, text: str, space: str) -> Iterator[Mention]:
        for dot, path, bang in _PATH.findall(text):
            is_method = dot and not bang and "::" not in path
            yield self._method(path) if is_method else self.path(path, "macro" if bang else space)

    def _with_arguments(self, path: str, space: str) -> Iterator[Mention]:
        yield self.path(path, space)
        if "<" in path:
            yield from self._within(path[path.index("<") :], "type")


def _is_constant(mention: Mention) -> bool:
    def is_constant(referent: Referent) -> bool:
        item = referent.entry.item if referent.entry else referent.local
        is_renamed = referent.is_external and referent.key.rpartition("::")[2] != mention.text
        return isinstance(item, s.Constant | s.Datatype) or (is_renamed and "::" not in mention.text)

    return any(map(is_constant, mention.referents))


def _without_literals(tokens: tuple[str, ...]) -> str:
    return s.join_tokens(
        "0" if token[-1] in "\"'" or '"' in token or token[0].isdigit() else token for token in tokens
    )
