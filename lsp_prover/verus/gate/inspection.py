"""Holds each node of an item against the allow-lists."""

from dataclasses import dataclass, field

from lsp_prover.verus import syntax as s
from lsp_prover.verus.gate import vocabulary as v
from lsp_prover.verus.gate.program import Entry, Program, Referent
from lsp_prover.verus.gate.reading import Mention, Occurrence, Reading

_ITEM_KEYWORDS = frozenset(
    {"fn", "impl", "use", "mod", "struct", "enum", "trait", "const", "static", "extern"}
)
_UNREADABLE = _ITEM_KEYWORDS | {"type", "macro_rules", "return", "compute", "compute_only", "unsafe"}


@dataclass
class Inspection:
    assumptions: list[Occurrence] = field(default_factory=list)
    directives: list[str] = field(default_factory=list)
    """The clauses that its proof spells as calls."""
    computations: list[s.Assert] = field(default_factory=list)
    strangers: list[tuple[str, bool]] = field(default_factory=list)
    """What is on no allow-list, described for people, and whether it is in the proof."""


def inspect(program: Program, entry: Entry, reading: Reading) -> Inspection:
    found = Inspection()
    for each in reading.occurrences:
        node, mentions = each.node, reading.at.get(id(each.node), [])
        if _is_assumption(each, mentions):
            found.assumptions.append(each)
        if isinstance(node, s.Assert) and node.prover.startswith("compute"):
            found.computations.append(node)
        if each.is_proof and _is_directive(node, mentions):
            found.directives.append(s.show(each.parent if isinstance(each.parent, s.Call) else node))
            found.strangers.append((f"the call `{found.directives[-1]}`", True))
        is_own = each.parent is None and isinstance(node, s.Item)
        if stranger := "" if is_own else _stranger(program, entry, each, mentions):
            found.strangers.append((stranger, each.is_proof))
    return found


def _is_assumption(each: Occurrence, mentions: list[Mention]) -> bool:
    node = each.node
    if isinstance(node, s.Assume) or not v.ASSUMPTIONS.isdisjoint(
        node.tokens if isinstance(node, s.Opaque) else ()
    ):
        return True
    names = {name for mention in mentions if not mention.is_macro for name in mention.external_names}
    is_call = each.is_ghost or isinstance(each.parent, s.Call)
    return isinstance(node, s.Name | s.Opaque) and is_call and not names.isdisjoint(v.ASSUMPTIONS)


def _is_directive(node: s.Node, mentions: list[Mention]) -> bool:
    names = {
        name for mention in mentions if not mention.text[:1].isupper() for name in mention.external_names
    }
    if isinstance(node, s.Opaque):
        # After a bracket it is the `requires` of an `assert … by (…)`.
        before = (
            last for last, token in zip(("", *node.tokens), node.tokens, strict=False) if token == "requires"
        )
        names -= {"requires"} if all(last in (")", ".") for last in before) else set()
    return isinstance(node, s.Name | s.Opaque) and not names.isdisjoint(v.DIRECTIVES)


def _stranger(program: Program, entry: Entry, each: Occurrence, mentions: list[Mention]) -> str:
    node = each.node
    if isinstance(node, s.Attribute):
        is_allowed = v.is_proof_attribute(node) if each.is_proof else not v.is_trusting_attribute(node)
        return "" if is_allowed or not _concerns_verus(entry, each) else f"the attribute `{s.show(node)}`"
    if isinstance(node, s.Item) and _is_odd_item(node, each.is_proof):
        return f"the nested item `{s.show(node)}`"
    for mention in (mention for mention in mentions if mention.is_macro):
        if not _is_harmless_macro(program, each, mention):
            return f"the macro `{mention.text}!`"
    if isinstance(node, s.Opaque):
        is_odd = not each.in_macro or _unreadable(node.tokens) if each.is_ghost else "impl" in node.tokens
        return f"`{s.show(node)}`, which is not understood" if is_odd else ""
    if isinstance(node, s.Block) and each.is_proof and node.kind in ("unsafe", "const", "async"):
        return f"an `{node.kind}` block"
    if isinstance(node, s.Name) and node.text in ("reveal", "reveal_with_fuel", "hide") and each.is_proof:
        is_builtin = any(
            r.is_external and r.key == node.text for mention in mentions for r in mention.referents
        )
        return "" if is_builtin else f"a call to a function of its own named `{node.text}`"
    # A block within a type can hold any item.
    texts = (
        getattr(node, name, "")
        for name in ("text", "where", "turbofish", "path")
        if not isinstance(node, s.Literal)
    )
    hidden = next(
        (text for text in texts if "{" in text and _unreadable(s.tokenize(text.partition("{")[2]).texts)), ""
    )
    return f"the type `{hidden}`" if hidden else ""


def _concerns_verus(entry: Entry, each: Occurrence) -> bool:
    """Those of the item itself are judged as trust or meaning, and those within a type are the compiler's."""
    return (
        isinstance(entry.item, s.Function | s.Constant)
        and each.parent is not entry.item
        and (entry.declared.in_verus or "veri" in s.show(each.node))
    )


def _is_odd_item(item: s.Item, in_proof: bool) -> bool:
    """An impl in a body holds everywhere, and a macro can declare anything."""
    if isinstance(item, s.Use):
        return v.hides_assumption(item)
    if isinstance(item, s.Function):
        return item.mode == "axiom" or item.body is None or (in_proof and item.mode == "exec")
    return in_proof or isinstance(item, s.Container | s.OtherItem)


def _is_harmless_macro(program: Program, each: Occurrence, mention: Mention) -> bool:
    own = [referent.entry for referent in mention.referents if referent.entry]
    if isinstance(each.node, s.Block):
        return not own and all(map(_is_library_macro, mention.referents))
    if not each.is_ghost:
        # Code is compared as it is written. Only an impl that it makes can reach beyond it.
        may_make_impls = any(
            "impl" in getattr(m.item, "tokens", ()) for ms in program.macros.values() for m in ms
        )
        return "include" not in mention.external_names and (
            not may_make_impls or all(_is_plain(program, m, set()) for m in own)
        )
    if own:
        return all(_is_plain(program, macro, set()) for macro in own) and not any(
            r.local for r in mention.referents
        )
    return all(map(_is_library_macro, mention.referents))


def _is_library_macro(referent: Referent) -> bool:
    first, last = referent.key.partition("::")[0], referent.key.rpartition("::")[2]
    return (
        referent.is_external and first in ("vstd", last) and last in v.PROOF_MACROS | {"proof", "proof_decl"}
    )


def _is_plain(program: Program, macro: Entry, seen: set[Entry]) -> bool:
    """Whether a macro of the user's can expand only to an ordinary expression."""
    if macro in seen:
        return True
    seen.add(macro)
    if not isinstance(macro.item, s.OtherItem) or macro.kind != "macro_rules":
        return False
    tokens = macro.item.tokens[3:]
    if _unreadable(tokens) or not (v.ASSUMPTIONS | v.DIRECTIVES).isdisjoint(tokens):
        return False
    for index, token in enumerate(tokens):
        after = tokens[index + 1 : index + 3]
        if token == "let" and "$" in after:
            return False
        if (
            s.is_word(token)
            and after[:1] == ("!",)
            and after[1:] in (("(",), ("[",), ("{",))
            and token != "if"
        ):
            if inner := program.macros.get(token):
                if not all(_is_plain(program, each, seen) for each in inner):
                    return False
            elif tokens[index - 1] == "$" or not (
                token in v.PROOF_MACROS or token.startswith("verus_proof_")
            ):
                return False
    return True


def _unreadable(tokens: tuple[str, ...]) -> bool:
    """Whether loose tokens could be more than an expression of a proof."""
    for index, token in enumerate(tokens):
        is_attribute = token == "#" and s.TRIGGER_ATTRIBUTES.isdisjoint(
            _attribute_name(tokens[index + 1 : index + 4])
        )
        if is_attribute or (token in _UNREADABLE and tokens[index - 1 : index + 1] != ("broadcast", "use")):
            return True
    return False


def _attribute_name(tokens: tuple[str, ...]) -> tuple[str, ...]:
    return tokens[2:3] if tokens[:1] == ("!",) else tokens[1:2]
