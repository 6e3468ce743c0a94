"""What one item names, and what it takes on trust."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lsp_prover.verus import syntax as s
from lsp_prover.verus.gate import vocabulary as v
from lsp_prover.verus.gate.program import Entry, Program, Referent, Scope

_PATH = re.compile(r"(\.|>::)?((?:r#)?[^\W\d]\w*(?:::(?:r#)?\w+)*)(!(?=[(\[{]))?")
_ITEM_KEYWORDS = frozenset(
    {"fn", "impl", "use", "mod", "struct", "enum", "trait", "const", "static", "extern"}
)
_UNREADABLE = _ITEM_KEYWORDS | {"type", "macro_rules", "return", "compute", "compute_only", "unsafe", "?"}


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
        return {each.key.rpartition("::")[2] for each in self.referents if each.is_external}


@dataclass
class Reading:
    stated: set[Mention] = field(default_factory=set)
    """Those of its statement, definition or code."""
    proving: set[Mention] = field(default_factory=set)
    at: dict[int, list[Mention]] = field(default_factory=dict)
    """By the `id` of the node that makes them."""
    assumptions: list[s.Node] = field(default_factory=list)
    directives: list[str] = field(default_factory=list)
    """Clauses that its proof spells as calls."""
    computations: list[s.Assert] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)
    """What its proof holds that is on no allow-list, described for people."""

    def under(self, *nodes: s.Node) -> set[Mention]:
        return {mention for node in nodes for each in s.walk(node) for mention in self.at.get(id(each), ())}


def read(program: Program, entry: Entry) -> Reading:
    reader = _Reader(program, entry)
    scope = program.scope(entry.module)
    for parent in entry.declared.parents:
        if parent.kind == "verus":
            reader.reading.stated.add(reader.path(parent.name, scope, "macro", False))
        elif parent.kind in ("impl", "trait"):
            reader.visit(
                s.Container("", "", (), parent.generics, parent.type, parent.trait), scope, False, False
            )
    if isinstance(entry.item, s.Container):
        reader.visit(entry.erased.kept, scope, False, False)
    else:
        reader.visit(entry.item, scope, False, False)
    if entry.mode:
        for use in scope.broadcasts:
            reader.visit(use, scope, True, True)
    return reader.reading


def is_plain_macro(program: Program, macro: Entry, seen: frozenset[Entry] = frozenset()) -> bool:
    """Whether a macro of the user's can expand only to an ordinary expression."""
    tokens = macro.item.tokens[3:] if isinstance(macro.item, s.OtherItem) else ("?",)
    if _unreadable(tuple(token for token in tokens if token != "?")) or any(
        (token == "let" and "$" in tokens[index : index + 3]) or token in v.ASSUMPTIONS | v.DIRECTIVES
        for index, token in enumerate(tokens)
    ):
        return False
    called = {
        name
        for name, bang, bracket in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if bang == "!" and bracket in "([{" and s.is_word(name)
    }
    return all(
        all(
            each in seen | {macro} or is_plain_macro(program, each, seen | {macro})
            for each in program.macros[name]
        )
        if program.macros.get(name)
        else name in v.PROOF_MACROS or name.startswith("verus_proof_")
        for name in called
    )


def _unreadable(tokens: tuple[str, ...]) -> str:
    """The first token that could make loose tokens more than an expression of a proof."""
    for index, token in enumerate(tokens):
        is_attribute = token == "#" and s.TRIGGER_ATTRIBUTES.isdisjoint(tokens[index + 2 : index + 4])
        if is_attribute or (token in _UNREADABLE and tokens[index - 1 : index] != ("broadcast",)):
            return token
    return ""


class _Reader:
    def __init__(self, program: Program, entry: Entry) -> None:
        self.program = program
        self.entry = entry
        self.reading = Reading()
        self.erased = {id(node) for node in entry.erased.proofs}
        self.variables: set[int] = set()

    def path(self, text: str, scope: Scope, space: str, ghost: bool) -> Mention:
        names = tuple(name.removeprefix("r#") for name in s.path_names(text))
        if text.startswith("<"):
            return Mention(names[-1], frozenset(), ghost)
        referents = self.program.resolve(scope, names[1:] if text.startswith("::") else names, space)
        return Mention("::".join(names), referents, ghost, space == "macro")

    def visit(self, node: s.Node, scope: Scope, proof: bool, ghost: bool, in_macro: bool = False) -> None:
        proof |= id(node) in self.erased or (isinstance(node, s.Attribute) and v.is_proof_attribute(node))
        ghost |= proof or isinstance(node, s.Clause)
        if isinstance(node, s.Function | s.Constant):
            ghost |= node.mode not in ("exec", "")
            self.variables |= {id(use) for _, use, binder in s.variable_uses(node) if binder}
        body = node.body if isinstance(node, s.Function) else node
        if isinstance(body, s.Block) and not (isinstance(node, s.Block) and id(node) in self.variables):
            # Verus moves a contract into the body, where the body's items can shadow its names.
            scope = scope.within(body)
            self.variables.add(id(body))
        if mentions := list(self._mentions(node, scope, ghost)):
            self.reading.at[id(node)] = mentions
            (self.reading.proving if proof else self.reading.stated).update(mentions)
        self._judge(node, mentions, proof, in_macro)
        if not isinstance(node, s.Type):
            for child in s.children(node):
                self.visit(child, scope, proof, ghost, isinstance(node, s.Macro))

    def _mentions(self, node: s.Node, scope: Scope, ghost: bool) -> Iterator[Mention]:
        def method(name: str) -> Mention:
            return Mention(name, frozenset(), ghost)

        def within(text: str, space: str) -> Iterator[Mention]:
            for dot, path, bang in _PATH.findall(text):
                yield method(path) if dot else self.path(path, scope, "macro" if bang else space, ghost)

        def with_arguments(path: str, space: str) -> Iterator[Mention]:
            yield self.path(path, scope, space, ghost)
            if "<" in path:
                yield from within(path[path.index("<") :], "type")

        match node:
            case s.Name(text) if id(node) not in self.variables:
                yield from with_arguments(text, "value")
            case s.Struct(path) | s.Pattern("call" | "struct", path):
                yield from with_arguments(path, "any")
            case s.Pattern("constant", text) if not text.endswith(('"', "'", "#")):
                yield from within(text, "value")
            case s.Pattern("name", text):
                # A constant or a variant of that name turns a binding into a test.
                mention = self.path(text, scope, "value", ghost)
                if any(_is_testable(each) for each in mention.referents):
                    yield mention
            case s.Type(text):
                yield from within(text, "type")
                if ";" in text or "<" in text:
                    lengths = within(text, "value")
                    yield from (each for each in lengths if any(map(_is_testable, each.referents)))
            case s.Generics(text, _, where):
                yield from within(f"{text} {where}", "type")
            case s.MethodCall(_, name, _, turbofish):
                yield from (method(name), *within(turbofish, "type"))
            case s.Field(_, name, "->"):
                yield method(f"arrow_{name}")
            case s.Index():
                yield method("spec_index" if ghost else "index")
            case s.Binary(operator) | s.Postfix(operator) if operator in v.OPERATOR_METHODS:
                yield method(v.OPERATOR_METHODS[operator])
            case s.Unary("-"):
                yield method("spec_neg")
            case s.Macro(name):
                yield self.path(name, scope, "macro", ghost)
            case s.Block(kind="proof!" | "proof_decl!"):
                yield self.path(node.kind[:-1], scope, "macro", ghost)
            case s.Opaque(tokens) | s.OtherItem(tokens=tokens):
                yield from within(_without_literals(tokens), "any")
                yield from (method(v.OPERATOR_METHODS[each]) for each in tokens if each in v.OPERATOR_METHODS)
            case s.Attribute("verifier::when_used_as_spec" | "verus_spec" | "derive", tokens):
                yield from within(_without_literals(tokens), "any")
                yield from map(method, filter(s.is_word, tokens))
            case s.Use(imports=imports) if "broadcast" in node.modifiers:
                yield from (self.path("::".join(each.path), scope, "value", ghost) for each in imports)

    def _judge(self, node: s.Node, mentions: list[Mention], proof: bool, in_macro: bool) -> None:
        reading = self.reading
        external = {name for each in mentions if not each.is_macro for name in each.external_names}
        if (isinstance(node, s.Expression | s.Use) and external & v.ASSUMPTIONS) or isinstance(
            node, s.Assume
        ):
            reading.assumptions.append(node)
        if proof and isinstance(node, s.Name | s.Opaque):
            free = {
                name
                for each in mentions
                if "::" not in each.text or not each.text[0].isupper()
                for name in each.external_names
            }
            if isinstance(node, s.Name) and free & v.DIRECTIVES:
                call = s.path_to(self.entry.item, node.span)[-2]
                reading.directives.append(s.show(call))
            elif free & v.DIRECTIVES - {"requires"} or _calls(node, "requires"):
                reading.directives.append(s.show(node))
        if isinstance(node, s.Assert) and node.prover.startswith("compute"):
            reading.computations.append(node)
        if stranger := self._stranger(node, mentions, proof, in_macro):
            reading.strangers.append(stranger)

    def _stranger(self, node: s.Node, mentions: list[Mention], proof: bool, in_macro: bool) -> str:
        if node is self.entry.item or (isinstance(node, s.Container) and not node.kind):
            return ""
        if isinstance(node, s.Item) and not isinstance(node, s.Use):
            # An impl in a body holds everywhere, and a macro can declare anything.
            unproved = isinstance(node, s.Function) and (node.mode == "axiom" or node.body is None)
            is_lemma = isinstance(node, s.Function) and node.mode != "exec"
            if unproved or isinstance(node, s.Container | s.OtherItem) or (proof and not is_lemma):
                return f"the nested item `{s.show(node)}`"
        if isinstance(node, s.Attribute) and not any(node is each for each in self.entry.item.attributes):
            is_allowed = v.is_proof_attribute(node) if proof else not v.is_trusting_attribute(node)
            return "" if is_allowed else f"the attribute `{s.show(node)}`"
        if not proof:
            return ""
        for mention in mentions:
            if mention.is_macro and not all(map(self._is_proof_macro, mention.referents)):
                own = [each for each in mention.referents if each.entry]
                if not own or not all(map(self._is_proof_macro, own)):
                    return f"the macro `{mention.text}!`"
        if isinstance(node, s.Opaque) and (not in_macro or _unreadable(node.tokens)):
            return f"`{s.show(node)}`, which is not understood"
        if isinstance(node, s.Block) and node.kind in ("unsafe", "const", "async"):
            return f"an `{node.kind}` block"
        return ""

    def _is_proof_macro(self, referent: Referent) -> bool:
        if referent.entry:
            return referent.entry.kind == "macro_rules" and is_plain_macro(self.program, referent.entry)
        first, last = referent.key.partition("::")[0], referent.key.rpartition("::")[2]
        return first in ("vstd", last) and last in v.PROOF_MACROS | {"proof", "proof_decl"}


def _calls(node: s.Node, name: str) -> bool:
    """In loose tokens, as opposed to the `requires` of an `assert … by`."""
    tokens = node.tokens if isinstance(node, s.Opaque) else ()
    return any(token == name and tokens[index - 1] not in (")", ".") for index, token in enumerate(tokens))


def _is_testable(referent: Referent) -> bool:
    item = referent.entry.item if referent.entry else referent.local
    return isinstance(item, s.Constant | s.Datatype) or (
        referent.is_external and referent.key[-1:].isupper() and "::" in referent.key
    )


def _without_literals(tokens: tuple[str, ...]) -> str:
    return s.join_tokens(
        token if token[-1] not in "\"'" and not token[0].isdigit() else "0" for token in tokens
    )
